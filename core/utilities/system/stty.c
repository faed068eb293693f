// The settings of a terminal that scripts use: its size, echo, and whether it reads by lines.
#include "base/memory.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static const struct mode {
    const char *name;
    tcflag_t local;
    bool is_inverse;
} modes[] = {
    {"echo", ECHO, false},
    {"icanon", ICANON, false},
    {"isig", ISIG, false},
    {"cbreak", ICANON, true},
    {"sane", ECHO | ICANON | ISIG, false},
};

static void set_mode(const char *word, struct termios *settings) {
    bool is_negated = *word == '-';
    for (const struct mode *mode = modes; mode < modes + COUNT_OF(modes); mode++) {
        if (strcmp(word + is_negated, mode->name) == 0) {
            settings->c_lflag &= ~mode->local;
            settings->c_lflag |= is_negated == mode->is_inverse ? mode->local : 0;
            return;
        }
    }
    utility_fail("unsupported argument '%s'", word);
}

static int stty_main(int argc, char **argv) {
    struct termios settings;
    struct winsize size;
    if (tcgetattr(STDIN_FILENO, &settings) < 0 || ioctl(STDIN_FILENO, TIOCGWINSZ, &size) < 0) {
        error(EXIT_FAILURE, errno, "'standard input'");
    } else if (argc == 1) {
        utility_fail("give size, sane, [-]echo, [-]icanon, [-]cbreak or [-]isig");
    }
    tcflag_t before = settings.c_lflag;
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "size") == 0) {
            printf("%d %d\n", size.ws_row, size.ws_col);
        } else {
            set_mode(argv[i], &settings);
        }
    }
    if (settings.c_lflag != before && tcsetattr(STDIN_FILENO, TCSADRAIN, &settings) < 0) {
        error(EXIT_FAILURE, errno, "'standard input'");
    }
    return EXIT_SUCCESS;
}

UTILITY("stty", stty_main);
