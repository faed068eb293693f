// Finds plain text without which a regular expression cannot match.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

// Appends an expression such as `one|two`, of plain text alone, that matches wherever the valid
// expression `pattern` does. False where there is none, or `pattern` has syntax that this does not
// follow.
bool literals_required(const char *pattern, struct buffer *expression);
