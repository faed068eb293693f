// Globs as ripgrep reads them: `*`, `?`, `[a-z]`, `{a,b}`, `\` and `**`. They match bytes, and only
// `**` crosses a slash.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

enum { GLOB_LONGEST = 4096, GLOB_MOST_ALTERNATIVES = 1024 };

// Appends the globs without braces that `glob` stands for, each with a NUL after it. Appends
// nothing for a malformed one.
int glob_expand(const char *glob, struct buffer *alternatives, struct error *error);

// `glob` comes from glob_expand. The time is at most the product of the two lengths.
bool glob_matches(const char *glob, const char *path);
