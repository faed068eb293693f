#include "utilities/quote.h"

#include "base/buffer.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <wctype.h>

static const char SHELL_SPECIAL[] = "!\"$&()*;<=>?[\\^`|";

// The length of the first character, or 0 if it cannot be shown.
static size_t printable_length(const char *text) {
    if ((unsigned char)*text < 0x80) {
        return *text >= ' ' && *text != 0x7f;
    }
    int32_t character;
    size_t length = utf8_decode(text, strnlen(text, UTF8_LONGEST), &character);
    return character != UTF8_INVALID && utf8_is_enabled() && iswprint(character) ? length : 0;
}

static void add_escape(struct buffer *out, char byte) {
    char escape[8];
    if (escape_letter(byte)) {
        snprintf(escape, sizeof escape, "\\%c", escape_letter(byte));
    } else {
        snprintf(escape, sizeof escape, "\\%03o", (unsigned char)byte);
    }
    buffer_append_text(out, escape);
}

static bool is_printable(const char *text) {
    for (size_t length; *text; text += length) {
        length = printable_length(text);
        if (length == 0) {
            return false;
        }
    }
    return true;
}

static bool is_plain_word(const char *text) {
    return *text && !strchr("#~", *text) && strcmp(text, "{") != 0 && strcmp(text, "}") != 0 &&
           !strpbrk(text, SHELL_SPECIAL) && !strpbrk(text, " '") && is_printable(text);
}

static void add_for_shell(struct buffer *out, const char *text) {
    if (strchr(text, '\'') && !strpbrk(text, SHELL_SPECIAL) && !strpbrk(text + 1, "#~{}") &&
        is_printable(text)) {
        buffer_append_text(out, "\"");
        buffer_append_text(out, text);
        buffer_append_text(out, "\"");
        return;
    }
    bool in_escapes = false;
    buffer_append_text(out, "'");
    while (*text) {
        size_t length = printable_length(text);
        if (length == 0) {
            buffer_append_text(out, in_escapes ? "" : "'$'");
            add_escape(out, *text);
        } else if (*text == '\'') {
            buffer_append_text(out, "'\\''");
        } else {
            buffer_append_text(out, in_escapes ? "''" : "");
            buffer_append(out, text, length);
        }
        in_escapes = length == 0;
        text += length ? length : 1;
    }
    buffer_append_text(out, "'");
}

static void add_escaped(struct buffer *out, const char *text, const char *open, const char *close,
                        const char *special) {
    buffer_append_text(out, open);
    while (*text) {
        size_t length = printable_length(text);
        if (length == 0) {
            add_escape(out, *text++);
            continue;
        }
        buffer_append_text(out, strchr(special, *text) ? "\\" : "");
        buffer_append(out, text, length);
        text += length;
    }
    buffer_append_text(out, close);
}

static void add_hidden(struct buffer *out, const char *text) {
    while (*text) {
        size_t length = printable_length(text);
        buffer_append(out, length ? text : "?", length ? length : 1);
        text += length ? length : 1;
    }
}

const char *quote_as(enum quote_style style, const char *text) {
    static struct buffer results[4];
    static size_t turn;
    if (style == QUOTE_LITERAL || (style == QUOTE_SHELL && is_plain_word(text))) {
        return text;
    }
    int saved = errno;
    struct buffer *out = &results[turn++ % COUNT_OF(results)];
    buffer_clear(out);
    switch (style) {
    case QUOTE_C: add_escaped(out, text, "\"", "\"", "\\\""); break;
    case QUOTE_ESCAPE: add_escaped(out, text, "", "", "\\ "); break;
    case QUOTE_HIDE: add_hidden(out, text); break;
    case QUOTE_LOCALE:
        if (utf8_is_enabled()) {
            add_escaped(out, text, "\u2018", "\u2019", "\\");
        } else {
            add_escaped(out, text, "'", "'", "\\'");
        }
        break;
    default: add_for_shell(out, text);
    }
    buffer_append_byte(out, '\0');
    errno = saved;
    return buffer_data(out);
}

const char *quote_name(const char *name) {
    return quote_as(QUOTE_SHELL_ALWAYS, name);
}

const char *quote_if_needed(const char *name) {
    return quote_as(strchr(name, ':') ? QUOTE_SHELL_ALWAYS : QUOTE_SHELL, name);
}

const char *quote_value(const char *text) {
    return quote_as(QUOTE_LOCALE, text);
}
