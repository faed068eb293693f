// Reads a regular expression and a line. The plain text that is drawn from the expression must
// never rule out a line that the expression matches.
//
// sources: core/search/literals.c core/search/pattern.c core/search/sieve.c
// libraries: pcre2
#include "search/pattern.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static enum match match(const char *expression, bool ignore_case, const char *line) {
    struct error error;
    struct pattern *pattern = pattern_compile(expression, false, ignore_case, &error);
    if (!pattern) {
        return MATCH_TOO_HARD;
    }
    struct matcher *matcher = matcher_new(pattern, 0);
    struct line found;
    enum match result = matcher_next(matcher, line, line + strlen(line), &found);
    matcher_free(matcher);
    pattern_free(pattern);
    return result;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char text[128] = "";
    char unsieved[sizeof text + 8];
    memcpy(text, data, size < sizeof text ? size : sizeof text - 1);
    char *line = text;
    strsep(&line, "\n");
    // A comment means nothing, but ends the search for plain text.
    snprintf(unsieved, sizeof unsieved, "(?#)%s", text);
    if (line && match(unsieved, size % 2, line) == MATCH_FOUND &&
        match(text, size % 2, line) == MATCH_NONE) {
        abort();
    }
    return 0;
}
