#include "base/ascii.h"
#include "base/utf8.h"
#include "utilities/count.h"
#include "utilities/grep/query.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/screen.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <ctype.h>
#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    BINARY_FILES = OPTION_LONG,
    COLOR,
    EXCLUDE,
    EXCLUDE_DIR,
    EXCLUDE_FROM,
    GROUP_SEPARATOR,
    INCLUDE,
    LABEL,
    LINE_BUFFERED,
    NO_IGNORE_CASE,
};

enum directories { DIRECTORIES_READ, DIRECTORIES_RECURSE, DIRECTORIES_SKIP };

struct filter {
    const char *glob;
    int option; // INCLUDE, EXCLUDE or EXCLUDE_DIR
};

struct grep {
    struct query query;
    struct buffer filters;
    enum directories directories;
    bool follows_links;
    bool skips_devices;
    int names_option; // 'H', 'h' or 0
    int list_option;  // 'l', 'L' or 0
    int syntax_option;
    bool counts;
    int64_t context;
    const char *label;
    size_t hidden_prefix; // the "./" of a search that named no folder
};

static const struct option words[] = {
    {"after-context", required_argument, NULL, 'A'},
    {"basic-regexp", no_argument, NULL, 'G'},
    {"before-context", required_argument, NULL, 'B'},
    {"binary", no_argument, NULL, 'U'},
    {"binary-files", required_argument, NULL, BINARY_FILES},
    {"byte-offset", no_argument, NULL, 'b'},
    {"color", optional_argument, NULL, COLOR},
    {"colour", optional_argument, NULL, COLOR},
    {"context", required_argument, NULL, 'C'},
    {"count", no_argument, NULL, 'c'},
    {"dereference-recursive", no_argument, NULL, 'R'},
    {"devices", required_argument, NULL, 'D'},
    {"directories", required_argument, NULL, 'd'},
    {"exclude", required_argument, NULL, EXCLUDE},
    {"exclude-dir", required_argument, NULL, EXCLUDE_DIR},
    {"exclude-from", required_argument, NULL, EXCLUDE_FROM},
    {"extended-regexp", no_argument, NULL, 'E'},
    {"file", required_argument, NULL, 'f'},
    {"files-with-matches", no_argument, NULL, 'l'},
    {"files-without-match", no_argument, NULL, 'L'},
    {"fixed-strings", no_argument, NULL, 'F'},
    {"group-separator", required_argument, NULL, GROUP_SEPARATOR},
    {"ignore-case", no_argument, NULL, 'i'},
    {"include", required_argument, NULL, INCLUDE},
    {"initial-tab", no_argument, NULL, 'T'},
    {"invert-match", no_argument, NULL, 'v'},
    {"label", required_argument, NULL, LABEL},
    {"line-buffered", no_argument, NULL, LINE_BUFFERED},
    {"line-number", no_argument, NULL, 'n'},
    {"line-regexp", no_argument, NULL, 'x'},
    {"max-count", required_argument, NULL, 'm'},
    {"no-filename", no_argument, NULL, 'h'},
    {"no-group-separator", no_argument, NULL, GROUP_SEPARATOR},
    {"no-ignore-case", no_argument, NULL, NO_IGNORE_CASE},
    {"no-messages", no_argument, NULL, 's'},
    {"null", no_argument, NULL, 'Z'},
    {"null-data", no_argument, NULL, 'z'},
    {"only-matching", no_argument, NULL, 'o'},
    {"perl-regexp", no_argument, NULL, 'P'},
    {"quiet", no_argument, NULL, 'q'},
    {"recursive", no_argument, NULL, 'r'},
    {"regexp", required_argument, NULL, 'e'},
    {"silent", no_argument, NULL, 'q'},
    {"text", no_argument, NULL, 'a'},
    {"with-filename", no_argument, NULL, 'H'},
    {"word-regexp", no_argument, NULL, 'w'},
    {0},
};

static void add_filter(struct grep *grep, int option, char *glob) {
    for (size_t size = strlen(glob); option == EXCLUDE_DIR && size > 1 && glob[--size] == '/';) {
        glob[size] = '\0';
    }
    buffer_append(&grep->filters, &(struct filter){glob, option}, sizeof(struct filter));
}

static void add_filter_file(struct grep *grep, const char *name) {
    for (char **line = input_require_list(name, '\n'); *line; line++) {
        add_filter(grep, EXCLUDE, strsep(line, "\r"));
    }
}

// The last filter that matches decides. Without one, a file counts unless the first includes.
static bool is_excluded(const struct grep *grep, const char *name, bool is_directory) {
    const struct filter *filters = (const struct filter *)buffer_data(&grep->filters);
    bool otherwise = false;
    for (size_t i = buffer_size(&grep->filters) / sizeof *filters; i-- > 0;) {
        if ((filters[i].option == EXCLUDE_DIR) == is_directory) {
            if (path_tail_matches(filters[i].glob, name, 0)) {
                return filters[i].option != INCLUDE;
            }
            otherwise = filters[i].option == INCLUDE;
        }
    }
    return otherwise;
}

static const char *shown_path(const struct grep *grep, const struct walk_entry *entry) {
    return entry->path + (entry->depth > 0 ? grep->hidden_prefix : 0);
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    struct grep *grep = walk->context;
    bool is_directory = entry->type == DT_DIR;
    bool is_implied = entry->depth == 0 && grep->hidden_prefix > 0;
    if (!is_implied && is_excluded(grep, entry->name, is_directory)) {
        return false;
    }
    if (is_directory && grep->directories != DIRECTORIES_READ) {
        return grep->directories == DIRECTORIES_RECURSE;
    }
    bool takes_devices = !grep->skips_devices && (entry->depth == 0 || grep->follows_links);
    if (is_directory || entry->type == DT_REG || takes_devices) {
        bool has_names = grep->query.shows_names;
        grep->query.shows_names |= entry->depth > 0 && !grep->names_option;
        query_search_file(&grep->query, entry->path, shown_path(grep, entry));
        grep->query.shows_names = has_names;
    }
    return false;
}

static void report(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    struct grep *grep = walk->context;
    if (problem != WALK_LOOP) {
        query_complain(&grep->query, shown_path(grep, entry), errno);
    } else if (!grep->query.is_silent) {
        error(0, 0, "%s: warning: recursive directory loop", shown_path(grep, entry));
    }
}

static void choose_colors(struct query *query) {
    static const struct palette colors = {
        {"\33[35m\33[K", "\33[32m\33[K", "\33[32m\33[K", "\33[36m\33[K", "\33[01;31m\33[K"},
        "\33[m\33[K"};
    enum when when = screen_colour_option(WHEN_ON_TERMINAL, GREP_TROUBLE);
    query->palette = screen_wants_colours(when) ? colors : (struct palette){0};
}

static void choose_syntax(struct grep *grep, int option) {
    if (grep->syntax_option && grep->syntax_option != option) {
        utility_fail("conflicting matchers specified");
    }
    grep->syntax_option = option;
    grep->query.syntax.syntax = option == 'E'   ? REGEX_EXTENDED
                                : option == 'F' ? REGEX_LITERAL
                                : option == 'P' ? REGEX_PERL
                                                : REGEX_BASIC;
}

static void take_option(struct grep *grep, int option) {
    static const char *const binaries[] = {"binary", "without-match", "text", NULL};
    static const char *const directories[] = {"read", "recurse", "skip", NULL};
    static const char *const devices[] = {"read", "skip", NULL};
    struct query *query = &grep->query;
    switch (option) {
    case 'C': grep->context = count_require(optarg, 0, "number"); break;
    case 'c': grep->counts = true; break;
    case 'D': grep->skips_devices = option_choice(devices, GREP_TROUBLE); break;
    case 'd': grep->directories = option_choice(directories, GREP_TROUBLE); break;
    case 'H':
    case 'h': grep->names_option = option; break;
    case 'I': query->binary = BINARY_SKIP; break;
    case 'i':
    case 'y':
    case NO_IGNORE_CASE: query->syntax.ignore_case = option != NO_IGNORE_CASE; break;
    case 'L':
    case 'l': grep->list_option = option; break;
    case 'R': grep->follows_links = true; // fall through
    case 'r': grep->directories = DIRECTORIES_RECURSE; break;
    case 's': query->is_silent = true; break;
    case 'T': query->aligns = true; break;
    case 'U': break; // files are always read as they are
    case 'Z': query->ends_names_with_nul = true; break;
    case 'z': query->delimiter = '\0'; break;
    case BINARY_FILES: query->binary = option_choice(binaries, GREP_TROUBLE); break;
    case COLOR: choose_colors(query); break;
    case EXCLUDE:
    case EXCLUDE_DIR:
    case INCLUDE: add_filter(grep, option, optarg); break;
    case EXCLUDE_FROM: add_filter_file(grep, optarg); break;
    case GROUP_SEPARATOR: query->group_separator = optarg; break;
    case LABEL: grep->label = optarg; break;
    case LINE_BUFFERED: query->flushes_lines = true; break;
    default: choose_syntax(grep, option);
    }
}

static void read_options(struct grep *grep, int argc, char **argv) {
    static const char letters[] = "0123456789A:B:C:D:EFGHILPRTUZabcd:e:f:hilm:noqrsvwxyz";
    struct query *query = &grep->query;
    // -15 arrives as two digits. getopt stays at an argument until it has taken its last letter.
    bool continues_number = false;
    for (int option; (option = option_next(argc, argv, letters, words));) {
        bool is_digit = option < OPTION_LONG && isdigit(option);
        if (is_digit) {
            grep->context = (continues_number ? grep->context % INT32_MAX * 10 : 0) + option - '0';
        } else if (!query_take_option(query, option, optarg)) {
            take_option(grep, option);
        }
        const char *last = argv[optind - 1];
        continues_number = is_digit && !(*last == '-' && last[strlen(last) - 1] == option);
    }
    query->before = query->before < 0 ? grep->context : query->before;
    query->after = query->after < 0 ? grep->context : query->after;
    if (query->report != REPORT_NOTHING) {
        query->report = grep->list_option == 'l'   ? REPORT_FILES_WITH
                        : grep->list_option == 'L' ? REPORT_FILES_WITHOUT
                        : grep->counts             ? REPORT_COUNT
                                                   : REPORT_LINES;
    }
}

static _Noreturn void run(int syntax_option, int argc, char **argv) {
    utility_set_trouble_status(GREP_TROUBLE);
    struct grep grep = {
        .query = {QUERY_DEFAULTS, .syntax = {.utf8 = utf8_is_enabled(), .checks_classes = true},
                  .shows_zero_counts = true},
        .context = -1,
        .label = "(standard input)",
    };
    choose_syntax(&grep, syntax_option);
    read_options(&grep, argc, argv);
    char **names = query_take_pattern(&grep.query, argv + optind);
    bool has_no_pattern = buffer_size(&grep.query.pattern_list) == 0 && !grep.query.inverts;
    if ((grep.query.most_lines == 0 || has_no_pattern) && grep.list_option != 'L') {
        utility_exit(EXIT_FAILURE);
    }
    query_prepare(&grep.query);
    grep.query.shows_names = grep.names_option ? grep.names_option == 'H' : names[0] && names[1];
    struct walk walk = {.follow = grep.follows_links ? WALK_FOLLOW_ALL : WALK_FOLLOW_ROOT,
                        .enter = enter,
                        .report = report,
                        .context = &grep};
    if (!*names && grep.directories == DIRECTORIES_RECURSE) {
        grep.hidden_prefix = strlen("./");
        walk_tree(&walk, ".");
        query_finish(&grep.query);
    }
    for (names = input_names(names); *names; names++) {
        if (strcmp(*names, "-") == 0) {
            query_search_file(&grep.query, "-", grep.label);
        } else {
            walk_tree(&walk, *names);
        }
    }
    query_finish(&grep.query);
}

static int grep_main(int argc, char **argv) {
    run(0, argc, argv);
}

static int egrep_main(int argc, char **argv) {
    run('E', argc, argv);
}

static int fgrep_main(int argc, char **argv) {
    run('F', argc, argv);
}

UTILITY("grep", grep_main);
UTILITY("egrep", egrep_main);
UTILITY("fgrep", fgrep_main);
