// Moves of folders go into a ring that all processes share, so that looking for one costs no system
// call. A process that falls a whole ring behind misses the oldest.
#include "vfs/working_directory.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { RING_SIZE = 1024 };

struct move {
    _Atomic uint64_t number;  // from 1, and 0 while it is written
    char paths[2 * PATH_MAX]; // the old and the new, each with a NUL
};

static struct {
    _Atomic uint64_t count;
    struct move ring[RING_SIZE];
} * moves;

static uint64_t seen;
static char current[PATH_MAX] = "/";

int working_directory_init(void) {
    moves = mmap(NULL, sizeof *moves, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    return moves == MAP_FAILED ? -1 : 0;
}

void working_directory_announce_move(const char *from, const char *to) {
    uint64_t number = ++moves->count;
    struct move *move = &moves->ring[number % RING_SIZE];
    move->number = 0;
    stpcpy(stpcpy(move->paths, from) + 1, to);
    move->number = number;
}

static void follow(uint64_t number) {
    const struct move *move = &moves->ring[number % RING_SIZE];
    size_t from_size = strnlen(move->paths, PATH_MAX - 1);
    if (move->number != number || strncmp(current, move->paths, from_size) != 0) {
        return;
    }
    const char *rest = current + from_size;
    const char *to = move->paths + from_size + 1;
    size_t to_size = strnlen(to, PATH_MAX - 1);
    if ((*rest == '/' || !*rest) && to_size + strlen(rest) < PATH_MAX) {
        memmove(current + to_size, rest, strlen(rest) + 1);
        memcpy(current, to, to_size);
    }
}

const char *working_directory(void) {
    uint64_t count = moves->count;
    seen = count - seen > RING_SIZE ? count - RING_SIZE : seen;
    while (seen < count) {
        follow(++seen);
    }
    return current;
}

void working_directory_set(const char *path) {
    seen = moves->count;
    stpcpy(current, path);
}
