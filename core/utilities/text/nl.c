#include "base/ascii.h"
#include "utilities/count.h"
#include "utilities/match.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <inttypes.h>
#include <stdlib.h>

// A line of one, two or three section marks starts the section with that index + 1.
enum section { FOOTER, BODY, HEADER, SECTIONS };
enum format { LEFT, RIGHT, ZEROS };

struct style {
    char kind; // 'a', 't', 'n' or 'p'
    struct regex *pattern;
};

struct nl {
    struct style styles[SECTIONS];
    enum format format;
    int width;
    const char *separator;
    const char *mark;
    int64_t first, step, blanks_per_number;
    bool keeps_counting;

    enum section section;
    int64_t number;
    int64_t blanks;
};

static struct style parse_style(const char *text) {
    if (!is_one_of(*text, "atnp")) {
        utility_fail("invalid numbering style: '%s'", text);
    }
    return (struct style){*text, *text == 'p' ? match_compile_basic(span_of_text(text + 1)) : NULL};
}

static bool starts_section(struct nl *nl, struct span line) {
    size_t size = strlen(nl->mark);
    size_t marks = 0;
    while (size > 0 && (marks + 1) * size <= line.size &&
           memcmp(line.data + marks * size, nl->mark, size) == 0) {
        marks++;
    }
    if (marks == 0 || marks > SECTIONS || marks * size != line.size) {
        return false;
    }
    nl->section = marks - 1;
    nl->number = nl->keeps_counting ? nl->number : nl->first;
    return true;
}

static bool is_numbered(struct nl *nl, struct span line) {
    struct style style = nl->styles[nl->section];
    switch (style.kind) {
    case 'a':
        nl->blanks = line.size > 0 ? 0 : (nl->blanks + 1) % nl->blanks_per_number;
        return nl->blanks == 0;
    case 't': return line.size > 0;
    case 'p': return match_find(style.pattern, line, 0, NULL, 0);
    default: return false;
    }
}

static void show_number(struct nl *nl) {
    if (nl->format == RIGHT && nl->number >= 0) {
        output_number((uint64_t)nl->number, nl->width);
    } else {
        printf(nl->format == ZEROS ? "%0*" PRId64 : "%*" PRId64,
               nl->format == LEFT ? -nl->width : nl->width, nl->number);
    }
    output_text(nl->separator);
    if (__builtin_add_overflow(nl->number, nl->step, &nl->number)) {
        utility_fail("line number overflow");
    }
}

static int nl_main(int argc, char **argv) {
    static const char *const formats[] = {"ln", "rn", "rz", NULL};
    static const struct option words[] = {{"body-numbering", required_argument, NULL, 'b'},
                                          {"section-delimiter", required_argument, NULL, 'd'},
                                          {"footer-numbering", required_argument, NULL, 'f'},
                                          {"header-numbering", required_argument, NULL, 'h'},
                                          {"line-increment", required_argument, NULL, 'i'},
                                          {"join-blank-lines", required_argument, NULL, 'l'},
                                          {"number-format", required_argument, NULL, 'n'},
                                          {"no-renumber", no_argument, NULL, 'p'},
                                          {"number-separator", required_argument, NULL, 's'},
                                          {"starting-line-number", required_argument, NULL, 'v'},
                                          {"number-width", required_argument, NULL, 'w'},
                                          {0}};
    struct nl nl = {.styles = {[BODY] = {.kind = 't'}},
                    .format = RIGHT,
                    .width = 6,
                    .separator = "\t",
                    .mark = "\\:",
                    .first = 1,
                    .step = 1,
                    .blanks_per_number = 1,
                    .section = BODY};
    char short_mark[] = "\\:";
    for (int option; (option = option_next(argc, argv, "b:d:f:h:i:l:n:ps:v:w:", words));) {
        switch (option) {
        case 'b': nl.styles[BODY] = parse_style(optarg); break;
        case 'f': nl.styles[FOOTER] = parse_style(optarg); break;
        case 'h': nl.styles[HEADER] = parse_style(optarg); break;
        case 'd':
            *short_mark = *optarg;
            nl.mark = strlen(optarg) == 1 ? short_mark : optarg;
            break;
        case 'i': nl.step = count_require_signed(optarg, "number"); break;
        case 'l': nl.blanks_per_number = count_require(optarg, 1, "number of blank lines"); break;
        case 'n': nl.format = option_choice(formats, EXIT_FAILURE); break;
        case 'p': nl.keeps_counting = true; break;
        case 's': nl.separator = optarg; break;
        case 'v': nl.first = count_require_signed(optarg, "number"); break;
        default: nl.width = option_int(1, "line number field width");
        }
    }
    nl.number = nl.first;
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        for (struct span line; input_bare_line(&files.current, '\n', &line);) {
            if (starts_section(&nl, line)) {
                line.size = 0;
            } else if (is_numbered(&nl, line)) {
                show_number(&nl);
            } else {
                output_repeated(' ', nl.width + (int64_t)strlen(nl.separator));
            }
            output_line(line, '\n');
        }
    }
    utility_exit(files.failed);
}

UTILITY("nl", nl_main);
