#include "utilities/awk/awk.h"

#include "base/utf8.h"
#include "utilities/awk/builtins.h"

struct view awk_builtin_length(struct awk *awk, const struct node *call) {
    struct node *argument = call->first;
    struct view view;
    if (argument && has_slot(argument)) {
        const struct value *slot = awk_slot(awk, argument);
        if (slot->type == VALUE_ARRAY) {
            return number_view((double)slot->array->count);
        }
        view = view_of(value_retain(*slot));
    } else {
        view = argument ? awk_view(awk, argument) : awk_field(awk, 0);
    }
    AUTO_TEXT struct text text = awk_view_to_text(awk, &view);
    return number_view((double)awk_length(awk, &text));
}

struct view awk_builtin_substr(struct awk *awk, const struct node *call) {
    struct text text = awk_text(awk, call->first);
    int64_t first = clamped(awk_number(awk, argument_at(call, 1)));
    struct node *limit = argument_at(call, 2);
    int64_t length = limit ? clamped(awk_number(awk, limit)) : (int64_t)text.size;
    size_t skipped = first > 1 ? (size_t)first - 1 : 0;
    size_t start = awk_offset(awk, &text, skipped);
    size_t end = length > 0 ? awk_offset(awk, &text, skipped + (size_t)length) : start;
    return (struct view){VALUE_STRING, .text = {text.data + start, end - start, text.owner}};
}

static struct text text_to_compare(struct awk *awk, struct node *node) {
    struct text text = awk_text(awk, node);
    if (!awk->ignore_case) {
        return text;
    }
    struct string *lower = awk_change_case(awk, &text, false);
    text_release(&text);
    return text_of(lower);
}

struct view awk_builtin_index(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text text = text_to_compare(awk, call->first);
    AUTO_TEXT struct text part = text_to_compare(awk, argument_at(call, 1));
    const char *found = memmem(text.data, text.size, part.data, part.size);
    return number_view(found ? (double)characters_count(awk->program.utf8, text.data,
                                                        (size_t)(found - text.data)) +
                                   1
                             : 0);
}

struct view awk_builtin_sprintf(struct awk *awk, const struct node *call) {
    size_t mark = scratch_mark(awk);
    awk_push_printf(awk, call->first);
    return string_view(scratch_pop_string(awk, mark));
}

struct view awk_builtin_tolower(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text text = awk_text(awk, call->first);
    return string_view(awk_change_case(awk, &text, false));
}

struct view awk_builtin_toupper(struct awk *awk, const struct node *call) {
    AUTO_TEXT struct text text = awk_text(awk, call->first);
    return string_view(awk_change_case(awk, &text, true));
}

static void keep_gap(struct array *gaps, int64_t number, const char *start, const char *end) {
    if (gaps) {
        awk_array_set(gaps, integer_key(number), input_value(start, (size_t)(end - start)));
    }
}

// What lies between the fields goes into `gaps`, unless that is NULL.
static int64_t split_into(struct awk *awk, struct split split, struct array *fields,
                          struct array *gaps) {
    bool keeps_ends = split.splitter->rule == SPLIT_BY_PATTERN;
    const char *after = split.text;
    int64_t count = 0;
    for (struct piece field; awk_split_next(&split, &field, 1) > 0;
         after = field.data + field.size) {
        if (count > 0 || field.data > after || keeps_ends) {
            keep_gap(gaps, count, after, field.data);
        }
        awk_array_set(fields, integer_key(++count), input_value(field.data, field.size));
    }
    if (after < split.text + split.size || (keeps_ends && count > 0)) {
        keep_gap(gaps, count, after, split.text + split.size);
    }
    if (split.was_too_hard) {
        awk_refuse_match(awk);
    }
    return count;
}

static struct view split_call(struct awk *awk, const struct node *call, enum variable standard) {
    AUTO_TEXT struct text text = awk_text(awk, call->first);
    struct node *rule = argument_at(call, 2);
    AUTO_TEXT struct text source =
        rule ? awk_regex_source(awk, rule) : text_of(string_retain(awk->settings[standard]));
    AUTO_ARRAY struct array *fields = awk_emptied_array(awk, argument_at(call, 1));
    AUTO_ARRAY struct array *gaps = awk_emptied_array(awk, argument_at(call, 3));
    struct splitter splitter = awk_splitter_for(awk, source.data, source.size);
    bool is_regex =
        splitter.rule == SPLIT_AT_REGEX || (rule && rule->kind == NODE_REGEX && source.size > 0);
    if (is_regex || standard == VARIABLE_FPAT) {
        splitter.rule = standard == VARIABLE_FPAT ? SPLIT_BY_PATTERN : SPLIT_AT_REGEX;
        splitter.regex = rule ? awk_regex_from(awk, rule, &source) : awk_cached_regex(awk, &source);
    }
    struct split split;
    split_begin(&split, &splitter, text.data, text.size);
    return number_view((double)split_into(awk, split, fields, gaps));
}

struct view awk_builtin_split(struct awk *awk, const struct node *call) {
    return split_call(awk, call, VARIABLE_FS);
}

struct view awk_builtin_patsplit(struct awk *awk, const struct node *call) {
    return split_call(awk, call, VARIABLE_FPAT);
}
