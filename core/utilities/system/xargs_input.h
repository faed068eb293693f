// Splits the input of xargs into items.
#pragma once

#include "utilities/input.h"

enum { SPLIT_AT_BLANKS = -1, SPLIT_AT_LINES = -2 };

struct item_reader {
    struct input input;
    int delimiter; // a byte, or one of the two ways of splitting that know quotes
    const char *end_word;
    size_t longest;
    struct span block;
    struct buffer item;  // the last one, with a NUL
    bool ends_line;      // of the last item
    const char *problem; // why the input ended early
};

bool item_read(struct item_reader *reader);
