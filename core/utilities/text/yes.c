#include "base/buffer.h"
#include "base/file.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <stdlib.h>
#include <unistd.h>

enum { SMALLEST_WRITE = 16 << 10 };

static int yes_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 0, argc);
    AUTO_BUFFER struct buffer lines = {0};
    while (buffer_size(&lines) < SMALLEST_WRITE) {
        for (int i = optind; i < argc; i++) {
            buffer_append_text(&lines, argv[i]);
            buffer_append(&lines, i + 1 < argc ? " " : "\n", 1);
        }
        if (optind == argc) {
            buffer_append(&lines, "y\n", 2);
        }
    }
    while (file_write_all(STDOUT_FILENO, buffer_data(&lines), buffer_size(&lines)) == 0) {
    }
    error(0, errno, "standard output");
    return EXIT_FAILURE;
}

UTILITY("yes", yes_main);
