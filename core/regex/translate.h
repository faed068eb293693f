// Rewrites a POSIX expression in the syntax of PCRE2.
#pragma once

#include "base/buffer.h"
#include "regex/regex.h"

struct regex_translation {
    // Holds no NUL, and has the same groups. It is meant for PCRE2_DOTALL and PCRE2_DOLLAR_ENDONLY,
    // which make no difference within one line.
    struct buffer text;
    struct buffer plain; // what it stands for, if `is_plain`
    bool is_plain;       // it matches one string only
    bool is_utf8;        // false, whatever was asked, if it has bytes that are no characters
    bool is_ascii;       // so it means the same on ASCII text with or without PCRE2_UTF
    bool needs_unicode;  // it could match differently if it saw bytes
    bool is_ambiguous;   // the match that backtracking finds first may not be the longest
};

// Returns -1 for a malformed expression. Free the translation in either case.
int regex_translate(const char *text, size_t size, struct regex_options options,
                    struct regex_translation *translation, struct error *error);
void regex_translation_free(struct regex_translation *translation);
