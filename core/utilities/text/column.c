#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/screen.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

enum { TAB_WIDTH = 8 };

struct cell {
    size_t offset; // in `text`
    size_t size;
    size_t width;
    bool ends_row;
};

struct column {
    bool is_table;
    bool fills_rows;
    bool keeps_empty;
    bool utf8;
    const char *separators; // NULL for runs of white space
    const char *joiner;
    char *names;
    char *right_aligned;
    size_t most_columns;
    size_t width;

    struct buffer text;
    struct buffer cells;
    struct buffer widths; // of each column
};

static size_t *widths_of(const struct column *column) {
    return (size_t *)buffer_data(&column->widths);
}

static size_t column_count(const struct column *column) {
    return buffer_size(&column->widths) / sizeof(size_t);
}

static void add_cell(struct column *column, size_t index, struct span text, bool ends_row) {
    size_t width = column->utf8 ? utf8_width(text.data, text.size) : text.size;
    struct cell cell = {buffer_size(&column->text), text.size, width, ends_row};
    buffer_reserve(&column->text, text.size);
    buffer_append(&column->text, text.data, text.size);
    buffer_append(&column->cells, &cell, sizeof cell);
    if (index == column_count(column)) {
        buffer_append(&column->widths, &cell.width, sizeof cell.width);
    }
    widths_of(column)[index] = MAX(widths_of(column)[index], cell.width);
}

// The size of the separator that starts a text, or 0.
static size_t separator_at(const char *separators, const char *text, size_t size) {
    if (!separators) {
        return *text == ' ' || *text == '\t';
    }
    size_t length = utf8_offset(text, size, 1);
    return *text && memmem(separators, strlen(separators), text, length) ? length : 0;
}

static size_t skip_blanks(struct span line, size_t at) {
    while (at < line.size && separator_at(NULL, line.data + at, 1)) {
        at++;
    }
    return at;
}

static void add_row(struct column *column, struct span line, const char *separators) {
    size_t at = separators ? 0 : skip_blanks(line, 0);
    for (size_t index = 0;; index++) {
        size_t end = index + 1 == column->most_columns ? line.size : at;
        size_t gap = 0;
        while (end < line.size &&
               !(gap = separator_at(separators, line.data + end, line.size - end))) {
            end += utf8_offset(line.data + end, line.size - end, 1);
        }
        size_t next = separators ? end + gap : skip_blanks(line, end);
        bool is_last = (separators ? end : next) == line.size;
        add_cell(column, index, (struct span){line.data + at, end - at}, is_last);
        if (is_last) {
            return;
        }
        at = next;
    }
}

static void add_line(struct column *column, struct span line) {
    size_t spaces = 0;
    while (spaces < line.size && isspace((unsigned char)line.data[spaces])) {
        spaces++;
    }
    if (spaces == line.size) {
        if (column->keeps_empty) {
            add_cell(column, 0, (struct span){0}, true);
        }
    } else if (column->is_table) {
        add_row(column, line, column->separators);
    } else {
        add_cell(column, 0, line, true);
    }
}

static void show_cell(const struct column *column, const struct cell *cell) {
    output_bytes(buffer_data(&column->text) + cell->offset, cell->size);
}

// A column is given by its number, or by its name, which a cell of the first row holds.
static size_t column_number(const struct column *column, const struct cell *cells, char *item) {
    for (size_t i = 0; column->names && (i == 0 || !cells[i - 1].ends_row); i++) {
        struct span name = {buffer_data(&column->text) + cells[i].offset, cells[i].size};
        if (span_compare(name, span_of_text(item)) == 0) {
            return i + 1;
        }
    }
    return (size_t)count_require(item, 1, "column");
}

static void show_table(const struct column *column, const struct cell *cell, size_t cell_count) {
    size_t count = column_count(column);
    bool *is_right = memory_zeroed(count);
    for (char *list = column->right_aligned, *item; (item = strsep(&list, ","));) {
        size_t number = column_number(column, cell, item);
        if (number <= count) {
            is_right[number - 1] = true;
        }
    }
    for (const struct cell *end = cell + cell_count; cell < end;) {
        bool has_ended = false;
        for (size_t i = 0; i < count; i++) {
            const struct cell *shown = has_ended ? &(struct cell){.ends_row = true} : cell++;
            int64_t padding = (int64_t)(widths_of(column)[i] - shown->width);
            has_ended = shown->ends_row;
            output_repeated(' ', is_right[i] && (i + 1 < count || shown->size) ? padding : 0);
            show_cell(column, shown);
            output_repeated(' ', !is_right[i] && i + 1 < count ? padding : 0);
            output_text(i + 1 < count ? column->joiner : "\n");
        }
    }
    free(is_right);
}

static void show_list(const struct column *column, const struct cell *cells, size_t count) {
    size_t pitch = (*widths_of(column) / TAB_WIDTH + 1) * TAB_WIDTH;
    size_t across = MAX(column->width / pitch, 1);
    size_t rows = (count + across - 1) / across;
    for (size_t row = 0; row < rows; row++) {
        size_t index = column->fills_rows ? row * across : row;
        for (size_t left = across; left > 0 && index < count; left--) {
            const struct cell *cell = &cells[index];
            show_cell(column, cell);
            index += column->fills_rows ? 1 : rows;
            if (left > 1 && index < count) {
                output_repeated('\t', (int64_t)(pitch / TAB_WIDTH - cell->width / TAB_WIDTH));
            }
        }
        output_byte('\n');
    }
}

static int column_main(int argc, char **argv) {
    static const struct option words[] = {{"output-width", required_argument, NULL, 'c'},
                                          {"keep-empty-lines", no_argument, NULL, 'L'},
                                          {"table-columns-limit", required_argument, NULL, 'l'},
                                          {"table-columns", required_argument, NULL, 'N'},
                                          {"output-separator", required_argument, NULL, 'o'},
                                          {"table-right", required_argument, NULL, 'R'},
                                          {"separator", required_argument, NULL, 's'},
                                          {"table", no_argument, NULL, 't'},
                                          {"fillrows", no_argument, NULL, 'x'},
                                          {0}};
    struct column column = {.joiner = "  ", .utf8 = utf8_is_enabled(), .width = screen_width()};
    for (int option; (option = option_next(argc, argv, "c:Ll:N:o:R:s:tx", words));) {
        switch (option) {
        case 'c': column.width = (size_t)option_int(0, "columns argument"); break;
        case 'L': column.keeps_empty = true; break;
        case 'l': column.most_columns = (size_t)option_int(1, "columns limit"); break;
        case 'N': column.names = optarg; break;
        case 'o': column.joiner = optarg; break;
        case 'R': column.right_aligned = optarg; break;
        case 's': column.separators = optarg; break;
        case 't': column.is_table = true; break;
        default: column.fills_rows = true;
        }
    }
    if (column.is_table ? column.fills_rows : column.names || column.right_aligned) {
        utility_fail("-N and -R need --table, and -x excludes it");
    }
    if (column.names) {
        add_row(&column, span_of_text(column.names), ",");
    }
    size_t header_size = buffer_size(&column.cells);
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        for (struct span line; input_bare_line(&files.current, '\n', &line);) {
            add_line(&column, line);
        }
    }
    if (buffer_size(&column.cells) > header_size) {
        const struct cell *cells = (const struct cell *)buffer_data(&column.cells);
        size_t count = buffer_size(&column.cells) / sizeof *cells;
        (column.is_table ? show_table : show_list)(&column, cells, count);
    }
    utility_exit(files.failed);
}

UTILITY("column", column_main);
