#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <sys/param.h>
#include <sys/random.h>

// The choices are numbered. They are `lines` where there are any, or the numbers from `first` on.
struct shuf {
    struct buffer lines;
    uint64_t first;
    uint64_t count;
    uint64_t most;
    char delimiter;

    uint64_t pool[32]; // as much as getentropy gives
    size_t pool_size;
};

static uint64_t random_below(struct shuf *shuf, uint64_t bound) {
    uint64_t number;
    do {
        if (shuf->pool_size == 0) {
            if (getentropy(shuf->pool, sizeof shuf->pool) < 0) {
                utility_fail("no source of randomness");
            }
            shuf->pool_size = COUNT_OF(shuf->pool);
        }
        number = shuf->pool[--shuf->pool_size];
    } while (number < -bound % bound); // those would favour the low results
    return number % bound;
}

static void show_choice(const struct shuf *shuf, uint64_t index) {
    const struct span *lines = (const struct span *)buffer_data(&shuf->lines);
    if (lines) {
        output_bytes(lines[index].data, lines[index].size);
    } else {
        output_number(shuf->first + index, 0);
    }
    output_byte(shuf->delimiter);
}

// A place in the deck whose card has been swapped. Both are 1 more than their index; 0 is free.
struct swap {
    uint64_t place;
    uint64_t card;
};

static struct swap *swap_at(struct swap *swaps, size_t slots, uint64_t place) {
    size_t slot = place % slots;
    while (swaps[slot].place && swaps[slot].place != place) {
        slot = (slot + 1) % slots;
    }
    return &swaps[slot];
}

// Fisher and Yates's shuffle. Only the swaps are stored, so a few of a vast range cost little.
static void deal(struct shuf *shuf) {
    uint64_t wanted = MIN(shuf->most, shuf->count);
    size_t slots = MIN(2 * wanted, shuf->count) + 1;
    if (slots > SIZE_MAX / sizeof(struct swap)) {
        utility_fail("memory exhausted");
    }
    AUTO_FREE struct swap *swaps = memory_zeroed(slots * sizeof *swaps);
    for (uint64_t left = shuf->count; wanted > 0; wanted--, left--) {
        uint64_t place = 1 + random_below(shuf, left);
        struct swap *chosen = swap_at(swaps, slots, place);
        show_choice(shuf, (chosen->place ? chosen->card : place) - 1);
        const struct swap *last = swap_at(swaps, slots, left);
        *chosen = (struct swap){place, last->place ? last->card : left};
    }
}

static void add_line(struct shuf *shuf, char *text, size_t size) {
    buffer_append(&shuf->lines, &(struct span){text, size}, sizeof(struct span));
    shuf->count++;
}

static void read_lines(struct shuf *shuf, struct input *input, const char *name) {
    input_require(input, name);
    input_read_ahead(input); // so the lines stay where they are
    for (struct span line; input_bare_line(input, shuf->delimiter, &line);) {
        add_line(shuf, line.data, line.size);
    }
    if (input->failure) {
        input_finish(input);
    }
}

static void parse_range(struct shuf *shuf, char *text) {
    shuf->first = (uint64_t)count_require(strsep(&text, "-"), 0, "input range");
    int64_t last = count_require(text ? text : "", (int64_t)shuf->first - 1, "input range");
    shuf->count = (uint64_t)last - shuf->first + 1;
}

static int shuf_main(int argc, char **argv) {
    static const struct option words[] = {{"echo", no_argument, NULL, 'e'},
                                          {"input-range", required_argument, NULL, 'i'},
                                          {"head-count", required_argument, NULL, 'n'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"repeat", no_argument, NULL, 'r'},
                                          {"zero-terminated", no_argument, NULL, 'z'},
                                          {0}};
    struct shuf shuf = {.most = INT64_MAX, .delimiter = '\n'};
    bool echoes = false, repeats = false;
    char *range = NULL, *output = NULL;
    for (int option; (option = option_next(argc, argv, "ei:n:o:rz", words));) {
        switch (option) {
        case 'e': echoes = true; break;
        case 'i': range = optarg; break;
        case 'n': shuf.most = (uint64_t)count_require(optarg, 0, "line count"); break;
        case 'o': output = optarg; break;
        case 'r': repeats = true; break;
        default: shuf.delimiter = '\0';
        }
    }
    option_expect_operands(argc, argv, 0, range ? 0 : echoes ? argc : 1);
    struct input input;
    if (range) {
        parse_range(&shuf, range);
    } else if (echoes) {
        for (char **word = argv + optind; *word; word++) {
            add_line(&shuf, *word, strlen(*word));
        }
    } else {
        read_lines(&shuf, &input, *input_names(argv + optind));
    }
    if (output) {
        output_redirect(output);
    }
    if (!repeats) {
        deal(&shuf);
    }
    for (uint64_t left = repeats ? shuf.most : 0; left > 0; left--) {
        if (shuf.count == 0) {
            utility_fail("no lines to repeat");
        }
        show_choice(&shuf, random_below(&shuf, shuf.count));
    }
    utility_exit(EXIT_SUCCESS);
}

UTILITY("shuf", shuf_main);
