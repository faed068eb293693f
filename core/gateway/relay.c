#include "gateway/relay.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <fcntl.h>

// Large pipes are faster, but a stalled connection fills its own, so only a few are.
enum { LARGE_PIPE_SIZE = 512 << 10, MOST_LARGE_PIPES = 16, RETRY_MS = 20 };

struct relay_pipe {
    int ends[2];
    bool large;
    struct relay_pipe *next;
};

static struct relay_pipe *spare_pipes; // all large
static int large_pipes;

static struct relay_pipe *take_pipe(void) {
    struct relay_pipe *pipe = spare_pipes;
    if (pipe) {
        spare_pipes = pipe->next;
        return pipe;
    }
    pipe = memory_zeroed(sizeof *pipe);
    if (pipe2(pipe->ends, O_CLOEXEC | O_NONBLOCK) < 0) {
        free(pipe);
        return NULL;
    }
    pipe->large = large_pipes < MOST_LARGE_PIPES;
    if (pipe->large) {
        large_pipes++;
        fcntl(pipe->ends[0], F_SETPIPE_SZ, LARGE_PIPE_SIZE);
    }
    return pipe;
}

void relay_free(struct relay *relay) {
    struct relay_pipe *pipe = relay->pipe;
    if (pipe && pipe->large && relay->held == 0) {
        pipe->next = spare_pipes;
        spare_pipes = pipe;
    } else if (pipe) {
        large_pipes -= pipe->large;
        fd_close(&pipe->ends[0]);
        fd_close(&pipe->ends[1]);
        free(pipe);
    }
    *relay = (struct relay){0};
}

static bool take_in(struct relay *relay, struct wire *from, size_t *allowance) {
    if (!(relay->pipe = take_pipe())) { // out of descriptors
        worker_wake_at(from->worker, gateway_now() + RETRY_MS);
        return false;
    }
    size_t most = *allowance < LARGE_PIPE_SIZE ? *allowance : LARGE_PIPE_SIZE;
    ssize_t count = splice(from->fd, NULL, relay->pipe->ends[1], NULL, most, SPLICE_F_NONBLOCK);
    wire_note_read(from, count);
    relay->held = count > 0 ? (size_t)count : 0;
    *allowance -= relay->held;
    return count > 0 || from->ended;
}

bool relay_step(struct relay *relay, struct wire *from, struct wire *to, size_t *allowance) {
    bool changed = false;
    if (relay->held == 0 && *allowance > 0 && from->readable && !from->ended && !to->deaf) {
        changed = take_in(relay, from, allowance);
    }
    if (relay->held > 0 && to->writable && !to->deaf) {
        ssize_t count =
            splice(relay->pipe->ends[0], NULL, to->fd, NULL, relay->held, SPLICE_F_NONBLOCK);
        wire_note_write(to, count);
        relay->held -= count > 0 ? (size_t)count : 0;
        changed |= count > 0 || to->deaf;
    }
    if (relay->held == 0 || to->deaf) {
        relay_free(relay);
        changed |= from->ended && !from->reset && wire_finish(to);
    }
    return changed;
}
