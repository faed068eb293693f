// Backslash escapes, and quoting text so that the shell reads it back unchanged.
#pragma once

#include "shell/support/str.h"

// The dialects differ in octal numbers, \c and escaped quotes.
enum escape_dialect {
    ESCAPES_ANSI_C,
    ESCAPES_ECHO,
    ESCAPES_PRINTF_FORMAT,
    ESCAPES_PRINTF_ARGUMENT
};

// Decodes the escape whose backslash is at `text`. Returns what follows it, or NULL for the \c
// that ends output.
const char *escape_decode_one(struct str *out, const char *text, enum escape_dialect dialect,
                              bool utf8);
// Returns false if \c ended the output.
bool escape_decode_all(struct str *out, const char *text, enum escape_dialect dialect, bool utf8);

enum quoting {
    QUOTING_SINGLE,    // 'always', with control characters as they are
    QUOTING_ALWAYS,    // 'always', as ${name@Q}
    QUOTING_IF_NEEDED, // as `set`
    QUOTING_TRACE,     // the same, but single quotes come before $'...'
    QUOTING_DOUBLE,    // as `declare -p`
    QUOTING_KEY,       // double quotes if needed
    QUOTING_BACKSLASH, // as printf %q
};

void str_add_quoted(struct str *out, const char *text, enum quoting style, bool utf8);
