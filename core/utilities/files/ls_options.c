#include "utilities/count.h"
#include "utilities/files/ls.h"
#include "utilities/options.h"
#include "utilities/screen.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK_SIZE = OPTION_LONG,
    COLOR,
    FILE_TYPE,
    FOLDERS_FIRST,
    FORMAT,
    FULL_TIME,
    HIDE,
    INDICATOR_STYLE,
    QUOTING_STYLE,
    SI,
    SORT,
    TIME,
    TIME_STYLE,
    ZERO
};

static const char LETTERS[] = "1aAbBcCdfFgGhHiI:klLmnNopqQrRsStuUvw:xX";

static const struct option LONG_OPTIONS[] = {
    {"all", no_argument, NULL, 'a'},
    {"almost-all", no_argument, NULL, 'A'},
    {"block-size", required_argument, NULL, BLOCK_SIZE},
    {"classify", no_argument, NULL, 'F'},
    {"color", optional_argument, NULL, COLOR},
    {"dereference", no_argument, NULL, 'L'},
    {"dereference-command-line", no_argument, NULL, 'H'},
    {"directory", no_argument, NULL, 'd'},
    {"escape", no_argument, NULL, 'b'},
    {"file-type", no_argument, NULL, FILE_TYPE},
    {"format", required_argument, NULL, FORMAT},
    {"full-time", no_argument, NULL, FULL_TIME},
    {"group-directories-first", no_argument, NULL, FOLDERS_FIRST},
    {"hide", required_argument, NULL, HIDE},
    {"hide-control-chars", no_argument, NULL, 'q'},
    {"human-readable", no_argument, NULL, 'h'},
    {"ignore", required_argument, NULL, 'I'},
    {"ignore-backups", no_argument, NULL, 'B'},
    {"indicator-style", required_argument, NULL, INDICATOR_STYLE},
    {"inode", no_argument, NULL, 'i'},
    {"kibibytes", no_argument, NULL, 'k'},
    {"literal", no_argument, NULL, 'N'},
    {"no-group", no_argument, NULL, 'G'},
    {"numeric-uid-gid", no_argument, NULL, 'n'},
    {"quote-name", no_argument, NULL, 'Q'},
    {"quoting-style", required_argument, NULL, QUOTING_STYLE},
    {"recursive", no_argument, NULL, 'R'},
    {"reverse", no_argument, NULL, 'r'},
    {"si", no_argument, NULL, SI},
    {"size", no_argument, NULL, 's'},
    {"sort", required_argument, NULL, SORT},
    {"time", required_argument, NULL, TIME},
    {"time-style", required_argument, NULL, TIME_STYLE},
    {"width", required_argument, NULL, 'w'},
    {"zero", no_argument, NULL, ZERO},
    {0},
};

static int choose(const char *const *choices) {
    return option_choice(choices, EXIT_FAILURE);
}

static void set_time_style(struct ls_options *options, char *style) {
    static const char *const names[] = {"locale", "full-iso", "long-iso", "iso", NULL};
    static const char *const formats[][2] = {
        {"%b %e  %Y", "%b %e %H:%M"},
        {MOMENT_FULL_ISO, MOMENT_FULL_ISO},
        {"%F %R", "%F %R"},
        {"%F ", "%m-%d %R"},
    };
    if (*style == '+') {
        style++;
        options->time_formats[0] = strsep(&style, "\n");
        options->time_formats[1] = style ? style : options->time_formats[0];
    } else {
        optarg = style;
        memcpy(options->time_formats, formats[option_choice(names, LS_TROUBLE)], sizeof *formats);
    }
}

static void take_long_option(struct ls_options *options, int option) {
    static const char *const formats[] = {"long",   "verbose",    "single-column", "vertical",
                                          "across", "horizontal", "commas",        NULL};
    static const char *const marks[] = {"classify", "slash", "file-type", "none", NULL};
    static const char *const orders[] = {"none", "time", "size", "extension", "version", NULL};
    static const char *const times[] = {"atime", "access", "use", "ctime", "status", NULL};
    static const char *const quotings[] = {
        "literal", "shell-escape", "shell-escape-always", "c", "escape", "locale", NULL};
    switch (option) {
    case BLOCK_SIZE: options->sizes = options->blocks = size_format_require(optarg); break;
    case COLOR:
        options->colours = screen_wants_colours(screen_colour_option(WHEN_ALWAYS, EXIT_FAILURE)) &&
                           screen_has_colours();
        break;
    case FILE_TYPE: options->marks = 'f'; break;
    case FOLDERS_FIRST: options->folders_first = true; break;
    case FORMAT: options->format = "ll1Cxxm"[choose(formats)]; break;
    case FULL_TIME:
        options->format = 'l';
        set_time_style(options, "full-iso");
        break;
    case HIDE: globs_add(&options->hidden_too, optarg); break;
    case INDICATOR_STYLE: options->marks = "Fpf"[choose(marks)]; break;
    case QUOTING_STYLE: options->quoting = choose(quotings); break;
    case SI: options->sizes = options->blocks = size_format_require("si"); break;
    case SORT: options->order = "UtSXv"[choose(orders)]; break;
    case TIME: options->time = choose(times) < 3 ? TIME_ACCESSED : TIME_CHANGED; break;
    case TIME_STYLE: set_time_style(options, optarg); break;
    default:
        options->end = '\0';
        options->quoting = QUOTE_LITERAL;
        options->format = options->format == 'l' ? 'l' : '1';
    }
}

// Where an option that is known by its letter is kept.
static char *choice_of(struct ls_options *options, int letter) {
    if (strchr("lCxm", letter)) {
        return &options->format;
    }
    if (strchr("UtSXv", letter)) {
        return &options->order;
    }
    if (strchr("aA", letter)) {
        return &options->hidden;
    }
    return strchr("Fp", letter) ? &options->marks : &options->links;
}

static void take_option(struct ls_options *options, int option) {
    switch (option) {
    case '1': options->format = options->format == 'l' ? 'l' : '1'; break;
    case 'b': options->quoting = QUOTE_ESCAPE; break;
    case 'B':
        globs_add(&options->ignored, "*~");
        globs_add(&options->ignored, ".*~");
        break;
    case 'c': options->time = TIME_CHANGED; break;
    case 'd': options->folders_as_files = true; break;
    case 'f':
        options->hidden = 'a';
        options->order = 'U';
        break;
    case 'g':
        options->format = 'l';
        options->hides_user = true;
        break;
    case 'n':
        options->format = 'l';
        options->numeric_ids = true;
        break;
    case 'o': options->format = 'l'; // fall through
    case 'G': options->hides_group = true; break;
    case 'h': options->sizes = options->blocks = size_format_require("human-readable"); break;
    case 'i': options->shows_inode = true; break;
    case 'I': globs_add(&options->ignored, optarg); break;
    case 'k': break; // kibibytes are the default
    case 'N': options->quoting = QUOTE_LITERAL; break;
    case 'q': options->quoting = options->quoting ? options->quoting : QUOTE_HIDE; break;
    case 'Q': options->quoting = QUOTE_C; break;
    case 'r': options->reverse = true; break;
    case 'R': options->recursive = true; break;
    case 's': options->shows_blocks = true; break;
    case 'u': options->time = TIME_ACCESSED; break;
    case 'w': options->width = (size_t)count_require(optarg, 0, "line width"); break;
    default: *choice_of(options, option) = (char)option;
    }
}

void ls_parse_options(struct ls_options *options, int argc, char **argv) {
    bool is_terminal = isatty(STDOUT_FILENO);
    *options = (struct ls_options){
        .format = is_terminal ? 'C' : '1',
        .quoting = is_terminal ? QUOTE_SHELL : QUOTE_LITERAL,
        .sizes.unit = 1,
        .blocks.unit = 1024,
        .width = screen_width(),
        .end = '\n',
    };
    utility_set_trouble_status(LS_TROUBLE);
    set_time_style(options, "locale");
    for (int option; (option = option_next(argc, argv, LETTERS, LONG_OPTIONS));) {
        (option < OPTION_LONG ? take_option : take_long_option)(options, option);
    }
    bool is_long = options->format == 'l';
    if (!options->order && options->time != TIME_MODIFIED && !is_long) {
        options->order = 't';
    }
    if (!options->links) {
        options->links = is_long || options->folders_as_files || options->marks == 'F' ? 'P' : 'D';
    }
}
