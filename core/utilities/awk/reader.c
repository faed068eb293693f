#include "utilities/awk/awk.h"

enum { LONG_RECORD = 64 << 10 };

// Each search starts over, so a long record is searched again only when it has doubled.
static bool read_further(struct input *input) {
    size_t size = buffer_size(&input->unread);
    size_t wanted = size < LONG_RECORD ? size + 1 : 2 * size;
    while (buffer_size(&input->unread) < wanted && input_read_more(input)) {
    }
    return buffer_size(&input->unread) > size;
}

static void skip_newlines(struct input *input) {
    while ((buffer_size(&input->unread) > 0 || input_read_more(input)) &&
           *buffer_data(&input->unread) == '\n') {
        buffer_consume(&input->unread, 1);
    }
}

// Returns the size of the record with its terminator.
static size_t read_to_regex(struct awk *awk, struct input *input, struct piece *record) {
    bool is_paragraph = awk->settings[VARIABLE_RS]->size == 0;
    if (is_paragraph) {
        skip_newlines(input);
    }
    struct regex_group match;
    enum regex_result result;
    do {
        *record = (struct piece){buffer_data(&input->unread), buffer_size(&input->unread)};
        result = awk_search_separator(awk->record.separator, *record, 0, &match);
        if (result == REGEX_TOO_HARD) {
            awk_refuse_match(awk);
        }
    } while ((result != REGEX_MATCH || (size_t)match.end == record->size) && read_further(input));
    record->data = buffer_data(&input->unread);
    size_t size = result == REGEX_MATCH ? (size_t)match.end : record->size;
    if (result == REGEX_MATCH) {
        record->size = (size_t)match.start;
    } else if (is_paragraph && size > 0 && record->data[size - 1] == '\n') {
        record->size--;
    }
    buffer_consume(&input->unread, size);
    return size;
}

static size_t read_to_byte(struct awk *awk, struct input *input, struct piece *record) {
    char terminator = awk->settings[VARIABLE_RS]->data[0];
    struct span line;
    if (!input_line(input, terminator, &line)) {
        return 0;
    }
    *record = (struct piece){line.data, line.size - (line.data[line.size - 1] == terminator)};
    return line.size;
}

bool awk_read_record(struct awk *awk, struct input *input, struct piece *record) {
    size_t size = awk->record.separator ? read_to_regex(awk, input, record)
                                        : read_to_byte(awk, input, record);
    if (size > 0 && awk->program.uses_terminator) {
        struct string *terminator =
            awk_string_new(record->data + record->size, size - record->size);
        awk_set_variable(awk, VARIABLE_RT, string_value(terminator));
    }
    return size > 0;
}
