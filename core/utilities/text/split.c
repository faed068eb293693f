#include "base/ascii.h"
#include "base/file.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/text/sort_key.h"
#include "utilities/utility.h"

#include <limits.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { EXTENSION = OPTION_LONG, VERBOSE, DEFAULT_LINES = 1000, DEFAULT_WIDTH = 2 };

struct split {
    int way; // 'l', 'b', 'C' or 'n'
    int64_t amount;
    bool keeps_lines; // in -n l/N
    char delimiter;
    bool omits_empty;
    int messages; // the first stdout, or -1 unless pieces are announced

    const char *prefix;
    const char *extension;
    const char *digits;
    int width;
    bool widens; // names go on from yz to zaaa, and so stay in order
    int widenings;
    uint64_t next;

    struct input input;
    struct stat source;
    bool has_piece; // stdout is the piece that is being written
};

static uint64_t capacity(const struct split *split, int width) {
    uint64_t count = 1;
    while (width-- > 0 && count < UINT64_MAX / UINT8_MAX) {
        count *= strlen(split->digits);
    }
    return count;
}

static void next_name(struct split *split, char name[PATH_MAX]) {
    size_t base = strlen(split->digits);
    if (split->widens && split->next == capacity(split, split->width - 1) * (base - 1)) {
        split->widenings++;
        split->width++;
        split->next = 0;
    }
    if (split->next >= capacity(split, split->width)) {
        utility_fail("output file suffixes exhausted");
    }
    int size = snprintf(name, PATH_MAX, "%s%*s%s", split->prefix, split->widenings + split->width,
                        "", split->extension);
    if (size < 0 || size >= PATH_MAX) {
        utility_fail("the names of the pieces are too long");
    }
    char *suffix = name + strlen(split->prefix);
    memset(suffix, split->digits[base - 1], (size_t)split->widenings);
    uint64_t number = split->next++;
    for (int i = split->width; i-- > 0; number /= base) {
        suffix[split->widenings + i] = split->digits[number % base];
    }
}

static void start_piece(struct split *split) {
    char name[PATH_MAX];
    next_name(split, name);
    struct stat status;
    if (stat(name, &status) == 0 && is_same_file(&status, &split->source)) {
        utility_fail("'%s' would overwrite input; aborting", name);
    }
    if (split->messages >= 0) {
        dprintf(split->messages, "creating file '%s'\n", name);
    }
    output_redirect(name);
    split->has_piece = true;
}

static void add(struct split *split, struct span block) {
    if (!split->has_piece) {
        start_piece(split);
    }
    output_bytes(block.data, block.size);
}

// Both return how many bytes they copied.
static int64_t copy_bytes(struct split *split, int64_t count, char *last) {
    int64_t left = count;
    for (struct span block; input_block_within(&split->input, left, &block);) {
        add(split, block);
        left -= (int64_t)block.size;
        *last = block.data[block.size - 1];
    }
    return count - left;
}

static int64_t copy_lines(struct split *split, int64_t count) {
    int64_t size = 0;
    for (struct span block; input_through(&split->input, split->delimiter, &count, &block);) {
        add(split, block);
        size += (int64_t)block.size;
    }
    return size;
}

static void split_within_size(struct split *split) {
    size_t most = (size_t)split->amount;
    size_t used = 0;
    for (struct span line; input_line(&split->input, split->delimiter, &line);) {
        for (size_t size; line.size > 0; line = span_after(line, size)) {
            if (used + line.size > most) {
                split->has_piece = false;
                used = 0;
            }
            size = MIN(line.size, most);
            add(split, (struct span){line.data, size});
            used += size;
        }
    }
}

static void split_in_number(struct split *split) {
    off_t start = lseek(split->input.fd, 0, SEEK_CUR);
    if (!S_ISREG(split->source.st_mode) || start < 0) {
        utility_fail("%s: cannot determine file size", split->input.name);
    }
    int64_t share = MAX((split->source.st_size - start) / split->amount, 1);
    int64_t done = 0;
    for (int64_t piece = 1; piece <= split->amount; piece++) {
        int64_t end = piece == split->amount ? INT64_MAX : piece * share;
        char last = split->delimiter;
        split->has_piece = false;
        done += copy_bytes(split, MAX(end - done, 0), &last);
        done += split->keeps_lines && last != split->delimiter ? copy_lines(split, 1) : 0;
        if (!split->omits_empty) {
            add(split, (struct span){0});
        }
    }
}

static void choose_way(struct split *split, int option) {
    if (split->way) {
        utility_fail("cannot split in more than one way");
    }
    split->way = option;
    split->keeps_lines = option == 'n' && has_prefix(optarg, "l/");
    split->amount = option == 'n'
                        ? count_require(optarg + 2 * split->keeps_lines, 1, "number of chunks")
                    : option == 'l' ? count_require(optarg, 1, "number of lines")
                                    : count_require_size(optarg, 1, "number of bytes");
}

static void read_options(struct split *split, int argc, char **argv) {
    static const struct option words[] = {{"suffix-length", required_argument, NULL, 'a'},
                                          {"additional-suffix", required_argument, NULL, EXTENSION},
                                          {"bytes", required_argument, NULL, 'b'},
                                          {"line-bytes", required_argument, NULL, 'C'},
                                          {"numeric-suffixes", optional_argument, NULL, 'd'},
                                          {"hex-suffixes", optional_argument, NULL, 'x'},
                                          {"elide-empty-files", no_argument, NULL, 'e'},
                                          {"lines", required_argument, NULL, 'l'},
                                          {"number", required_argument, NULL, 'n'},
                                          {"separator", required_argument, NULL, 't'},
                                          {"verbose", no_argument, NULL, VERBOSE},
                                          {0}};
    option_rewrite_numbers(argv, 'l');
    for (int option; (option = option_next(argc, argv, "a:b:C:del:n:t:x", words));) {
        switch (option) {
        case 'a': split->width = option_int(0, "suffix length"); break;
        case 'd':
        case 'x':
            split->digits = option == 'd' ? "0123456789" : "0123456789abcdef";
            split->widens = !option_has_argument();
            split->next = split->widens ? 0 : (uint64_t)count_require(optarg, 0, "start value");
            break;
        case 'e': split->omits_empty = true; break;
        case 't': split->delimiter = (char)sort_parse_separator(optarg); break;
        case EXTENSION: split->extension = optarg; break;
        case VERBOSE: split->messages = dup(STDOUT_FILENO); break;
        default: choose_way(split, option);
        }
    }
    option_expect_operands(argc, argv, 0, 2);
    split->widens &= split->width == 0 && split->way != 'n';
    if (split->width == 0) {
        split->width = DEFAULT_WIDTH;
        while (split->way == 'n' && split->width < 16 &&
               capacity(split, split->width) < split->next + (uint64_t)split->amount) {
            split->width++;
        }
    }
}

static int split_main(int argc, char **argv) {
    struct split split = {.amount = DEFAULT_LINES,
                          .delimiter = '\n',
                          .messages = -1,
                          .extension = "",
                          .digits = "abcdefghijklmnopqrstuvwxyz",
                          .widens = true};
    read_options(&split, argc, argv);
    split.prefix = argc - optind == 2 ? argv[optind + 1] : "x";
    input_require(&split.input, *input_names(argv + optind));
    fstat(split.input.fd, &split.source);
    if (split.way == 'n') {
        split_in_number(&split);
    } else if (split.way == 'C') {
        split_within_size(&split);
    } else {
        while (split.way == 'b' ? copy_bytes(&split, split.amount, &(char){0})
                                : copy_lines(&split, split.amount)) {
            split.has_piece = false;
        }
    }
    return !input_close(&split.input);
}

UTILITY("split", split_main);
