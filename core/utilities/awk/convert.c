#include "utilities/awk/awk.h"

#include "base/utf8.h"

#include <math.h>
#include <sys/param.h>
#include <wctype.h>

void awk_push_number(struct awk *awk, double number, enum variable format) {
    int64_t integer;
    if (as_integer(number, &integer)) {
        char digits[INTEGER_TEXT_SIZE];
        const char *start = awk_write_integer(integer, digits + sizeof digits);
        scratch_push(awk, start, (size_t)(digits + sizeof digits - start));
        return;
    }
    struct text text = text_of(awk->settings[format]);
    if (number == trunc(number) || !isfinite(number) || awk->is_converting) {
        text.data = number == trunc(number) ? "%.0f" : "%.6g";
        text.size = strlen(text.data);
    }
    awk->is_converting = true;
    awk_push_formatted(awk, &text, &(struct view){VALUE_NUMBER, .number = number}, 1);
    awk->is_converting = false;
}

struct text awk_view_to_text(struct awk *awk, const struct view *view) {
    if (has_string(view->type)) {
        return view->text;
    }
    if (view->type == VALUE_UNSET) {
        return text_of(string_retain(awk->empty));
    }
    size_t mark = scratch_mark(awk);
    awk_push_number(awk, view->number, VARIABLE_CONVFMT);
    return text_of(scratch_pop_string(awk, mark));
}

struct value awk_view_to_value(const struct view *view) {
    if (has_string(view->type)) {
        return (struct value){view->type, .string = awk_string_from_text(view->text)};
    }
    return (struct value){view->type, .number = view->number};
}

struct string *awk_change_case(struct awk *awk, const struct text *text, bool to_upper) {
    size_t mark = scratch_mark(awk);
    char first = to_upper ? 'a' : 'A';
    for (size_t at = 0, size; at < text->size; at += size) {
        char bytes[UTF8_LONGEST] = {text->data[at]};
        int32_t character = UTF8_INVALID;
        size = awk->program.utf8 ? utf8_decode(text->data + at, text->size - at, &character) : 1;
        if (character >= 0x80) {
            wint_t changed = to_upper ? towupper((wint_t)character) : towlower((wint_t)character);
            scratch_push(awk, bytes, utf8_encode((int32_t)changed, bytes));
        } else {
            bytes[0] ^= bytes[0] >= first && bytes[0] <= first + ('z' - 'a') ? 'a' - 'A' : 0;
            scratch_push(awk, bytes, 1);
        }
    }
    return scratch_pop_string(awk, mark);
}

static int compare_bytes(const struct text *left, const struct text *right) {
    int order = memcmp(left->data, right->data, MIN(left->size, right->size));
    return order ? (order > 0) - (order < 0)
                 : (left->size > right->size) - (left->size < right->size);
}

int awk_compare_texts(struct awk *awk, const struct text *left, const struct text *right) {
    if (!awk->ignore_case) {
        return compare_bytes(left, right);
    }
    AUTO_TEXT struct text lower_left = text_of(awk_change_case(awk, left, false));
    AUTO_TEXT struct text lower_right = text_of(awk_change_case(awk, right, false));
    return compare_bytes(&lower_left, &lower_right);
}

static struct text copy_as_text(struct awk *awk, const struct view *view) {
    if (has_string(view->type)) {
        string_retain(view->text.owner);
        return view->text;
    }
    return awk_view_to_text(awk, view);
}

int awk_compare(struct awk *awk, const struct view *left, const struct view *right) {
    double left_number;
    double right_number;
    if (right->type != VALUE_STRING && view_is_numeric(left, &left_number) &&
        view_is_numeric(right, &right_number)) {
        return compare_numbers(left_number, right_number);
    }
    AUTO_TEXT struct text left_text = copy_as_text(awk, left);
    AUTO_TEXT struct text right_text = copy_as_text(awk, right);
    return awk_compare_texts(awk, &left_text, &right_text);
}
