// What the terminal on stdout can show.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// From the terminal, or else from COLUMNS, or else 80.
size_t screen_width(void);

// Whether TERM names a terminal that has colours.
bool screen_has_colours(void);

enum when { WHEN_NEVER, WHEN_ALWAYS, WHEN_ON_TERMINAL };

// Reads the argument of --color, which may be left out. A bad one ends the process with `status`.
enum when screen_colour_option(enum when without_argument, int status);

// Whether to use colours then.
bool screen_wants_colours(enum when when);
