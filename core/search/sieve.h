// Plain text that every match of a pattern holds. It is sought across lines, at the speed of the
// vector instructions, so that the pattern itself runs on few.
#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdbool.h>

// `pattern` is valid for PCRE2, or `literal`. NULL where there is no such text.
pcre2_code *sieve_compile(const char *pattern, bool literal, bool ignore_case);

// The first place from `start` on where a match may be, or NULL.
const char *sieve_find(const pcre2_code *sieve, pcre2_match_data *data, const char *start,
                       const char *limit);
