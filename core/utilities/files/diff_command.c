#include <sys/param.h>

#include "utilities/count.h"
#include "utilities/files/diff.h"
#include "utilities/match.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/screen.h"
#include "utilities/utility.h"

enum {
    COLOR = OPTION_LONG,
    NO_DEREFERENCE,
    NORMAL,
    STRIP_RETURNS,
    SUPPRESS_COMMON,
    ALL_LINE_FORMATS,
    LINE_FORMAT, // plus an enum diff_group, as is the next
    GROUP_FORMAT = LINE_FORMAT + DIFF_GROUP_KINDS
};
enum { USUAL_CONTEXT = 3, USUAL_WIDTH = 130 };

static const char LETTERS[] = "abBcC:dF:iI:L:NpqrsuU:wW:x:X:yZ";

static const struct option LONG_OPTIONS[] = {
    {"brief", no_argument, NULL, 'q'},
    {"color", optional_argument, NULL, COLOR},
    {"context", optional_argument, NULL, 'C'},
    {"exclude", required_argument, NULL, 'x'},
    {"exclude-from", required_argument, NULL, 'X'},
    {"ignore-all-space", no_argument, NULL, 'w'},
    {"ignore-blank-lines", no_argument, NULL, 'B'},
    {"ignore-case", no_argument, NULL, 'i'},
    {"ignore-matching-lines", required_argument, NULL, 'I'},
    {"ignore-space-change", no_argument, NULL, 'b'},
    {"ignore-trailing-space", no_argument, NULL, 'Z'},
    {"label", required_argument, NULL, 'L'},
    {"minimal", no_argument, NULL, 'd'},
    {"new-file", no_argument, NULL, 'N'},
    {"no-dereference", no_argument, NULL, NO_DEREFERENCE},
    {"normal", no_argument, NULL, NORMAL},
    {"recursive", no_argument, NULL, 'r'},
    {"report-identical-files", no_argument, NULL, 's'},
    {"show-c-function", no_argument, NULL, 'p'},
    {"show-function-line", required_argument, NULL, 'F'},
    {"side-by-side", no_argument, NULL, 'y'},
    {"strip-trailing-cr", no_argument, NULL, STRIP_RETURNS},
    {"suppress-common-lines", no_argument, NULL, SUPPRESS_COMMON},
    {"text", no_argument, NULL, 'a'},
    {"unified", optional_argument, NULL, 'U'},
    {"width", required_argument, NULL, 'W'},
    {"line-format", required_argument, NULL, ALL_LINE_FORMATS},
    {"old-line-format", required_argument, NULL, LINE_FORMAT + DIFF_GROUP_OLD},
    {"new-line-format", required_argument, NULL, LINE_FORMAT + DIFF_GROUP_NEW},
    {"unchanged-line-format", required_argument, NULL, LINE_FORMAT + DIFF_GROUP_UNCHANGED},
    {"old-group-format", required_argument, NULL, GROUP_FORMAT + DIFF_GROUP_OLD},
    {"new-group-format", required_argument, NULL, GROUP_FORMAT + DIFF_GROUP_NEW},
    {"unchanged-group-format", required_argument, NULL, GROUP_FORMAT + DIFF_GROUP_UNCHANGED},
    {"changed-group-format", required_argument, NULL, GROUP_FORMAT + DIFF_GROUP_CHANGED},
    {0},
};

// What is settled only after the last option.
struct pending {
    int format;
    int64_t context; // or -1
    struct buffer ignored_lines;
    struct buffer headings;
    bool shows_functions;
};

static int64_t require_lines(int64_t least, const char *what) {
    int64_t count = count_require(optarg, least, what);
    return MIN(count, INT32_MAX);
}

static void set_format(struct pending *pending, int format) {
    if (pending->format && pending->format != format) {
        utility_fail("conflicting output style options");
    }
    pending->format = format;
}

static void add_alternative(struct buffer *expression, const char *text) {
    buffer_append(expression, "\\|", buffer_size(expression) > 0 ? 2 : 0);
    buffer_append_text(expression, text);
}

static struct regex *compile(const struct buffer *expression) {
    return buffer_size(expression) > 0 ? match_compile_basic(span_of_buffer(expression)) : NULL;
}

static void take_own_format(struct diff_options *options, int option) {
    if (option >= GROUP_FORMAT) {
        options->group_formats[option - GROUP_FORMAT] = optarg;
    }
    for (int kind = 0; kind < DIFF_GROUP_CHANGED; kind++) {
        if (option == ALL_LINE_FORMATS || option == LINE_FORMAT + kind) {
            options->line_formats[kind] = optarg;
        }
    }
}

static void take_line_option(struct diff_options *options, struct pending *pending, int option) {
    switch (option) {
    case 'Z':
    case 'b':
    case 'w': {
        enum diff_spacing spacing = option == 'Z'   ? SPACING_NOT_AT_END
                                    : option == 'b' ? SPACING_NOT_AMOUNT
                                                    : SPACING_NEVER;
        options->spacing = MAX(spacing, options->spacing);
        break;
    }
    case 'B': options->ignore_blank_lines = true; break;
    case 'C':
    case 'U':
    case 'c':
    case 'u':
        pending->context = optarg ? require_lines(0, "context length") : pending->context;
        set_format(pending, option == 'C' || option == 'c' ? 'c' : 'u');
        break;
    case 'd': options->minimal = true; break;
    case 'F': add_alternative(&pending->headings, optarg); break;
    case 'i': options->ignore_case = true; break;
    case 'I': add_alternative(&pending->ignored_lines, optarg); break;
    case 'L':
        if (options->labels[1]) {
            utility_fail("too many file label options");
        }
        options->labels[options->labels[0] != NULL] = optarg;
        break;
    case 'p':
        pending->shows_functions = true;
        add_alternative(&pending->headings, "^[[:alpha:]$_]");
        break;
    case 'W': options->width = option_int(1, "width"); break;
    case COLOR:
        options->colours =
            screen_wants_colours(screen_colour_option(WHEN_ON_TERMINAL, DIFF_TROUBLE));
        break;
    case SUPPRESS_COMMON: options->hides_common = true; break;
    case 'y':
    case NORMAL: set_format(pending, option); break;
    default: take_own_format(options, option); set_format(pending, 'f');
    }
}

void diff_parse_command(struct diff_command *command, int argc, char **argv) {
    struct diff_options *lines = &command->lines;
    struct pending pending = {.context = -1};
    lines->width = USUAL_WIDTH;
    for (int option; (option = option_next(argc, argv, LETTERS, LONG_OPTIONS));) {
        switch (option) {
        case 'a': command->as_text = true; break;
        case 'N': command->absent_is_empty = true; break;
        case 'q': command->brief = true; break;
        case 'r': command->recursive = true; break;
        case 's': command->reports_same = true; break;
        case 'x': globs_add(&command->excluded, optarg); break;
        case 'X': globs_add_file(&command->excluded, optarg); break;
        case NO_DEREFERENCE: command->no_follow = true; break;
        case STRIP_RETURNS: command->strips_returns = true; break;
        default: take_line_option(lines, &pending, option);
        }
    }
    option_expect_operands(argc, argv, 2, 2);
    lines->format = (char)(pending.format == NORMAL                     ? 0
                           : !pending.format && pending.shows_functions ? 'c'
                                                                        : pending.format);
    if (lines->format == 'c' || lines->format == 'u') {
        lines->context = pending.context < 0 ? USUAL_CONTEXT : pending.context;
    }
    lines->ignored_lines = compile(&pending.ignored_lines);
    lines->headings = compile(&pending.headings);
    if ((lines->format == 'y' || lines->format == 'f') &&
        (lines->ignore_blank_lines || lines->ignored_lines)) {
        utility_fail("-y and formats cannot be combined with -B or -I");
    }
    for (int i = 1; i < optind; i++) {
        const char *word = quote_as(QUOTE_SHELL, argv[i]);
        buffer_append(&command->switches, " ", 1);
        buffer_append_text(&command->switches, word);
    }
    buffer_append_byte(&command->switches, '\0');
}
