#include "utilities/text/ends.h"

#include "utilities/count.h"
#include "utilities/output.h"
#include "utilities/quote.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>
#include <sys/param.h>

void ends_take_option(struct ends *ends, int option, const char *argument) {
    switch (option) {
    case 'q': ends->headers = HEADERS_NEVER; break;
    case 'v': ends->headers = HEADERS_ALWAYS; break;
    case 'z': ends->delimiter = '\0'; break;
    default:
        ends->in_bytes = option == 'c';
        ends->sign = *argument == '+' || *argument == '-' ? *argument : '\0';
        ends->count = count_require_size(argument + (*argument == '-'), 0,
                                         ends->in_bytes ? "number of bytes" : "number of lines");
    }
}

const char *ends_take_old_count(struct ends *ends, const char *argument) {
    char *rest;
    ends->count = strtoll(argument + 1, &rest, 10);
    ends->sign = *argument == '+' ? '+' : '\0';
    ends->in_bytes = *rest == 'c';
    return rest + (*rest == 'c' || *rest == 'l');
}

char **ends_operands(struct ends *ends, char **names) {
    if (ends->headers == HEADERS_FOR_SEVERAL) {
        ends->headers = names[0] && names[1] ? HEADERS_ALWAYS : HEADERS_NEVER;
    }
    return input_names(names);
}

static const char *title_of(const char *name) {
    return strcmp(name, "-") == 0 ? "standard input" : name;
}

bool ends_open(struct input *input, const char *name) {
    if (input_open(input, name) < 0) {
        error(0, errno, "cannot open %s for reading", quote_name(name));
    }
    return input->fd >= 0;
}

bool ends_close(struct input *input) {
    int failure = input->failure;
    input->failure = 0;
    input_close(input);
    if (failure) {
        error(0, failure, "error reading '%s'", title_of(input->name));
    }
    return !failure;
}

void ends_show_header(struct ends *ends, const char *name) {
    if (ends->headers == HEADERS_ALWAYS && name != ends->last_header) {
        printf("%s==> %s <==\n", ends->last_header ? "\n" : "", title_of(name));
        ends->last_header = name;
    }
}

// The number of bytes before the last `count` units of a text that is not empty.
static size_t size_before_last(const struct ends *ends, const char *text, size_t size) {
    if (ends->in_bytes) {
        return size - MIN(size, (size_t)ends->count);
    }
    for (int64_t left = ends->count; left > 0 && size > 0; left--) {
        const char *previous = memrchr(text, ends->delimiter, size - 1);
        size = previous ? (size_t)(previous + 1 - text) : 0;
    }
    return size;
}

static void pass_on(const struct ends *ends, struct buffer *held, bool prints) {
    if (buffer_size(held) > 0) {
        size_t size = size_before_last(ends, buffer_data(held), buffer_size(held));
        output_bytes(buffer_data(held), prints ? size : 0);
        buffer_consume(held, size);
    }
}

void ends_split(const struct ends *ends, struct input *input, bool prints_last) {
    AUTO_BUFFER struct buffer held = {0};
    size_t kept = 0;
    for (struct span block; input_block(input, &block);) {
        buffer_append(&held, block.data, block.size);
        if (buffer_size(&held) >= 2 * kept) { // keeps the searching linear
            pass_on(ends, &held, !prints_last);
            kept = buffer_size(&held);
        }
    }
    pass_on(ends, &held, !prints_last);
    output_bytes(buffer_data(&held), prints_last ? buffer_size(&held) : 0);
}
