#include "regex/translator.h"

#include "base/escape.h"
#include "base/utf8.h"

#include <stdio.h>
#include <string.h>

void translator_emit(struct translator *translator, const char *text) {
    buffer_append_text(&translator->out->text, text);
}

void translator_emit_character(struct translator *translator, int32_t character) {
    struct regex_translation *out = translator->out;
    char bytes[UTF8_LONGEST] = {(char)character};
    size_t size = 1;
    if (character >= 0x80 && translator->options.utf8) {
        size = utf8_encode(character, bytes);
        out->is_ascii = false;
        out->needs_unicode = true;
        buffer_append(&out->text, bytes, size);
    } else if (character < ' ' || character > '~') {
        char escape[16];
        snprintf(escape, sizeof escape, "\\x%02x", (unsigned)character);
        translator_emit(translator, escape);
    } else {
        translator_emit(translator, strchr("\\^$.|?*+()[]{}-:=", character) ? "\\" : "");
        buffer_append(&out->text, bytes, size);
    }
    buffer_append(&out->plain, bytes, size);
}

static int32_t as_byte(struct translator *translator, int byte) {
    translator->out->is_utf8 = translator->out->is_utf8 && byte < 0x80;
    return byte;
}

int32_t translator_take_character(struct translator *translator) {
    const char *first = translator->at;
    int32_t character = UTF8_INVALID;
    translator->at += translator->options.utf8
                          ? utf8_decode(first, (size_t)(translator->end - first), &character)
                          : 1;
    return character == UTF8_INVALID ? as_byte(translator, (unsigned char)*first) : character;
}

int32_t translator_take_escape(struct translator *translator) {
    int byte = escape_take(&translator->at, translator->end);
    return byte < 0 ? translator_take_character(translator) : as_byte(translator, byte);
}
