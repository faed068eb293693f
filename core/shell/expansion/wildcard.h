// Shell patterns. They run as automata, so no pattern needs backtracking.
#pragma once

#include "shell/support/str.h"

enum wildcard_flag { WILDCARD_UTF8 = 1, WILDCARD_EXTENDED = 2, WILDCARD_IGNORE_CASE = 4 };

// Groups nested more deeply than this are plain text.
enum { WILDCARD_MOST_GROUPS = 32, WILDCARD_MOST_NEGATIONS = 3 };

enum wildcard_step_kind {
    STEP_CHARACTER,
    STEP_ANY,
    STEP_SET,
    STEP_STAR,
    STEP_FORK,
    STEP_JUMP,
    STEP_NOT,
    STEP_MATCH
};

struct wildcard_step {
    enum wildcard_step_kind kind;
    uint32_t character;
    const char *set; // what follows the [
    size_t target;   // the other way of a fork, or what follows a jump or a negated group
};

struct wildcard {
    struct pool *pool;
    unsigned flags;
    const char *end; // of the pattern
    // Most patterns are one literal with perhaps a star on either side, and have no steps.
    struct str literal;
    bool star_before;
    bool star_after;
    struct wildcard_step *steps;
    size_t step_count;
};

// A backslash quotes the character after it. `pattern` must outlive the result.
struct wildcard wildcard_compile(struct pool *pool, const char *pattern, unsigned flags);
// Whether it can match anything but one text.
bool wildcard_is_pattern(const char *pattern, unsigned flags);
// The length of the extended group or bracket expression at `pattern`, or 0.
size_t wildcard_group_size(const char *pattern, const char *end, unsigned flags);
// The end of the bracket expression whose [ precedes `set`, or NULL if it has none.
const char *wildcard_test_set(const char *set, const char *end, unsigned flags, uint32_t character,
                              bool *is_member);

enum wildcard_search {
    SHORTEST_PREFIX,
    LONGEST_PREFIX,
    SHORTEST_SUFFIX,
    LONGEST_SUFFIX,
    LEFTMOST_LONGEST
};

struct wildcard_span {
    size_t start;
    size_t end;
};

bool wildcard_find(const struct wildcard *wildcard, const char *text, size_t size,
                   enum wildcard_search search, struct wildcard_span *found);
bool wildcard_matches(const struct wildcard *wildcard, const char *text, size_t size);
