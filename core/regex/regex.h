// POSIX regular expressions with GNU's extensions, run by PCRE2. The leftmost match wins, and of
// those the longest. Texts are bytes, and may hold NULs and invalid UTF-8.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

enum regex_syntax {
    REGEX_BASIC,
    REGEX_EXTENDED,
    REGEX_AWK,
    REGEX_EMACS,
    REGEX_LITERAL,
    REGEX_PERL
};

// What a match must fill, as for grep -w and -x.
enum regex_extent { REGEX_ANYWHERE, REGEX_WORD, REGEX_WHOLE };

struct regex_options {
    enum regex_syntax syntax;
    bool utf8;
    bool ignore_case;
    bool multiline;      // ^ and $ also match at line breaks, which . and [^x] do not match
    bool strict;         // a repetition of nothing and a stray { are errors, as in sed and regcomp
    bool balanced;       // so is a stray ), as in sed
    bool checks_classes; // so is [:space:] outside brackets, as in grep and sed
    enum regex_extent extent;
};

struct regex;

// Offsets in the text. Both are -1 for a group that took no part.
struct regex_group {
    ptrdiff_t start;
    ptrdiff_t end;
};

enum regex_result { REGEX_TOO_HARD = -1, REGEX_NO_MATCH, REGEX_MATCH };

// NULL for a malformed expression.
struct regex *regex_compile(const char *text, size_t size, struct regex_options options,
                            struct error *error);
void regex_free(struct regex *regex);

// The number of groups, with the whole match as the first.
size_t regex_group_count(const struct regex *regex);

// The number of the group with this name, or -1.
int regex_group_named(const struct regex *regex, const char *name);

// Looks from `start` on; what lies before still counts for ^ and \b. It is quickest with no groups.
enum regex_result regex_search(struct regex *regex, const char *text, size_t size, size_t start,
                               struct regex_group *groups, size_t group_count);
