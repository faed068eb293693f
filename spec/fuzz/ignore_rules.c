// Reads a path and an ignore file. A glob must agree with fnmatch where their syntax is the same.
//
// sources: core/search/glob.c core/search/rules.c
#include "base/cleanup.h"
#include "base/memory.h"
#include "search/glob.h"
#include "search/rules.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *path = memcpy(memory_zeroed(size + 1), data, size);
    char *text = path;
    strsep(&text, "\n");
    if (!text) {
        return 0;
    }
    AUTO_BUFFER struct buffer globs = {0};
    struct error error;
    if (size < 40 && !strpbrk(text, "[{\\") && !strstr(text, "**") &&
        glob_expand(text, &globs, &error) == 0 &&
        glob_matches(buffer_data(&globs), path) != (fnmatch(text, path, FNM_PATHNAME) == 0)) {
        abort();
    }
    struct rules rules = {0};
    rules_add_file(&rules, text);
    const char *slash = strrchr(path, '/');
    rules_judge(&rules, path, slash ? slash + 1 : path, size % 2);
    rules_free(&rules);
    return 0;
}
