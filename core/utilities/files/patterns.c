#include "utilities/files/patterns.h"

#include <fnmatch.h>
#include <string.h>

void patterns_add(struct patterns *patterns, const char *pattern) {
    buffer_append(&patterns->text, pattern, strlen(pattern) + 1);
}

void patterns_free(struct patterns *patterns) {
    buffer_free(&patterns->text);
}

bool patterns_match(const struct patterns *patterns, const char *name, int flags) {
    const char *text = buffer_data(&patterns->text);
    for (size_t at = 0; at < buffer_size(&patterns->text); at += strlen(text + at) + 1) {
        if (fnmatch(text + at, name, flags) == 0) {
            return true;
        }
    }
    return false;
}

bool patterns_match_tail(const struct patterns *patterns, const char *path) {
    for (; path && patterns_exist(patterns);
         path = strchr(path, '/') ? strchr(path, '/') + 1 : NULL) {
        if (patterns_match(patterns, path, 0)) {
            return true;
        }
    }
    return false;
}
