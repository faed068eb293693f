#include "search/sieve.h"

#include "search/literals.h"

#include <string.h>

pcre2_code *sieve_compile(const char *pattern, bool literal, bool ignore_case) {
    static const char caseless[] = "(?i)";
    if (!literal && strncmp(pattern, caseless, strlen(caseless)) == 0) {
        pattern += strlen(caseless);
        ignore_case = true;
    }
    AUTO_BUFFER struct buffer expression = {0};
    if (!literal && !literals_required(pattern, &expression)) {
        return NULL;
    }
    buffer_append(&expression, "", 1);
    uint32_t options = ignore_case ? PCRE2_CASELESS | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : 0;
    pcre2_code *sieve = pcre2_compile(
        (PCRE2_SPTR)(literal ? pattern : buffer_data(&expression)), PCRE2_ZERO_TERMINATED,
        options | (literal ? PCRE2_LITERAL : 0), &(int){0}, &(PCRE2_SIZE){0}, NULL);
    if (sieve) {
        pcre2_jit_compile(sieve, PCRE2_JIT_COMPLETE); // where this is barred, PCRE2 interprets
    }
    return sieve;
}

const char *sieve_find(const pcre2_code *sieve, pcre2_match_data *data, const char *start,
                       const char *limit) {
    int result = pcre2_match(sieve, (PCRE2_SPTR)start, (size_t)(limit - start), 0, 0, data, NULL);
    if (result == PCRE2_ERROR_NOMATCH) {
        return NULL;
    }
    return result < 0 ? start : start + pcre2_get_ovector_pointer(data)[0];
}
