#include "base/ascii.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/text/ends.h"
#include "utilities/utility.h"

static void show_first(const struct ends *ends, struct input *input) {
    struct span block;
    int64_t left = ends->count;
    if (ends->in_bytes) {
        for (; input_block_within(input, left, &block); left -= (int64_t)block.size) {
            output_block(block);
        }
    } else {
        while (input_through(input, ends->delimiter, &left, &block)) {
            output_block(block);
        }
    }
}

static int head_main(int argc, char **argv) {
    static const struct option words[] = {ENDS_WORDS, {0}};
    struct ends ends = ENDS_DEFAULTS;
    if (argc > 1 && argv[1][0] == '-' && is_digit(argv[1][1])) {
        for (const char *rest = ends_take_old_count(&ends, argv[1]); *rest; rest++) {
            if (!strchr("qvz", *rest)) {
                utility_fail("invalid trailing option -- %c", *rest);
            }
            ends_take_option(&ends, *rest, NULL);
        }
        argv[1] = argv[0];
        argv++;
        argc--;
    }
    for (int option; (option = option_next(argc, argv, ENDS_LETTERS, words));) {
        ends_take_option(&ends, option, optarg);
    }
    bool failed = false;
    for (char **name = ends_operands(&ends, argv + optind); *name; name++) {
        struct input input;
        if (!ends_open(&input, *name)) {
            failed = true;
            continue;
        }
        ends_show_header(&ends, *name);
        if (ends.sign == '-') {
            ends_split(&ends, &input, false);
        } else {
            show_first(&ends, &input);
        }
        failed |= !ends_close(&input);
    }
    return failed;
}

UTILITY("head", head_main);
