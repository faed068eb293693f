// Reads a pattern and a text. Each search must agree with trying every piece of the text in turn.
//
// libraries: utility_objects
#include "shell/expansion/wildcard.h"

#include <stdlib.h>

static bool try_pieces(const struct wildcard *wildcard, const char *text, size_t size,
                       enum wildcard_search search, struct wildcard_span *best) {
    bool found = false;
    for (size_t start = 0; start <= (search <= LONGEST_PREFIX ? 0 : size); start++) {
        bool is_suffix = search == SHORTEST_SUFFIX || search == LONGEST_SUFFIX;
        for (size_t end = is_suffix ? size : start; end <= size; end++) {
            bool is_better = !found || search == SHORTEST_SUFFIX ||
                             (search != SHORTEST_PREFIX && start == best->start);
            if (is_better && wildcard_matches(wildcard, text + start, end - start)) {
                *best = (struct wildcard_span){start, end};
                found = true;
            }
        }
    }
    return found;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    enum { LONGEST_INPUT = 100, LONGEST_TEXT = 8 };
    struct pool pool = {0};
    char *text = pool_copy(&pool, (const char *)data, size < LONGEST_INPUT ? size : LONGEST_INPUT);
    const char *pattern = strsep(&text, "\n");
    if (text) {
        struct wildcard wildcard = wildcard_compile(&pool, pattern, WILDCARD_EXTENDED);
        size_t length = strnlen(text, LONGEST_TEXT);
        for (enum wildcard_search search = SHORTEST_PREFIX; search <= LEFTMOST_LONGEST; search++) {
            struct wildcard_span expected = {0};
            struct wildcard_span got;
            bool found = wildcard_find(&wildcard, text, length, search, &got);
            if (found != try_pieces(&wildcard, text, length, search, &expected) ||
                (found && (got.start != expected.start || got.end != expected.end))) {
                abort();
            }
        }
        wildcard = wildcard_compile(&pool, pattern,
                                    WILDCARD_EXTENDED | WILDCARD_UTF8 | WILDCARD_IGNORE_CASE);
        wildcard_matches(&wildcard, text, length);
    }
    pool_free(&pool);
    return 0;
}
