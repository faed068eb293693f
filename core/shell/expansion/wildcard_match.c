// Runs all paths through a pattern at once. Each remembers where in the text it began, and where
// two meet, the one whose beginning the search prefers goes on.
#include "shell/expansion/wildcard.h"

#include <sys/param.h>
#include <wctype.h>

static const size_t NONE = SIZE_MAX;

struct paths {
    size_t *starts; // by step; NONE where no path stands
    size_t *steps;
    size_t count;
};

struct machine {
    const struct wildcard *wildcard;
    const char *text;
    size_t size;
    bool prefers_late;
    struct paths now;
    struct paths next;
    size_t *work;
    size_t **resumes; // by negated group and offset: the start of a path that goes on from there
    size_t last_resume;
};

static struct paths new_paths(const struct wildcard *w) {
    size_t bytes = w->step_count * sizeof(size_t);
    return (struct paths){memset(pool_take(w->pool, bytes), 0xff, bytes), pool_take(w->pool, bytes),
                          0};
}

static struct machine new_machine(const struct wildcard *w, const char *text, size_t size) {
    return (struct machine){.wildcard = w,
                            .text = text,
                            .size = size,
                            .now = new_paths(w),
                            .next = new_paths(w),
                            .work = pool_take(w->pool, (w->step_count + 1) * 2 * sizeof(size_t))};
}

static bool is_better(const struct machine *m, size_t start, size_t than) {
    return than == NONE || (m->prefers_late ? start > than : start < than);
}

static bool enter_negation(struct machine *m, size_t step, size_t start, size_t at);

// Puts a path on a step of `next`, and on all that follow from it without reading.
static void add_path(struct machine *m, size_t step, size_t start, size_t at) {
    struct paths *paths = &m->next;
    size_t waiting = 0;
    m->work[waiting++] = step;
    while (waiting > 0) {
        step = m->work[--waiting];
        if (!is_better(m, start, paths->starts[step])) {
            continue;
        }
        if (paths->starts[step] == NONE) {
            paths->steps[paths->count++] = step;
        }
        paths->starts[step] = start;
        enum wildcard_step_kind kind = m->wildcard->steps[step].kind;
        if (kind == STEP_STAR || kind == STEP_FORK) {
            m->work[waiting++] = step + 1;
        }
        if (kind == STEP_FORK || kind == STEP_JUMP ||
            (kind == STEP_NOT && enter_negation(m, step, start, at))) {
            m->work[waiting++] = m->wildcard->steps[step].target;
        }
    }
}

static bool accepts(const struct wildcard *w, const struct wildcard_step *step,
                    uint32_t character) {
    bool is_member = false;
    switch (step->kind) {
    case STEP_CHARACTER:
        return step->character ==
               (w->flags & WILDCARD_IGNORE_CASE ? towlower(character) : character);
    case STEP_SET:
        wildcard_test_set(step->set, w->end, w->flags, character, &is_member);
        return is_member;
    default: return step->kind == STEP_ANY || step->kind == STEP_STAR;
    }
}

// Moves the paths that began by `latest` over one character. Returns the offset after it.
static size_t advance(struct machine *m, size_t at, size_t latest) {
    const struct wildcard *w = m->wildcard;
    struct paths moving = m->next;
    m->next = m->now;
    uint32_t character;
    at += character_at(w->flags & WILDCARD_UTF8, m->text + at, m->size - at, &character);
    for (size_t i = 0; i < moving.count; i++) {
        size_t step = moving.steps[i];
        size_t start = moving.starts[step];
        moving.starts[step] = NONE;
        if (start <= latest && accepts(w, &w->steps[step], character)) {
            add_path(m, step + (w->steps[step].kind != STEP_STAR), start, at);
        }
    }
    m->now = moving;
    m->now.count = 0;
    for (size_t step = 0; m->resumes && step < w->step_count; step++) {
        if (m->resumes[step] && m->resumes[step][at] != NONE) {
            add_path(m, w->steps[step].target, m->resumes[step][at], at);
        }
    }
    return at;
}

// Lets the path resume wherever the group does not match. True if that includes `at` itself.
static bool enter_negation(struct machine *m, size_t step, size_t start, size_t at) {
    const struct wildcard *w = m->wildcard;
    if (!m->resumes) {
        m->resumes = pool_zeroed(w->pool, w->step_count * sizeof(size_t *));
    }
    if (!m->resumes[step]) {
        m->resumes[step] = memset(pool_take(w->pool, (m->size + 1) * sizeof(size_t)), 0xff,
                                  (m->size + 1) * sizeof(size_t));
    }
    struct pool_mark mark = pool_mark(w->pool);
    struct machine inner = new_machine(w, m->text, m->size);
    size_t match = w->steps[step].target - 1;
    add_path(&inner, step + 1, 0, at);
    bool skips_nothing = inner.next.starts[match] == NONE;
    while (at < m->size) {
        at = advance(&inner, at, NONE);
        if (inner.next.starts[match] == NONE && is_better(m, start, m->resumes[step][at])) {
            m->resumes[step][at] = start;
            m->last_resume = MAX(at, m->last_resume);
        }
    }
    pool_release(w->pool, mark);
    return skips_nothing;
}

static bool find_by_steps(const struct wildcard *w, const char *text, size_t size,
                          enum wildcard_search search, struct wildcard_span *found) {
    struct machine m = new_machine(w, text, size);
    m.prefers_late = search == SHORTEST_SUFFIX;
    bool is_suffix = search == SHORTEST_SUFFIX || search == LONGEST_SUFFIX;
    *found = (struct wildcard_span){NONE, NONE};
    for (size_t at = 0;; at = advance(&m, at, found->start)) {
        if (at == 0 || (search >= SHORTEST_SUFFIX && found->start == NONE)) {
            add_path(&m, 0, at, at);
        }
        size_t start = m.next.starts[w->step_count - 1];
        if (start != NONE && start <= found->start && (!is_suffix || at == size)) {
            *found = (struct wildcard_span){start, at};
            if (search == SHORTEST_PREFIX) {
                break;
            }
        }
        if (at == size || (m.next.count == 0 && m.last_resume <= at)) {
            break;
        }
    }
    return found->start != NONE;
}

static const char *find_last(const char *text, size_t size, const struct str *literal) {
    if (literal->size == 0) {
        return text + size;
    }
    size_t starts = size - literal->size + 1;
    for (const char *at; (at = memrchr(text, literal->data[0], starts)); starts = at - text) {
        if (memcmp(at, literal->data, literal->size) == 0) {
            return at;
        }
    }
    return NULL;
}

static bool find_literal(const struct wildcard *w, const char *text, size_t size,
                         enum wildcard_search search, struct wildcard_span *found) {
    const struct str *literal = &w->literal;
    if (size < literal->size) {
        return false;
    }
    bool is_prefix = search <= LONGEST_PREFIX;
    bool is_suffix = search == SHORTEST_SUFFIX || search == LONGEST_SUFFIX;
    const char *at;
    if ((is_prefix && !w->star_before) || (is_suffix && !w->star_after)) {
        at = is_prefix ? text : text + size - literal->size;
        at = memcmp(at, literal->data, literal->size) == 0 ? at : NULL;
    } else if (search == SHORTEST_SUFFIX || search == LONGEST_PREFIX ||
               (search == LEFTMOST_LONGEST && w->star_before)) {
        at = find_last(text, size, literal);
    } else {
        at = memmem(text, size, literal->data, literal->size);
    }
    if (!at) {
        return false;
    }
    found->start = w->star_before && search != SHORTEST_SUFFIX ? 0 : (size_t)(at - text);
    found->end = w->star_after && search != SHORTEST_PREFIX ? size : at - text + literal->size;
    return true;
}

bool wildcard_find(const struct wildcard *wildcard, const char *text, size_t size,
                   enum wildcard_search search, struct wildcard_span *found) {
    if (!wildcard->steps) {
        return find_literal(wildcard, text, size, search, found);
    }
    struct pool_mark mark = pool_mark(wildcard->pool);
    bool matched = find_by_steps(wildcard, text, size, search, found);
    pool_release(wildcard->pool, mark);
    return matched;
}

bool wildcard_matches(const struct wildcard *wildcard, const char *text, size_t size) {
    struct wildcard_span found;
    return wildcard_find(wildcard, text, size, LONGEST_PREFIX, &found) && found.end == size;
}
