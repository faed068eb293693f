#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

enum { DEFAULT_WIDTH = 80, TAB_WIDTH = 8 };

struct fold {
    size_t width;
    bool counts_bytes;
    bool breaks_at_blanks;
};

static size_t column_after(const struct fold *fold, size_t column, char byte) {
    if (fold->counts_bytes || (unsigned char)byte > '\r') {
        return column + 1;
    }
    switch (byte) {
    case '\b': return column - (column > 0);
    case '\r': return 0;
    case '\t': return column + TAB_WIDTH - column % TAB_WIDTH;
    default: return column + 1;
    }
}

// The size of the first row of a text, or 0 where the text ends before that is known.
static size_t row_size(const struct fold *fold, const char *text, size_t size) {
    size_t column = 0;
    for (size_t at = 0; at < size; at++) {
        if (text[at] == '\n') {
            return at + 1;
        }
        column = column_after(fold, column, text[at]);
        if (column > fold->width && at > 0) {
            size_t end = at;
            while (fold->breaks_at_blanks && end > 0 && text[end - 1] != ' ' &&
                   text[end - 1] != '\t') {
                end--;
            }
            return end > 0 ? end : at;
        }
    }
    return 0;
}

static void fold_input(const struct fold *fold, struct input *input) {
    AUTO_BUFFER struct buffer text = {0};
    for (struct span block; input_block(input, &block);) {
        buffer_append(&text, block.data, block.size);
        for (size_t size; (size = row_size(fold, buffer_data(&text), buffer_size(&text)));) {
            char *row = buffer_data(&text);
            output_line((struct span){row, size - (row[size - 1] == '\n')}, '\n');
            buffer_consume(&text, size);
        }
    }
    output_bytes(buffer_data(&text), buffer_size(&text));
}

static int fold_main(int argc, char **argv) {
    static const struct option words[] = {{"bytes", no_argument, NULL, 'b'},
                                          {"spaces", no_argument, NULL, 's'},
                                          {"width", required_argument, NULL, 'w'},
                                          {0}};
    struct fold fold = {.width = DEFAULT_WIDTH};
    option_rewrite_numbers(argv, 'w');
    for (int option; (option = option_next(argc, argv, "bsw:", words));) {
        fold.counts_bytes |= option == 'b';
        fold.breaks_at_blanks |= option == 's';
        fold.width = option == 'w' ? (size_t)option_int(1, "number of columns") : fold.width;
    }
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        fold_input(&fold, &files.current);
    }
    return files.failed;
}

UTILITY("fold", fold_main);
