#include "base/ascii.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/text/od_type.h"
#include "utilities/utility.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { ENDIAN = OPTION_LONG, DEFAULT_ROW = 16, BARE_W_ROW = 32, LONGEST_ROW = 1 << 20 };

struct od {
    struct buffer type_list;
    const struct od_type *types;
    size_t type_count;
    char radix; // one of "doxn"
    int64_t skipped;
    int64_t most;
    int row_size;
    int row_width; // that of the type which needs the most
    bool shows_repeats;
    bool is_big_endian;
};

static void show_address(const struct od *od, uint64_t address) {
    if (od->radix != 'n') {
        printf(od->radix == 'd'   ? "%07" PRIu64
               : od->radix == 'o' ? "%07" PRIo64
                                  : "%06" PRIx64,
               address);
    }
}

// The types of a row line up, so the narrower ones share out the spare width between their units.
static void show_units(const struct od *od, const struct od_type *type, const unsigned char *row,
                       int size) {
    int64_t count = od->row_size / type->size;
    int64_t spare = od->row_width - count * (type->width + 1);
    int64_t column = 0;
    for (int i = 0; i * type->size < size; i++) {
        int64_t next = (i + 1) * (type->width + 1);
        next += spare > 0 ? spare - spare * (count - i - 1) / count : 0;
        char text[OD_WIDEST];
        char *end = text + sizeof text;
        const char *start = od_type_format(type, row + i * type->size, od->is_big_endian, end);
        output_repeated(' ', next - column - (end - start));
        for (column = next; start < end; start++) {
            output_byte(*start);
        }
    }
    if (type->shows_text) {
        int64_t missing = (od->row_size - size) / type->size;
        output_repeated(' ', missing * (type->width + 1) + spare * missing / count);
        output_text("  >");
        for (int i = 0; i < size; i++) {
            output_byte(visible_or_dot(row[i]));
        }
        output_byte('<');
    }
    output_byte('\n');
}

static void show_row(const struct od *od, const char *row, int size, uint64_t address) {
    show_address(od, address);
    for (size_t i = 0; i < od->type_count; i++) {
        output_repeated(' ', i == 0 || od->radix == 'n' ? 0 : od->radix == 'x' ? 6 : 7);
        show_units(od, &od->types[i], (const unsigned char *)row, size);
    }
}

struct rows {
    struct buffer bytes;
    struct buffer previous;
    bool is_repeating;
    uint64_t address;
};

static void show_full_rows(const struct od *od, struct rows *rows) {
    size_t size = (size_t)od->row_size;
    for (; buffer_size(&rows->bytes) >= size; rows->address += size) {
        struct span row = {buffer_data(&rows->bytes), size};
        bool repeats =
            !od->shows_repeats && span_compare(row, span_of_buffer(&rows->previous)) == 0;
        if (!repeats) {
            show_row(od, row.data, od->row_size, rows->address);
            span_keep(row, &rows->previous);
        } else if (!rows->is_repeating) {
            output_text("*\n");
        }
        rows->is_repeating = repeats;
        buffer_consume(&rows->bytes, size);
    }
}

static int dump(const struct od *od, char **names) {
    struct rows rows = {.address = (uint64_t)od->skipped};
    struct inputs files = {.names = names};
    int64_t to_skip = od->skipped;
    int64_t left = od->most;
    bool has_opened = false;
    while (inputs_next(&files)) {
        has_opened = true;
        to_skip -= input_skip(&files.current, to_skip);
        for (struct span block; input_block_within(&files.current, left, &block);) {
            left -= (int64_t)block.size;
            buffer_append(&rows.bytes, block.data, block.size);
            show_full_rows(od, &rows);
        }
    }
    if (to_skip > 0) {
        utility_fail("cannot skip past end of combined input");
    }
    int size = (int)buffer_size(&rows.bytes);
    if (size > 0) {
        buffer_append(&rows.bytes, &(uint64_t){0}, sizeof(uint64_t)); // fills the last unit
        show_row(od, buffer_data(&rows.bytes), size, rows.address);
    }
    if (od->radix != 'n' && has_opened) {
        show_address(od, rows.address + (uint64_t)size);
        output_byte('\n');
    }
    utility_exit(files.failed);
}

static void lay_out(struct od *od) {
    if (buffer_size(&od->type_list) == 0) {
        od_types_parse(&od->type_list, "o2");
    }
    od->types = (const struct od_type *)buffer_data(&od->type_list);
    od->type_count = buffer_size(&od->type_list) / sizeof *od->types;
    for (const struct od_type *type = od->types; type < od->types + od->type_count; type++) {
        if (od->row_size % type->size != 0 || od->row_size > LONGEST_ROW) {
            utility_fail("invalid width %d", od->row_size);
        }
        od->row_width = MAX(od->row_width, od->row_size / type->size * (type->width + 1));
    }
}

static int od_main(int argc, char **argv) {
    static const char *const radixes[] = {"d", "o", "x", "none", NULL};
    static const char *const endians[] = {"little", "big", NULL};
    static const char shorthands[] = "abcdfilosx";
    static const char *const meanings[] = {"a",  "o1", "c",  "u2", "fF",
                                           "dI", "dL", "o2", "d2", "x2"};
    static const struct option words[] = {{"address-radix", required_argument, NULL, 'A'},
                                          {"endian", required_argument, NULL, ENDIAN},
                                          {"skip-bytes", required_argument, NULL, 'j'},
                                          {"read-bytes", required_argument, NULL, 'N'},
                                          {"format", required_argument, NULL, 't'},
                                          {"output-duplicates", no_argument, NULL, 'v'},
                                          {"width", optional_argument, NULL, 'w'},
                                          {0}};
    struct od od = {.radix = 'o', .most = INT64_MAX, .row_size = DEFAULT_ROW};
    for (int option; (option = option_next(argc, argv, "A:j:N:t:vw::abcdfilosx", words));) {
        switch (option) {
        case 'A': od.radix = *radixes[option_choice(radixes, EXIT_FAILURE)]; break;
        case 'j': od.skipped = count_require_offset(optarg, "number of bytes"); break;
        case 'N': od.most = count_require_offset(optarg, "number of bytes"); break;
        case 't': od_types_parse(&od.type_list, optarg); break;
        case 'v': od.shows_repeats = true; break;
        case 'w': od.row_size = option_has_argument() ? option_int(1, "width") : BARE_W_ROW; break;
        case ENDIAN: od.is_big_endian = option_choice(endians, EXIT_FAILURE); break;
        default: od_types_parse(&od.type_list, meanings[strchr(shorthands, option) - shorthands]);
        }
    }
    lay_out(&od);
    return dump(&od, argv + optind);
}

UTILITY("od", od_main);
