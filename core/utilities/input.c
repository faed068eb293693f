#include "utilities/input.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <unistd.h>

enum { READ_STEP = 96 << 10 };

static bool is_standard(const char *name) {
    return strcmp(name, "-") == 0;
}

int input_open(struct input *input, const char *name) {
    int fd = is_standard(name) ? STDIN_FILENO : open(name, O_RDONLY | O_CLOEXEC);
    *input = (struct input){.name = name, .fd = fd};
    return fd < 0 ? -1 : 0;
}

bool input_close(struct input *input) {
    if (!is_standard(input->name)) {
        close(input->fd);
    } else if (buffer_size(&input->unread) > 0) {
        lseek(input->fd, -(off_t)buffer_size(&input->unread), SEEK_CUR);
    }
    buffer_free(&input->unread);
    if (input->failure) {
        error(0, input->failure, "%s", input->name);
    }
    return !input->failure;
}

static bool read_more(struct input *input) {
    if (input->at_end) {
        return false;
    }
    if (__fpending(stdout) > 0 && poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, 0) == 0) {
        fflush_unlocked(stdout);
    }
    char *room = buffer_reserve(&input->unread, READ_STEP);
    ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, room, READ_STEP));
    if (count <= 0) {
        input->failure = count < 0 ? errno : 0;
        input->at_end = true;
        return false;
    }
    buffer_commit(&input->unread, (size_t)count);
    return true;
}

static bool take(struct input *input, size_t size, struct span *span) {
    *span = (struct span){buffer_data(&input->unread), size};
    buffer_consume(&input->unread, size);
    return size > 0;
}

static inline bool take_through(struct input *input, void *(*find)(const void *, int, size_t),
                                char delimiter, struct span *span) {
    size_t searched = 0;
    do {
        size_t size = buffer_size(&input->unread);
        const char *data = buffer_data(&input->unread);
        const char *end =
            size > searched ? find(data + searched, delimiter, size - searched) : NULL;
        if (end) {
            return take(input, (size_t)(end + 1 - data), span);
        }
        searched = size;
    } while (read_more(input));
    return take(input, searched, span);
}

bool input_line(struct input *input, char delimiter, struct span *line) {
    return take_through(input, memchr, delimiter, line);
}

bool input_lines(struct input *input, char delimiter, struct span *lines) {
    return take_through(input, memrchr, delimiter, lines);
}

bool input_block(struct input *input, struct span *block) {
    if (buffer_size(&input->unread) == 0) {
        read_more(input);
    }
    return take(input, buffer_size(&input->unread), block);
}

struct span input_rest(struct input *input) {
    while (read_more(input)) {
    }
    struct span rest;
    take(input, buffer_size(&input->unread), &rest);
    return rest;
}
