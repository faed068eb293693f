#include "utilities/screen.h"

#include "utilities/count.h"
#include "utilities/options.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, SYNONYMS = 3 };

size_t screen_width(void) {
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        return size.ws_col;
    }
    const char *setting = getenv("COLUMNS");
    int64_t width;
    return setting && count_parse(setting, &width) ? (size_t)width : USUAL_WIDTH;
}

bool screen_has_colours(void) {
    const char *terminal = getenv("TERM");
    return terminal && *terminal && strcmp(terminal, "dumb") != 0;
}

enum when screen_colour_option(enum when without_argument, int status) {
    static const char *const choices[] = {"never", "no",  "none", "always", "yes",
                                          "force", "tty", "auto", "if-tty", NULL};
    return optarg ? (enum when)(option_choice(choices, status) / SYNONYMS) : without_argument;
}

bool screen_wants_colours(enum when when) {
    return when == WHEN_ALWAYS ||
           (when == WHEN_ON_TERMINAL && screen_has_colours() && isatty(STDOUT_FILENO));
}
