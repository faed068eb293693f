#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/files/ls.h"
#include "utilities/files/mode.h"
#include "utilities/output.h"
#include "utilities/time/moment.h"

#include <sys/param.h>
#include <sys/sysmacros.h>

enum field { INODE, BLOCKS, LINKS, USER, GROUP, SIZE, FIELD_COUNT };
enum { GAP = 2, NARROWEST_COLUMN = 3, TAB = 8, HALF_A_YEAR = 31556952 / 2 };

struct layout {
    const struct ls_options *options;
    struct ls_file **files;
    size_t count;
    int widths[FIELD_COUNT]; // 0 for one that is not shown
    bool has_quotes;         // then the other names start with a space
};

static bool is_shown(const struct ls_options *options, enum field field) {
    if (field <= BLOCKS) {
        return field == INODE ? options->shows_inode : options->shows_blocks;
    }
    return options->format == 'l' && !(field == USER && options->hides_user) &&
           !(field == GROUP && options->hides_group);
}

static const char *number_text(uintmax_t number, char text[SIZE_TEXT_SIZE]) {
    return describe_size((int64_t)(number & INT64_MAX), &(struct size_format){.unit = 1}, text);
}

static const char *field_text(const struct ls_options *options, const struct ls_file *file,
                              enum field field, char text[SIZE_TEXT_SIZE]) {
    const struct stat *status = &file->status;
    const char *name = NULL;
    switch (file->is_known ? field : FIELD_COUNT) {
    case INODE: return number_text(status->st_ino, text);
    case BLOCKS: return describe_size(status->st_blocks * STAT_BLOCK_SIZE, &options->blocks, text);
    case LINKS: return number_text(status->st_nlink, text);
    case USER:
        name = options->numeric_ids ? NULL : describe_user(status->st_uid);
        return name ? name : number_text(status->st_uid, text);
    case GROUP:
        name = options->numeric_ids ? NULL : describe_group(status->st_gid);
        return name ? name : number_text(status->st_gid, text);
    case SIZE:
        if (S_ISCHR(status->st_mode) || S_ISBLK(status->st_mode)) {
            snprintf(text, SIZE_TEXT_SIZE, "%u, %u", major(status->st_rdev),
                     minor(status->st_rdev));
            return text;
        }
        return describe_size(status->st_size, &options->sizes, text);
    default: return "?";
    }
}

static void measure(struct layout *layout, size_t count) {
    const struct ls_options *options = layout->options;
    for (enum field field = 0; field < FIELD_COUNT; field++) {
        for (size_t i = 0; i < count && is_shown(options, field); i++) {
            char text[SIZE_TEXT_SIZE];
            int width = options->format == 'm'
                            ? 1
                            : (int)strlen(field_text(options, layout->files[i], field, text));
            layout->widths[field] = MAX(width, layout->widths[field]);
        }
    }
    for (size_t i = 0;
         i < count && options->quoting == QUOTE_SHELL && strchr("lCx", options->format); i++) {
        layout->has_quotes |=
            quote_as(QUOTE_SHELL, layout->files[i]->name) != layout->files[i]->name;
    }
}

// The functions that take `prints` return the width of their text, and can also just measure it.
static size_t put_fields(const struct layout *layout, const struct ls_file *file, enum field first,
                         enum field last, bool prints) {
    size_t total = 0;
    for (enum field field = first; field <= last; field++) {
        if (layout->widths[field] == 0) {
            continue;
        }
        char buffer[SIZE_TEXT_SIZE];
        const char *text = field_text(layout->options, file, field, buffer);
        int room = layout->widths[field] - (int)strlen(text);
        total += strlen(text) + MAX(room, 0) + 1;
        if (prints) {
            bool to_left = (field == USER || field == GROUP) && text != buffer;
            output_repeated(' ', to_left ? 0 : room);
            output_text(text);
            output_repeated(' ', to_left ? room + 1 : 1);
        }
    }
    return total;
}

static const char *mark_of(const struct ls_options *options, mode_t mode) {
    const char *mark = options->marks ? describe_mark(mode) : "";
    return (options->marks == 'p' && *mark != '/') || (options->marks == 'f' && *mark == '*')
               ? ""
               : mark;
}

static const char *colour_of(mode_t mode) {
    switch (*describe_mark(mode)) {
    case '/': return "01;34";
    case '@': return "01;36";
    case '*': return "01;32";
    case '=': return "01;35";
    case '|': return "33";
    default: return S_ISCHR(mode) || S_ISBLK(mode) ? "01;33" : NULL;
    }
}

static void print_coloured(const char *text, const char *colour) {
    static bool has_begun;
    if (colour) {
        printf("%s\033[%sm%s\033[0m", has_begun ? "" : "\033[0m", colour, text);
        has_begun = true;
    } else {
        output_text(text);
    }
}

static size_t put_name(const struct layout *layout, const struct ls_file *file, bool prints) {
    const struct ls_options *options = layout->options;
    const char *name = quote_as(options->quoting, file->name);
    const char *mark = file->target ? "" : mark_of(options, file->status.st_mode);
    bool is_indented = layout->has_quotes && name == file->name;
    if (prints) {
        output_repeated(' ', is_indented);
        print_coloured(name, options->colours ? colour_of(file->status.st_mode) : NULL);
        output_text(mark);
    }
    return strchr("l1", options->format)
               ? 0
               : is_indented + utf8_width(name, strlen(name)) + strlen(mark);
}

static size_t put_short(const struct layout *layout, size_t index, bool prints) {
    size_t width = put_fields(layout, layout->files[index], INODE, BLOCKS, prints);
    return width + put_name(layout, layout->files[index], prints);
}

static void print_long(const struct layout *layout, const struct ls_file *file) {
    const struct ls_options *options = layout->options;
    char mode[MODE_TEXT_SIZE];
    put_fields(layout, file, INODE, BLOCKS, true);
    mode_text(file->status.st_mode, mode);
    memset(mode + 1, '?', file->is_known ? 0 : MODE_TEXT_SIZE - 2);
    output_line((struct span){mode, MODE_TEXT_SIZE - 1}, ' ');
    put_fields(layout, file, LINKS, SIZE, true);
    struct timespec time = describe_time(&file->status, options->time);
    struct timespec now = moment_now();
    bool is_recent = time.tv_sec > now.tv_sec - HALF_A_YEAR && timespec_compare(time, now) <= 0;
    if (!file->is_known || !moment_print(options->time_formats[is_recent], time)) {
        printf("%12s", "?");
    }
    output_byte(' ');
    put_name(layout, file, true);
    if (file->target) {
        printf(" -> %s%s", quote_as(options->quoting, file->target),
               options->marks == 'p' ? "" : mark_of(options, file->target_mode));
    }
}

static void print_flowing(const struct layout *layout, const char *separator) {
    size_t limit = layout->options->width;
    for (size_t i = 0, position = 0; i < layout->count; i++) {
        size_t width = put_short(layout, i, false);
        if (i > 0) {
            bool fits = !limit || position + width + GAP < limit;
            printf("%s%c", separator, fits ? ' ' : '\n');
            position = fits ? position + GAP : 0;
        }
        position += put_short(layout, i, true);
    }
    output_byte('\n');
}

static size_t count_rows(const struct layout *layout, size_t columns) {
    return columns > 1 ? (layout->count + columns - 1) / columns : layout->count;
}

static bool fit_columns(const struct layout *layout, const size_t *widths, size_t count,
                        size_t *columns) {
    if (count == 0) {
        return false;
    }
    size_t rows = count_rows(layout, count);
    size_t total = count * NARROWEST_COLUMN;
    for (size_t i = 0; i < count; i++) {
        columns[i] = NARROWEST_COLUMN;
    }
    for (size_t i = 0; i < layout->count; i++) {
        size_t column = layout->options->format == 'C' ? i / rows : i % count;
        size_t width = widths[i] + (column + 1 < count ? GAP : 0);
        if (width > columns[column]) {
            total += width - columns[column];
            columns[column] = width;
            if (total >= layout->options->width) {
                return false;
            }
        }
    }
    return true;
}

static void move_to(const struct layout *layout, size_t position, size_t goal) {
    while (position < goal) {
        bool tabs = goal / TAB > (position + 1) / TAB && !layout->options->colours;
        output_byte(tabs ? '\t' : ' ');
        position += tabs ? TAB - position % TAB : 1;
    }
}

static void print_columns(const struct layout *layout) {
    AUTO_FREE size_t *widths = memory_zeroed(layout->count * sizeof *widths);
    AUTO_FREE size_t *columns = memory_zeroed(layout->count * sizeof *columns);
    for (size_t i = 0; i < layout->count; i++) {
        widths[i] = put_short(layout, i, false);
    }
    size_t count = (layout->options->width - 1) / NARROWEST_COLUMN + 1;
    count = MIN(count, layout->count);
    while (count > 1 && !fit_columns(layout, widths, count, columns)) {
        count--;
    }
    size_t rows = count_rows(layout, count);
    for (size_t row = 0; row < rows; row++) {
        for (size_t column = 0, start = 0, end = 0; column < count; start += columns[column++]) {
            size_t index =
                layout->options->format == 'C' ? column * rows + row : row * count + column;
            if (index < layout->count) {
                move_to(layout, end, start);
                end = start + put_short(layout, index, true);
            }
        }
        output_byte('\n');
    }
}

void ls_print(const struct ls_options *options, struct ls_file **files, size_t count,
              size_t measured) {
    if (count == 0) {
        return;
    }
    struct layout layout = {.options = options, .files = files, .count = count};
    measure(&layout, measured);
    if (strchr("l1", options->format)) {
        for (size_t i = 0; i < count; i++) {
            if (options->format == 'l') {
                print_long(&layout, files[i]);
            } else {
                put_short(&layout, i, true);
            }
            output_byte(options->end);
        }
    } else if (options->format == 'm' || options->width == 0) {
        print_flowing(&layout, options->format == 'm' ? "," : " ");
    } else {
        print_columns(&layout);
    }
}
