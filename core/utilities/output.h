// Writes to stdout. A failed write ends the process, so that none goes on reading an endless input.
#pragma once

#include "utilities/input.h"

#include <stdio.h>
#include <string.h>

_Noreturn void output_fail(void);

static inline void output_byte(char byte) {
    if (putc_unlocked(byte, stdout) == EOF) {
        output_fail();
    }
}

static inline void output_bytes(const char *bytes, size_t size) {
    if (size > 0 && fwrite_unlocked(bytes, 1, size, stdout) < size) {
        output_fail();
    }
}

static inline void output_text(const char *text) {
    output_bytes(text, strlen(text));
}

static inline void output_line(struct span line, char delimiter) {
    output_bytes(line.data, line.size);
    output_byte(delimiter);
}

// Writes nothing for a count below 1.
void output_repeated(char byte, int64_t count);

// As "%*d" does, in a fraction of the time.
void output_number(uint64_t number, int width);

// For large blocks, which need not pass through the buffer.
void output_block(struct span block);

// Copies all that is left of an input.
void output_rest(struct input *input);

// Sends what follows to a new file, or ends the process.
void output_redirect(const char *name);
