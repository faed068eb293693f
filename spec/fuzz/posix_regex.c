// Reads a byte of options, a POSIX expression and a text. A match lies within the text, and is
// found whether or not its groups are asked for.
//
// libraries: utility_objects
#include "base/memory.h"
#include "regex/regex.h"

#include <locale.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// Back-references take exponential time.
enum { LONGEST_EXPRESSION = 32, LONGEST_TEXT = 8 };

static void check(struct regex *regex, const char *text, size_t size) {
    struct regex_group groups[3];
    enum regex_result result = regex_search(regex, text, size, 0, groups, COUNT_OF(groups));
    enum regex_result quick = regex_search(regex, text, size, 0, NULL, 0);
    if (result != quick && result != REGEX_TOO_HARD) {
        abort();
    }
    for (size_t i = 0; result == REGEX_MATCH && i < COUNT_OF(groups); i++) {
        if (groups[i].start > groups[i].end || groups[i].end > groups[0].end ||
            groups[i].end > (ptrdiff_t)size) {
            abort();
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    setlocale(LC_CTYPE, "C.UTF-8");
    struct regex_options options = {
        .syntax = data[0] & 3,
        .utf8 = data[0] & 4,
        .ignore_case = data[0] & 8,
        .multiline = data[0] & 16,
        .strict = data[0] & 32,
    };
    const char *expression = (const char *)data + 1;
    const char *feed = memchr(expression, '\n', --size);
    size_t length = feed ? (size_t)(feed - expression) : size;
    struct error error;
    struct regex *regex = regex_compile(expression, length, options, &error);
    if (regex && feed && length <= LONGEST_EXPRESSION && size - length - 1 <= LONGEST_TEXT) {
        check(regex, feed + 1, size - length - 1);
    }
    regex_free(regex);
    return 0;
}
