#include "guest/journal.h"

#include "base/cleanup.h"

#include <string.h>

// A whole page, so that writes to the ring line up with the page cache.
enum { HEADER_SIZE = 4096 };

static int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

void journal_init(struct journal *journal, int64_t capacity) {
    *journal = (struct journal){.span.capacity = capacity, .fd = -1};
}

static bool write_span(const struct journal *journal) {
    return pwrite(journal->fd, &journal->span, sizeof journal->span, 0) == sizeof journal->span;
}

static void append_to_ring(struct journal *journal, const char *bytes, int64_t size) {
    struct journal_span *span = &journal->span;
    while (size > 0) {
        int64_t position = span->kept_end % span->capacity;
        int64_t step = smaller(size, span->capacity - position);
        // Give bytes up before overwriting them, so that a crash leaves no wrong ones.
        if (span->kept_end + step - span->capacity > span->start) {
            span->start = span->kept_end + step - span->capacity;
            write_span(journal);
        }
        ssize_t written = pwrite(journal->fd, bytes, (size_t)step, HEADER_SIZE + position);
        if (written <= 0) {
            return;
        }
        span->kept_end += written;
        bytes += written;
        size -= written;
    }
}

void journal_append(struct journal *journal, const char *bytes, size_t size) {
    struct journal_span *span = &journal->span;
    bool whole = span->kept_end == span->end;
    span->end += (int64_t)size;
    if (journal->fd >= 0) {
        if (whole) {
            append_to_ring(journal, bytes, (int64_t)size);
        }
        write_span(journal);
    } else if (whole && span->end <= JOURNAL_MOST_IN_MEMORY) {
        buffer_append(&journal->memory, bytes, size);
        span->kept_end = span->end;
    }
}

void journal_move_to_file(struct journal *journal, int fd) {
    struct journal moved = {.span.capacity = journal->span.capacity, .fd = fd};
    append_to_ring(&moved, buffer_data(&journal->memory), journal->span.kept_end);
    moved.span.end = journal->span.end;
    if (moved.span.kept_end == journal->span.kept_end && write_span(&moved)) {
        buffer_free(&journal->memory);
        *journal = moved;
    } else {
        fd_close(&fd);
    }
}

void journal_load(struct journal *journal, int fd) {
    struct journal_span span;
    bool sound = pread(fd, &span, sizeof span, 0) == sizeof span && span.capacity > 0 &&
                 span.start >= 0 && span.start <= span.kept_end && span.kept_end <= span.end;
    journal_init(journal, 1);
    if (sound) {
        journal->span = span;
        journal->fd = fd_take(&fd);
    }
    fd_close(&fd);
}

int64_t journal_gap(const struct journal *journal, int64_t offset) {
    const struct journal_span *span = &journal->span;
    if (offset < span->start) {
        return span->start - offset;
    }
    return offset >= span->kept_end && offset < span->end ? span->end - offset : 0;
}

size_t journal_read(const struct journal *journal, int64_t offset, char *bytes, size_t size) {
    const struct journal_span *span = &journal->span;
    int64_t count = smaller((int64_t)size, span->kept_end - offset);
    if (count <= 0) {
        return 0;
    }
    if (journal->fd < 0) {
        memcpy(bytes, buffer_data(&journal->memory) + offset, (size_t)count);
        return (size_t)count;
    }
    int64_t position = offset % span->capacity;
    count = smaller(count, span->capacity - position);
    count = pread(journal->fd, bytes, (size_t)count, HEADER_SIZE + position);
    return count < 0 ? 0 : (size_t)count;
}

void journal_close(struct journal *journal) {
    fd_close(&journal->fd);
    buffer_free(&journal->memory);
}
