// Finds the lines that a regular expression matches. Text is UTF-8, in which invalid bytes match
// nothing. A line ends at LF or CRLF, and no match reaches beyond one.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct pattern; // can be shared between threads
struct matcher; // one thread's use of a pattern

struct line {
    const char *start;
    const char *end;  // before its ending
    const char *next; // after it
};

// The line that starts at `start`, in a text that stops at `limit`.
struct line line_at(const char *start, const char *limit);

// The start of the line that holds `at`, in a text that begins at `text`.
const char *line_start(const char *text, const char *at);

// NULL for a malformed expression.
struct pattern *pattern_compile(const char *text, bool literal, bool ignore_case,
                                struct error *error);
void pattern_free(struct pattern *pattern);

struct matcher *matcher_new(const struct pattern *pattern, int64_t deadline);
void matcher_free(struct matcher *matcher);

enum match { MATCH_NONE, MATCH_FOUND, MATCH_TOO_HARD };

// Looks for the first matching line from `start` on. A line that takes too much backtracking or
// memory gives MATCH_TOO_HARD, as does the deadline.
enum match matcher_next(struct matcher *matcher, const char *start, const char *limit,
                        struct line *line);
