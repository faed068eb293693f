#include "base/utf8.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

static void reverse(struct span line, bool utf8, char *reversed) {
    size_t size = line.size - (line.data[line.size - 1] == '\n');
    reversed[line.size - 1] = '\n'; // overwritten where the line has none
    for (size_t at = 0, length; at < size; at += length) {
        int32_t character;
        length = utf8 ? utf8_decode(line.data + at, size - at, &character) : 1;
        for (size_t i = 0; i < length; i++) {
            reversed[size - at - length + i] = line.data[at + i];
        }
    }
}

static int rev_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 0, argc);
    bool utf8 = utf8_is_enabled();
    AUTO_BUFFER struct buffer scratch = {0};
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        for (struct span line; input_line(&files.current, '\n', &line);) {
            char *reversed = buffer_reserve(&scratch, line.size);
            reverse(line, utf8, reversed);
            output_bytes(reversed, line.size);
        }
    }
    return files.failed;
}

UTILITY("rev", rev_main);
