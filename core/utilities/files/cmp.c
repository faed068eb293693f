#include "base/bytes.h"
#include "base/utf8.h"
#include "utilities/count.h"
#include "utilities/input.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { SAME, DIFFERENT, TROUBLE };

struct comparison {
    struct input inputs[2];
    struct span blocks[2];
    int64_t skips[2];
    int64_t limit;
    bool silent, lists_all;
    int offset_width;
    int64_t offset, newlines;
    bool at_line_start;
};

static bool refill(struct comparison *comparison, int side) {
    struct span *block = &comparison->blocks[side];
    while (block->size == 0 && input_block(&comparison->inputs[side], block)) {
        size_t skipped = (size_t)comparison->skips[side] < block->size
                             ? (size_t)comparison->skips[side]
                             : block->size;
        comparison->skips[side] -= (int64_t)skipped;
        *block = span_after(*block, skipped);
    }
    if (comparison->inputs[side].failure) {
        error(TROUBLE, comparison->inputs[side].failure, "%s", comparison->inputs[side].name);
    }
    return block->size > 0;
}

static void pass(struct comparison *comparison, size_t size) {
    const char *data = comparison->blocks[0].data;
    comparison->newlines += comparison->silent ? 0 : (int64_t)bytes_count(data, size, '\n');
    comparison->at_line_start = size > 0 && data[size - 1] == '\n';
    comparison->offset += (int64_t)size;
    comparison->blocks[0] = span_after(comparison->blocks[0], size);
    comparison->blocks[1] = span_after(comparison->blocks[1], size);
}

static void report_end(const struct comparison *comparison, const char *name) {
    if (comparison->offset == 0) {
        error(0, 0, "EOF on %s which is empty", name);
    } else if (comparison->lists_all) {
        error(0, 0, "EOF on %s after byte %" PRId64, name, comparison->offset);
    } else {
        error(0, 0, "EOF on %s after byte %" PRId64 ", %sline %" PRId64, name, comparison->offset,
              comparison->at_line_start ? "" : "in ",
              comparison->newlines + !comparison->at_line_start);
    }
}

static void report_difference(const struct comparison *comparison) {
    if (comparison->lists_all) {
        printf("%*" PRId64 " %3o %3o\n", comparison->offset_width, comparison->offset + 1,
               (unsigned char)*comparison->blocks[0].data,
               (unsigned char)*comparison->blocks[1].data);
    } else if (!comparison->silent) {
        printf("%s %s differ: %s %" PRId64 ", line %" PRId64 "\n", comparison->inputs[0].name,
               comparison->inputs[1].name, utf8_is_enabled() ? "byte" : "char",
               comparison->offset + 1, comparison->newlines + 1);
    }
}

static int compare(struct comparison *comparison) {
    const struct span *blocks = comparison->blocks;
    int result = SAME;
    while (comparison->offset < comparison->limit) {
        bool has_first = refill(comparison, 0);
        bool has_second = refill(comparison, 1);
        if (!has_first || !has_second) {
            if (has_first != has_second && !comparison->silent) {
                report_end(comparison, comparison->inputs[has_first].name);
            }
            return result || has_first != has_second;
        }
        size_t size = blocks[blocks[1].size < blocks[0].size].size;
        size_t left = (size_t)(comparison->limit - comparison->offset);
        size = MIN(left, size);
        size_t same = memcmp(blocks[0].data, blocks[1].data, size) == 0 ? size : 0;
        while (same < size && blocks[0].data[same] == blocks[1].data[same]) {
            same++;
        }
        pass(comparison, same);
        if (same < size) {
            report_difference(comparison);
            if (!comparison->lists_all) {
                return DIFFERENT;
            }
            result = DIFFERENT;
            pass(comparison, 1);
        }
    }
    return result;
}

static void open_inputs(struct comparison *comparison, const char *const names[2]) {
    int64_t longest = comparison->limit;
    for (int side = 0; side < 2; side++) {
        struct stat status;
        if (input_open(&comparison->inputs[side], names[side]) < 0) {
            if (!comparison->silent) {
                error(0, errno, "%s", names[side]);
            }
            utility_exit(TROUBLE);
        }
        if (fstat(comparison->inputs[side].fd, &status) == 0 && S_ISREG(status.st_mode) &&
            status.st_size - comparison->skips[side] < longest) {
            longest = status.st_size - comparison->skips[side];
        }
    }
    comparison->offset_width = snprintf(NULL, 0, "%" PRId64, longest);
}

static int cmp_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"bytes", required_argument, NULL, 'n'}, {"ignore-initial", required_argument, NULL, 'i'},
        {"quiet", no_argument, NULL, 's'},       {"silent", no_argument, NULL, 's'},
        {"verbose", no_argument, NULL, 'l'},     {0},
    };
    utility_set_trouble_status(TROUBLE);
    struct comparison comparison = {.limit = INT64_MAX};
    for (int option; (option = option_next(argc, argv, "i:ln:s", long_options));) {
        switch (option) {
        case 'i':
            comparison.skips[0] = count_require_size(strsep(&optarg, ":"), 0, "number of bytes");
            comparison.skips[1] =
                optarg ? count_require_size(optarg, 0, "number of bytes") : comparison.skips[0];
            break;
        case 'l': comparison.lists_all = true; break;
        case 'n': comparison.limit = count_require_size(optarg, 0, "number of bytes"); break;
        default: comparison.silent = true;
        }
    }
    option_expect_operands(argc, argv, 1, 4);
    if (comparison.silent && comparison.lists_all) {
        utility_fail("options -l and -s are incompatible");
    }
    for (int i = optind + 2; i < argc; i++) {
        comparison.skips[i - optind - 2] = count_require_size(argv[i], 0, "number of bytes");
    }
    const char *const names[] = {argv[optind], argv[optind + 1] ? argv[optind + 1] : "-"};
    open_inputs(&comparison, names);
    bool is_one_input = comparison.inputs[0].fd == comparison.inputs[1].fd;
    int result = is_one_input ? SAME : compare(&comparison);
    input_close(&comparison.inputs[0]);
    input_close(&comparison.inputs[1]);
    return result;
}

UTILITY("cmp", cmp_main);
