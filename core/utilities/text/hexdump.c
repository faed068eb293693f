#include "base/ascii.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <inttypes.h>

enum { ROW_SIZE = 16 };

struct hexdump {
    bool is_canonical, shows_repeats;
    int64_t address; // of the row
    unsigned char row[ROW_SIZE];
    unsigned char last_row[ROW_SIZE];
    int size;
    int64_t times_seen; // of the last row, in a run
};

static void print_canonical(const struct hexdump *dump) {
    for (int i = 0; i < ROW_SIZE; i++) {
        output_repeated(' ', i % (ROW_SIZE / 2) == 0);
        if (i < dump->size) {
            printf(" %02x", dump->row[i]);
        } else {
            output_text("   ");
        }
    }
    output_text("  |");
    for (int i = 0; i < dump->size; i++) {
        output_byte(visible_or_dot(dump->row[i]));
    }
    output_byte('|');
}

static void print_pairs(const struct hexdump *dump) {
    for (int i = 0; i < ROW_SIZE; i += 2) {
        if (i < dump->size) {
            printf(" %02x%02x", i + 1 < dump->size ? dump->row[i + 1] : 0, dump->row[i]);
        } else {
            output_text("     ");
        }
    }
}

static void print_address(const struct hexdump *dump) {
    printf("%0*" PRIx64, dump->is_canonical ? 8 : 7, dump->address);
}

static void end_row(struct hexdump *dump) {
    bool repeats = !dump->shows_repeats && dump->times_seen > 0 && dump->size == ROW_SIZE &&
                   memcmp(dump->row, dump->last_row, ROW_SIZE) == 0;
    dump->times_seen = repeats ? dump->times_seen + 1 : 1;
    if (!repeats) {
        print_address(dump);
        (dump->is_canonical ? print_canonical : print_pairs)(dump);
        output_byte('\n');
    } else if (dump->times_seen == 2) {
        output_text("*\n");
    }
    memcpy(dump->last_row, dump->row, ROW_SIZE);
    dump->address += dump->size;
    dump->size = 0;
}

static int hexdump_main(int argc, char **argv) {
    static const struct option words[] = {{"canonical", no_argument, NULL, 'C'},
                                          {"length", required_argument, NULL, 'n'},
                                          {"skip", required_argument, NULL, 's'},
                                          {"no-squeezing", no_argument, NULL, 'v'},
                                          {0}};
    struct hexdump dump = {0};
    int64_t skipped = 0;
    int64_t left = INT64_MAX;
    for (int option; (option = option_next(argc, argv, "Cn:s:v", words));) {
        switch (option) {
        case 'C': dump.is_canonical = true; break;
        case 'n': left = count_require_offset(optarg, "length"); break;
        case 's': skipped = count_require_offset(optarg, "offset"); break;
        default: dump.shows_repeats = true;
        }
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        dump.address +=
            dump.address < skipped ? input_skip(&files.current, skipped - dump.address) : 0;
        for (struct span block; input_block_within(&files.current, left, &block);
             left -= (int64_t)block.size) {
            for (size_t i = 0; i < block.size; i++) {
                dump.row[dump.size++] = (unsigned char)block.data[i];
                if (dump.size == ROW_SIZE) {
                    end_row(&dump);
                }
            }
        }
    }
    if (dump.size > 0) {
        end_row(&dump);
    }
    if (dump.address > 0) {
        print_address(&dump);
        output_byte('\n');
    }
    return files.failed;
}

UTILITY("hexdump", hexdump_main);
