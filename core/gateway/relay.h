// Moves bytes from one socket to another inside the kernel.
#pragma once

#include "gateway/wire.h"

// One direction. Zeroed means idle; it has a pipe only while bytes are on their way.
struct relay {
    struct relay_pipe *pipe;
    size_t held;
};

// Takes at most `*allowance` bytes from `from`, and counts them off. At the end of `from` it closes
// the sending side of `to`. Returns whether anything changed.
bool relay_step(struct relay *relay, struct wire *from, struct wire *to, size_t *allowance);

void relay_free(struct relay *relay);
