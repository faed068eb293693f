#include "search/pattern.h"

#include "base/memory.h"
#include "search/deadline.h"
#include "search/sieve.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BACKTRACKS = 10000000, FIRST_STACK = 32 << 10, MOST_STACK = 16 << 20 };

#define TEXT_OPTIONS (PCRE2_UTF | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C)

struct pattern {
    pcre2_code *code;
    pcre2_code *sieve; // NULL where there is none
};

struct matcher {
    const struct pattern *pattern;
    int64_t deadline;
    pcre2_match_data *data;
    pcre2_match_context *limits;
    pcre2_jit_stack *stack;
};

struct line line_at(const char *start, const char *limit) {
    const char *feed = memchr(start, '\n', (size_t)(limit - start));
    if (!feed) {
        return (struct line){start, limit, limit};
    }
    return (struct line){start, feed - (feed > start && feed[-1] == '\r'), feed + 1};
}

const char *line_start(const char *text, const char *at) {
    const char *feed = memrchr(text, '\n', (size_t)(at - text));
    return feed ? feed + 1 : text;
}

static pcre2_code *compile(const char *text, uint32_t options, struct error *error) {
    int fault;
    PCRE2_SIZE offset;
    pcre2_code *code =
        pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, options, &fault, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(fault, message, sizeof message);
        error_set(error, 0, "the pattern is malformed at offset %zu: %s", offset, message);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE); // where this is barred, PCRE2 interprets
    return code;
}

// PCRE2 takes these, but would quietly find nothing of what their writer meant.
static int refuse_misleading(const char *text, bool literal, struct error *error) {
    bool has_feed = strchr(text, '\n') != NULL;
    bool in_class = false;
    for (const char *at = text; !literal && at[0] && at[1] && strncmp(at, "\\Q", 2) != 0; at++) {
        if (*at != '\\') {
            in_class = *at == '[' || (in_class && *at != ']');
        } else if (*++at == 'n') {
            has_feed = has_feed || !in_class;
        } else if (!in_class && (*at == '<' || *at == '>')) {
            return error_set(error, 0,
                             "\\%c is ambiguous: write \\b for the edge of a word, or a plain %c",
                             *at, *at);
        }
    }
    return has_feed ? error_set(error, 0,
                                "the pattern has a line break, but a match lies within one line")
                    : 0;
}

struct pattern *pattern_compile(const char *text, bool literal, bool ignore_case,
                                struct error *error) {
    if (refuse_misleading(text, literal, error) < 0) {
        return NULL;
    }
    uint32_t options = literal ? PCRE2_LITERAL | PCRE2_UTF | PCRE2_MATCH_INVALID_UTF : TEXT_OPTIONS;
    pcre2_code *code = compile(text, options | (ignore_case ? PCRE2_CASELESS : 0), error);
    if (!code) {
        return NULL;
    }
    struct pattern *pattern = memory_zeroed(sizeof *pattern);
    *pattern = (struct pattern){code, sieve_compile(text, literal, ignore_case)};
    return pattern;
}

void pattern_free(struct pattern *pattern) {
    if (pattern) {
        pcre2_code_free(pattern->code);
        pcre2_code_free(pattern->sieve);
        free(pattern);
    }
}

struct matcher *matcher_new(const struct pattern *pattern, int64_t deadline) {
    struct matcher *matcher = memory_zeroed(sizeof *matcher);
    *matcher = (struct matcher){
        .pattern = pattern,
        .deadline = deadline,
        .data = pcre2_match_data_create(1, NULL),
        .limits = pcre2_match_context_create(NULL),
        .stack = pcre2_jit_stack_create(FIRST_STACK, MOST_STACK, NULL),
    };
    if (!matcher->data || !matcher->limits) {
        abort(); // out of memory, as in memory.h
    }
    pcre2_set_match_limit(matcher->limits, MOST_BACKTRACKS);
    pcre2_set_heap_limit(matcher->limits, MOST_STACK >> 10);
    pcre2_jit_stack_assign(matcher->limits, NULL, matcher->stack);
    return matcher;
}

void matcher_free(struct matcher *matcher) {
    if (matcher) {
        pcre2_match_data_free(matcher->data);
        pcre2_match_context_free(matcher->limits);
        pcre2_jit_stack_free(matcher->stack);
        free(matcher);
    }
}

static enum match run(struct matcher *matcher, const char *start, const char *end) {
    int result = pcre2_match(matcher->pattern->code, (PCRE2_SPTR)start, (size_t)(end - start), 0, 0,
                             matcher->data, matcher->limits);
    return result >= 0 ? MATCH_FOUND : result == PCRE2_ERROR_NOMATCH ? MATCH_NONE : MATCH_TOO_HARD;
}

enum match matcher_next(struct matcher *matcher, const char *start, const char *limit,
                        struct line *line) {
    const struct pattern *pattern = matcher->pattern;
    enum match match = MATCH_NONE;
    for (; match == MATCH_NONE && start < limit; start = line->next) {
        if (deadline_passed(matcher->deadline)) {
            return MATCH_TOO_HARD;
        }
        if (pattern->sieve) {
            const char *candidate = sieve_find(pattern->sieve, matcher->data, start, limit);
            if (!candidate) {
                return MATCH_NONE;
            }
            start = line_start(start, candidate);
        }
        *line = line_at(start, limit);
        match = run(matcher, line->start, line->end);
    }
    return match;
}
