#include "base/bytes.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/quote.h"
#include "utilities/text/radix.h"
#include "utilities/text/sort_key.h"
#include "utilities/utility.h"

#include <error.h>

enum { SORT_WORD = OPTION_LONG, TUNING };
enum { PREFETCH_DISTANCE = 8 };

struct sort {
    struct sort_keys keys;
    struct sort_key options;
    bool stable;
    bool unique;
    char action; // 'c', 'C', 'm' or 0
    char delimiter;
    const char *output;
};

// A file that is read one line at a time.
struct stream {
    struct input input;
    struct span line;
    struct buffer key;
};

static bool has_keys(const struct sort *sort) {
    return buffer_size(&sort->keys.list) > 0;
}

// Whether lines with the same keys are compared as a whole.
static bool breaks_ties(const struct sort *sort) {
    return !has_keys(sort) || !(sort->stable || sort->unique);
}

static void open_input(struct input *input, const char *name) {
    if (input_open(input, name) < 0) {
        utility_fail("cannot read: %s: %s", quote_if_needed(name), strerror(errno));
    }
}

static void open_output(const struct sort *sort) {
    if (sort->output) {
        output_redirect(sort->output);
    }
}

static void read_all(const struct sort *sort, char **names, struct buffer *text) {
    for (; *names; names++) {
        struct input input;
        open_input(&input, *names);
        char last = sort->delimiter;
        for (struct span block; input_block(&input, &block); last = block.data[block.size - 1]) {
            buffer_append(text, block.data, block.size);
        }
        buffer_append(text, &sort->delimiter, last != sort->delimiter);
        input_finish(&input);
    }
}

// `items` compare alike so far.
static void show_group(const struct sort *sort, struct radix_item *items, size_t count,
                       struct radix_item *scratch) {
    if (breaks_ties(sort)) {
        radix_sort(items, count, scratch);
    }
    bool backwards = breaks_ties(sort) && sort->options.reversed;
    const struct radix_item *shown = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct radix_item *item = backwards ? &items[count - 1 - i] : &items[i];
        if (i + PREFETCH_DISTANCE < count) {
            __builtin_prefetch(item[backwards ? -PREFETCH_DISTANCE : PREFETCH_DISTANCE].text.data);
        }
        if (!sort->unique || !shown || (!has_keys(sort) && span_compare(shown->text, item->text))) {
            output_bytes(item->text.data, item->text.size + 1);
            shown = item;
        }
    }
}

// While the items stand for their keys, each key has the span of its line before it.
static void show_by_keys(struct sort *sort, struct radix_item *items, size_t count,
                         struct radix_item *scratch) {
    AUTO_BUFFER struct buffer keys = {0};
    for (size_t i = 0; i < count; i++) {
        buffer_append(&keys, &items[i].text, sizeof(struct span));
        size_t start = buffer_size(&keys);
        sort_keys_encode(&sort->keys, items[i].text, &keys);
        items[i].text.size = buffer_size(&keys) - start;
    }
    char *at = buffer_data(&keys);
    for (size_t i = 0; i < count; at += items[i++].text.size) {
        at += sizeof(struct span);
        items[i].text.data = at;
    }
    radix_sort(items, count, scratch);
    for (size_t start = 0, end = 0; start < count; start = end) {
        struct span key = items[start].text;
        for (; end < count && span_compare(key, items[end].text) == 0; end++) {
            if (end + PREFETCH_DISTANCE < count) {
                __builtin_prefetch(items[end + PREFETCH_DISTANCE].text.data);
            }
            memcpy(&items[end].text, items[end].text.data - sizeof key, sizeof key);
        }
        show_group(sort, items + start, end - start, scratch);
    }
}

static int sort_files(struct sort *sort, char **names) {
    AUTO_BUFFER struct buffer text = {0};
    read_all(sort, names, &text);
    size_t count = bytes_count(buffer_data(&text), buffer_size(&text), sort->delimiter);
    AUTO_FREE struct radix_item *items = memory_resize(NULL, 2 * count * sizeof *items);
    char *at = buffer_data(&text);
    for (size_t i = 0; i < count; i++) {
        char *end = rawmemchr(at, sort->delimiter);
        items[i].text = (struct span){at, (size_t)(end - at)};
        at = end + 1;
    }
    open_output(sort);
    if (has_keys(sort)) {
        show_by_keys(sort, items, count, items + count);
    } else {
        show_group(sort, items, count, items + count);
    }
    return EXIT_SUCCESS;
}

// Closes the stream after its last line.
static bool advance(struct sort *sort, struct stream *stream) {
    if (!input_bare_line(&stream->input, sort->delimiter, &stream->line)) {
        input_finish(&stream->input);
        buffer_free(&stream->key);
        return false;
    }
    buffer_clear(&stream->key);
    sort_keys_encode(&sort->keys, stream->line, &stream->key);
    return true;
}

static int compare(const struct sort *sort, const struct stream *first,
                   const struct stream *second) {
    int order = span_compare(span_of_buffer(&first->key), span_of_buffer(&second->key));
    if (order != 0 || !breaks_ties(sort)) {
        return order;
    }
    return sort->options.reversed ? span_compare(second->line, first->line)
                                  : span_compare(first->line, second->line);
}

// The copy keeps its line in the buffer of its input.
static void remember(const struct stream *stream, struct stream *copy) {
    span_keep(span_of_buffer(&stream->key), &copy->key);
    span_keep(stream->line, &copy->input.unread);
    copy->line = span_of_buffer(&copy->input.unread);
}

static int check_file(struct sort *sort, const char *name) {
    struct stream stream = {0};
    struct stream last = {0};
    open_input(&stream.input, name);
    for (size_t number = 1; advance(sort, &stream); number++) {
        if (number > 1 && compare(sort, &last, &stream) >= !sort->unique) {
            if (sort->action == 'c') {
                error(0, 0, "%s:%zu: disorder: %.*s", name, number, (int)stream.line.size,
                      stream.line.data);
            }
            utility_exit(EXIT_FAILURE);
        }
        remember(&stream, &last);
    }
    utility_exit(EXIT_SUCCESS);
}

static int merge_files(struct sort *sort, char **names, size_t most) {
    struct stream *streams = memory_zeroed(most * sizeof *streams);
    size_t count = 0;
    for (; *names; names++) {
        open_input(&streams[count].input, *names);
        if (sort->output) { // which may be this file
            input_read_ahead(&streams[count].input);
        }
        count += advance(sort, &streams[count]);
    }
    open_output(sort);
    struct stream last = {0};
    while (count > 0) {
        size_t least = 0;
        for (size_t i = 1; i < count; i++) {
            least = compare(sort, &streams[i], &streams[least]) < 0 ? i : least;
        }
        if (!last.line.data || compare(sort, &last, &streams[least]) != 0) {
            output_line(streams[least].line, sort->delimiter);
        }
        if (sort->unique) {
            remember(&streams[least], &last);
        }
        if (!advance(sort, &streams[least])) {
            memmove(&streams[least], &streams[least + 1], (--count - least) * sizeof *streams);
        }
    }
    utility_exit(EXIT_SUCCESS);
}

static void check_buffer_size(const char *text) {
    size_t digits = strspn(text, "0123456789");
    if (!(digits > 0 && strcmp(text + digits, "%") == 0) &&
        !count_parse_size(text, &(int64_t){0})) {
        utility_fail("invalid -S argument '%s'", text);
    }
}

static void take_option(struct sort *sort, int option) {
    static const char *const checks[] = {"diagnose-first", "quiet", "silent", NULL};
    static const char *const orders[] = {"general-numeric", "human-numeric", "month", "numeric",
                                         "random",          "version",       NULL};
    switch (option) {
    case 'b': sort->options.start.skips_blanks = true; break;
    case 'c': sort->action = optarg && option_choice(checks, EXIT_FAILURE) ? 'C' : 'c'; break;
    case 'C': sort->action = 'C'; break;
    case 'm': sort->action = sort->action ? sort->action : 'm'; break;
    case 'k': sort_keys_add(&sort->keys, optarg); break;
    case 'o': sort->output = optarg; break;
    case 's': sort->stable = true; break;
    case 't': sort->keys.separator = sort_parse_separator(optarg); break;
    case 'u': sort->unique = true; break;
    case 'z': sort->delimiter = '\0'; break;
    case 'S': check_buffer_size(optarg); break;
    case 'T':
    case TUNING:
        break; // these three bound the use of temporary files and threads, and there are none
    case SORT_WORD: sort_key_modify(&sort->options, "ghMnRV"[option_choice(orders, 1)]); break;
    default: sort_key_modify(&sort->options, (char)option);
    }
}

static int sort_main(int argc, char **argv) {
    utility_set_trouble_status(SORT_FAILURE);
    static const struct option words[] = {{"ignore-leading-blanks", no_argument, NULL, 'b'},
                                          {"check", optional_argument, NULL, 'c'},
                                          {"dictionary-order", no_argument, NULL, 'd'},
                                          {"ignore-case", no_argument, NULL, 'f'},
                                          {"general-numeric-sort", no_argument, NULL, 'g'},
                                          {"human-numeric-sort", no_argument, NULL, 'h'},
                                          {"ignore-nonprinting", no_argument, NULL, 'i'},
                                          {"key", required_argument, NULL, 'k'},
                                          {"merge", no_argument, NULL, 'm'},
                                          {"month-sort", no_argument, NULL, 'M'},
                                          {"numeric-sort", no_argument, NULL, 'n'},
                                          {"output", required_argument, NULL, 'o'},
                                          {"reverse", no_argument, NULL, 'r'},
                                          {"random-sort", no_argument, NULL, 'R'},
                                          {"stable", no_argument, NULL, 's'},
                                          {"buffer-size", required_argument, NULL, 'S'},
                                          {"field-separator", required_argument, NULL, 't'},
                                          {"temporary-directory", required_argument, NULL, 'T'},
                                          {"unique", no_argument, NULL, 'u'},
                                          {"version-sort", no_argument, NULL, 'V'},
                                          {"zero-terminated", no_argument, NULL, 'z'},
                                          {"sort", required_argument, NULL, SORT_WORD},
                                          {"parallel", required_argument, NULL, TUNING},
                                          {0}};
    static const char letters[] = "bcCdfghik:mMno:rRsS:t:T:uVz";
    struct sort sort = {.keys.separator = SORT_BLANKS, .delimiter = '\n'};
    for (int option; (option = option_next(argc, argv, letters, words));) {
        take_option(&sort, option);
    }
    sort_keys_finish(&sort.keys, &sort.options);
    char **names = input_names(argv + optind);
    if (!sort.action) {
        utility_exit(sort_files(&sort, names));
    }
    if (sort.action == 'm') {
        return merge_files(&sort, names, (size_t)argc);
    }
    option_expect_operands(argc, argv, 0, 1);
    if (sort.output) {
        utility_fail("options '-%co' are incompatible", sort.action);
    }
    return check_file(&sort, *names);
}

UTILITY("sort", sort_main);
