// Parses a sed script. Every jump in it stays within it.
//
// libraries: utility_objects
#include "utilities/sed/script.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct dialect dialect = {.is_extended = size & 1, .utf8 = size & 2, .is_posix = size % 7 == 0};
    struct script script;
    struct error error;
    size_t offset;
    sed_parse(&script, (const char *)data, size, dialect, &error, &offset);
    for (size_t i = 0; i < script.count; i++) {
        if (script.commands[i].target > script.count || offset > size) {
            abort();
        }
    }
    sed_script_free(&script);
    return 0;
}
