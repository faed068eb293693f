#include "utilities/output.h"

#include "base/file.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <unistd.h>

enum { LARGEST_COPY = 1 << 30 };

void output_fail(void) {
    int cause = errno;
    __fpurge(stdout);
    clearerr_unlocked(stdout);
    utility_fail("write error: %s", strerror(cause));
}

void output_repeated(char byte, int64_t count) {
    for (; count > 0; count--) {
        output_byte(byte);
    }
}

void output_number(uint64_t number, int width) {
    char digits[20];
    int count = 0;
    do {
        digits[count++] = (char)('0' + number % 10);
        number /= 10;
    } while (number > 0);
    output_repeated(' ', width - count);
    while (count > 0) {
        output_byte(digits[--count]);
    }
}

void output_block(struct span block) {
    if (fflush_unlocked(stdout) != 0 || file_write_all(STDOUT_FILENO, block.data, block.size) < 0) {
        output_fail();
    }
}

void output_rest(struct input *input) {
    struct span block;
    if (!input_block(input, &block)) {
        return;
    }
    output_block(block);
    // Between two files the kernel does it all. The loop after it meets any lasting failure again.
    while (copy_file_range(input->fd, NULL, STDOUT_FILENO, NULL, LARGEST_COPY, 0) > 0) {
    }
    while (input_block(input, &block)) {
        output_block(block);
    }
}

void output_redirect(const char *name) {
    if (fflush_unlocked(stdout) != 0) {
        output_fail();
    }
    int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0666);
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0) {
        utility_fail("%s: %s", quote_if_needed(name), strerror(errno));
    }
    if (fd != STDOUT_FILENO) {
        close(fd);
    }
}
