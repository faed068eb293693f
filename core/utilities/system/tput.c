// tput, which takes every terminal but a dumb one for an xterm.
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/screen.h"
#include "utilities/utility.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { STATUS_USAGE = 2, STATUS_UNKNOWN = 4, USUAL_COLUMNS = 80, USUAL_LINES = 24 };
enum { BASIC_COLOURS = 8, NAMED_COLOURS = 16, ALL_COLOURS = 256 };

static const struct {
    const char *name;
    const char *sequence;
} sequences[] = {
    {"bel", "\a"},
    {"blink", "\033[5m"},
    {"bold", "\033[1m"},
    {"civis", "\033[?25l"},
    {"clear", "\033[H\033[2J\033[3J"},
    {"cnorm", "\033[?12l\033[?25h"},
    {"cr", "\r"},
    {"cuu1", "\033[A"},
    {"dim", "\033[2m"},
    {"ed", "\033[J"},
    {"el", "\033[K"},
    {"home", "\033[H"},
    {"op", "\033[39;49m"},
    {"rc", "\0338"},
    {"rev", "\033[7m"},
    {"ritm", "\033[23m"},
    {"rmso", "\033[27m"},
    {"rmul", "\033[24m"},
    {"sc", "\0337"},
    {"sgr0", "\033(B\033[m"},
    {"sitm", "\033[3m"},
    {"smso", "\033[7m"},
    {"smul", "\033[4m"},
};

// Its output is mostly captured, so any of the standard descriptors may be the terminal.
static int print_size(bool wants_columns) {
    struct winsize size = {0};
    for (int fd = STDERR_FILENO; fd >= 0 && ioctl(fd, TIOCGWINSZ, &size) < 0; fd--) {
    }
    int64_t count = wants_columns ? size.ws_col : size.ws_row;
    const char *setting = getenv(wants_columns ? "COLUMNS" : "LINES");
    count_parse(setting ? setting : "", &count);
    printf("%" PRId64 "\n", count > 0 ? count : wants_columns ? USUAL_COLUMNS : USUAL_LINES);
    return EXIT_SUCCESS;
}

static int64_t number_at(int argc, char **argv, int place) {
    option_expect_operands(argc, argv, place + 1, argc);
    return count_require(argv[optind + place], 0, "parameter") % INT32_MAX;
}

static void print_colour(int64_t colour, bool is_background) {
    if (colour < NAMED_COLOURS) {
        printf("\033[%" PRId64 "m",
               (colour < BASIC_COLOURS ? 30 : 90) + 10 * is_background + colour % BASIC_COLOURS);
    } else {
        printf("\033[%d;5;%" PRId64 "m", 38 + 10 * is_background, colour);
    }
}

static void print_sequence(int argc, char **argv) {
    const char *name = argv[optind];
    if (strcmp(name, "setaf") == 0 || strcmp(name, "setab") == 0) {
        print_colour(number_at(argc, argv, 1), strcmp(name, "setab") == 0);
        return;
    }
    if (strcmp(name, "cup") == 0) {
        printf("\033[%" PRId64 ";%" PRId64 "H", number_at(argc, argv, 1) + 1,
               number_at(argc, argv, 2) + 1);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(sequences); i++) {
        if (strcmp(name, sequences[i].name) == 0) {
            fputs(sequences[i].sequence, stdout);
            return;
        }
    }
    utility_refuse(STATUS_UNKNOWN, "unknown terminfo capability '%s'", name);
}

static int tput_main(int argc, char **argv) {
    utility_set_trouble_status(STATUS_USAGE);
    while (option_next(argc, argv, "T:", NULL)) {
        setenv("TERM", optarg, true);
    }
    option_expect_operands(argc, argv, 1, 3);
    const char *name = argv[optind];
    const char *terminal = getenv("TERM");
    if (!terminal || !*terminal) {
        utility_fail("No value for $TERM and no -T specified");
    } else if (strcmp(name, "cols") == 0 || strcmp(name, "lines") == 0) {
        return print_size(*name == 'c');
    } else if (strcmp(name, "colors") == 0) {
        printf("%d\n", !screen_has_colours()     ? -1
                       : strstr(terminal, "256") ? ALL_COLOURS
                                                 : BASIC_COLOURS);
    } else if (!screen_has_colours()) {
        return EXIT_FAILURE;
    } else {
        print_sequence(argc, argv);
    }
    return EXIT_SUCCESS;
}

UTILITY("tput", tput_main);
