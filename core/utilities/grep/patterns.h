// The patterns of a grep or rg command, of which any may match. A malformed one, and one that is
// too hard for a text, end the process.
#pragma once

#include "regex/regex.h"
#include "utilities/input.h"

enum { GREP_TROUBLE = 2, PATTERNS_MOST_GROUPS = 32 };

struct patterns;

// A list has one pattern in each line.
void pattern_list_add(struct buffer *list, const char *text);
void pattern_list_add_file(struct buffer *list, const char *name, bool drops_returns);

// With `options.multiline`, a match may cover several lines.
struct patterns *patterns_compile(struct span list, struct regex_options options);

// The first line of a text that has a match, with its delimiter if it has one.
bool patterns_next_line(struct patterns *patterns, struct span text, char delimiter,
                        struct span *line);

// The number of the first group with this name, or -1.
int patterns_group_named(const struct patterns *patterns, const char *name);

// The leftmost match from `start` on, with up to PATTERNS_MOST_GROUPS groups.
bool patterns_find(struct patterns *patterns, struct span text, size_t start,
                   struct regex_group *groups, size_t group_count);
