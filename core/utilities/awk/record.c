#include <sys/param.h>

#include "utilities/awk/awk.h"

#include "base/memory.h"

enum { FIRST_CAPACITY = 32, MOST_FIELDS = 1 << 28 };

static void forget_joined(struct record *record) {
    if (record->joined) {
        string_release(record->joined);
        record->joined = NULL;
    }
}

static void drop_fields(struct record *record, size_t kept) {
    for (size_t i = kept; record->is_changed && i < record->count; i++) {
        value_store(&record->assigned[i], (struct value){0});
    }
    record->count = kept;
}

static void start_record(struct record *record, struct string *source) {
    drop_fields(record, 0);
    forget_joined(record);
    record->is_changed = false;
    record->source = source;
    split_begin(&record->split, &record->splitter, source->data, source->size);
}

void awk_set_record(struct awk *awk, const char *data, size_t size) {
    start_record(&awk->record, awk_string_replace(awk->record.source, data, size));
}

static void grow(struct record *record) {
    size_t old = record->capacity;
    record->capacity = old ? 2 * old : FIRST_CAPACITY;
    record->fields = memory_resize(record->fields, record->capacity * sizeof *record->fields);
    record->assigned = memory_resize(record->assigned, record->capacity * sizeof *record->assigned);
    memset(record->assigned + old, 0, (record->capacity - old) * sizeof *record->assigned);
}

static inline void split_up_to(struct awk *awk, size_t wanted) {
    struct record *record = &awk->record;
    while (record->count < wanted && !record->split.is_done) {
        if (record->count == record->capacity) {
            grow(record);
        }
        size_t most = MIN(wanted, record->capacity) - record->count;
        record->count += awk_split_next(&record->split, record->fields + record->count, most);
        if (record->split.was_too_hard) {
            awk_refuse_match(awk);
        }
    }
}

size_t awk_field_count(struct awk *awk) {
    split_up_to(awk, SIZE_MAX);
    return awk->record.count;
}

static struct string *whole_record(struct awk *awk) {
    struct record *record = &awk->record;
    if (record->is_changed && !record->joined) {
        size_t mark = scratch_mark(awk);
        for (size_t number = 1; number <= record->count; number++) {
            if (number > 1) {
                scratch_push_setting(awk, VARIABLE_OFS);
            }
            AUTO_VIEW struct view field = awk_field(awk, number);
            scratch_push_view(awk, &field, VARIABLE_CONVFMT);
        }
        record->joined = scratch_pop_string(awk, mark);
    }
    return record->is_changed ? record->joined : record->source;
}

struct view awk_field(struct awk *awk, size_t number) {
    struct record *record = &awk->record;
    if (number == 0) {
        return (struct view){VALUE_INPUT, .text = text_of(string_retain(whole_record(awk)))};
    }
    split_up_to(awk, number);
    if (number > record->count) {
        return (struct view){VALUE_INPUT, .text = text_of(string_retain(awk->empty))};
    }
    if (record->is_changed && record->assigned[number - 1].type != VALUE_UNSET) {
        return view_of(value_retain(record->assigned[number - 1]));
    }
    const struct piece *field = &record->fields[number - 1];
    return (struct view){VALUE_INPUT,
                         .text = {field->data, field->size, string_retain(record->source)}};
}

struct text awk_field_text(struct awk *awk, size_t number) {
    if (number == 0) {
        return text_of(string_retain(whole_record(awk)));
    }
    struct view view = awk_field(awk, number);
    return has_string(view.type) ? view.text : awk_view_to_text(awk, &view);
}

void awk_set_field_count(struct awk *awk, double count) {
    struct record *record = &awk->record;
    if (!(count >= 0 && count <= MOST_FIELDS)) {
        awk_fail(awk, "a record cannot have %g fields", count);
    }
    for (split_up_to(awk, SIZE_MAX); record->count < (size_t)count; record->count++) {
        if (record->count == record->capacity) {
            grow(record);
        }
        record->fields[record->count] = (struct piece){record->source->data, 0};
    }
    drop_fields(record, (size_t)count);
    forget_joined(record);
    record->is_changed = true;
}

void awk_set_field(struct awk *awk, size_t number, struct value value) {
    struct record *record = &awk->record;
    if (value.type == VALUE_UNSET || (number == 0 && value.type == VALUE_NUMBER)) {
        struct view view = view_of(value);
        value = string_value(awk_view_to_text(awk, &view).owner);
    }
    if (number == 0) {
        string_release(record->source);
        start_record(record, value.string);
        return;
    }
    size_t count = awk_field_count(awk);
    awk_set_field_count(awk, (double)MAX(number, count));
    value_store(&record->assigned[number - 1], value);
}

void awk_settle_record(struct awk *awk) {
    awk_field_count(awk);
    whole_record(awk);
}

struct splitter awk_splitter_for(const struct awk *awk, const char *separator, size_t size) {
    enum split_rule rule = size == 0           ? SPLIT_CHARACTERS
                           : size > 1          ? SPLIT_AT_REGEX
                           : *separator == ' ' ? SPLIT_AT_BLANKS
                                               : SPLIT_AT_BYTE;
    return (struct splitter){rule, .byte = size == 1 ? *separator : '\0',
                             .utf8 = awk->program.utf8};
}

static struct splitter record_splitter(struct awk *awk) {
    const struct string *setting = awk->settings[awk->record.splitter_source];
    struct splitter splitter = awk_splitter_for(awk, setting->data, setting->size);
    if (awk->record.splitter_source == VARIABLE_FIELDWIDTHS) {
        if (!awk_widths_are_valid(setting->data)) {
            awk_fail(awk, "invalid FIELDWIDTHS value `%s'", setting->data);
        }
        splitter.rule = SPLIT_BY_WIDTHS;
        splitter.widths = setting->data;
    } else if (awk->record.splitter_source == VARIABLE_FPAT) {
        splitter.rule = SPLIT_BY_PATTERN;
        splitter.regex = awk_compile_regex(awk, setting->data, setting->size);
    } else if (splitter.rule == SPLIT_AT_REGEX) {
        splitter.regex = awk_compile_regex(awk, setting->data, setting->size);
    } else if (splitter.rule == SPLIT_AT_BYTE && awk->settings[VARIABLE_RS]->size == 0) {
        char either[sizeof "[\\000\n]"]; // a paragraph's lines are fields too
        snprintf(either, sizeof either, "[\\%03o\n]", (unsigned char)splitter.byte);
        splitter.rule = SPLIT_AT_REGEX;
        splitter.regex = awk_compile_regex(awk, either, strlen(either));
    }
    return splitter;
}

void awk_configure_record(struct awk *awk) {
    static const char blank_lines[] = "\n\n+";
    struct record *record = &awk->record;
    const struct string *separator = awk->settings[VARIABLE_RS];
    regex_free(record->splitter.regex);
    regex_free(record->separator);
    record->splitter = record_splitter(awk);
    record->separator = separator->size == 1 ? NULL
                        : separator->size == 0
                            ? awk_compile_regex(awk, blank_lines, strlen(blank_lines))
                            : awk_compile_regex(awk, separator->data, separator->size);
}
