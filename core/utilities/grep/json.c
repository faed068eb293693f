#include "utilities/grep/json.h"

#include "base/utf8.h"
#include "utilities/output.h"
#include "utilities/text/base64.h"
#include "utilities/time/moment.h"

#include <inttypes.h>

static void print_escaped(struct span text) {
    static const char special[] = "\"\\\b\f\n\r\t";
    for (size_t i = 0; i < text.size; i++) {
        const char *found = memchr(special, text.data[i], sizeof special - 1);
        if (found) {
            printf("\\%c", "\"\\bfnrt"[found - special]);
        } else if ((unsigned char)text.data[i] < ' ') {
            printf("\\u%04x", text.data[i]);
        } else {
            output_byte(text.data[i]);
        }
    }
}

static void print_data(const char *key, struct span text) {
    bool is_text = utf8_is_valid(text.data, text.size);
    printf("\"%s\":{\"%s\":\"", key, is_text ? "text" : "bytes");
    (is_text ? print_escaped : base64_print)(text);
    output_text("\"}");
}

static void start_message(const struct printer *printer, const char *type) {
    printf("{\"type\":\"%s\",\"data\":{", type);
    print_data("path", span_of_text(printer->name));
}

static void print_submatches(const struct query *query, struct span line) {
    struct matches matches = matches_in(query, line);
    for (const char *start = "{"; matches_next(&matches); start = ",{") {
        struct regex_group match = *matches.groups;
        output_text(start);
        print_data("match",
                   (struct span){line.data + match.start, (size_t)(match.end - match.start)});
        printf(",\"start\":%td,\"end\":%td}", match.start, match.end);
    }
}

void json_print_line(struct printer *printer, struct span line, struct place place,
                     bool is_selected) {
    if (!printer->has_printed) {
        start_message(printer, "begin");
        output_text("}}\n");
        printer->has_printed = true;
    }
    start_message(printer, is_selected ? "match" : "context");
    output_byte(',');
    print_data("lines", line);
    if (printer->query->shows_numbers) {
        printf(",\"line_number\":%" PRIu64, place.number);
    } else {
        output_text(",\"line_number\":null");
    }
    printf(",\"absolute_offset\":%" PRIu64 ",\"submatches\":[", place.offset);
    if (is_selected != printer->query->inverts) {
        print_submatches(printer->query, line);
    }
    output_text("]}}\n");
}

static void print_duration(const char *key, int64_t nanoseconds) {
    printf("\"%s\":{\"secs\":%" PRId64 ",\"nanos\":%" PRId64 ",\"human\":\"%.6fs\"},", key,
           nanoseconds / NANOSECONDS, nanoseconds % NANOSECONDS, (double)nanoseconds / NANOSECONDS);
}

static void end_with_tally(const struct tally *tally) {
    output_text("\"stats\":{");
    print_duration("elapsed", tally->nanoseconds);
    printf("\"searches\":%" PRId64 ",\"searches_with_match\":%" PRId64
           ",\"bytes_searched\":%" PRId64 ",\"matched_lines\":%" PRId64 ",\"matches\":%" PRId64
           "}}}\n",
           tally->searches, tally->searches_with_match, tally->bytes, tally->lines, tally->matches);
}

void json_print_end(const struct printer *printer, const struct tally *tally, int64_t first_nul) {
    start_message(printer, "end");
    if (first_nul < 0) {
        output_text(",\"binary_offset\":null,");
    } else {
        printf(",\"binary_offset\":%" PRId64 ",", first_nul);
    }
    end_with_tally(tally);
}

void json_print_summary(const struct tally *total, int64_t nanoseconds) {
    output_text("{\"type\":\"summary\",\"data\":{");
    print_duration("elapsed_total", nanoseconds);
    end_with_tally(total);
}
