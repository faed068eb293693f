#include "utilities/count.h"
#include "utilities/output.h"
#include "utilities/text/pairing.h"
#include "utilities/text/sort_key.h"
#include "utilities/text/sort_order.h"
#include "utilities/utility.h"

#include <error.h>

enum { HEADER = PAIRING_OPTIONS_END, KEY_SIDE = -1 };

struct side {
    struct input input;
    size_t key_field; // from 0
    bool shows_unpaired;
    size_t first_width; // the number of fields in its first line

    bool has_line;
    struct span line;
    struct span key;
    size_t number;
    struct buffer previous_key;
    struct buffer fields; // spans, for the line that is being printed
};

// One of the list of -o.
struct output_field {
    int side; // or KEY_SIDE
    size_t index;
};

struct join {
    struct side sides[2];
    struct order_check check;
    struct buffer format;
    bool has_fixed_widths; // -o auto
    const char *filler;
    int separator; // a byte, or SORT_BLANKS
    bool ignores_case;
    bool hides_paired;
    bool has_header;
    char delimiter;

    struct buffer group; // the lines of the second file that have one key
    struct buffer group_key;
};

static void split(const struct join *join, struct side *side, struct span line) {
    buffer_clear(&side->fields);
    char *limit = line.size > 0 ? line.data + line.size : line.data;
    bool by_blanks = join->separator == SORT_BLANKS;
    char *at = by_blanks ? sort_skip_blanks(line.data, limit) : line.data;
    for (bool has_more = at != limit; has_more;) {
        char *end = at;
        while (end < limit && !(by_blanks ? sort_is_blank(*end) : *end == (char)join->separator)) {
            end++;
        }
        buffer_append(&side->fields, &(struct span){at, (size_t)(end - at)}, sizeof line);
        has_more = end < limit;
        at = by_blanks ? sort_skip_blanks(end, limit) : end + 1;
    }
}

static size_t width_of(const struct side *side) {
    return buffer_size(&side->fields) / sizeof(struct span);
}

static struct span field_of(const struct side *side, size_t index) {
    const struct span *fields = (const struct span *)buffer_data(&side->fields);
    return index < width_of(side) ? fields[index] : (struct span){0};
}

static int compare(const struct join *join, struct span first, struct span second) {
    return join->ignores_case ? span_compare_folded(first, second) : span_compare(first, second);
}

static void advance(struct join *join, int index) {
    struct side *side = &join->sides[index];
    span_keep(side->key, &side->previous_key);
    side->has_line = input_bare_line(&side->input, join->delimiter, &side->line);
    split(join, side, side->line);
    side->key = field_of(side, side->key_field);
    side->first_width = ++side->number == 1 ? width_of(side) : side->first_width;
    if (side->has_line && order_is_checked(&join->check, index) &&
        compare(join, span_of_buffer(&side->previous_key), side->key) > 0) {
        error(0, 0, "%s:%zu: is not sorted: %.*s", side->input.name, side->number,
              (int)side->line.size, side->line.data);
        order_note_fault(&join->check, index);
    }
}

static void show_field(const struct join *join, struct span field, bool is_first) {
    if (!is_first) {
        output_byte(join->separator == SORT_BLANKS ? ' ' : (char)join->separator);
    }
    output_bytes(field.data, field.size);
    output_text(field.size == 0 ? join->filler : "");
}

// Prints the fields that each side has split, of those that take part.
static void show_row(const struct join *join, bool has_first, bool has_second) {
    const struct side none = {0};
    const struct side *sides[] = {has_first ? &join->sides[0] : &none,
                                  has_second ? &join->sides[1] : &none};
    struct span key = field_of(sides[!has_first], sides[!has_first]->key_field);
    const struct output_field *format = (const struct output_field *)buffer_data(&join->format);
    for (size_t i = 0; i < buffer_size(&join->format) / sizeof *format; i++) {
        int side = format[i].side;
        show_field(join, side == KEY_SIDE ? key : field_of(sides[side], format[i].index), i == 0);
    }
    if (!format) {
        show_field(join, key, true);
    }
    for (int side = 0; !format && side < 2; side++) {
        size_t width =
            join->has_fixed_widths ? join->sides[side].first_width : width_of(sides[side]);
        for (size_t i = 0; i < width; i++) {
            if (i != join->sides[side].key_field) {
                show_field(join, field_of(sides[side], i), false);
            }
        }
    }
    output_byte(join->delimiter);
}

static bool is_in_group(const struct join *join, const struct side *side) {
    return side->has_line && compare(join, side->key, span_of_buffer(&join->group_key)) == 0;
}

static void join_group(struct join *join) {
    struct side *second = &join->sides[1];
    span_keep(second->key, &join->group_key);
    buffer_clear(&join->group);
    for (; is_in_group(join, second); advance(join, 1)) {
        buffer_append(&join->group, second->line.data, second->line.size);
        buffer_append(&join->group, &join->delimiter, 1);
    }
    char *limit = buffer_data(&join->group) + buffer_size(&join->group);
    for (; is_in_group(join, &join->sides[0]); advance(join, 0)) {
        for (char *at = buffer_data(&join->group), *end; !join->hides_paired && at < limit;
             at = end + 1) {
            end = rawmemchr(at, join->delimiter);
            split(join, second, (struct span){at, (size_t)(end - at)});
            show_row(join, true, true);
        }
    }
    split(join, second, second->line);
}

static void join_files(struct join *join) {
    struct side *sides = join->sides;
    advance(join, 0);
    advance(join, 1);
    if (join->has_header && (sides[0].has_line || sides[1].has_line)) {
        show_row(join, sides[0].has_line, sides[1].has_line);
        sides[0].key = sides[1].key = (struct span){0};
        advance(join, 0);
        advance(join, 1);
    }
    while (sides[0].has_line || sides[1].has_line) {
        bool has_both = sides[0].has_line && sides[1].has_line;
        int order = has_both ? compare(join, sides[0].key, sides[1].key)
                             : sides[1].has_line - sides[0].has_line;
        if (order == 0) {
            join_group(join);
            continue;
        }
        int behind = order > 0;
        if (sides[behind].shows_unpaired) {
            show_row(join, behind == 0, behind == 1);
        }
        advance(join, behind);
        join->check.has_unpaired |= has_both;
    }
}

static size_t parse_field(const char *text) {
    return (size_t)count_require(text, 1, "field number") - 1;
}

static int parse_side(const char *text) {
    if (strcmp(text, "1") != 0 && strcmp(text, "2") != 0) {
        utility_fail("invalid file number: '%s'", text);
    }
    return *text - '1';
}

static void parse_format(struct join *join, char *list) {
    for (char *item; (item = strsep(&list, ", \t"));) {
        struct output_field field = {KEY_SIDE, 0};
        if (strcmp(item, "0") != 0) {
            field.side = parse_side(strsep(&item, "."));
            field.index = parse_field(item ? item : "");
        }
        buffer_append(&join->format, &field, sizeof field);
    }
}

static void take_option(struct join *join, int option) {
    switch (option) {
    case '1':
    case '2': join->sides[option - '1'].key_field = parse_field(optarg); break;
    case 'j': join->sides[0].key_field = join->sides[1].key_field = parse_field(optarg); break;
    case 'v': join->hides_paired = true; // fall through
    case 'a': join->sides[parse_side(optarg)].shows_unpaired = true; break;
    case 'e': join->filler = optarg; break;
    case 'i': join->ignores_case = true; break;
    case 'o':
        if (strcmp(optarg, "auto") == 0) {
            join->has_fixed_widths = true;
        } else {
            parse_format(join, optarg);
        }
        break;
    case 't': join->separator = *optarg ? sort_parse_separator(optarg) : '\n'; break;
    case 'z': join->delimiter = '\0'; break;
    case HEADER: join->has_header = true; break;
    default: join->check.option = option;
    }
}

static int join_main(int argc, char **argv) {
    static const struct option words[] = {PAIRING_WORDS,
                                          {"ignore-case", no_argument, NULL, 'i'},
                                          {"header", no_argument, NULL, HEADER},
                                          {0}};
    struct join join = {.filler = "", .separator = SORT_BLANKS, .delimiter = '\n'};
    for (int option; (option = option_next(argc, argv, "1:2:a:e:ij:o:t:v:z", words));) {
        take_option(&join, option);
    }
    option_expect_operands(argc, argv, 2, 2);
    if (strcmp(argv[optind], "-") == 0 && strcmp(argv[optind + 1], "-") == 0) {
        utility_fail("both files cannot be standard input");
    }
    input_require(&join.sides[0].input, argv[optind]);
    input_require(&join.sides[1].input, argv[optind + 1]);
    join_files(&join);
    order_finish(&join.check,
                 !input_close(&join.sides[0].input) || !input_close(&join.sides[1].input));
}

UTILITY("join", join_main);
