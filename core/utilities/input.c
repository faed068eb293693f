#include "utilities/input.h"

#include "base/bytes.h"
#include "base/memory.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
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

int input_open_aliased(struct input *input, const char *name) {
    return input_open(input, strcmp(name, "/dev/stdin") == 0 ? "-" : name);
}

bool input_try(struct input *input, const char *name) {
    if (input_open(input, name) < 0) {
        error(0, errno, "%s", quote_if_needed(name));
    }
    return input->fd >= 0;
}

bool input_close(struct input *input) {
    if (!is_standard(input->name)) {
        close(input->fd);
    } else if (buffer_size(&input->unread) > 0) {
        lseek(input->fd, -(off_t)buffer_size(&input->unread), SEEK_CUR);
    }
    buffer_free(&input->unread);
    if (input->failure) {
        error(0, input->failure, "%s", quote_if_needed(input->name));
    }
    return !input->failure;
}

char **input_names(char **names) {
    static char *standard[] = {"-", NULL};
    return *names ? names : standard;
}

bool inputs_next(struct inputs *inputs) {
    if (inputs->started) {
        inputs->failed |= !input_close(&inputs->current);
    } else {
        inputs->names = input_names(inputs->names);
    }
    inputs->started = true;
    while (*inputs->names) {
        if (input_try(&inputs->current, *inputs->names++)) {
            return true;
        }
        inputs->failed = true;
    }
    return false;
}

char **input_require_list(const char *name, char delimiter) {
    struct input input;
    struct buffer list = {0};
    input_require(&input, name);
    for (struct span line; input_bare_line(&input, delimiter, &line);) {
        if (line.size > 0) {
            char *copy = memory_copy_part(line.data, line.size);
            buffer_append(&list, (const void *)&copy, sizeof copy);
        }
    }
    input_finish(&input);
    buffer_append(&list, (const void *)&(char *){NULL}, sizeof(char *));
    return (char **)list.block;
}

void input_require(struct input *input, const char *name) {
    if (input_open(input, name) < 0) {
        utility_fail("%s: %s", quote_if_needed(name), strerror(errno));
    }
}

void input_finish(struct input *input) {
    if (!input_close(input)) {
        utility_exit(utility_trouble_status());
    }
}

static bool read_within(struct input *input, size_t most) {
    if (input->at_end) {
        return false;
    }
    if (__fpending(stdout) > 0 && poll(&(struct pollfd){input->fd, POLLIN, 0}, 1, 0) == 0) {
        fflush_unlocked(stdout);
    }
    char *room = buffer_reserve(&input->unread, most);
    ssize_t count = TEMP_FAILURE_RETRY(read(input->fd, room, most));
    if (count <= 0) {
        input->failure = count < 0 ? errno : 0;
        input->at_end = true;
        return false;
    }
    buffer_commit(&input->unread, (size_t)count);
    return true;
}

bool input_read_more(struct input *input) {
    return read_within(input, READ_STEP);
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
    } while (input_read_more(input));
    return take(input, searched, span);
}

bool input_line(struct input *input, char delimiter, struct span *line) {
    return take_through(input, memchr, delimiter, line);
}

bool input_lines(struct input *input, char delimiter, struct span *lines) {
    return take_through(input, memrchr, delimiter, lines);
}

bool input_block(struct input *input, struct span *block) {
    return input_block_within(input, INT64_MAX, block);
}

bool input_block_within(struct input *input, int64_t most, struct span *block) {
    if (buffer_size(&input->unread) == 0 && most > 0) {
        read_within(input, MIN(most, READ_STEP));
    }
    return take(input, MIN((size_t)most, buffer_size(&input->unread)), block);
}

bool input_through(struct input *input, char delimiter, int64_t *lines, struct span *block) {
    if (*lines == 0 || (buffer_size(&input->unread) == 0 && !input_read_more(input))) {
        return false;
    }
    const char *data = buffer_data(&input->unread);
    size_t size = buffer_size(&input->unread);
    int64_t count = (int64_t)bytes_count(data, size, delimiter);
    if (count < *lines) {
        *lines -= count;
        return take(input, size, block);
    }
    const char *end = data;
    for (; *lines > 0; --*lines) {
        end = (const char *)rawmemchr(end, delimiter) + 1;
    }
    return take(input, (size_t)(end - data), block);
}

int64_t input_skip(struct input *input, int64_t count) {
    int64_t wanted = count;
    struct stat status;
    if (buffer_size(&input->unread) == 0 && count > READ_STEP && fstat(input->fd, &status) == 0 &&
        S_ISREG(status.st_mode)) {
        off_t step = MIN(count, status.st_size - lseek(input->fd, 0, SEEK_CUR));
        count -= step > 0 && lseek(input->fd, step, SEEK_CUR) >= 0 ? step : 0;
    }
    for (struct span block; input_block_within(input, count, &block);) {
        count -= (int64_t)block.size;
    }
    return wanted - count;
}

void input_read_ahead(struct input *input) {
    while (input_read_more(input)) {
    }
}

struct span input_rest(struct input *input) {
    input_read_ahead(input);
    struct span rest;
    take(input, buffer_size(&input->unread), &rest);
    return rest;
}
