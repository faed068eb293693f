#include "base/cleanup.h"
#include "utilities/directive.h"
#include "utilities/files/describe.h"
#include "utilities/files/mode.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <error.h>
#include <limits.h>
#include <sys/sysmacros.h>

enum { FRACTION_DIGITS = 9 };

static const char FULL_FORMAT[] = "  File: %N\n"
                                  "  Size: %-10s\tBlocks: %-10b IO Block: %-6o %F\n"
                                  "Device: %Hd,%Ld\tInode: %-10i  Links: %h\n"
                                  "Access: (%04a/%10.10A)  Uid: (%5u/%8U)   Gid: (%5g/%8G)\n"
                                  "Access: %x\nModify: %y\nChange: %z\n Birth: %w";
static const char TERSE_FORMAT[] = "%n %s %b %f %u %g %D %i %h %t %T %X %Y %Z %W %o";

struct options {
    const char *format;
    bool has_escapes; // and no line break at the end
    bool follow;
};

static bool find_number(const struct stat *status, char letter, uintmax_t *number) {
    switch (letter) {
    case 'a': *number = status->st_mode & ALLPERMS; break;
    case 'b': *number = status->st_blocks; break;
    case 'B': *number = STAT_BLOCK_SIZE; break;
    case 'd':
    case 'D': *number = status->st_dev; break;
    case 'f': *number = status->st_mode; break;
    case 'g': *number = status->st_gid; break;
    case 'h': *number = status->st_nlink; break;
    case 'i': *number = status->st_ino; break;
    case 'o': *number = status->st_blksize; break;
    case 'r':
    case 'R': *number = status->st_rdev; break;
    case 's': *number = status->st_size; break;
    case 't': *number = major(status->st_rdev); break;
    case 'T': *number = minor(status->st_rdev); break;
    case 'u': *number = status->st_uid; break;
    case 'W': *number = 0; break; // the time of birth is unknown
    default: return false;
    }
    return true;
}

static void print_seconds(struct directive directive, struct timespec time) {
    int digits = directive.has_bare_point || directive.precision > FRACTION_DIGITS
                     ? FRACTION_DIGITS
                     : directive.precision;
    char text[64];
    int size = snprintf(text, sizeof text, "%jd.%09ld", (intmax_t)time.tv_sec, time.tv_nsec);
    text[size - FRACTION_DIGITS + (digits > 0 ? digits : -1)] = '\0';
    directive.precision = -1;
    directive_print_text(&directive, text);
}

static void print_name(const struct directive *directive, const char *path, mode_t mode,
                       enum quote_style style) {
    directive_print_text(directive, quote_as(style, path));
    AUTO_FREE char *target = S_ISLNK(mode) ? path_read_link(path) : NULL;
    if (target) {
        output_text(" -> ");
        directive_print_text(directive, quote_as(style, target));
    }
}

static const char *find_text(const char *path, const struct stat *status, char letter,
                             struct buffer *scratch) {
    const char *name;
    switch (letter) {
    case 'A': return mode_text(status->st_mode, buffer_reserve(scratch, MODE_TEXT_SIZE));
    case 'F': return describe_type(status);
    case 'n': return path;
    case 'w': return "-";
    case '%': return "%";
    case 'U':
    case 'G':
        name = letter == 'U' ? describe_user(status->st_uid) : describe_group(status->st_gid);
        return name ? name : "UNKNOWN";
    case 'x':
    case 'y':
    case 'z':
        name = moment_format(scratch, MOMENT_FULL_ISO,
                             describe_time(status, time_kind_of(letter, "yxz")));
        return name ? name : "?";
    case 'm':
    case 'C': utility_fail("%%%c is not supported", letter);
    default: return "?";
    }
}

static const char *print_directive(const char *at, const char *path, const struct stat *status,
                                   const struct options *options) {
    struct directive directive;
    at = directive_parse_plain(at, &directive);
    uintmax_t number;
    if (!*at) {
        output_byte('%');
        return at;
    }
    if (strchr("HL", *at) && (at[1] == 'd' || at[1] == 'r')) {
        find_number(status, at[1], &number);
        directive_print_number(&directive, *at++ == 'H' ? major(number) : minor(number), 10);
    } else if (find_number(status, *at, &number)) {
        directive_print_number(&directive, number, *at == 'a' ? 8 : strchr("DfRtT", *at) ? 16 : 10);
    } else if (strchr("YXZ", *at)) {
        print_seconds(directive, describe_time(status, time_kind_of(*at, "YXZ")));
    } else if (*at == 'N') {
        print_name(&directive, path, status->st_mode,
                   options->format == FULL_FORMAT ? QUOTE_LITERAL : QUOTE_SHELL_ALWAYS);
    } else {
        AUTO_BUFFER struct buffer scratch = {0};
        directive_print_text(&directive, find_text(path, status, *at, &scratch));
    }
    return at + 1;
}

static bool describe(const char *path, const struct options *options) {
    struct stat status;
    if ((strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status)
                                : (options->follow ? stat : lstat)(path, &status)) < 0) {
        error(0, errno, "cannot statx %s", quote_name(path));
        return false;
    }
    for (const char *at = options->format; *at;) {
        if (*at == '%') {
            at = print_directive(at + 1, path, &status, options);
        } else if (*at == '\\' && options->has_escapes) {
            at = directive_print_escape(at + 1);
        } else {
            output_byte(*at++);
        }
    }
    output_repeated('\n', !options->has_escapes);
    return true;
}

static int stat_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"dereference", no_argument, NULL, 'L'},
        {"format", required_argument, NULL, 'c'},
        {"printf", required_argument, NULL, OPTION_LONG},
        {"terse", no_argument, NULL, 't'},
        {0},
    };
    struct options options = {.format = FULL_FORMAT};
    for (int option; (option = option_next(argc, argv, "c:Lt", long_options));) {
        switch (option) {
        case 'L': options.follow = true; break;
        case 't':
            options.format = options.format == FULL_FORMAT ? TERSE_FORMAT : options.format;
            break;
        default: options.format = optarg; options.has_escapes = option == OPTION_LONG;
        }
    }
    option_expect_operands(argc, argv, 1, INT_MAX);
    bool ok = true;
    for (int i = optind; i < argc; i++) {
        ok &= describe(argv[i], &options);
    }
    return !ok;
}

UTILITY("stat", stat_main);
