// tty and clear.
#include "utilities/options.h"
#include "utilities/utility.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { STATUS_MISUSED = 2 };

static int tty_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"quiet", no_argument, NULL, 's'},
        {"silent", no_argument, NULL, 's'},
        {0},
    };
    utility_set_trouble_status(STATUS_MISUSED);
    bool silent = false;
    while (option_next(argc, argv, "s", long_options)) {
        silent = true;
    }
    option_expect_operands(argc, argv, 0, 0);
    bool is_terminal = isatty(STDIN_FILENO);
    if (!silent) {
        puts(is_terminal ? "/dev/tty" : "not a tty"); // the only name that a terminal has here
    }
    return !is_terminal;
}

static int clear_main(int argc, char **argv) {
    bool keeps_history = false;
    while (option_next(argc, argv, "x", NULL)) {
        keeps_history = true;
    }
    option_expect_operands(argc, argv, 0, 0);
    fputs(keeps_history ? "\033[H\033[2J" : "\033[H\033[2J\033[3J", stdout);
    return EXIT_SUCCESS;
}

UTILITY("tty", tty_main);
UTILITY("clear", clear_main);
