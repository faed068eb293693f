#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/input.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static const struct option LONG_OPTIONS[] = {
    {"date", required_argument, NULL, 'd'},
    {"file", required_argument, NULL, 'f'},
    {"iso-8601", optional_argument, NULL, 'I'},
    {"reference", required_argument, NULL, 'r'},
    {"rfc-2822", no_argument, NULL, 'R'},
    {"rfc-3339", required_argument, NULL, OPTION_LONG},
    {"rfc-822", no_argument, NULL, 'R'},
    {"rfc-email", no_argument, NULL, 'R'},
    {"universal", no_argument, NULL, 'u'},
    {"utc", no_argument, NULL, 'u'},
    {0},
};

static const char *standard_format(int option) {
    static const char *const precisions[] = {"hours", "minutes", "date", "seconds", "ns", NULL};
    static const char *const iso[] = {"%FT%H%:z", "%FT%R%:z", "%F", "%FT%T%:z", "%FT%T,%N%:z"};
    static const char *const rfc[] = {"%F", "%F %T%:z", "%F %T.%N%:z"};
    switch (option) {
    case 'R': return "%a, %d %b %Y %T %z";
    case 'I': return optarg ? iso[option_choice(precisions, EXIT_FAILURE)] : "%F";
    default: return rfc[option_choice(precisions + 2, EXIT_FAILURE)];
    }
}

static void set_format(const char **format, const char *value) {
    if (*format) {
        utility_fail("multiple output formats specified");
    }
    *format = value;
}

static bool show(const char *format, struct timespec moment) {
    if (!moment_print(format, moment)) {
        error(0, 0, "time %jd is out of range", (intmax_t)moment.tv_sec);
        return false;
    }
    putchar_unlocked('\n');
    return true;
}

static bool show_written(const char *format, const char *text) {
    struct timespec moment = moment_now();
    if (!moment_parse(text, &moment)) {
        error(0, 0, "invalid date %s", quote_value(text));
        return false;
    }
    return show(format, moment);
}

static bool show_lines(const char *format, const char *path) {
    struct input input;
    input_require(&input, path);
    bool ok = true;
    for (struct span line; input_bare_line(&input, '\n', &line);) {
        AUTO_FREE char *text = memory_copy_part(line.data, line.size);
        ok &= show_written(format, text);
    }
    return input_close(&input) && ok;
}

static bool show_modified(const char *format, const char *path) {
    struct stat status;
    if (stat(path, &status) < 0) {
        error(EXIT_FAILURE, errno, "%s", quote_if_needed(path));
    }
    return show(format, status.st_mtim);
}

static int date_main(int argc, char **argv) {
    const char *format = NULL;
    const char *source = NULL;
    int source_kind = 0;
    for (int option; (option = option_next(argc, argv, "d:f:I::r:Ru", LONG_OPTIONS));) {
        switch (option) {
        case 'd':
        case 'f':
        case 'r':
            if (source_kind && source_kind != option) {
                utility_fail("the options to specify dates for printing are mutually exclusive");
            }
            source_kind = option;
            source = optarg;
            break;
        case 'I':
        case 'R':
        case OPTION_LONG: set_format(&format, standard_format(option)); break;
        case 'u': setenv("TZ", "UTC0", true); break;
        }
    }
    option_expect_operands(argc, argv, 0, 1);
    if (optind < argc) {
        if (*argv[optind] != '+') {
            utility_fail("the argument %s lacks a leading '+', and the clock cannot be set",
                         quote_value(argv[optind]));
        }
        set_format(&format, argv[optind] + 1);
    }
    format = format ? format : "%a %b %e %T %Z %Y";
    switch (source_kind) {
    case 'd': return !show_written(format, source);
    case 'f': return !show_lines(format, source);
    case 'r': return !show_modified(format, source);
    default: return !show(format, moment_now());
    }
}

UTILITY("date", date_main);
