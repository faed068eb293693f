// The normal, unified and context formats.
#include "base/utf8.h"
#include "utilities/files/diff.h"
#include "utilities/match.h"
#include "utilities/output.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"

#include <ctype.h>
#include <sys/param.h>

enum { LONGEST_HEADING = 40 };
enum colour { PLAIN, BOLD = 1, RED = 31, GREEN = 32, CYAN = 36 };

// Lines of both files: one change, or a hunk of several.
struct range {
    ptrdiff_t start[2];
    ptrdiff_t end[2];
};

struct printer {
    const struct diff_file *files;
    const struct diff_options *options;
    ptrdiff_t searched; // for a heading
    struct span heading;
};

static bool next_change(const struct diff_file files[2], struct range *change) {
    ptrdiff_t at[2] = {change->end[0], change->end[1]};
    for (; !files[0].changed[at[0]] && !files[1].changed[at[1]]; at[0]++, at[1]++) {
        if (at[0] == files[0].count) {
            return false;
        }
    }
    for (int side = 0; side < 2; side++) {
        change->start[side] = at[side];
        for (change->end[side] = at[side]; files[side].changed[change->end[side]];) {
            change->end[side]++;
        }
    }
    return true;
}

static struct span without_newline(struct span line) {
    return (struct span){line.data, line.size - (line.data[line.size - 1] == '\n')};
}

static struct span without_end_space(struct span line) {
    while (line.size > 0 && isspace((unsigned char)line.data[line.size - 1])) {
        line.size--;
    }
    return line;
}

static bool has_match(struct regex *regex, struct span line) {
    return regex && match_find(regex, line, 0, NULL, 0);
}

static bool counts(const struct diff_file files[2], const struct diff_options *options,
                   const struct range *change) {
    for (int side = 0; side < 2; side++) {
        for (ptrdiff_t i = change->start[side]; i < change->end[side]; i++) {
            struct span line = without_newline(diff_line(&files[side], i));
            bool is_blank = (options->spacing ? without_end_space(line) : line).size == 0;
            if (!(is_blank && options->ignore_blank_lines) &&
                !has_match(options->ignored_lines, line)) {
                return true;
            }
        }
    }
    return false;
}

bool diff_has_changes(const struct diff_file files[2], const struct diff_options *options) {
    for (struct range change = {0}; next_change(files, &change);) {
        if (counts(files, options, &change)) {
            return true;
        }
    }
    return false;
}

// Extends a change by those that its context would touch. Returns whether any of them counts.
static bool gather(const struct printer *printer, struct range *hunk) {
    ptrdiff_t context = printer->options->context;
    bool any = counts(printer->files, printer->options, hunk);
    for (struct range next = *hunk; next_change(printer->files, &next);) {
        bool next_counts = counts(printer->files, printer->options, &next);
        if (next.start[0] - hunk->end[0] >= (next_counts ? 2 * context + 1 : context)) {
            break;
        }
        any |= next_counts;
        memcpy(hunk->end, next.end, sizeof next.end);
    }
    return any;
}

static struct range with_context(const struct printer *printer, struct range hunk) {
    ptrdiff_t context = printer->options->context;
    for (int side = 0; side < 2; side++) {
        ptrdiff_t left = printer->files[side].count - hunk.end[side];
        hunk.start[side] -= MIN(hunk.start[side], context);
        hunk.end[side] += MIN(left, context);
    }
    return hunk;
}

static void paint(const struct printer *printer, enum colour colour) {
    if (printer->options->colours) {
        printf("\033[%dm", colour);
    }
}

static void print_line(const struct printer *printer, const char *mark, int side, ptrdiff_t index) {
    struct span line = diff_line(&printer->files[side], index);
    bool is_changed = printer->files[side].changed[index];
    if (is_changed) {
        paint(printer, side ? GREEN : RED);
    }
    output_text(mark);
    output_bytes(line.data, without_newline(line).size);
    if (is_changed) {
        paint(printer, PLAIN);
    }
    output_text(line.data[line.size - 1] == '\n' ? "\n" : "\n\\ No newline at end of file\n");
}

static void print_lines(const struct printer *printer, const char *mark, int side,
                        const struct range *range) {
    for (ptrdiff_t i = range->start[side]; i < range->end[side]; i++) {
        print_line(printer, mark, side, i);
    }
}

static void print_numbers(const struct printer *printer, const struct range *range, int side) {
    ptrdiff_t size = range->end[side] - range->start[side];
    printf("%td", range->start[side] + (size > 0));
    if (printer->options->format == 'u' ? size != 1 : size > 1) {
        printf(",%td", printer->options->format == 'u' ? size : range->end[side]);
    }
}

static void end_with_heading(struct printer *printer, ptrdiff_t before) {
    for (; printer->options->headings && printer->searched < before; printer->searched++) {
        struct span line = without_newline(diff_line(printer->files, printer->searched));
        printer->heading = has_match(printer->options->headings, line) ? line : printer->heading;
    }
    struct span text = printer->heading;
    if (text.data) {
        while (text.size > 0 && isspace((unsigned char)*text.data)) {
            text = span_after(text, 1);
        }
        text.size = MIN(text.size, LONGEST_HEADING);
        output_byte(' ');
        output_bytes(text.data, without_end_space(text).size);
    }
    output_byte('\n');
}

static void print_normal(const struct printer *printer, const struct range *change) {
    bool deletes = change->end[0] > change->start[0];
    bool inserts = change->end[1] > change->start[1];
    paint(printer, CYAN);
    print_numbers(printer, change, 0);
    output_byte(!inserts ? 'd' : deletes ? 'c' : 'a');
    print_numbers(printer, change, 1);
    paint(printer, PLAIN);
    output_byte('\n');
    print_lines(printer, "< ", 0, change);
    output_text(deletes && inserts ? "---\n" : "");
    print_lines(printer, "> ", 1, change);
}

static void print_unified(struct printer *printer, struct range hunk) {
    paint(printer, CYAN);
    output_text("@@ -");
    print_numbers(printer, &hunk, 0);
    output_text(" +");
    print_numbers(printer, &hunk, 1);
    output_text(" @@");
    paint(printer, PLAIN);
    end_with_heading(printer, hunk.start[0]);
    for (ptrdiff_t *at = hunk.start; at[0] < hunk.end[0] || at[1] < hunk.end[1];) {
        if (at[0] < hunk.end[0] && printer->files[0].changed[at[0]]) {
            print_line(printer, "-", 0, at[0]++);
        } else if (printer->files[1].changed[at[1]]) {
            print_line(printer, "+", 1, at[1]++);
        } else {
            print_line(printer, " ", 0, at[0]++);
            at[1]++;
        }
    }
}

static void print_context_side(const struct printer *printer, const struct range *hunk, int side) {
    const struct diff_file *file = &printer->files[side];
    const bool *other = printer->files[!side].changed + hunk->start[!side];
    output_text(side ? "--- " : "*** ");
    print_numbers(printer, hunk, side);
    output_text(side ? " ----\n" : " ****\n");
    if (!memchr(file->changed + hunk->start[side], true,
                (size_t)(hunk->end[side] - hunk->start[side]))) {
        return;
    }
    for (ptrdiff_t i = hunk->start[side]; i < hunk->end[side]; i++) {
        print_line(printer, !file->changed[i] ? "  " : *other ? "! " : side ? "+ " : "- ", side, i);
        while (!file->changed[i] && *other++) {
        }
    }
}

static void print_names(const struct printer *printer) {
    bool is_unified = printer->options->format == 'u';
    for (int side = 0; side < 2; side++) {
        const struct diff_file *file = &printer->files[side];
        paint(printer, BOLD);
        output_text(side == is_unified ? (is_unified ? "+++ " : "*** ") : "--- ");
        if (printer->options->labels[side]) {
            output_text(printer->options->labels[side]);
        } else {
            printf("%s\t", diff_quote(file->name));
            moment_print(is_unified || utf8_is_enabled() ? MOMENT_FULL_ISO : "%c",
                         file->status.st_mtim);
        }
        paint(printer, PLAIN);
        output_byte('\n');
    }
}

const char *diff_quote(const char *name) {
    return strcmp(quote_as(QUOTE_ESCAPE, name), name) != 0 || strchr(name, '"')
               ? quote_as(QUOTE_C, name)
               : name;
}

void diff_print(const struct diff_file files[2], const struct diff_options *options) {
    struct printer printer = {.files = files, .options = options};
    if (options->format) {
        print_names(&printer);
    }
    for (struct range hunk = {0}; next_change(files, &hunk);) {
        if (!gather(&printer, &hunk)) {
            continue;
        }
        struct range shown = with_context(&printer, hunk);
        if (options->format == 'u') {
            print_unified(&printer, shown);
        } else if (options->format == 'c') {
            output_text("***************");
            end_with_heading(&printer, shown.start[0]);
            print_context_side(&printer, &shown, 0);
            print_context_side(&printer, &shown, 1);
        } else {
            print_normal(&printer, &hunk);
        }
    }
}
