#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/text/sort_order.h"
#include "utilities/utility.h"

#include <sys/param.h>

enum { GROUP = OPTION_LONG, COUNT_WIDTH = 7 };

struct uniq {
    bool counts;
    bool hides_single;
    bool hides_repeated;
    bool shows_all; // every line of a group, not only its first
    bool ignores_case;
    bool gap_first, gap_between, gap_last;
    int64_t skipped_fields;
    int64_t skipped_bytes;
    int64_t compared_bytes;
    char delimiter;

    bool has_shown;
};

static struct span key_of(const struct uniq *uniq, struct span line) {
    char *at = line.data;
    const char *limit = at + line.size;
    for (int64_t left = uniq->skipped_fields; left > 0 && at < limit; left--) {
        for (at = sort_skip_blanks(at, limit); at < limit && !sort_is_blank(*at); at++) {
        }
    }
    at += MIN(uniq->skipped_bytes, limit - at);
    return (struct span){at, MIN(uniq->compared_bytes, limit - at)};
}

static bool is_same(const struct uniq *uniq, struct span first, struct span second) {
    if (first.size != second.size) {
        return false;
    }
    return (uniq->ignores_case ? span_compare_folded(first, second)
                               : span_compare(first, second)) == 0;
}

// `held` is line number `count` of its group.
static void show(struct uniq *uniq, struct span held, uint64_t count, bool ends_group) {
    bool is_single = ends_group && count == 1;
    if (ends_group && (is_single ? uniq->hides_single : uniq->hides_repeated)) {
        return;
    }
    if (count == 1 && (uniq->has_shown ? uniq->gap_between : uniq->gap_first)) {
        output_byte(uniq->delimiter);
    }
    if (uniq->counts) {
        output_number(count, COUNT_WIDTH);
        output_byte(' ');
    }
    output_line(held, uniq->delimiter);
    uniq->has_shown = true;
}

static void filter(struct uniq *uniq, struct input *input) {
    // Where the rest of a group cannot change what is shown, its first line need not wait for it.
    bool is_eager = !uniq->counts && !uniq->hides_single && !uniq->hides_repeated;
    AUTO_BUFFER struct buffer held = {0};
    struct span held_key = {0};
    uint64_t count = 0;
    for (struct span line; input_bare_line(input, uniq->delimiter, &line);) {
        bool starts_group = count == 0 || !is_same(uniq, held_key, key_of(uniq, line));
        if (starts_group || uniq->shows_all) {
            if (is_eager) {
                show(uniq, line, starts_group ? 1 : count + 1, false);
            } else if (count > 0) {
                show(uniq, span_of_buffer(&held), count, starts_group);
            }
            span_keep(line, &held);
            held_key = key_of(uniq, span_of_buffer(&held));
        }
        count = starts_group ? 1 : count + 1;
    }
    if (count > 0 && !is_eager) {
        show(uniq, span_of_buffer(&held), count, true);
    }
    if (uniq->has_shown && uniq->gap_last) {
        output_byte(uniq->delimiter);
    }
}

static void choose_gaps(struct uniq *uniq, int option) {
    static const char *const groups[] = {"separate", "prepend", "append", "both", NULL};
    static const char *const repeats[] = {"separate", "prepend", "none", NULL};
    const char *const *choices = option == GROUP ? groups : repeats;
    char choice = optarg ? *choices[option_choice(choices, 1)] : option == GROUP ? 's' : 'n';
    uniq->shows_all = true;
    uniq->hides_single |= option != GROUP;
    uniq->gap_first = choice == 'p' || choice == 'b';
    uniq->gap_between = choice != 'n';
    uniq->gap_last = choice == 'a' || choice == 'b';
}

static int uniq_main(int argc, char **argv) {
    static const struct option words[] = {{"count", no_argument, NULL, 'c'},
                                          {"repeated", no_argument, NULL, 'd'},
                                          {"all-repeated", optional_argument, NULL, 'D'},
                                          {"skip-fields", required_argument, NULL, 'f'},
                                          {"group", optional_argument, NULL, GROUP},
                                          {"ignore-case", no_argument, NULL, 'i'},
                                          {"skip-chars", required_argument, NULL, 's'},
                                          {"unique", no_argument, NULL, 'u'},
                                          {"check-chars", required_argument, NULL, 'w'},
                                          {"zero-terminated", no_argument, NULL, 'z'},
                                          {0}};
    struct uniq uniq = {.compared_bytes = INT64_MAX, .delimiter = '\n'};
    for (int option; (option = option_next(argc, argv, "cdDf:is:uw:z", words));) {
        switch (option) {
        case 'c': uniq.counts = true; break;
        case 'd': uniq.hides_single = true; break;
        case 'u': uniq.hides_repeated = true; break;
        case 'i': uniq.ignores_case = true; break;
        case 'f': uniq.skipped_fields = count_require(optarg, 0, "number of fields to skip"); break;
        case 's': uniq.skipped_bytes = count_require(optarg, 0, "number of bytes to skip"); break;
        case 'w': uniq.compared_bytes = count_require(optarg, 0, "number of bytes"); break;
        case 'z': uniq.delimiter = '\0'; break;
        default: choose_gaps(&uniq, option);
        }
    }
    if (uniq.counts && uniq.shows_all) {
        utility_fail("printing all lines of a group and counts is meaningless");
    }
    option_expect_operands(argc, argv, 0, 2);
    struct input input;
    input_require(&input, *input_names(argv + optind));
    if (argc - optind == 2 && strcmp(argv[optind + 1], "-") != 0) {
        output_redirect(argv[optind + 1]);
    }
    filter(&uniq, &input);
    return !input_close(&input);
}

UTILITY("uniq", uniq_main);
