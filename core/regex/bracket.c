#include "base/ascii.h"
#include "base/memory.h"
#include "regex/translator.h"

#include <string.h>

enum { FAILED = -1, WAS_CLASS = -2 };

static const struct {
    const char *name;
    const char *exact;
    const char *caseless;
} classes[] = {
    {"alnum", "[:alnum:]", NULL},
    {"alpha", "[:alpha:]", NULL},
    {"blank", "[:blank:]", NULL},
    {"cntrl", "[:cntrl:]", NULL},
    {"digit", "0-9", NULL},
    {"graph", "[:graph:]", NULL},
    {"lower", "[:lower:]", "[:alpha:]"},
    {"print", "[:print:]", NULL},
    {"punct", "[:punct:]", NULL},
    {"space", "[:space:]", NULL},
    {"upper", "[:upper:]", "[:alpha:]"},
    {"xdigit", "0-9A-Fa-f", NULL},
};

static int refuse_unmatched(struct translator *translator) {
    return error_set(translator->error, 0, "Unmatched [, [^, [:, [., or [=");
}

static int32_t emit_class(struct translator *translator, const char *name, size_t size) {
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (is_word(name, size, classes[i].name)) {
            bool is_caseless = translator->options.ignore_case && classes[i].caseless;
            translator_emit(translator, is_caseless ? classes[i].caseless : classes[i].exact);
            translator->out->needs_unicode |= classes[i].exact[0] == '[';
            return WAS_CLASS;
        }
    }
    return error_set(translator->error, 0, "Invalid character class name");
}

// [:name:], [.c.] or [=c=]
static int32_t take_named(struct translator *translator) {
    const char closer[] = {translator->at[1], ']'};
    const char *name = translator->at + 2;
    const char *close = memmem(name, (size_t)(translator->end - name), closer, sizeof closer);
    if (!close) {
        return refuse_unmatched(translator);
    }
    int32_t element;
    translator->at = name;
    if (closer[0] == ':') {
        element = emit_class(translator, name, (size_t)(close - name));
    } else {
        element = translator_take_character(translator);
        if (translator->at != close) {
            return error_set(translator->error, 0, "Invalid collation character");
        }
    }
    translator->at = close + sizeof closer;
    return element;
}

// A character, FAILED, or WAS_CLASS after writing a class.
static int32_t take_element(struct translator *translator) {
    const char *at = translator->at;
    bool has_next = at + 1 < translator->end;
    if (has_next && at[0] == '[' && (at[1] == ':' || at[1] == '.' || at[1] == '=')) {
        return take_named(translator);
    }
    if (has_next && at[0] == '\\' && translator->options.syntax == REGEX_AWK) {
        translator->at++;
        return translator_take_escape(translator);
    }
    return translator_take_character(translator);
}

static bool is_at_range(const struct translator *translator) {
    return translator->end - translator->at >= 2 && translator->at[0] == '-' &&
           translator->at[1] != ']';
}

static int translate_item(struct translator *translator) {
    int32_t first = take_element(translator);
    if (first == FAILED) {
        return -1;
    }
    if (first != WAS_CLASS) {
        translator_emit_character(translator, first);
    }
    if (!is_at_range(translator)) {
        return 0;
    }
    translator->at++;
    int32_t last = take_element(translator);
    if (last == FAILED) {
        return -1;
    }
    if (first == WAS_CLASS || last < first || is_at_range(translator)) {
        return error_set(translator->error, 0, "Invalid range end");
    }
    translator_emit(translator, "-");
    translator_emit_character(translator, last);
    return 0;
}

static bool is_bare_class(const struct translator *translator) {
    const char *at = translator->at;
    const char *close = memchr(at, ']', (size_t)(translator->end - at));
    bool is_name = close && close - at > 2 && *at == ':' && close[-1] == ':';
    for (at++; is_name && at < close - 1; at++) {
        is_name = *at >= 'a' && *at <= 'z';
    }
    return is_name;
}

int translate_bracket(struct translator *translator) {
    if (translator->options.checks_classes && is_bare_class(translator)) {
        return error_set(translator->error, 0,
                         "character class syntax is [[:space:]], not [:space:]");
    }
    translator_emit(translator, "[");
    if (translator->at < translator->end && *translator->at == '^') {
        translator->at++;
        translator->out->needs_unicode = true;
        translator_emit(translator, translator->options.multiline ? "^\\n" : "^");
    }
    do {
        if (translator->at == translator->end) {
            return refuse_unmatched(translator);
        }
        if (translate_item(translator) < 0) {
            return -1;
        }
    } while (translator->at == translator->end || *translator->at != ']');
    translator->at++;
    translator_emit(translator, "]");
    return 0;
}
