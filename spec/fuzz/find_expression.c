// Parses an expression of find, whose words are parted by spaces. It never evaluates one.
//
// libraries: utility_objects
#include "utilities/files/find.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char text[256] = "";
    char *words[sizeof text + 1] = {0};
    memcpy(text, data, size < sizeof text ? size : sizeof text - 1);
    char *rest = text;
    for (size_t i = 0; rest; i++) {
        words[i] = strsep(&rest, " ");
    }
    struct finder finder = {0};
    struct error error;
    find_parse(&finder, words, &error);
    find_free(&finder);
    return 0;
}
