#include "base/utf8.h"
#include "search/ignore.h"
#include "utilities/count.h"
#include "utilities/grep/rg_files.h"
#include "utilities/grep/statistics.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/screen.h"
#include "utilities/utility.h"

#include <stdlib.h>
#include <unistd.h>
#include <wctype.h>

enum {
    BINARY = OPTION_LONG,
    COLOR,
    COLUMN,
    CONTEXT_SEPARATOR,
    COUNT_MATCHES,
    DOT_ALL,
    ENGINE,
    FILES,
    FILES_WITHOUT_MATCH,
    HEADING,
    IGLOB,
    IGNORE_FILE,
    INCLUDE_ZERO,
    JSON,
    LINE_BUFFERED,
    MAX_COLUMNS_PREVIEW,
    MAX_DEPTH,
    MAX_FILESIZE,
    NO_HEADING,
    NO_HIDDEN,
    NO_IGNORE,
    NO_IGNORE_DOT,
    NO_IGNORE_GLOBAL,
    NO_IGNORE_PARENT,
    NO_IGNORE_VCS,
    NO_MESSAGES,
    NO_REQUIRE_GIT,
    NULL_DATA,
    PASSTHRU,
    SORT,
    SORT_BACKWARDS,
    STATS,
    TRIM,
    TYPE_ADD,
    TYPE_LIST,
    VIMGREP,
    AS_IT_IS, // asks for what is done anyway
};

enum choice { UNCHOSEN, CHOSEN_ON, CHOSEN_OFF };

struct rg {
    struct query query;
    struct rg_files files;
    enum choice names, numbers, headings, colors;
    bool has_smart_case;
    bool dot_matches_all;
    bool is_quiet;
    bool is_pretty;
    int unrestricted;
};

static const struct option words[] = {
    {"after-context", required_argument, NULL, 'A'},
    {"before-context", required_argument, NULL, 'B'},
    {"binary", no_argument, NULL, BINARY},
    {"byte-offset", no_argument, NULL, 'b'},
    {"case-sensitive", no_argument, NULL, 's'},
    {"color", required_argument, NULL, COLOR},
    {"column", no_argument, NULL, COLUMN},
    {"context", required_argument, NULL, 'C'},
    {"context-separator", required_argument, NULL, CONTEXT_SEPARATOR},
    {"count", no_argument, NULL, 'c'},
    {"count-matches", no_argument, NULL, COUNT_MATCHES},
    {"engine", required_argument, NULL, ENGINE},
    {"file", required_argument, NULL, 'f'},
    {"files", no_argument, NULL, FILES},
    {"files-with-matches", no_argument, NULL, 'l'},
    {"files-without-match", no_argument, NULL, FILES_WITHOUT_MATCH},
    {"fixed-strings", no_argument, NULL, 'F'},
    {"follow", no_argument, NULL, 'L'},
    {"glob", required_argument, NULL, 'g'},
    {"heading", no_argument, NULL, HEADING},
    {"hidden", no_argument, NULL, '.'},
    {"iglob", required_argument, NULL, IGLOB},
    {"ignore-case", no_argument, NULL, 'i'},
    {"ignore-file", required_argument, NULL, IGNORE_FILE},
    {"include-zero", no_argument, NULL, INCLUDE_ZERO},
    {"invert-match", no_argument, NULL, 'v'},
    {"json", no_argument, NULL, JSON},
    {"line-buffered", no_argument, NULL, LINE_BUFFERED},
    {"line-number", no_argument, NULL, 'n'},
    {"line-regexp", no_argument, NULL, 'x'},
    {"max-columns", required_argument, NULL, 'M'},
    {"max-columns-preview", no_argument, NULL, MAX_COLUMNS_PREVIEW},
    {"max-count", required_argument, NULL, 'm'},
    {"max-depth", required_argument, NULL, MAX_DEPTH},
    {"max-filesize", required_argument, NULL, MAX_FILESIZE},
    {"maxdepth", required_argument, NULL, MAX_DEPTH},
    {"multiline", no_argument, NULL, 'U'},
    {"multiline-dotall", no_argument, NULL, DOT_ALL},
    {"no-config", no_argument, NULL, AS_IT_IS},
    {"no-context-separator", no_argument, NULL, CONTEXT_SEPARATOR},
    {"no-filename", no_argument, NULL, 'I'},
    {"no-heading", no_argument, NULL, NO_HEADING},
    {"no-hidden", no_argument, NULL, NO_HIDDEN},
    {"no-ignore", no_argument, NULL, NO_IGNORE},
    {"no-ignore-dot", no_argument, NULL, NO_IGNORE_DOT},
    {"no-ignore-global", no_argument, NULL, NO_IGNORE_GLOBAL},
    {"no-ignore-parent", no_argument, NULL, NO_IGNORE_PARENT},
    {"no-ignore-vcs", no_argument, NULL, NO_IGNORE_VCS},
    {"no-line-number", no_argument, NULL, 'N'},
    {"no-messages", no_argument, NULL, NO_MESSAGES},
    {"no-require-git", no_argument, NULL, NO_REQUIRE_GIT},
    {"null", no_argument, NULL, '0'},
    {"null-data", no_argument, NULL, NULL_DATA},
    {"only-matching", no_argument, NULL, 'o'},
    {"passthru", no_argument, NULL, PASSTHRU},
    {"pcre2", no_argument, NULL, 'P'},
    {"pretty", no_argument, NULL, 'p'},
    {"quiet", no_argument, NULL, 'q'},
    {"regexp", required_argument, NULL, 'e'},
    {"replace", required_argument, NULL, 'r'},
    {"smart-case", no_argument, NULL, 'S'},
    {"sort", required_argument, NULL, SORT},
    {"sort-files", no_argument, NULL, AS_IT_IS},
    {"sortr", required_argument, NULL, SORT_BACKWARDS},
    {"stats", no_argument, NULL, STATS},
    {"text", no_argument, NULL, 'a'},
    {"threads", required_argument, NULL, 'j'},
    {"trim", no_argument, NULL, TRIM},
    {"type", required_argument, NULL, 't'},
    {"type-add", required_argument, NULL, TYPE_ADD},
    {"type-list", no_argument, NULL, TYPE_LIST},
    {"type-not", required_argument, NULL, 'T'},
    {"unrestricted", no_argument, NULL, 'u'},
    {"vimgrep", no_argument, NULL, VIMGREP},
    {"with-filename", no_argument, NULL, 'H'},
    {"word-regexp", no_argument, NULL, 'w'},
    {0},
};

static bool take_file_option(struct rg *rg, int option) {
    static const char *const orders[] = {"path", "none", "modified", NULL};
    enum { BY_TIME = 2 };
    static const unsigned dot_kinds = 1U << IGNORE_RG | 1U << IGNORE_PLAIN;
    struct rg_files *files = &rg->files;
    switch (option) {
    case '.': files->takes_hidden = true; break;
    case 'g':
    case IGLOB: rg_files_add_glob(files, optarg, option == IGLOB); break;
    case 'L': files->follows_links = true; break;
    case 'T':
    case 't': rg_files_add_type(files, optarg, option == 't'); break;
    case 'u':
        files->takes_hidden |= ++rg->unrestricted >= 2;
        files->takes_binary |= rg->unrestricted >= 3; // fall through
    case NO_IGNORE: files->ignore_kinds = 0; break;
    case NO_IGNORE_DOT: files->ignore_kinds &= ~dot_kinds; break;
    case NO_IGNORE_VCS: files->ignore_kinds &= dot_kinds; break;
    case NO_IGNORE_GLOBAL: files->ignore_kinds &= ~(1U << IGNORE_GLOBAL); break;
    case NO_REQUIRE_GIT: files->assumes_repository = true; break;
    case NO_HIDDEN: files->takes_hidden = false; break;
    case IGNORE_FILE: rg_files_add_ignore_file(files, optarg); break;
    case NO_IGNORE_PARENT: files->skips_parents = true; break;
    case BINARY: files->takes_binary = true; break;
    case FILES: files->only_lists = true; break;
    case MAX_DEPTH: files->deepest = count_require(optarg, 0, "number"); break;
    case MAX_FILESIZE: files->largest = count_require_size(optarg, 0, "size"); break;
    case SORT:
    case SORT_BACKWARDS:
        files->sorts_by_time = option_choice(orders, GREP_TROUBLE) == BY_TIME;
        files->sorts_backwards = option == SORT_BACKWARDS;
        break;
    case TYPE_ADD: rg_files_define_type(files, optarg); break;
    case TYPE_LIST: rg_files_list_types(); utility_exit(EXIT_SUCCESS);
    default: return false;
    }
    return true;
}

static void take_option(struct rg *rg, int option) {
    static const char *const colors[] = {"auto", "always", "never", NULL}; // as in enum choice
    static const char *const engines[] = {"default", "pcre2", "auto", NULL};
    struct query *query = &rg->query;
    switch (option) {
    case '0': query->ends_names_with_nul = true; break;
    case 'C': query->before = query->after = count_require(optarg, 0, "number"); break;
    case 'c': query->report = REPORT_COUNT; break;
    case 'F': query->syntax.syntax = REGEX_LITERAL; break;
    case 'H': rg->names = CHOSEN_ON; break;
    case 'I': rg->names = CHOSEN_OFF; break;
    case 'i':
    case 'S':
    case 's':
        query->syntax.ignore_case = option == 'i';
        rg->has_smart_case = option == 'S';
        break;
    case 'j': count_require(optarg, 0, "number"); break; // the most threads, and one is used
    case 'l': query->report = REPORT_FILES_WITH; break;
    case 'M': query->widest = count_require(optarg, 0, "number"); break;
    case 'N': rg->numbers = CHOSEN_OFF; break;
    case 'n': rg->numbers = CHOSEN_ON; break;
    case 'p': rg->is_pretty = true; break;
    case 'q': rg->is_quiet = true; break;
    case 'r': query->replacement = optarg; break;
    case 'U': query->syntax.multiline = true; break;
    case COLOR: rg->colors = option_choice(colors, GREP_TROUBLE); break;
    case CONTEXT_SEPARATOR: query->group_separator = optarg; break;
    case COUNT_MATCHES: query->report = REPORT_MATCH_COUNT; break;
    case DOT_ALL: rg->dot_matches_all = true; break;
    case ENGINE: option_choice(engines, GREP_TROUBLE); break; // PCRE2 serves for all
    case JSON: query->prints_json = true; break;
    case STATS: query->shows_statistics = true; break;
    case MAX_COLUMNS_PREVIEW: query->previews_long_lines = true; break;
    case FILES_WITHOUT_MATCH: query->report = REPORT_FILES_WITHOUT; break;
    case HEADING: rg->headings = CHOSEN_ON; break;
    case NO_HEADING: rg->headings = CHOSEN_OFF; break;
    case INCLUDE_ZERO: query->shows_zero_counts = true; break;
    case LINE_BUFFERED: query->flushes_lines = true; break;
    case NO_MESSAGES: query->is_silent = true; break;
    case NULL_DATA: query->delimiter = '\0'; break;
    case PASSTHRU: query->passes_all = true; break;
    case TRIM: query->trims = true; break;
    case VIMGREP: query->repeats_for_matches = true; // fall through
    case COLUMN: query->shows_columns = true; break;
    default: query_take_option(query, option, optarg); // -P and AS_IT_IS change nothing
    }
}

// The size of the escape at the start of a pattern, with the name in \p{Lu}.
static size_t escape_size(const char *at, size_t left) {
    const char *brace = left > 2 && at[2] == '{' ? memchr(at, '}', left) : NULL;
    return brace ? (size_t)(brace + 1 - at) : at[1] == 'p' || at[1] == 'P' ? 3 : 2;
}

// Applies smart case, and refuses what would quietly find nothing.
static void examine_patterns(struct rg *rg) {
    struct regex_options *syntax = &rg->query.syntax;
    struct span list = span_of_buffer(&rg->query.pattern_list);
    bool has_capital = false;
    bool in_class = false;
    for (size_t at = 0; list.data && at < list.size;) {
        int32_t character;
        const char *text = list.data + at;
        if (*text != '\\' || syntax->syntax == REGEX_LITERAL) {
            at += utf8_decode(text, list.size - at, &character);
            has_capital |= character != UTF8_INVALID && iswupper((wint_t)character);
            in_class = character == '[' || (in_class && character != ']');
            continue;
        }
        if (text[1] == 'n' && !in_class && !syntax->multiline && rg->query.delimiter == '\n') {
            utility_fail("a pattern can match \\n only with --multiline (-U)");
        }
        if (!in_class && (text[1] == '<' || text[1] == '>')) {
            utility_fail("\\%c is ambiguous: write \\b, or a plain %c", text[1], text[1]);
        }
        at += escape_size(text, list.size - at);
    }
    syntax->ignore_case |= rg->has_smart_case && !has_capital;
}

static void let_dot_match_all(struct buffer *list) {
    AUTO_BUFFER struct buffer old = *list;
    *list = (struct buffer){0};
    for (size_t at = 0; at < buffer_size(&old); at++) {
        if (at == 0 || buffer_data(&old)[at - 1] == '\n') {
            buffer_append_text(list, "(?s)");
        }
        buffer_append(list, buffer_data(&old) + at, 1);
    }
}

static bool is_on(enum choice choice, bool otherwise) {
    return choice == UNCHOSEN ? otherwise : choice == CHOSEN_ON;
}

static void choose_format(struct rg *rg, char **names) {
    static const struct palette colors = {
        {"\33[0m\33[35m", "\33[0m\33[32m", "\33[0m", NULL, "\33[0m\33[1m\33[31m"}, "\33[0m"};
    struct query *query = &rg->query;
    bool is_for_editor = query->repeats_for_matches;
    bool is_for_reader = !is_for_editor && (rg->is_pretty || isatty(STDOUT_FILENO));
    bool has_several = !names[0] || names[1] || path_is_folder(names[0]);
    bool is_piped_in = !rg->is_pretty && !has_several && strcmp(names[0], "-") == 0;
    query->shows_names = is_on(rg->names, has_several || is_for_editor);
    query->shows_numbers =
        is_on(rg->numbers, query->shows_columns || (is_for_reader && !is_piped_in));
    query->has_headings = !is_for_editor && is_on(rg->headings, is_for_reader);
    if (is_on(rg->colors, is_for_reader && screen_has_colours() && !getenv("NO_COLOR"))) {
        query->palette = colors;
    }
    if (query->report == REPORT_COUNT && query->only_matches && !query->inverts) {
        query->report = REPORT_MATCH_COUNT;
    }
    query->report =
        query->report == REPORT_MATCH_COUNT && query->inverts ? REPORT_COUNT : query->report;
    query->report = rg->is_quiet ? REPORT_NOTHING : query->report;
    if (query->prints_json) {
        if (rg->files.only_lists || (query->report != REPORT_LINES && !rg->is_quiet)) {
            utility_fail("--json cannot go with options that list or count");
        }
        query->shows_numbers = rg->numbers != CHOSEN_OFF;
    }
    if (query->passes_all || (query->before <= 0 && query->after <= 0)) {
        query->before = query->after = -1;
    }
}

static bool has_piped_input(void) {
    struct stat status;
    return fstat(STDIN_FILENO, &status) == 0 &&
           (S_ISREG(status.st_mode) || S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

static int rg_main(int argc, char **argv) {
    static const char letters[] = ".0A:B:C:FHILM:NPST:Uabce:f:g:ij:lm:nopqr:st:uvwx";
    utility_set_trouble_status(GREP_TROUBLE);
    struct rg rg = {
        .query = {QUERY_DEFAULTS, .is_ripgrep = true, .syntax = {REGEX_PERL, .utf8 = true}},
        .files = {&rg.query, .ignore_kinds = IGNORES_TRY_ALL, .deepest = INT64_MAX,
                  .largest = INT64_MAX},
    };
    for (int option; (option = option_next(argc, argv, letters, words));) {
        if (!take_file_option(&rg, option)) {
            take_option(&rg, option);
        }
    }
    rg_files_apply_types(&rg.files);
    char **names = argv + optind;
    if (!rg.files.only_lists) {
        names = query_take_pattern(&rg.query, names);
        names = *names || !has_piped_input() ? names : input_names(names);
        examine_patterns(&rg);
        if (rg.dot_matches_all && rg.query.syntax.syntax == REGEX_PERL) {
            let_dot_match_all(&rg.query.pattern_list);
        }
        query_prepare(&rg.query);
        statistics_start(&rg.query);
    }
    choose_format(&rg, names);
    if (!*names) {
        rg_files_visit(&rg.files, NULL);
        if (!rg.files.has_found && !rg.files.only_lists && !rg.query.is_silent) {
            utility_fail("no files were searched: all are hidden or filtered out");
        }
    }
    for (; *names; names++) {
        rg_files_visit(&rg.files, *names);
    }
    rg_files_finish(&rg.files);
    if (!rg.files.only_lists) {
        statistics_print(&rg.query);
    }
    query_finish(&rg.query);
}

UTILITY("rg", rg_main);
