// Finds any of many fixed strings, in a time that does not depend on their number.
#pragma once

#include "regex/regex.h"
#include "utilities/input.h"

struct string_set;

// With `options.ignore_case`, the strings must be ASCII.
struct string_set *string_set_new(struct regex_options options);
void string_set_add(struct string_set *set, struct span string);

// The leftmost match from `start` on, and of those the longest.
bool string_set_find(const struct string_set *set, struct span text, size_t start,
                     struct regex_group *match);
