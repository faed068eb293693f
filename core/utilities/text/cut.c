#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <sys/param.h>

enum { COMPLEMENT = OPTION_LONG, JOINER };

// Both ends count from 1, and are included.
struct range {
    size_t first;
    size_t last;
};

struct cut {
    struct range *ranges; // in order and apart
    size_t count;
    char separator;
    struct span joiner;
    bool only_delimited;
    char delimiter;
};

static size_t parse_position(char **at, size_t otherwise) {
    if (!is_digit(**at)) {
        return otherwise;
    }
    size_t position = (size_t)strtoll(*at, at, 10);
    if (position == 0) {
        utility_fail("fields and positions are numbered from 1");
    }
    return position;
}

static struct range parse_range(char *text) {
    char *at = text;
    struct range range;
    range.first = range.last = parse_position(&at, 1);
    if (*at == '-') {
        at++;
        range.last = parse_position(&at, SIZE_MAX);
    }
    if (*at || !*text || strcmp(text, "-") == 0) {
        utility_fail("invalid field or position '%s'", text);
    }
    if (range.last < range.first) {
        utility_fail("invalid decreasing range");
    }
    return range;
}

static int compare_ranges(const void *first, const void *second) {
    size_t one = ((const struct range *)first)->first;
    size_t other = ((const struct range *)second)->first;
    return (one > other) - (one < other);
}

static void parse_list(struct cut *cut, char *list) {
    struct range *ranges = memory_zeroed((strlen(list) + 2) * sizeof *ranges);
    size_t count = 0;
    for (char *item; (item = strsep(&list, ", \t"));) {
        ranges[count++] = parse_range(item);
    }
    qsort(ranges, count, sizeof *ranges, compare_ranges);
    cut->ranges = ranges;
    cut->count = 1;
    for (size_t i = 1; i < count; i++) {
        struct range *previous = &ranges[cut->count - 1];
        if (ranges[i].first <= previous->last) {
            previous->last = MAX(previous->last, ranges[i].last);
        } else {
            ranges[cut->count++] = ranges[i];
        }
    }
}

static void complement(struct cut *cut) {
    size_t count = 0;
    size_t covered = 0;
    for (size_t i = 0; i < cut->count; i++) {
        struct range range = cut->ranges[i];
        if (range.first > covered + 1) {
            cut->ranges[count++] = (struct range){covered + 1, range.first - 1};
        }
        covered = range.last;
    }
    if (covered < SIZE_MAX) {
        cut->ranges[count++] = (struct range){covered + 1, SIZE_MAX};
    }
    cut->count = count;
}

static void cut_bytes(const struct cut *cut, struct span line) {
    for (size_t i = 0; i < cut->count && cut->ranges[i].first <= line.size; i++) {
        struct range range = cut->ranges[i];
        output_bytes(cut->joiner.data, i > 0 ? cut->joiner.size : 0);
        output_bytes(line.data + range.first - 1, MIN(range.last, line.size) - range.first + 1);
    }
    output_byte(cut->delimiter);
}

static void cut_fields(const struct cut *cut, struct span line) {
    const char *start = line.data;
    const char *limit = start + line.size;
    const char *end = memchr(start, cut->separator, line.size);
    if (!end) {
        if (!cut->only_delimited) {
            output_line(line, cut->delimiter);
        }
        return;
    }
    const struct range *range = cut->ranges;
    for (size_t field = 1; range < cut->ranges + cut->count; field++) {
        if (field >= range->first) {
            output_bytes(cut->joiner.data, field > cut->ranges->first ? cut->joiner.size : 0);
            output_bytes(start, (size_t)((end ? end : limit) - start));
            range += field == range->last;
        }
        if (!end) {
            break;
        }
        start = end + 1;
        end = memchr(start, cut->separator, (size_t)(limit - start));
    }
    output_byte(cut->delimiter);
}

// A separator that is also the end of lines makes the whole file one record.
static void cut_lines(const struct cut *cut, struct input *input) {
    struct span all = input_rest(input);
    if (all.size > 0) {
        all.size -= all.data[all.size - 1] == cut->delimiter;
        cut_fields(cut, all);
    }
}

// Returns the letter of the option that gave the list.
static int read_options(struct cut *cut, int argc, char **argv) {
    static const struct option words[] = {{"bytes", required_argument, NULL, 'b'},
                                          {"characters", required_argument, NULL, 'c'},
                                          {"fields", required_argument, NULL, 'f'},
                                          {"delimiter", required_argument, NULL, 'd'},
                                          {"only-delimited", no_argument, NULL, 's'},
                                          {"zero-terminated", no_argument, NULL, 'z'},
                                          {"complement", no_argument, NULL, COMPLEMENT},
                                          {"output-delimiter", required_argument, NULL, JOINER},
                                          {0}};
    int unit = 0;
    bool complements = false;
    const char *separator = NULL;
    for (int option; (option = option_next(argc, argv, "b:c:d:f:nsz", words));) {
        switch (option) {
        case 'd': separator = optarg; break;
        case 'n': break; // characters are bytes, so none is ever split
        case 's': cut->only_delimited = true; break;
        case 'z': cut->delimiter = '\0'; break;
        case COMPLEMENT: complements = true; break;
        case JOINER: cut->joiner = (struct span){optarg, *optarg ? strlen(optarg) : 1}; break;
        default:
            if (unit) {
                utility_fail("only one list may be specified");
            }
            unit = option;
            parse_list(cut, optarg);
        }
    }
    if (!unit) {
        utility_fail("you must specify a list of bytes, characters, or fields");
    }
    if (unit != 'f' && (separator || cut->only_delimited)) {
        utility_fail("-d and -s make sense only when operating on fields");
    }
    if (separator && strlen(separator) > 1) {
        utility_fail("the delimiter must be a single character");
    }
    cut->separator = separator ? *separator : '\t';
    if (complements) {
        complement(cut);
    }
    return unit;
}

static int cut_main(int argc, char **argv) {
    struct cut cut = {.delimiter = '\n'};
    bool by_fields = read_options(&cut, argc, argv) == 'f';
    if (by_fields && !cut.joiner.data) {
        cut.joiner = (struct span){&cut.separator, 1};
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        if (by_fields && cut.separator == cut.delimiter) {
            cut_lines(&cut, &files.current);
        }
        for (struct span line; input_bare_line(&files.current, cut.delimiter, &line);) {
            (by_fields ? cut_fields : cut_bytes)(&cut, line);
        }
    }
    free(cut.ranges);
    return files.failed;
}

UTILITY("cut", cut_main);
