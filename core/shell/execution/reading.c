// A file is read in blocks, and its offset is put back later. A pipe cannot take bytes back, so
// tee(2) looks at what it holds, and then exactly one line is read.
#include "base/cleanup.h"
#include "base/clock.h"
#include "shell/execution/execution.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/param.h>

enum { FIRST_BLOCK = 512, LARGEST_BLOCK = 64 * 1024 };

void reading_give_back(struct shell *sh) {
    struct read_ahead *ahead = &sh->read_ahead;
    if (ahead->kind == READING_FILE && ahead->at < ahead->bytes.size) {
        lseek(ahead->fd, -(off_t)(ahead->bytes.size - ahead->at), SEEK_CUR);
    }
    ahead->kind = READING_UNKNOWN;
    ahead->at = ahead->bytes.size = ahead->preview_at = ahead->preview.size = 0;
}

static size_t next_block(struct read_ahead *ahead) {
    size_t size = ahead->block;
    ahead->block = size * 2 < LARGEST_BLOCK ? size * 2 : LARGEST_BLOCK;
    return size;
}

static void preview_pipe(struct read_ahead *ahead) {
    int ends[2];
    ahead->preview_at = ahead->preview.size = 0;
    if (pipe2(ends, O_CLOEXEC) < 0) {
        return;
    }
    ssize_t size = tee(ahead->fd, ends[1], next_block(ahead), SPLICE_F_NONBLOCK);
    if (size < 0 && errno != EAGAIN) {
        ahead->kind = READING_STREAM;
    }
    size = size > 0 ? read(ends[0], str_reserve(&ahead->preview, size), size) : 0;
    ahead->preview.size = MAX(size, 0);
    close(ends[0]);
    close(ends[1]);
}

static size_t safe_size(struct read_ahead *ahead, const struct reading *input) {
    if (ahead->kind == READING_FILE) {
        return next_block(ahead);
    }
    if (input->delimiter < 0) {
        return MIN(input->wanted, LARGEST_BLOCK);
    }
    if (ahead->kind == READING_PIPE && ahead->preview_at >= ahead->preview.size &&
        input->wanted > 1) {
        preview_pipe(ahead);
    }
    if (ahead->preview_at >= ahead->preview.size) {
        return 1;
    }
    const char *next = ahead->preview.data + ahead->preview_at;
    size_t size = ahead->preview.size - ahead->preview_at;
    const char *delimiter = memchr(next, input->delimiter, size);
    size = delimiter ? (size_t)(delimiter - next) + 1 : size;
    return MIN(size, input->wanted);
}

// Returns 0 once there is input. A signal gives READING_FAILED with EINTR.
static int await(const struct reading *input) {
    double left = input->deadline - clock_seconds(CLOCK_MONOTONIC);
    int ready = left > 0 ? poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1,
                                left < 1e6 ? (int)(left * 1000) + 1 : 1000 * 1000 * 1000)
                         : 0;
    return ready > 0 ? 0 : ready == 0 ? READING_TIMED_OUT : READING_FAILED;
}

static int fill_once(struct shell *sh, const struct reading *input) {
    struct read_ahead *ahead = &sh->read_ahead;
    if (ahead->fd != input->fd || ahead->kind == READING_UNKNOWN) {
        reading_give_back(sh);
        ahead->fd = input->fd;
        ahead->kind = lseek(input->fd, 0, SEEK_CUR) >= 0 ? READING_FILE : READING_PIPE;
        ahead->block = FIRST_BLOCK;
    }
    int stop = input->deadline > 0 ? await(input) : 0;
    if (stop) {
        return stop;
    }
    size_t wanted = safe_size(ahead, input);
    ahead->at = ahead->bytes.size = 0;
    ssize_t size = read(input->fd, str_reserve(&ahead->bytes, wanted), wanted);
    if (size <= 0) {
        return size == 0 ? READING_END : READING_FAILED;
    }
    ahead->bytes.size = size;
    ahead->preview_at += size;
    return 0;
}

int reading_refill(struct shell *sh, const struct reading *input) {
    int stop;
    while ((stop = fill_once(sh, input)) == READING_FAILED && errno == EINTR) {
        traps_run_pending(sh);
        if (sh->unwind) {
            return READING_END;
        }
        if (sh->read_ahead.fd == input->fd && sh->read_ahead.at < sh->read_ahead.bytes.size) {
            return 0;
        }
    }
    return stop;
}

int reading_line(struct shell *sh, const struct reading *input, struct str *line) {
    struct read_ahead *ahead = &sh->read_ahead;
    for (;;) {
        int stop =
            ahead->fd == input->fd && ahead->at < ahead->bytes.size ? 0 : reading_refill(sh, input);
        if (stop) {
            return stop;
        }
        const char *next = ahead->bytes.data + ahead->at;
        const char *delimiter = input->delimiter < 0
                                    ? NULL
                                    : memchr(next, input->delimiter, ahead->bytes.size - ahead->at);
        size_t size = delimiter ? (size_t)(delimiter - next) + 1 : ahead->bytes.size - ahead->at;
        str_add(line, next, size);
        ahead->at += size;
        if (delimiter) {
            return 0;
        }
    }
}
