// Reads a file or a pipe by lines or by blocks, without copying.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct span {
    char *data;
    size_t size;
};

struct input {
    const char *name;
    int fd;
    struct buffer unread;
    bool at_end;
    int failure; // the errno of a failed read, which also ends the input
};

// The name "-" means standard input. Returns -1 and sets errno on failure.
int input_open(struct input *input, const char *name);

// Reports a failed read as "NAME: cause", and then returns false. Standard input stays open, and
// where it can seek it is left just after what was taken.
bool input_close(struct input *input);

// Spans hold until the next call. A call that must wait for more flushes stdout first, so that a
// pipeline passes on what it has.

// The next line with its delimiter, which the last line may lack. False at the end.
bool input_line(struct input *input, char delimiter, struct span *line);

// As many whole lines as are at hand.
bool input_lines(struct input *input, char delimiter, struct span *lines);

// Whatever bytes are at hand.
bool input_block(struct input *input, struct span *block);

// All that is left.
struct span input_rest(struct input *input);
