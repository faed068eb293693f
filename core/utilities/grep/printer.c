#include "utilities/grep/printer.h"

#include "base/bytes.h"
#include "base/utf8.h"
#include "utilities/grep/json.h"
#include "utilities/output.h"

// Where a row of output comes from.
struct origin {
    struct place place;
    size_t column; // from 1, or 0 for none
    char mark;     // ':' for a selected line, and '-' for context
};

struct printer printer_for(struct query *query, const char *name, int fd) {
    struct printer printer = {.query = query, .name = name};
    struct stat status;
    if (query->aligns) {
        bool is_sized = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
        intmax_t largest = is_sized ? status.st_size + query->shows_numbers : INT64_MAX;
        printer.number_width = snprintf(NULL, 0, "%jd", largest);
    }
    return printer;
}

static void start_part(const struct query *query, enum part part) {
    if (query->palette.start[part]) {
        output_text(query->palette.start[part]);
    }
}

static void end_part(const struct query *query, enum part part) {
    if (query->palette.start[part]) {
        output_text(query->palette.end);
    }
}

static void print_part(const struct query *query, enum part part, const char *text, size_t size) {
    start_part(query, part);
    output_bytes(text, size);
    end_part(query, part);
}

static void print_mark(const struct query *query, char mark) {
    start_part(query, PART_SEPARATOR);
    output_byte(mark);
    end_part(query, PART_SEPARATOR);
}

static void print_name(const struct query *query, const char *name, char mark) {
    print_part(query, PART_NAME, name, strlen(name));
    if (query->ends_names_with_nul || mark == '\n') {
        output_byte(query->ends_names_with_nul ? '\0' : '\n');
    } else {
        print_mark(query, mark);
    }
}

void print_file_name(const struct query *query, const char *name) {
    print_name(query, name, '\n');
}

void print_count(const struct query *query, const char *name, int64_t count) {
    if (query->shows_names) {
        print_name(query, name, ':');
    }
    output_number((uint64_t)count, 0);
    output_byte('\n');
}

static void print_number(const struct printer *printer, enum part part, uint64_t number,
                         char mark) {
    start_part(printer->query, part);
    output_number(number, printer->number_width);
    end_part(printer->query, part);
    print_mark(printer->query, mark);
}

static void print_origin(const struct printer *printer, struct origin origin, size_t size) {
    const struct query *query = printer->query;
    if (query->shows_names && !query->has_headings) {
        print_name(query, printer->name, origin.mark);
    }
    if (query->shows_numbers) {
        print_number(printer, PART_LINE_NUMBER, origin.place.number, origin.mark);
    }
    if (query->shows_columns && origin.column > 0) {
        print_number(printer, PART_OFFSET, origin.column, origin.mark);
    }
    if (query->shows_offsets) {
        print_number(printer, PART_OFFSET, origin.place.offset, origin.mark);
    }
    if (query->aligns && size > 0 &&
        (query->shows_names || query->shows_numbers || query->shows_offsets)) {
        output_byte('\t');
    }
}

// What comes before a line that does not follow the last one printed.
static void print_break(struct printer *printer) {
    struct query *query = printer->query;
    if (!printer->has_printed && query->has_headings) {
        output_text(query->has_printed ? "\n" : "");
        if (query->shows_names) {
            print_file_name(query, printer->name);
        }
    } else if (query->has_printed && query->group_separator &&
               (query->before >= 0 || query->after >= 0)) {
        print_part(query, PART_SEPARATOR, query->group_separator, strlen(query->group_separator));
        output_byte('\n');
    }
    printer->has_printed = query->has_printed = true;
}

static bool withholds(struct printer *printer, struct span text) {
    const struct query *query = printer->query;
    bool is_binary = !query->is_ripgrep && query->syntax.utf8 && query->binary != BINARY_AS_TEXT &&
                     !utf8_is_valid(text.data, text.size);
    printer->has_withheld |= is_binary;
    return is_binary;
}

// A text whose matches are coloured or replaced, and a way to print it in rows.
struct rows {
    const struct printer *printer;
    struct origin origin;
    size_t size;
    bool is_open;
    bool has_text;
};

static void open_row(struct rows *rows) {
    if (!rows->is_open) {
        print_origin(rows->printer, rows->origin, rows->size);
        rows->is_open = true;
        rows->has_text = false;
    }
}

static void close_row(struct rows *rows) {
    open_row(rows);
    output_byte(rows->printer->query->delimiter);
    rows->is_open = false;
}

// Only a search across lines gives a text of several rows.
static void add_text(struct rows *rows, struct span text, bool is_match) {
    const struct query *query = rows->printer->query;
    while (text.size > 0) {
        char *end = query->syntax.multiline ? memchr(text.data, query->delimiter, text.size) : NULL;
        size_t size = end ? (size_t)(end - text.data) : text.size;
        size_t blanks = 0;
        open_row(rows);
        while (query->trims && !rows->has_text && blanks < size &&
               (text.data[blanks] == ' ' || text.data[blanks] == '\t')) {
            blanks++;
        }
        rows->has_text |= blanks < size;
        if (is_match) {
            print_part(query, PART_MATCH, text.data + blanks, size - blanks);
        } else {
            output_bytes(text.data + blanks, size - blanks);
        }
        if (end) {
            close_row(rows);
            rows->origin.place.number++;
            rows->origin.place.offset += ++size;
        }
        text = (struct span){text.data + size, text.size - size};
    }
}

static size_t add_matches(struct rows *rows, struct span line) {
    AUTO_BUFFER struct buffer scratch = {0};
    struct matches matches = matches_in(rows->printer->query, line);
    size_t done = 0;
    for (; matches_next(&matches); done = (size_t)matches.groups->end) {
        add_text(rows, (struct span){line.data + done, matches.groups->start - done}, false);
        add_text(rows, matches_text(&matches, &scratch), true);
    }
    return done;
}

static void print_whole(struct printer *printer, struct span line, struct origin origin,
                        bool has_matches) {
    const struct query *query = printer->query;
    size_t size = line.size - (line.data[line.size - 1] == query->delimiter);
    struct rows rows = {printer, origin, size, false, false};
    if (withholds(printer, line)) {
        return;
    }
    bool is_long = query->widest > 0 && line.size > (size_t)query->widest;
    if (is_long && query->previews_long_lines) {
        add_text(&rows,
                 (struct span){line.data, utf8_offset(line.data, size, (size_t)query->widest)},
                 false);
        open_row(&rows);
        output_text(" [... omitted end of long line]");
    } else if (is_long) {
        open_row(&rows);
        printf("[Omitted long %s line]", origin.mark == ':' ? "matching" : "context");
    } else {
        bool is_marked = has_matches && (query->replacement || query->palette.start[PART_MATCH]);
        size_t done = is_marked ? add_matches(&rows, line) : 0;
        if (done > size && !rows.is_open) {
            return;
        }
        add_text(&rows, (struct span){line.data + done, done < size ? size - done : 0}, false);
    }
    close_row(&rows);
}

static void print_each_match(struct printer *printer, struct span line, struct origin origin) {
    const struct query *query = printer->query;
    AUTO_BUFFER struct buffer scratch = {0};
    struct matches matches = matches_in(query, line);
    while (matches_next(&matches)) {
        size_t start = (size_t)matches.groups->start;
        struct rows rows = {printer, origin, 1, false, false};
        rows.origin.column = start + 1;
        if (!query->only_matches) {
            print_whole(printer, line, rows.origin, true);
            continue;
        }
        struct span text = matches_text(&matches, &scratch);
        if (withholds(printer, text)) {
            return;
        }
        rows.origin.place.offset += start;
        rows.origin.place.number +=
            query->syntax.multiline ? bytes_count(line.data, start, query->delimiter) : 0;
        add_text(&rows, text, true);
        if (rows.is_open || text.size == 0) {
            close_row(&rows);
        }
    }
}

void print_line(struct printer *printer, struct span line, struct place place, bool is_selected) {
    const struct query *query = printer->query;
    if (query->prints_json) {
        json_print_line(printer, line, place, is_selected);
        return;
    }
    if (!printer->has_printed || place.offset != printer->printed_end) {
        print_break(printer);
    }
    printer->printed_end = place.offset + line.size;
    struct origin origin = {place, 0, is_selected ? ':' : '-'};
    bool has_matches = is_selected != query->inverts;
    if (has_matches && (query->only_matches || query->repeats_for_matches)) {
        print_each_match(printer, line, origin);
    } else if (!query->only_matches || query->is_ripgrep) {
        if (has_matches && query->shows_columns) {
            struct matches matches = matches_in(query, line);
            origin.column = matches_next(&matches) ? (size_t)matches.groups->start + 1 : 0;
        }
        print_whole(printer, line, origin, has_matches);
    }
    if (query->flushes_lines) {
        fflush_unlocked(stdout);
    }
}
