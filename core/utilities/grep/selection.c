#include "utilities/grep/selection.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "utilities/grep/printer.h"
#include "utilities/grep/statistics.h"
#include "utilities/output.h"

#include <error.h>
#include <inttypes.h>
#include <unistd.h>

struct selector {
    struct query *query;
    struct printer printer;
    struct selection found;
    int64_t most_lines;
    bool prints;

    struct place next;  // of the first line that has not been passed
    int64_t owed;       // lines of context that are still to follow
    struct buffer held; // the lines just before `next`, which may yet be context
    int64_t held_lines;

    int64_t first_nul; // its offset, or -1
    bool has_binary_match;
};

static void advance(struct selector *selector, struct span lines) {
    const struct query *query = selector->query;
    selector->next.offset += lines.size;
    if (query->shows_numbers) {
        selector->next.number += bytes_count(lines.data, lines.size, query->delimiter);
    }
}

static void hold(struct selector *selector, struct span lines) {
    const struct query *query = selector->query;
    size_t start = lines.size;
    for (int64_t count = 0; count < query->before && start > 0; count++) {
        const char *previous = memrchr(lines.data, query->delimiter, start - 1);
        start = previous ? (size_t)(previous + 1 - lines.data) : 0;
        selector->held_lines++;
    }
    buffer_append(&selector->held, lines.data + start, lines.size - start);
    for (; selector->held_lines > query->before; selector->held_lines--) {
        struct span held = span_of_buffer(&selector->held);
        buffer_consume(&selector->held, span_take_line(&held, query->delimiter).size);
    }
}

static void print_held(struct selector *selector) {
    struct span held = span_of_buffer(&selector->held);
    for (; selector->held_lines > 0; selector->held_lines--) {
        struct place place = {selector->next.number - selector->held_lines,
                              selector->next.offset - held.size};
        print_line(&selector->printer, span_take_line(&held, selector->query->delimiter), place,
                   false);
    }
    buffer_clear(&selector->held);
}

// Takes lines that are not selected.
static void pass(struct selector *selector, struct span lines) {
    if (!selector->prints) {
        selector->next.offset += lines.size;
        return;
    }
    for (; selector->owed > 0 && lines.size > 0; selector->owed--) {
        struct span line = span_take_line(&lines, selector->query->delimiter);
        print_line(&selector->printer, line, selector->next, false);
        advance(selector, line);
    }
    if (selector->query->before > 0) {
        hold(selector, lines);
    }
    advance(selector, lines);
}

static void choose(struct selector *selector, struct span line) {
    struct query *query = selector->query;
    selector->found.lines++;
    if (query->report == REPORT_MATCH_COUNT || statistics_are_wanted(query)) {
        struct matches matches = matches_in(query, line);
        while (matches_next(&matches)) {
            selector->found.matches++;
        }
    }
    if (selector->prints) {
        print_held(selector);
        print_line(&selector->printer, line, selector->next, true);
        selector->owed = query->passes_all ? INT64_MAX : query->after;
    } else if (query->report == REPORT_LINES) {
        selector->has_binary_match = true;
        selector->most_lines = 0;
    }
    advance(selector, line);
}

static bool wants_more(const struct selector *selector) {
    return selector->found.lines < selector->most_lines;
}

// Returns how many bytes follow the last line that was wanted.
static size_t select_in(struct selector *selector, struct span text) {
    struct query *query = selector->query;
    while (text.size > 0 && wants_more(selector)) {
        char *limit = text.data + text.size;
        struct span match;
        if (!patterns_next_line(query->patterns, text, query->delimiter, &match)) {
            match = (struct span){limit, 0};
        }
        struct span gap = {text.data, (size_t)(match.data - text.data)};
        text.data = match.data + match.size;
        if (query->inverts) {
            while (gap.size > 0 && wants_more(selector)) {
                choose(selector, span_take_line(&gap, query->delimiter));
            }
            if (wants_more(selector)) {
                pass(selector, match);
            } else {
                text.data = gap.data;
            }
        } else {
            pass(selector, gap);
            if (match.size > 0) {
                choose(selector, match);
            }
        }
        text.size = (size_t)(limit - text.data);
    }
    pass(selector, text);
    return text.size;
}

// A NUL makes a file binary. From then on NULs end lines too, and no line is printed.
static void inspect(struct selector *selector, struct span text) {
    const struct query *query = selector->query;
    if (query->binary == BINARY_AS_TEXT || query->delimiter == '\0') {
        return;
    }
    char *limit = text.data + text.size;
    char *nul = memchr(text.data, '\0', text.size);
    if (nul && selector->first_nul < 0) {
        selector->first_nul = (int64_t)selector->next.offset + (nul - text.data);
        selector->prints &= query->prints_json;
        selector->owed = 0;
    }
    for (; nul && nul < limit; nul++) {
        *nul = *nul ? *nul : '\n';
    }
}

static void report_binary(const struct selector *selector, const char *verdict) {
    const char *name = selector->printer.name;
    if (!selector->query->is_ripgrep) {
        error(0, 0, "%s: binary file matches", name);
        return;
    }
    if (selector->query->prints_json) {
        return; // the file's last message has the offset
    }
    if (selector->query->shows_names) {
        printf("%s: ", name);
    }
    printf("%s (found \"\\0\" byte around offset %" PRId64 ")\n", verdict, selector->first_nul);
}

static bool read_text(const struct selector *selector, struct input *input, struct span *text) {

    const struct query *query = selector->query;
    if (query->syntax.multiline ? (*text = input_rest(input)).size == 0
                                : !input_lines(input, query->delimiter, text)) {
        return false;
    }
    if (query->is_ripgrep && selector->next.offset == 0) {
        *text = span_without_mark(*text);
    }
    return true;
}

struct selection select_lines(struct query *query, struct input *input, const char *name) {
    bool needs_all = query->report <= REPORT_MATCH_COUNT || statistics_are_wanted(query);
    int64_t started_at = statistics_are_wanted(query) ? clock_ns(CLOCK_MONOTONIC) : 0;
    struct selector selector = {
        .query = query,
        .printer = printer_for(query, name, input->fd),
        .most_lines = needs_all ? query->most_lines : query->most_lines > 0,
        .prints = query->report == REPORT_LINES,
        .owed = query->passes_all && query->report == REPORT_LINES ? INT64_MAX : 0,
        .next.number = 1,
        .first_nul = -1,
    };
    size_t unwanted = 0;
    for (struct span text;
         (wants_more(&selector) || selector.owed > 0) && read_text(&selector, input, &text);) {
        inspect(&selector, text);
        if (selector.first_nul >= 0 && query->binary == BINARY_SKIP) {
            if (query->is_ripgrep && selector.printer.has_printed) {
                report_binary(&selector, "WARNING: stopped searching binary file after match");
            }
            selector.found.was_skipped = query->is_ripgrep && !selector.printer.has_printed;
            selector.found.lines = query->is_ripgrep ? selector.found.lines : 0;
            break;
        }
        unwanted += select_in(&selector, text);
    }
    if (input->fd == STDIN_FILENO && needs_all) { // the next reader goes on after the last match
        lseek(input->fd, -(off_t)unwanted, SEEK_CUR);
    }
    if ((selector.has_binary_match || selector.printer.has_withheld) &&
        query->binary == BINARY_SUMMARISE) {
        report_binary(&selector, "binary file matches");
    }
    if (statistics_are_wanted(query)) {
        struct tally tally = {selector.found.matches,
                              selector.found.lines,
                              1,
                              selector.found.lines > 0,
                              (int64_t)selector.next.offset,
                              clock_ns(CLOCK_MONOTONIC) - started_at};
        statistics_add(&selector.printer, tally, selector.first_nul);
    }
    buffer_free(&selector.held);
    return selector.found;
}
