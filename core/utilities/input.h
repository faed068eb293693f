// Reads a file or a pipe by lines or by blocks, without copying.
#pragma once

#include "base/buffer.h"
#include "utilities/span.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct input {
    const char *name;
    int fd;
    struct buffer unread;
    bool at_end;
    int failure; // the errno of a failed read, which also ends the input
};

// The name "-" means standard input. Returns -1 and sets errno on failure.
int input_open(struct input *input, const char *name);

// The same, with /dev/stdin as another name for "-".
int input_open_aliased(struct input *input, const char *name);
// Reports a failure as "NAME: cause", and then returns false.
bool input_try(struct input *input, const char *name);
// Reports a failed read as "NAME: cause", and then returns false. Standard input stays open, and
// where it can seek it is left just after what was taken.
bool input_close(struct input *input);

// `names`, which ends in NULL, or a list of "-" alone where it is empty.
char **input_names(char **names);

// The files that a command names, or standard input where it names none. Start it with `names`.
struct inputs {
    char **names;
    struct input current;
    bool started;
    bool failed; // one could not be opened or read, which has been reported
};

// Closes the current file, and opens the next that can be opened. False after the last.
bool inputs_next(struct inputs *inputs);

// Opens a file that the command cannot do without, or ends the process.
void input_require(struct input *input, const char *name);
// Closes it, and ends the process after a failed read.
void input_finish(struct input *input);

// The lines of such a file that are not empty, with NULL after the last. They are never freed.
char **input_require_list(const char *name, char delimiter);

// Spans hold until the next call. A call that must wait for more flushes stdout first, so that a
// pipeline passes on what it has.

// The next line with its delimiter, which the last line may lack. False at the end.
bool input_line(struct input *input, char delimiter, struct span *line);

// The same without the delimiter.
static inline bool input_bare_line(struct input *input, char delimiter, struct span *line) {
    bool found = input_line(input, delimiter, line);
    line->size -= found && line->data[line->size - 1] == delimiter;
    return found;
}

// As many whole lines as are at hand.
bool input_lines(struct input *input, char delimiter, struct span *lines);

// Whatever bytes are at hand.
bool input_block(struct input *input, struct span *block);

// No more than `most` of them, and no more are read: the rest of a pipe stays for its next reader.
bool input_block_within(struct input *input, int64_t most, struct span *block);

// Whatever bytes are at hand, as far as the end of line number `*lines`, which counts down.
bool input_through(struct input *input, char delimiter, int64_t *lines, struct span *block);

// Passes over `count` bytes, and returns how many there were.
int64_t input_skip(struct input *input, int64_t count);

// Reads to the end now, so that the file may be overwritten. Takes nothing.
void input_read_ahead(struct input *input);

// All that is left.
struct span input_rest(struct input *input);

// Adds to `unread`, for a caller that finds its own boundaries there. False at the end.
bool input_read_more(struct input *input);
