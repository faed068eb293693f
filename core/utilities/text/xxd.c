#include "base/ascii.h"
#include "base/escape.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

enum { TROUBLE = 2, CANNOT_SEEK = 4, MOST_COLUMNS = 256 };

struct xxd {
    bool is_plain, is_binary, is_upper, is_c, reverts, counts_from_end;
    int64_t columns; // -1 until it is chosen; 0 for one endless row
    int64_t group;
    int64_t skipped;
    int64_t most;
};

static void show_byte(const struct xxd *xxd, unsigned char byte) {
    const char *digits = xxd->is_upper ? "0123456789ABCDEF" : "0123456789abcdef";
    int bits = xxd->is_binary ? 1 : 4;
    for (int shift = 8 - bits; shift >= 0; shift -= bits) {
        output_byte(digits[byte >> shift & ((1 << bits) - 1)]);
    }
}

static void show_row(const struct xxd *xxd, const unsigned char *row, int64_t size,
                     int64_t address) {
    printf("%08" PRIx64 ":", address);
    for (int64_t i = 0; i < xxd->columns; i++) {
        output_repeated(' ', i % xxd->group == 0);
        if (i < size) {
            show_byte(xxd, row[i]);
        } else {
            output_repeated(' ', xxd->is_binary ? 8 : 2);
        }
    }
    output_text("  ");
    for (int64_t i = 0; i < size; i++) {
        output_byte(visible_or_dot(row[i]));
    }
}

static void dump(const struct xxd *xxd, struct input *input) {
    unsigned char row[MOST_COLUMNS];
    int64_t size = 0;
    int64_t address = input_skip(input, xxd->skipped);
    int64_t left = xxd->most;
    for (struct span block; input_block_within(input, left, &block); left -= (int64_t)block.size) {
        for (size_t i = 0; i < block.size; i++) {
            if (xxd->is_plain) {
                show_byte(xxd, (unsigned char)block.data[i]);
            } else {
                row[size] = (unsigned char)block.data[i];
            }
            if (++size == xxd->columns) {
                if (!xxd->is_plain) {
                    show_row(xxd, row, size, address);
                }
                output_byte('\n');
                address += size;
                size = 0;
            }
        }
    }
    if (size > 0 && !xxd->is_plain) {
        show_row(xxd, row, size, address);
    }
    output_text(size > 0 ? "\n" : "");
}

static void print_variable(const char *name) {
    output_text(is_digit(*name) ? "__" : "");
    for (; *name; name++) {
        output_byte(isalnum((unsigned char)*name) ? *name : '_');
    }
}

// Standard input has no name, and gives only the numbers.
static void dump_as_c(const struct xxd *xxd, struct input *input) {
    bool has_name = strcmp(input->name, "-") != 0;
    if (has_name) {
        output_text("unsigned char ");
        print_variable(input->name);
        output_text("[] = {\n");
    }
    int64_t count = 0;
    input_skip(input, xxd->skipped);
    for (struct span block; input_block_within(input, xxd->most - count, &block);) {
        for (size_t i = 0; i < block.size; i++, count++) {
            output_text(count == 0 ? "  " : count % xxd->columns ? ", " : ",\n  ");
            output_text(xxd->is_upper ? "0X" : "0x");
            show_byte(xxd, (unsigned char)block.data[i]);
        }
    }
    output_text(count > 0 ? "\n" : "");
    if (has_name) {
        output_text("};\nunsigned int ");
        print_variable(input->name);
        printf("_len = %" PRId64 ";\n", count);
    }
}

// In a full dump, two spaces end the digits of a row, and a gap in the addresses means zeros.
static void revert(const struct xxd *xxd, struct input *input) {
    int64_t written = 0;
    int high = -1;
    for (struct span line; input_bare_line(input, '\n', &line);) {
        char *at = xxd->is_plain ? line.data : memchr(line.data, ':', line.size);
        if (at && !xxd->is_plain) {
            int64_t address = strtoll(line.data, NULL, 16);
            if (address < written) {
                utility_fail("the addresses must not go backwards");
            }
            output_repeated('\0', address - written);
            written = address;
            high = -1;
        }
        for (const char *limit = line.data + line.size; at && at < limit; at++) {
            int digit = escape_digit_value(*at);
            if (digit < 16 && high >= 0) {
                output_byte((char)(high << 4 | digit));
                written++;
                high = -1;
            } else if (digit < 16) {
                high = digit;
            } else if (!xxd->is_plain && *at == ' ' && at[-1] == ' ') {
                break;
            }
        }
    }
}

// Where an offset from the end lies, counted from the start.
static int64_t offset_from_end(const struct input *input, int64_t distance) {
    off_t place = lseek(input->fd, -distance, SEEK_END);
    if (place < 0 || lseek(input->fd, 0, SEEK_SET) < 0) {
        utility_refuse(CANNOT_SEEK, "Sorry, cannot seek.");
    }
    return place;
}

static int xxd_main(int argc, char **argv) {
    struct xxd xxd = {.columns = -1, .group = -1, .most = INT64_MAX};
    // -ps and -plain are spellings of -p.
    for (int option; (option = option_next(argc, argv, "bc:g:il:p::rs:u", NULL));) {
        switch (option) {
        case 'b': xxd.is_binary = true; break;
        case 'c': xxd.columns = count_require_offset(optarg, "number"); break;
        case 'g': xxd.group = count_require_offset(optarg, "number"); break;
        case 'i': xxd.is_c = true; break;
        case 'l': xxd.most = count_require_offset(optarg, "number"); break;
        case 'p':
            if (option_has_argument()) {
                option_choice((const char *const[]){"s", "lain", NULL}, EXIT_FAILURE);
            }
            xxd.is_plain = true;
            break;
        case 'r': xxd.reverts = true; break;
        case 's':
            xxd.counts_from_end = *optarg == '-';
            xxd.skipped = count_require_offset(optarg + xxd.counts_from_end, "number");
            break;
        default: xxd.is_upper = true;
        }
    }
    if (xxd.columns < 0 || (xxd.columns == 0 && !xxd.is_plain)) {
        xxd.columns = xxd.is_plain ? 30 : xxd.is_c ? 12 : xxd.is_binary ? 6 : 16;
    }
    xxd.group = xxd.group > 0 ? xxd.group : xxd.group == 0 ? MOST_COLUMNS : xxd.is_binary ? 1 : 2;
    if (!xxd.is_plain && xxd.columns > MOST_COLUMNS) {
        utility_fail("invalid number of columns (max. %d)", MOST_COLUMNS);
    }
    if (xxd.reverts && (xxd.is_binary || xxd.skipped)) {
        utility_fail("-r cannot go with -b or -s");
    }
    if (xxd.is_c && (xxd.is_binary || xxd.is_plain || xxd.reverts)) {
        utility_fail("-i cannot go with -b, -p or -r");
    }
    // With a file to write, -r would patch it in place.
    option_expect_operands(argc, argv, 0, xxd.reverts ? 1 : 2);
    utility_set_trouble_status(TROUBLE);
    struct input input;
    input_require(&input, *input_names(argv + optind));
    if (argc - optind == 2 && strcmp(argv[optind + 1], "-") != 0) {
        output_redirect(argv[optind + 1]);
    }
    xxd.skipped = xxd.counts_from_end ? offset_from_end(&input, xxd.skipped) : xxd.skipped;
    (xxd.reverts ? revert : xxd.is_c ? dump_as_c : dump)(&xxd, &input);
    return input_close(&input) ? EXIT_SUCCESS : TROUBLE;
}

UTILITY("xxd", xxd_main);
