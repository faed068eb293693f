// echo and printf.
#include "shell/builtins/builtins.h"
#include "shell/support/quoting.h"
#include "utilities/directive.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>

int builtin_echo(struct shell *sh, struct call *call) {
    bool ends_line = true;
    bool has_escapes = sh->options[OPTION_XPG_ECHO];
    for (; call->count > 0 && **call->args == '-' && (*call->args)[1] &&
           !(*call->args)[1 + strspn(*call->args + 1, "neE")];
         call_shift(call)) {
        for (const char *letter = *call->args + 1; *letter; letter++) {
            if (*letter == 'n') {
                ends_line = false;
            } else {
                has_escapes = *letter == 'e';
            }
        }
    }
    for (size_t i = 0; i < call->count; i++) {
        if (i > 0) {
            str_add_char(&sh->output, ' ');
        }
        if (!has_escapes) {
            str_add_text(&sh->output, call->args[i]);
        } else if (!escape_decode_all(&sh->output, call->args[i], ESCAPES_ECHO, sh->utf8)) {
            return 0;
        }
    }
    if (ends_line) {
        str_add_char(&sh->output, '\n');
    }
    return 0;
}

struct formatter {
    struct shell *shell;
    struct call *call;
    struct str *out;
    const char *format_end;
    int status;
    bool stopped;
};

// 'c and "c stand for the character's number.
static bool read_character(const struct formatter *f, const char *text, uint32_t *character) {
    if (*text != '\'' && *text != '"') {
        return false;
    }
    character_at(f->shell->utf8, text + 1, strlen(text + 1), character);
    *character %= STRAY_BYTE;
    return true;
}

static void check_number(struct formatter *f, const char *text, const char *end) {
    if (*end) {
        f->status = shell_error(f->shell, "%s: invalid %snumber", text,
                                *text != '0'        ? ""
                                : is_digit(text[1]) ? "octal "
                                : text[1] == 'x'    ? "hex "
                                                    : "");
    } else if (errno == ERANGE) {
        shell_error(f->shell, "warning: %s: %s", text, strerror(ERANGE));
    }
}

static intmax_t next_integer(struct formatter *f, bool is_unsigned) {
    const char *text = call_shift(f->call);
    uint32_t character = 0;
    if (!text || read_character(f, text, &character)) {
        return character;
    }
    char *end;
    errno = 0;
    intmax_t number = is_unsigned ? (intmax_t)strtoumax(text, &end, 0) : strtoimax(text, &end, 0);
    check_number(f, text, end);
    return number;
}

static long double next_real(struct formatter *f) {
    const char *text = call_shift(f->call);
    uint32_t character = 0;
    if (!text || read_character(f, text, &character)) {
        return character;
    }
    char *end;
    errno = 0;
    long double number = strtold(text, &end);
    check_number(f, text, end);
    return number;
}

static const char *next_text(struct formatter *f) {
    return f->call->count > 0 ? call_shift(f->call) : "";
}

static int next_size(struct formatter *f) {
    intmax_t size = next_integer(f, false);
    return (int)MAX(MIN(size, INT_MAX), -INT_MAX);
}

static void add_padded(struct formatter *f, const struct directive *c, const char *text,
                       size_t size) {
    size = c->precision >= 0 && (size_t)c->precision < size ? (size_t)c->precision : size;
    size_t padding = (size_t)c->width > size ? c->width - size : 0;
    bool to_left = c->flags & FLAG_LEFT;
    str_add_repeated(f->out, ' ', to_left ? 0 : padding);
    str_add(f->out, text, size);
    str_add_repeated(f->out, ' ', to_left ? padding : 0);
}

static void add_number(struct formatter *f, const struct directive *c) {
    bool is_integer = is_one_of(c->letter, "diouxX");
    intmax_t integer = is_integer ? next_integer(f, c->letter != 'd' && c->letter != 'i') : 0;
    long double real = is_integer ? 0 : next_real(f);
    if (c->letter == 'd' && !(c->flags & ~FLAG_LEFT) && c->precision < 0) {
        char digits[INTEGER_SIZE];
        add_padded(f, c, digits, integer_to_text(digits, integer));
        return;
    }
    char format[DIRECTIVE_FORMAT_SIZE];
    directive_format(c, is_integer ? "j" : "L", format);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // made just above, of parts that were checked
    if (is_integer) {
        str_format(f->out, format, c->width, c->precision, integer);
    } else {
        str_format(f->out, format, c->width, c->precision, real);
    }
#pragma GCC diagnostic pop
}

static void add_string(struct formatter *f, struct directive *c) {
    const char *text = next_text(f);
    struct str made = scratch_str(f->shell);
    if (c->letter == 's') {
        add_padded(f, c, text, strlen(text));
        return;
    }
    if (c->letter == 'c') {
        str_add_char(&made, *text);
        c->precision = -1;
    } else if (c->letter == 'b') {
        f->stopped = !escape_decode_all(&made, text, ESCAPES_PRINTF_ARGUMENT, f->shell->utf8);
    } else {
        if (c->letter == 'Q' && c->precision >= 0) {
            text = pool_copy(&f->shell->scratch, text, strnlen(text, c->precision));
            c->precision = -1;
        }
        str_add_quoted(&made, text, QUOTING_BACKSLASH, f->shell->utf8);
    }
    add_padded(f, c, str_text(&made), made.size);
}

// `format` is at the ( of %(...)T. NULL if it is not one.
static const char *add_time(struct formatter *f, const struct directive *c, const char *format) {
    const char *close = strstr(format, ")T");
    if (!close) {
        return NULL;
    }
    intmax_t moment = f->call->count > 0 ? next_integer(f, false) : -1;
    const char *text =
        shell_format_time(f->shell, pool_copy(&f->shell->scratch, format + 1, close - format - 1),
                          moment == -1   ? time(NULL)
                          : moment == -2 ? f->shell->seconds_origin
                                         : moment);
    if (text) {
        add_padded(f, c, text, strlen(text));
    } else {
        f->status = shell_error(f->shell, "unknown time zone, or time out of range");
    }
    return close + 2;
}

// `format` is just past a %. Returns what follows the conversion.
static const char *convert(struct formatter *f, const char *format) {
    struct directive c;
    const char *start = format;
    format = directive_parse(format, f->format_end, &c);
    if (c.takes_width) {
        directive_set_width(&c, next_size(f));
    }
    c.precision = c.takes_precision ? next_size(f) : c.precision;
    const char *after_time = c.letter == '(' ? add_time(f, &c, format) : NULL;
    if (after_time) {
        return after_time;
    }
    if (c.letter == '(') {
        shell_error(f->shell, "warning: invalid time format specification");
        str_add_char(f->out, '%');
        return start;
    }
    if (is_one_of(c.letter, "sbcqQ")) {
        add_string(f, &c);
    } else if (is_one_of(c.letter, "diouxXeEfFgGaA")) {
        add_number(f, &c);
    } else if (c.letter == 'n') {
        const char *name = next_text(f);
        f->status |= *name && !variable_set(f->shell, name,
                                            scratch_integer(f->shell, (int64_t)f->out->size));
    } else {
        f->status = c.letter ? shell_error(f->shell, "`%c': invalid format character", c.letter)
                             : shell_error(f->shell, "`%%': missing format character");
        f->stopped = true;
    }
    return format + (c.letter != '\0');
}

static void format_once(struct formatter *f, const char *format) {
    while (*format && !f->stopped) {
        size_t plain = strcspn(format, "\\%");
        str_add(f->out, format, plain);
        format += plain;
        if (*format == '\\') {
            format = escape_decode_one(f->out, format, ESCAPES_PRINTF_FORMAT, f->shell->utf8);
        } else if (*format == '%' && format[1] == '%') {
            str_add_char(f->out, '%');
            format += 2;
        } else if (*format == '%') {
            format = convert(f, format + 1);
        }
    }
}

int builtin_printf(struct shell *sh, struct call *call) {
    const char *name = flag(call, 'v');
    struct parameter_name parsed;
    if (name && !place_parse_name(sh, name, &parsed)) {
        shell_invalid_name(sh, name);
        return STATUS_USAGE;
    }
    if (call->count == 0) {
        return call_usage(sh, call);
    }
    const char *format = call_shift(call);
    struct str text = scratch_str(sh);
    struct formatter f = {.shell = sh,
                          .call = call,
                          .out = name ? &text : &sh->output,
                          .format_end = strchr(format, '\0')};
    size_t before;
    do {
        before = call->count;
        format_once(&f, format);
    } while (call->count > 0 && call->count < before && !f.stopped);
    struct place place;
    return name && !(place_resolve(sh, &parsed, &place) &&
                     place_set(sh, &place, str_text(&text), strlen(str_text(&text)), false))
               ? 1
               : f.status;
}
