// Reads any text as a mode of chmod, as a size, and as a directive of printf.
//
// libraries: utility_objects
#include "utilities/count.h"
#include "utilities/directive.h"
#include "utilities/files/mode.h"

#include <stdlib.h>
#include <string.h>

static bool changes_only_permissions(const char *text, mode_t before) {
    mode_t after = before;
    return !mode_change(text, S_IWOTH, &after) || (after & ~ALLPERMS) == (before & ~ALLPERMS);
}

static bool count_is_also_size(const char *text) {
    int64_t count = 0;
    int64_t size = 0;
    bool is_size = count_parse_size(text, &size);
    return count_parse(text, &count) ? is_size && size == count : !is_size || size >= 0;
}

static bool directive_ends_within(const char *text) {
    struct directive directive;
    const char *letter = directive_parse_plain(text, &directive);
    return letter >= text && letter <= text + strlen(text) && directive.width >= 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = strndup((const char *)data, size);
    if (!changes_only_permissions(text, S_IFREG | S_IRUSR) ||
        !changes_only_permissions(text, S_IFDIR | ALLPERMS) || !count_is_also_size(text) ||
        !directive_ends_within(text)) {
        abort();
    }
    free(text);
    return 0;
}
