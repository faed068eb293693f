#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { DEFAULT_LEAST = 4 };

struct strings {
    size_t least;
    char radix; // 'd', 'o', 'x' or 0
    bool shows_names;
    bool takes_all_spaces;
    const char *separator;
};

static void show_start(const struct strings *strings, const char *name, uint64_t offset) {
    if (strings->shows_names) {
        printf("%s: ", strcmp(name, "-") == 0 ? "{standard input}" : name);
    }
    if (strings->radix) {
        printf(strings->radix == 'd'   ? "%7" PRIu64 " "
               : strings->radix == 'o' ? "%7" PRIo64 " "
                                       : "%7" PRIx64 " ",
               offset);
    }
}

static void show_strings(const struct strings *strings, struct input *input) {
    AUTO_BUFFER struct buffer start = {0}; // of a string that is still too short
    size_t length = 0;
    uint64_t offset = 0;
    for (struct span block; input_block(input, &block); offset += block.size) {
        char *held = buffer_reserve(&start, MIN(strings->least, length + block.size));
        for (size_t i = 0; i < block.size; i++) {
            char byte = block.data[i];
            if ((byte < ' ' || byte > '~') && byte != '\t' &&
                !(strings->takes_all_spaces && isspace((unsigned char)byte))) {
                if (length >= strings->least) {
                    output_text(strings->separator);
                }
                length = 0;
            } else if (length >= strings->least) {
                output_byte(byte);
            } else {
                held[length++] = byte;
                if (length == strings->least) {
                    show_start(strings, input->name, offset + i + 1 - length);
                    output_bytes(held, length);
                }
            }
        }
    }
    output_text(length >= strings->least ? strings->separator : "");
}

static int strings_main(int argc, char **argv) {
    static const char *const radixes[] = {"d", "o", "x", NULL};
    static const struct option words[] = {{"all", no_argument, NULL, 'a'},
                                          {"print-file-name", no_argument, NULL, 'f'},
                                          {"bytes", required_argument, NULL, 'n'},
                                          {"output-separator", required_argument, NULL, 's'},
                                          {"radix", required_argument, NULL, 't'},
                                          {"include-all-whitespace", no_argument, NULL, 'w'},
                                          {0}};
    struct strings strings = {.least = DEFAULT_LEAST, .separator = "\n"};
    option_rewrite_numbers(argv, 'n');
    for (int option; (option = option_next(argc, argv, "afn:os:t:w", words));) {
        switch (option) {
        case 'f': strings.shows_names = true; break;
        case 'n': strings.least = (size_t)option_int(1, "minimum string length"); break;
        case 'o': strings.radix = 'o'; break;
        case 's': strings.separator = optarg; break;
        case 't': strings.radix = *radixes[option_choice(radixes, EXIT_FAILURE)]; break;
        case 'w': strings.takes_all_spaces = true; break;
        default: break; // all of a file is always read
        }
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        show_strings(&strings, &files.current);
    }
    return files.failed;
}

UTILITY("strings", strings_main);
