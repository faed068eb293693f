// ${name@letter}
#include "shell/expansion/expansion.h"
#include "shell/support/quoting.h"

// `text` is NULL for a variable without a value.
static const char *transform(struct shell *sh, char letter, const struct symbol *symbol,
                             const char *text) {
    struct str out = scratch_str(sh);
    const struct variable *variable = symbol ? symbol->variable : NULL;
    if (letter == 'a' || letter == 'A') {
        if (!variable) {
            return "";
        }
        str_add_text(&out, letter == 'A' && variable->attributes ? "declare -" : "");
        variable_add_letters(&out, variable->attributes);
        if (letter == 'a' || !(text || variable->attributes)) {
            return out.data;
        }
        str_format(&out, "%s%s%s", variable->attributes ? " " : "", symbol->name, text ? "=" : "");
    }
    if (!text) {
        return str_text(&out);
    }
    size_t size = strlen(text);
    size_t recased = letter == 'u' ? characters_skip(sh->utf8, text, size, 1) : size;
    switch (letter) {
    case 'E': escape_decode_all(&out, text, ESCAPES_ANSI_C, sh->utf8); break;
    case 'P': return expand_prompt(sh, text);
    case 'U':
    case 'u':
    case 'L':
        str_add_in_case(&out, sh->utf8, text, recased, letter == 'L' ? CASE_LOWER : CASE_UPPER);
        str_add_text(&out, text + recased);
        break;
    default: str_add_quoted(&out, text, QUOTING_ALWAYS, sh->utf8); break;
    }
    return str_text(&out);
}

// @A, @K and @k show an array as a whole.
static struct strings describe_array(struct shell *sh, char letter, const struct symbol *symbol) {
    struct strings items = scratch_strings(sh);
    struct str text = scratch_str(sh);
    const struct variable *variable = symbol->variable;
    struct array_cursor cursor = {0};
    if (letter == 'A') {
        variable_describe(sh, &text, symbol->name, variable);
        for (int i = 0; i < 2; i++) {
            strings_add(&items, strsep(&text.data, " "));
        }
    } else if (letter == 'K') {
        variable_add_elements(sh, &text, variable->array, true);
    }
    if (text.size > 0) {
        strings_add(&items, text.data);
    }
    for (const struct element *element;
         letter == 'k' && (element = array_next(variable->array, &cursor));) {
        strings_add(&items, element->key ? element->key : scratch_integer(sh, element->index));
        strings_add(&items, str_text(&element->value));
    }
    return items;
}

struct value parameter_transform(struct shell *sh, const struct part *part,
                                 const struct target *target) {
    char letter = part->parameter->variant;
    const struct symbol *symbol = target->place.symbol;
    struct value value = parameter_fetch(sh, target);
    if (!is_one_of(letter, "QEPAaKkUuL")) {
        if (value.is_set) {
            shell_error(sh, "%s: bad substitution", part->text);
            shell_fatal(sh);
        }
        return value_of_text(NULL);
    }
    if (!value.list) {
        return value_of_text(transform(sh, letter, symbol, value.is_set ? value.text : NULL));
    }
    if (symbol && symbol->variable && symbol->variable->array && is_one_of(letter, "AKk")) {
        value.items = describe_array(sh, letter, symbol);
        return value;
    }
    struct strings items = scratch_strings(sh);
    if (!symbol && letter == 'A' && value.is_set) {
        strings_add(&items, "set");
        strings_add(&items, "--");
        letter = 'Q';
    }
    size_t first = items.count;
    if (letter == 'a' && symbol && symbol->variable && !symbol->variable->has_value) {
        strings_add(&items, "");
    }
    // Copies, because a prompt may assign to the array.
    for (size_t i = 0; i < value.items.count; i++) {
        strings_add(&items, pool_copy_text(&sh->scratch, value.items.items[i]));
    }
    for (size_t i = first; i < items.count; i++) {
        items.items[i] = transform(sh, letter, symbol, items.items[i]);
    }
    value.items = items;
    return value;
}
