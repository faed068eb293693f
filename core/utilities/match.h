#pragma once

// Regular expressions, for a utility that ends when one is malformed or too hard for a text.

#include "regex/regex.h"
#include "utilities/span.h"
#include "utilities/utility.h"

static inline struct regex *match_compile(struct span text, struct regex_options options) {
    struct error error;
    struct regex *regex = regex_compile(text.data, text.size, options, &error);
    if (!regex) {
        utility_fail("%s", error.what);
    }
    return regex;
}

static inline struct regex *match_compile_basic(struct span text) {
    return match_compile(text, (struct regex_options){REGEX_BASIC, .utf8 = utf8_is_enabled()});
}

static inline bool match_find(struct regex *regex, struct span text, size_t start,
                              struct regex_group *groups, size_t group_count) {
    enum regex_result result =
        regex_search(regex, text.data, text.size, start, groups, group_count);
    if (result == REGEX_TOO_HARD) {
        utility_fail("the pattern backtracks too much");
    }
    return result == REGEX_MATCH;
}
