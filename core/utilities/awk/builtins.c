#include "utilities/awk/builtins.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "utilities/awk/awk.h"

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

struct view awk_builtin_isarray(struct awk *awk, const struct node *call) {
    struct value value = awk_any_value(awk, call->first);
    value_release(value);
    return number_view(value.type == VALUE_ARRAY);
}

struct view awk_builtin_typeof(struct awk *awk, const struct node *call) {
    struct value value = awk_any_value(awk, call->first);
    struct view view = view_of(value);
    const char *name = value.type == VALUE_ARRAY              ? "array"
                       : value.type == VALUE_UNSET            ? "untyped"
                       : value.type == VALUE_NUMBER           ? "number"
                       : view_is_numeric(&view, &(double){0}) ? "strnum"
                                                              : "string";
    value_release(value);
    return string_view(awk_string_new(name, strlen(name)));
}
