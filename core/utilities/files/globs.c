#include "utilities/files/globs.h"

#include "utilities/input.h"
#include "utilities/path.h"

#include <fnmatch.h>
#include <string.h>

void globs_add(struct globs *globs, const char *pattern) {
    buffer_append(&globs->text, pattern, strlen(pattern) + 1);
}

void globs_free(struct globs *globs) {
    buffer_free(&globs->text);
}

static bool any_matches(const struct globs *globs, const char *name, int flags, bool by_tails) {
    const char *text = buffer_data(&globs->text);
    for (size_t at = 0; at < buffer_size(&globs->text); at += strlen(text + at) + 1) {
        if (by_tails ? path_tail_matches(text + at, name, flags)
                     : fnmatch(text + at, name, flags) == 0) {
            return true;
        }
    }
    return false;
}

bool globs_match(const struct globs *globs, const char *name, int flags) {
    return any_matches(globs, name, flags, false);
}

bool globs_match_tail(const struct globs *globs, const char *path, int flags) {
    return any_matches(globs, path, flags, true);
}

void globs_add_file(struct globs *globs, const char *name) {
    for (char **line = input_require_list(name, '\n'); *line; line++) {
        globs_add(globs, *line);
    }
}
