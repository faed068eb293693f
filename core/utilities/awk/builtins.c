#include "utilities/awk/builtins.h"

#include "base/ascii.h"
#include "base/memory.h"

#include <string.h>

#define BUILTIN_ENTRY(name, least, arguments) {#name, least, arguments, awk_builtin_##name},

const struct builtin *awk_builtin_find(const char *name, size_t size) {
    static const struct builtin builtins[] = {AWK_BUILTINS(BUILTIN_ENTRY)};
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        if (is_word(name, size, builtins[i].name)) {
            return &builtins[i];
        }
    }
    return NULL;
}
