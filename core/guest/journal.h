// The latest output of one stream of a job, addressed by its offset in the whole stream.
//
// A journal starts in memory, so a short command costs no file. On disk it is a header and a ring.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

// Bytes from `start` to `kept_end` can be read. Those before were overwritten, and those from
// there to `end` found the disk full.
struct journal_span {
    int64_t capacity;
    int64_t start;
    int64_t kept_end;
    int64_t end;
};

struct journal {
    struct journal_span span;
    int fd;
    struct buffer memory;
};

enum { JOURNAL_MOST_IN_MEMORY = 64 << 10 };

void journal_init(struct journal *journal, int64_t capacity);

// Takes `fd`, which may be -1, and moves what is in memory there. Where that fails the journal
// stays in memory.
void journal_move_to_file(struct journal *journal, int fd);

// Takes `fd`, a journal written earlier. A damaged one reads as empty.
void journal_load(struct journal *journal, int fd);

void journal_append(struct journal *journal, const char *bytes, size_t size);

// How many bytes from `offset` on are missing before the next that can be read.
int64_t journal_gap(const struct journal *journal, int64_t offset);

// Reads from an offset that has no gap. Returns 0 at the end and where the file is damaged.
size_t journal_read(const struct journal *journal, int64_t offset, char *bytes, size_t size);

void journal_close(struct journal *journal);
