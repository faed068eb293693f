#include "utilities/grep/query.h"

#include "base/file.h"
#include "utilities/count.h"
#include "utilities/grep/printer.h"
#include "utilities/grep/selection.h"
#include "utilities/grep/statistics.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <unistd.h>

bool query_take_option(struct query *query, int option, const char *argument) {
    query->has_patterns |= option == 'e' || option == 'f';
    switch (option) {
    case 'A': query->after = count_require(argument, 0, "number"); break;
    case 'B': query->before = count_require(argument, 0, "number"); break;
    case 'a': query->binary = BINARY_AS_TEXT; break;
    case 'b': query->shows_offsets = true; break;
    case 'e': pattern_list_add(&query->pattern_list, argument); break;
    case 'f': pattern_list_add_file(&query->pattern_list, argument, query->is_ripgrep); break;
    case 'm':
        query->most_lines = count_require(argument + (*argument == '-'), 0, "number");
        query->most_lines = *argument == '-' ? INT64_MAX : query->most_lines;
        break;
    case 'n': query->shows_numbers = true; break;
    case 'o': query->only_matches = true; break;
    case 'q': query->report = REPORT_NOTHING; break;
    case 'v': query->inverts = true; break;
    case 'w':
        query->syntax.extent = query->syntax.extent ? query->syntax.extent : REGEX_WORD;
        break;
    case 'x': query->syntax.extent = REGEX_WHOLE; break;
    default: return false;
    }
    return true;
}

char **query_take_pattern(struct query *query, char **operands) {
    if (query->has_patterns) {
        return operands;
    }
    if (!*operands) {
        utility_fail("a pattern is required");
    }
    pattern_list_add(&query->pattern_list, *operands);
    return operands + 1;
}

void query_prepare(struct query *query) {

    query->patterns = patterns_compile(span_of_buffer(&query->pattern_list), query->syntax);
    if (fstat(STDOUT_FILENO, &query->output) < 0) {
        query->output.st_mode = 0;
    }
}

void query_complain(struct query *query, const char *name, int cause) {
    query->has_failed = true;
    if (!query->is_silent) {
        error(0, cause, "%s", name);
    }
}

// Its own results would be found again, without end.
static bool feeds_itself(const struct query *query, int fd) {
    struct stat status;
    return S_ISREG(query->output.st_mode) && query->report == REPORT_LINES &&
           query->most_lines > 1 && fstat(fd, &status) == 0 &&
           is_same_file(&status, &query->output);
}

static void summarise(struct query *query, const char *name, struct selection found) {
    switch (query->report) {
    case REPORT_COUNT:
    case REPORT_MATCH_COUNT:
        if (found.lines > 0 || query->shows_zero_counts) {
            print_count(query, name, query->report == REPORT_COUNT ? found.lines : found.matches);
        }
        break;
    case REPORT_FILES_WITH:
    case REPORT_FILES_WITHOUT:
        if ((found.lines > 0) == (query->report == REPORT_FILES_WITH)) {
            print_file_name(query, name);
        }
        break;
    default: break;
    }
    bool wants_none = query->is_ripgrep && query->report == REPORT_FILES_WITHOUT;
    query->has_matched |= (found.lines > 0) != wants_none;
    if (query->has_matched && query->report == REPORT_NOTHING && !statistics_are_wanted(query)) {
        utility_exit(EXIT_SUCCESS);
    }
}

void query_search_file(struct query *query, const char *path, const char *name) {
    struct input input;
    if (input_open(&input, path) < 0) {
        query_complain(query, name, errno);
        return;
    }
    if (!feeds_itself(query, input.fd)) {
        struct selection found = select_lines(query, &input, name);
        if (input.failure) {
            query_complain(query, name, input.failure);
            input.failure = 0;
        }
        if (!found.was_skipped) {
            summarise(query, name, found);
        }
    } else if (!query->is_ripgrep) {
        query->has_failed = true;
        if (!query->is_silent) {
            error(0, 0, "%s: input file is also the output", name);
        }
    }
    input_close(&input);
}

void query_finish(const struct query *query) {
    utility_exit(query->has_failed ? GREP_TROUBLE : !query->has_matched);
}
