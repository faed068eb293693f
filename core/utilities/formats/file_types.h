// Tells the everyday kinds of file apart, in the words of file(1).
#pragma once

#include "utilities/input.h"

struct file_type {
    char description[256];
    const char *mime_type;
    const char *encoding;
};

// `start` is the beginning of a file that is not empty, or with `is_whole` all of it.
struct file_type file_type_of(struct span start, bool is_whole);
