// Variables as text that the shell can read back.
#include "shell/support/quoting.h"
#include "shell/variables/variables.h"

#include <inttypes.h>

void variable_add_letters(struct str *out, unsigned attributes) {
    for (const char *letter = ATTRIBUTE_LETTERS; *letter; letter++, attributes >>= 1) {
        if (attributes & 1) {
            str_add_char(out, *letter);
        }
    }
}

void variable_add_elements(struct shell *sh, struct str *out, const struct array *array,
                           bool as_pairs) {
    struct array_cursor cursor = {0};
    size_t left = array->count;
    str_add_text(out, as_pairs ? "" : "(");
    for (const struct element *element; (element = array_next(array, &cursor));) {
        str_add_text(out, as_pairs ? "" : "[");
        if (element->key) {
            str_add_quoted(out, element->key, QUOTING_KEY, sh->utf8);
        } else {
            str_format(out, "%" PRId64, element->index);
        }
        str_add_text(out, as_pairs ? " " : "]=");
        str_add_quoted(out, str_text(&element->value), QUOTING_DOUBLE, sh->utf8);
        str_add_text(out, --left > 0 || element->key ? " " : "");
    }
    str_add_text(out, as_pairs ? "" : ")");
}

void variable_describe(struct shell *sh, struct str *out, const char *name,
                       const struct variable *variable) {
    str_add_text(out, variable->attributes ? "declare -" : "declare --");
    variable_add_letters(out, variable->attributes);
    str_format(out, " %s%s", name, variable->has_value ? "=" : "");
    if (variable->has_value && variable->array) {
        variable_add_elements(sh, out, variable->array, false);
    } else if (variable->has_value) {
        str_add_quoted(out, str_text(&variable->value), QUOTING_DOUBLE, sh->utf8);
    }
}
