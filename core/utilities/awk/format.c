#include "utilities/awk/awk.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/directive.h"

#include <math.h>

enum { MOST_WIDTH = 1 << 30, USUAL_ARGUMENTS = 8, USUAL_SIZE = 64 };

struct formatter {
    struct awk *awk;
    const char *at;
    const char *end;
    const struct view *arguments;
    size_t count;
    size_t next;
};

static const struct view *take_argument(struct formatter *formatter) {
    if (formatter->next >= formatter->count) {
        awk_fail(formatter->awk, "not enough arguments to satisfy format string");
    }
    return &formatter->arguments[formatter->next++];
}

static int take_count(struct formatter *formatter, bool is_argument, int written) {
    int64_t count = is_argument ? clamped(view_to_number(take_argument(formatter))) : written;
    if (count > MOST_WIDTH || count < -MOST_WIDTH) {
        awk_fail(formatter->awk, "a width or precision is larger than %d", MOST_WIDTH);
    }
    return (int)count;
}

static struct directive take_directive(struct formatter *formatter) {
    struct directive directive;
    const char *at = directive_parse(formatter->at, formatter->end, &directive);
    if (directive.letter == '$' && directive.width > 0) { // as in "%2$s"
        formatter->next = (size_t)directive.width - 1;
        at = directive_parse(at + 1, formatter->end, &directive);
    }
    formatter->at = at + (at < formatter->end);
    directive_set_width(&directive, take_count(formatter, directive.takes_width, directive.width));
    directive.precision = take_count(formatter, directive.takes_precision, directive.precision);
    return directive;
}

static void push_spaces(struct awk *awk, size_t count) {
    memset(buffer_reserve(&awk->scratch, count), ' ', count);
    buffer_commit(&awk->scratch, count);
}

static void push_padded(struct awk *awk, const struct directive *directive, const char *data,
                        size_t size) {
    size_t width = (size_t)directive->width;
    size_t length = width > 0 ? characters_count(awk->program.utf8, data, size) : 0;
    if (length < width && !(directive->flags & FLAG_LEFT)) {
        push_spaces(awk, width - length);
    }
    scratch_push(awk, data, size);
    if (length < width && (directive->flags & FLAG_LEFT)) {
        push_spaces(awk, width - length);
    }
}

static void push_string(struct awk *awk, const struct directive *directive,
                        const struct view *view) {
    struct text text = awk_view_to_text(awk, view);
    size_t size =
        directive->precision < 0 ? text.size : awk_offset(awk, &text, (size_t)directive->precision);
    push_padded(awk, directive, text.data, size);
    if (!has_string(view->type)) {
        text_release(&text);
    }
}

static void push_character(struct awk *awk, const struct directive *directive,
                           const struct view *view) {
    double number = 0;
    if (!view_is_numeric(view, &number) && view->text.size > 0) {
        push_padded(awk, directive, view->text.data, awk_offset(awk, &view->text, 1));
        return;
    }
    char bytes[UTF8_LONGEST] = {(char)clamped(number)};
    size_t size = awk->program.utf8 ? utf8_encode((int32_t)clamped(number), bytes) : 0;
    push_padded(awk, directive, bytes, size > 0 ? size : 1);
}

// Has the C library convert `integer`, or `number` for a conversion that is not for integers.
static void push_converted(struct awk *awk, const struct directive *directive, double number,
                           long long integer) {
    bool is_integer = is_one_of(directive->letter, "diouxX");
    char format[DIRECTIVE_FORMAT_SIZE];
    directive_format(directive, is_integer ? "ll" : "", format);
    for (size_t room = USUAL_SIZE;;) {
        char *out = buffer_reserve(&awk->scratch, room);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        int size =
            is_integer
                ? snprintf(out, room, format, directive->width, directive->precision, integer)
                : snprintf(out, room, format, directive->width, directive->precision, number);
#pragma GCC diagnostic pop
        if (size < 0) {
            awk_fail(awk, "a formatted number is too long");
        }
        if ((size_t)size < room) {
            buffer_commit(&awk->scratch, (size_t)size);
            return;
        }
        room = (size_t)size + 1;
    }
}

static void push_integer(struct awk *awk, struct directive directive, double number) {
    bool is_signed = directive.letter == 'd' || directive.letter == 'i';
    if (number < -0x1p63 || number >= (is_signed ? 0x1p63 : 0x1p64)) {
        directive.letter = is_signed ? 'f' : 'g';
        directive.precision = is_signed ? 0 : directive.precision;
        push_converted(awk, &directive, number, 0);
        return;
    }
    long long integer = number < 0 ? (long long)number : (long long)(unsigned long long)number;
    if (is_signed && directive.precision < 0 && !(directive.flags & ~FLAG_LEFT)) {
        char digits[INTEGER_TEXT_SIZE];
        const char *start = awk_write_integer(integer, digits + sizeof digits);
        push_padded(awk, &directive, start, (size_t)(digits + sizeof digits - start));
    } else {
        push_converted(awk, &directive, 0, integer);
    }
}

static void push_number(struct awk *awk, const struct directive *directive, double number) {
    if (!isfinite(number)) {
        bool is_upper = directive->letter < 'a';
        char name[sizeof "+inf"] = {signbit(number) ? '-' : '+'};
        memcpy(name + 1, isnan(number) ? (is_upper ? "NAN" : "nan") : (is_upper ? "INF" : "inf"),
               sizeof "inf");
        push_padded(awk, directive, name, strlen(name));
    } else if (is_one_of(directive->letter, "diouxX")) {
        push_integer(awk, *directive, number);
    } else {
        push_converted(awk, directive, number, 0);
    }
}

void awk_push_formatted(struct awk *awk, const struct text *format, const struct view *arguments,
                        size_t count) {
    struct formatter formatter = {awk, format->data, format->data + format->size, arguments,
                                  .count = count};
    for (const char *percent;
         (percent = memchr(formatter.at, '%', (size_t)(formatter.end - formatter.at)));) {
        scratch_push(awk, formatter.at, (size_t)(percent - formatter.at));
        formatter.at = percent + 1;
        struct directive directive = take_directive(&formatter);
        if (directive.letter == 's') {
            push_string(awk, &directive, take_argument(&formatter));
        } else if (directive.letter == 'c') {
            push_character(awk, &directive, take_argument(&formatter));
        } else if (is_one_of(directive.letter, "dfgeixouXFGEaA")) {
            push_number(awk, &directive, view_to_number(take_argument(&formatter)));
        } else {
            scratch_push(awk, percent,
                         directive.letter == '%' ? 1 : (size_t)(formatter.at - percent));
        }
    }
    scratch_push(awk, formatter.at, (size_t)(formatter.end - formatter.at));
}

void awk_push_printf(struct awk *awk, struct node *arguments) {
    AUTO_TEXT struct text format = awk_text(awk, arguments);
    size_t count = list_length(arguments->next);
    struct view few[USUAL_ARGUMENTS];
    struct view *views =
        count <= USUAL_ARGUMENTS ? few : memory_resize(NULL, count * sizeof *views);
    for (size_t i = 0; i < count; i++) {
        arguments = arguments->next;
        views[i] = awk_view(awk, arguments);
    }
    awk_push_formatted(awk, &format, count > 0 ? views : NULL, count);
    for (size_t i = 0; i < count; i++) {
        view_release(&views[i]);
    }
    if (views != few) {
        free(views);
    }
}
