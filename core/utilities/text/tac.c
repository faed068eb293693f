#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { FIRST_WINDOW = 128 << 10 };

struct tac {
    struct span separator;
    bool is_before; // a separator starts its record
};

// The last separator that ends by `limit`.
static const char *last_separator(struct span separator, const char *text, const char *limit) {
    for (; (limit = memrchr(text, separator.data[separator.size - 1], (size_t)(limit - text)));) {
        if ((size_t)(limit + 1 - text) >= separator.size &&
            (separator.size == 1 ||
             memcmp(limit + 1 - separator.size, separator.data, separator.size) == 0)) {
            return limit + 1 - separator.size;
        }
    }
    return NULL;
}

// Prints the records whose starts are in the text, and returns the size of what precedes them.
static size_t show_backwards(const struct tac *tac, struct span text) {
    const char *end = text.data + text.size;
    for (const char *at = end; (at = last_separator(tac->separator, text.data, at));) {
        const char *start = tac->is_before ? at : at + tac->separator.size;
        output_bytes(start, (size_t)(end - start));
        end = start;
    }
    return (size_t)(end - text.data);
}

// Takes a file from its end, and returns the size of the start that it leaves.
static off_t show_end(const struct tac *tac, struct input *input, off_t start, off_t end) {
    AUTO_BUFFER struct buffer window = {0};
    for (size_t size = FIRST_WINDOW; (size_t)(end - start) > size;) {
        struct span text = {buffer_reserve(&window, size), size};
        ssize_t count = pread(input->fd, text.data, size, end - (off_t)size);
        if (count != (ssize_t)size) {
            input->failure = count < 0 ? errno : ENODATA;
            return 0;
        }
        size_t shown = size - show_backwards(tac, text);
        end -= (off_t)shown;
        size *= shown < size / 2 ? 2 : 1;
    }
    return end - start;
}

static void show_input(const struct tac *tac, struct input *input) {
    struct stat status;
    off_t start = lseek(input->fd, 0, SEEK_CUR);
    bool is_large = start >= 0 && fstat(input->fd, &status) == 0 && S_ISREG(status.st_mode) &&
                    status.st_size > start + FIRST_WINDOW;
    int64_t left = is_large ? show_end(tac, input, start, status.st_size) : INT64_MAX;
    AUTO_BUFFER struct buffer text = {0};
    for (struct span block; input_block_within(input, left, &block); left -= (int64_t)block.size) {
        buffer_append(&text, block.data, block.size);
    }
    if (buffer_data(&text)) {
        output_bytes(buffer_data(&text), show_backwards(tac, span_of_buffer(&text)));
    }
    lseek(input->fd, 0, SEEK_END);
}

static int tac_main(int argc, char **argv) {
    static const struct option words[] = {
        {"before", no_argument, NULL, 'b'}, {"separator", required_argument, NULL, 's'}, {0}};
    struct tac tac = {.separator = {"\n", 1}};
    for (int option; (option = option_next(argc, argv, "bs:", words));) {
        tac.is_before |= option == 'b';
        if (option == 's') {
            tac.separator = (struct span){optarg, MAX(strlen(optarg), 1)};
        }
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        show_input(&tac, &files.current);
    }
    return files.failed;
}

UTILITY("tac", tac_main);
