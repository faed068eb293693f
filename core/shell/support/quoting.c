#include "shell/support/quoting.h"

#include <wctype.h>

#include "base/escape.h"

static const char *read_digits(const char *text, int base, int most, uint32_t *value) {
    for (*value = 0; most-- > 0 && escape_digit_value(*text) < base; text++) {
        *value = *value * base + escape_digit_value(*text);
    }
    return text;
}

static const char *decode_hexadecimal(struct str *out, const char *text, bool utf8) {
    char letter = text[1];
    uint32_t value;
    const char *end = read_digits(text + 2, 16, letter == 'x' ? 2 : letter == 'u' ? 4 : 8, &value);
    if (end == text + 2) {
        str_add(out, text, 2);
    } else if (letter == 'x' || value < 0x80) {
        str_add_char(out, (int)value);
    } else if (!utf8) {
        str_format(out, value > 0xffff ? "\\U%08X" : "\\u%04X", value);
    } else if (value <= INT32_MAX) {
        str_add_code_point(out, value);
    }
    return end;
}

const char *escape_decode_one(struct str *out, const char *text, enum escape_dialect dialect,
                              bool utf8) {
    char letter = text[1];
    bool like_echo = dialect == ESCAPES_ECHO || dialect == ESCAPES_PRINTF_ARGUMENT;
    int control = letter == 'e' || letter == 'E' ? '\033' : escape_control(letter);
    if (control >= 0) {
        str_add_char(out, control);
        return text + 2;
    }
    if (letter == '\\' || (!like_echo && is_one_of(letter, "'\"?"))) {
        str_add_char(out, letter);
        return text + 2;
    }
    if (letter == '0' || (letter > '0' && letter <= '7' && dialect != ESCAPES_ECHO)) {
        uint32_t value;
        text = read_digits(text + 1, 8, like_echo && letter == '0' ? 4 : 3, &value);
        str_add_char(out, (int)(value & 0xff));
        return text;
    }
    if (is_one_of(letter, "xuU")) {
        return decode_hexadecimal(out, text, utf8);
    }
    if (letter == 'c' && like_echo) {
        return NULL;
    }
    if (letter == 'c' && dialect == ESCAPES_ANSI_C && text[2]) {
        str_add_char(out, text[2] == '?' ? 0x7f : text[2] & 0x1f);
        return text + (text[2] == '\\' && text[3] == '\\' ? 4 : 3);
    }
    str_add_char(out, '\\');
    return text + 1;
}

bool escape_decode_all(struct str *out, const char *text, enum escape_dialect dialect, bool utf8) {
    while (text && *text) {
        size_t plain = strcspn(text, "\\");
        str_add(out, text, plain);
        text = text[plain] ? escape_decode_one(out, text + plain, dialect, utf8) : text + plain;
    }
    return text != NULL;
}

static bool is_printable(uint32_t character) {
    return character < 0x80 ? character >= ' ' && character != 0x7f
                            : character < STRAY_BYTE && iswprint(character);
}

static bool has_unprintable(const char *text, bool utf8) {
    for (size_t size = strlen(text), at = 0; at < size;) {
        uint32_t character;
        at += character_at(utf8, text + at, size - at, &character);
        if (!is_printable(character)) {
            return true;
        }
    }
    return false;
}

static void add_ansi_c(struct str *out, const char *text, bool utf8) {
    str_add_text(out, "$'");
    for (size_t size = strlen(text), at = 0; at < size;) {
        uint32_t character;
        size_t length = character_at(utf8, text + at, size - at, &character);
        int letter = character == '\033' ? 'E' : escape_letter(text[at]);
        if (letter) {
            str_format(out, "\\%c", letter);
        } else if (character == '\\' || character == '\'') {
            str_format(out, "\\%c", text[at]);
        } else if (is_printable(character)) {
            str_add(out, text + at, length);
        } else {
            str_format(out, "\\%03o", (unsigned char)text[at]);
            length = 1;
        }
        at += length;
    }
    str_add_char(out, '\'');
}

static bool is_special_at(const char *text, size_t at) {
    return is_one_of(text[at], " \t\n'\"\\|&;()<>!{}*[?]^$`") || (text[at] == '#' && at == 0) ||
           (text[at] == '~' && (at == 0 || text[at - 1] == '=' || text[at - 1] == ':'));
}

static bool has_special(const char *text) {
    for (size_t at = 0; text[at]; at++) {
        if (is_special_at(text, at)) {
            return true;
        }
    }
    return !*text;
}

static void add_single_quoted(struct str *out, const char *text) {
    if (same_text(text, "'")) {
        str_add_text(out, "\\'");
        return;
    }
    str_add_char(out, '\'');
    for (; *text; text++) {
        if (*text == '\'') {
            str_add_text(out, "'\\'");
        }
        str_add_char(out, *text);
    }
    str_add_char(out, '\'');
}

static void add_double_quoted(struct str *out, const char *text) {
    str_add_char(out, '"');
    for (; *text; text++) {
        if (is_one_of(*text, "\"\\$`")) {
            str_add_char(out, '\\');
        }
        str_add_char(out, *text);
    }
    str_add_char(out, '"');
}

void str_add_quoted(struct str *out, const char *text, enum quoting style, bool utf8) {
    if (style == QUOTING_TRACE) {
        style = has_special(text) ? QUOTING_SINGLE : QUOTING_IF_NEEDED;
    }
    if (style != QUOTING_SINGLE && has_unprintable(text, utf8)) {
        add_ansi_c(out, text, utf8);
    } else if (style == QUOTING_BACKSLASH && *text) {
        for (size_t at = 0; text[at]; at++) {
            if (is_special_at(text, at) || text[at] == ',') {
                str_add_char(out, '\\');
            }
            str_add_char(out, text[at]);
        }
    } else if ((style == QUOTING_IF_NEEDED || (style == QUOTING_KEY && !same_text(text, "@"))) &&
               !has_special(text)) {
        str_add_text(out, text);
    } else if (style == QUOTING_DOUBLE || style == QUOTING_KEY) {
        add_double_quoted(out, text);
    } else {
        add_single_quoted(out, text);
    }
}
