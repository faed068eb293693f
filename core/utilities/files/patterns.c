#include "utilities/files/patterns.h"

#include "utilities/files/path.h"
#include "utilities/input.h"

#include <fnmatch.h>
#include <string.h>

void patterns_add(struct patterns *patterns, const char *pattern) {
    buffer_append(&patterns->text, pattern, strlen(pattern) + 1);
}

void patterns_free(struct patterns *patterns) {
    buffer_free(&patterns->text);
}

static bool any_matches(const struct patterns *patterns, const char *name, int flags,
                        bool by_tails) {
    const char *text = buffer_data(&patterns->text);
    for (size_t at = 0; at < buffer_size(&patterns->text); at += strlen(text + at) + 1) {
        if (by_tails ? path_tail_matches(text + at, name, flags)
                     : fnmatch(text + at, name, flags) == 0) {
            return true;
        }
    }
    return false;
}

bool patterns_match(const struct patterns *patterns, const char *name, int flags) {
    return any_matches(patterns, name, flags, false);
}

bool patterns_match_tail(const struct patterns *patterns, const char *path, int flags) {
    return any_matches(patterns, path, flags, true);
}

void patterns_add_file(struct patterns *patterns, const char *name, int status) {
    for (char **line = input_require_list(name, '\n', status); *line; line++) {
        patterns_add(patterns, *line);
    }
}
