#include "shell/expansion/wildcard.h"

#include <wctype.h>

static const char *read_character(const char *at, const char *end, unsigned flags,
                                  uint32_t *character) {
    at += *at == '\\' && at + 1 < end;
    at += character_at(flags & WILDCARD_UTF8, at, end - at, character);
    if (flags & WILDCARD_IGNORE_CASE) {
        *character = towlower(*character);
    }
    return at;
}

static bool is_in_class(const char *name, size_t size, uint32_t character) {
    char copy[8] = "";
    if (size >= sizeof copy || character >= STRAY_BYTE) {
        return false;
    }
    memcpy(copy, name, size);
    if (same_text(copy, "word")) {
        return character == '_' || iswalnum(character);
    }
    return same_text(copy, "ascii") ? character < 0x80 : iswctype(character, wctype(copy));
}

// The end of the name in [:name:], [=name=] or [.name.], or NULL.
static const char *name_end(const char *at, const char *end) {
    enum { LONGEST = 32 };
    if (end - at < 4 || *at != '[' || !is_one_of(at[1], ":=.")) {
        return NULL;
    }
    return memmem(at + 2, end - at - 2 < LONGEST ? end - at - 2 : LONGEST, (char[]){at[1], ']'}, 2);
}

static const char *read_member(const char *at, const char *end, unsigned flags,
                               uint32_t *character) {
    const char *close = name_end(at, end);
    const char *next = read_character(close ? at + 2 : at, end, flags, character);
    return close ? close + 2 : next;
}

const char *wildcard_test_set(const char *set, const char *end, unsigned flags, uint32_t character,
                              bool *is_member) {
    bool negated = set < end && (*set == '!' || *set == '^');
    uint32_t folded = flags & WILDCARD_IGNORE_CASE ? towlower(character) : character;
    bool found = false;
    const char *at = set + negated;
    for (const char *first = at; at < end && (*at != ']' || at == first);) {
        const char *close = name_end(at, end);
        if (close && at[1] == ':') {
            found |= is_in_class(at + 2, close - at - 2, character);
            at = close + 2;
            continue;
        }
        uint32_t low;
        at = read_member(at, end, flags, &low);
        uint32_t high = low;
        if (end - at > 1 && *at == '-' && at[1] != ']') {
            at = read_member(at + 1, end, flags, &high);
        }
        found |= folded >= low && folded <= high;
    }
    *is_member = found != negated;
    return at < end ? at + 1 : NULL;
}

static size_t set_size(const char *at, const char *end, unsigned flags) {
    bool is_member;
    const char *after = *at == '[' && memchr(at, ']', end - at)
                            ? wildcard_test_set(at + 1, end, flags, 0, &is_member)
                            : NULL;
    return after ? after - at : 0;
}

// The | or ) that ends an alternative, or `end`.
static const char *alternative_end(const char *at, const char *end, unsigned flags) {
    for (size_t depth = 0; at < end && (depth > 0 || (*at != '|' && *at != ')'));) {
        depth += (*at == '(') - (*at == ')');
        size_t size = *at == '\\' && at + 1 < end ? 2 : set_size(at, end, flags);
        at += size ? size : 1;
    }
    return at;
}

size_t wildcard_group_size(const char *pattern, const char *end, unsigned flags) {
    if (!(flags & WILDCARD_EXTENDED) || end - pattern < 3 || pattern[1] != '(' ||
        !is_one_of(*pattern, "?*+@!")) {
        return set_size(pattern, end, flags);
    }
    const char *at = pattern + 1;
    do {
        at = alternative_end(at + 1, end, flags);
    } while (at < end && *at == '|');
    return at < end ? at + 1 - pattern : 0;
}

bool wildcard_is_pattern(const char *pattern, unsigned flags) {
    for (bool in_brackets = false; *pattern; pattern++) {
        if (*pattern == '*' || *pattern == '?' || (*pattern == ']' && in_brackets) ||
            (flags & WILDCARD_EXTENDED && pattern[1] == '(' && is_one_of(*pattern, "+@!"))) {
            return true;
        }
        in_brackets = *pattern == '[' || (in_brackets && *pattern != '/');
        pattern += *pattern == '\\' && pattern[1];
    }
    return false;
}

static size_t add_step(struct wildcard *w, enum wildcard_step_kind kind, size_t target) {
    w->steps[w->step_count] = (struct wildcard_step){.kind = kind, .target = target};
    return w->step_count++;
}

struct nesting {
    int groups;
    int negations;
};

static void compile_sequence(struct wildcard *w, const char *at, const char *end,
                             struct nesting nesting);

static void compile_alternatives(struct wildcard *w, const char *at, const char *end,
                                 struct nesting nesting) {
    size_t jumps = SIZE_MAX; // chained through their targets until the end is known
    for (const char *bar; (bar = alternative_end(at, end, w->flags)) < end; at = bar + 1) {
        size_t fork = add_step(w, STEP_FORK, 0);
        compile_sequence(w, at, bar, nesting);
        jumps = add_step(w, STEP_JUMP, jumps);
        w->steps[fork].target = w->step_count;
    }
    compile_sequence(w, at, end, nesting);
    while (jumps != SIZE_MAX) {
        size_t earlier = w->steps[jumps].target;
        w->steps[jumps].target = w->step_count;
        jumps = earlier;
    }
}

static void compile_group(struct wildcard *w, const char *at, size_t size, struct nesting nesting) {
    size_t start = w->step_count;
    bool has_way_around = is_one_of(*at, "?*!");
    if (has_way_around) {
        add_step(w, *at == '!' ? STEP_NOT : STEP_FORK, 0);
    }
    compile_alternatives(w, at + 2, at + size - 1,
                         (struct nesting){nesting.groups + 1, nesting.negations + (*at == '!')});
    if (is_one_of(*at, "*+!")) {
        add_step(w, *at == '*' ? STEP_JUMP : *at == '+' ? STEP_FORK : STEP_MATCH, start);
    }
    if (has_way_around) {
        w->steps[start].target = w->step_count;
    }
}

static void compile_sequence(struct wildcard *w, const char *at, const char *end,
                             struct nesting nesting) {
    while (at < end) {
        bool too_deep = nesting.groups >= WILDCARD_MOST_GROUPS ||
                        (*at == '!' && nesting.negations >= WILDCARD_MOST_NEGATIONS);
        size_t size =
            too_deep ? set_size(at, end, w->flags) : wildcard_group_size(at, end, w->flags);
        // After a group that never closes, parentheses are plain text.
        nesting.groups = size == 0 && at[1] == '(' && is_one_of(*at, "?*+@!") ? WILDCARD_MOST_GROUPS
                                                                              : nesting.groups;
        if (size > 0 && *at == '[') {
            w->steps[add_step(w, STEP_SET, 0)].set = at + 1;
        } else if (size > 0) {
            compile_group(w, at, size, nesting);
        } else if (*at == '*' || *at == '?') {
            add_step(w, *at == '*' ? STEP_STAR : STEP_ANY, 0);
            size = 1;
        } else {
            size = read_character(at, end, w->flags,
                                  &w->steps[add_step(w, STEP_CHARACTER, 0)].character) -
                   at;
        }
        at += size;
    }
}

static bool compile_literal(struct wildcard *w, const char *at) {
    if (w->flags & WILDCARD_IGNORE_CASE) {
        return false;
    }
    for (; *at == '*'; at++) {
        w->star_before = true;
    }
    str_reserve(&w->literal, w->end - at);
    for (; *at && *at != '*'; at++) {
        if (*at == '?' || *at == '[' || (*at == '(' && w->flags & WILDCARD_EXTENDED)) {
            return false;
        }
        at += *at == '\\' && at[1];
        str_add_char(&w->literal, *at);
    }
    for (; *at == '*'; at++) {
        w->star_after = true;
    }
    w->star_after |= w->star_before && w->literal.size == 0;
    return !*at;
}

struct wildcard wildcard_compile(struct pool *pool, const char *pattern, unsigned flags) {
    size_t size = strlen(pattern);
    struct wildcard w = {
        .pool = pool, .flags = flags, .end = pattern + size, .literal = {.pool = pool}};
    if (!compile_literal(&w, pattern)) {
        w.steps = pool_take(pool, (2 * size + 1) * sizeof *w.steps);
        compile_sequence(&w, pattern, w.end, (struct nesting){0});
        add_step(&w, STEP_MATCH, 0);
    }
    return w;
}
