// The side-by-side format.
#include "base/utf8.h"
#include "utilities/files/diff.h"
#include "utilities/output.h"

#include <sys/param.h>
#include <wchar.h>

enum { TAB = 8, GUTTER = 3 };

struct columns {
    ptrdiff_t width; // of each
    ptrdiff_t second;
};

static ptrdiff_t move_to(ptrdiff_t position, ptrdiff_t goal) {
    for (; position + TAB - position % TAB <= goal; position += TAB - position % TAB) {
        output_byte('\t');
    }
    output_repeated(' ', goal - position);
    return goal;
}

// Returns the width of what fitted.
static ptrdiff_t print_clipped(struct span line, ptrdiff_t limit) {
    ptrdiff_t position = 0;
    for (size_t at = 0, size; at < line.size && line.data[at] != '\n'; at += size) {
        int32_t character;
        size = utf8_decode(line.data + at, line.size - at, &character);
        ptrdiff_t cells = character == '\t' ? TAB - position % TAB : wcwidth(character);
        if (position + cells + (character == '\t') > limit) {
            break;
        }
        output_bytes(line.data + at, size);
        position += MAX(cells, 0);
    }
    return position;
}

static bool is_ended(struct span line) {
    return line.size > 0 && line.data[line.size - 1] == '\n';
}

static void print_row(const struct columns *columns, struct span left, char mark,
                      struct span right) {
    ptrdiff_t position = print_clipped(left, columns->width);
    if (mark == '|' && is_ended(left) != is_ended(right)) {
        mark = is_ended(left) ? '/' : '\\';
    }
    if (mark) {
        position = move_to(position, (columns->width + columns->second - 1) / 2) + 1;
        output_byte(mark);
    }
    if (right.size > 0 && *right.data != '\n') {
        move_to(position, columns->second);
        print_clipped(right, columns->width);
    }
    output_repeated('\n', is_ended(left) || is_ended(right));
}

void diff_print_side_by_side(const struct diff_file files[2], const struct diff_options *options) {
    ptrdiff_t second = (options->width + TAB + GUTTER) / (2 * TAB) * TAB;
    ptrdiff_t width =
        second - GUTTER < options->width - second ? second - GUTTER : options->width - second;
    struct columns columns = {width > 0 ? width : 0, width > 0 ? second : options->width};
    for (ptrdiff_t old = 0, now = 0; old < files[0].count || now < files[1].count;) {
        char mark = "\0<>|"[files[0].changed[old] + 2 * files[1].changed[now]];
        struct span left = mark == '>' ? (struct span){0} : diff_line(&files[0], old++);
        struct span right = mark == '<' ? (struct span){0} : diff_line(&files[1], now++);
        if (mark || !options->hides_common) {
            print_row(&columns, left, mark, right);
        }
    }
}
