#include "utilities/awk/awk.h"

enum { MOST_CACHED = 2000 };

struct regex *awk_compile_regex(struct awk *awk, const char *source, size_t size) {
    struct regex_options options = {
        .syntax = REGEX_AWK, .utf8 = awk->program.utf8, .ignore_case = awk->ignore_case};
    struct error error;
    struct regex *regex = regex_compile(source, size, options, &error);
    if (!regex) {
        awk_fail(awk, "invalid regexp: %s: /%.*s/", error.what, (int)size, source);
    }
    return regex;
}

struct regex *awk_cached_regex(struct awk *awk, const struct text *source) {
    struct array *cache = awk->regexes[awk->ignore_case];
    struct key key = awk_key(source->data, source->size);
    const struct value *known = awk_array_find(cache, &key);
    if (known) {
        return known->handle;
    }
    if (cache->count == MOST_CACHED) {
        for (size_t i = 0; i < cache->used; i++) {
            regex_free(cache->entries[i].value.handle);
        }
        awk_array_clear(cache);
    }
    struct regex *regex = awk_compile_regex(awk, source->data, source->size);
    awk_array_set(cache, key, (struct value){VALUE_HANDLE, .handle = regex});
    return regex;
}

struct text awk_regex_source(struct awk *awk, struct node *node) {
    return node->kind == NODE_REGEX ? text_of(string_retain(node->string)) : awk_text(awk, node);
}

struct regex *awk_regex_from(struct awk *awk, const struct node *node, const struct text *source) {
    return node->kind == NODE_REGEX && !awk->ignore_case ? node->regex
                                                         : awk_cached_regex(awk, source);
}

struct regex *awk_regex(struct awk *awk, struct node *node) {
    AUTO_TEXT struct text source = awk_regex_source(awk, node);
    return awk_regex_from(awk, node, &source);
}

void awk_refuse_match(struct awk *awk) {
    awk_fail(awk, "a regular expression needs too much time or memory for this text");
}

bool awk_search(struct awk *awk, struct regex *regex, const struct text *text, size_t start,
                struct regex_group *groups, size_t count) {
    enum regex_result result = regex_search(regex, text->data, text->size, start, groups, count);
    if (result == REGEX_TOO_HARD) {
        awk_refuse_match(awk);
    }
    return result == REGEX_MATCH;
}
