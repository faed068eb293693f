// What the translation of an expression and of its bracket expressions share.
#pragma once

#include "regex/translate.h"

#include <stdint.h>

struct translator {
    const char *at;
    const char *end;
    struct regex_options options;
    struct regex_translation *out;
    struct error *error;
};

void translator_emit(struct translator *translator, const char *text);
void translator_emit_character(struct translator *translator, int32_t character);
int32_t translator_take_character(struct translator *translator);

// After a backslash in awk: the character that \n, \101 and the like mean, or else the next one.
int32_t translator_take_escape(struct translator *translator);

// Starts after the opening bracket.
int translate_bracket(struct translator *translator);
