// Reading and writing variables and their elements.
#include "shell/arithmetic/arithmetic.h"
#include "shell/expansion/expansion.h"
#include "shell/variables/variables.h"

struct symbol *variable_symbol(struct shell *sh, const char *name, size_t size) {
    variables_load(sh);
    return symbol_intern(sh, name, size);
}

struct symbol *variable_named(struct shell *sh, const char *name) {
    return variable_symbol(sh, name, strlen(name));
}

// With assoc_expand_once, all that stands between the brackets is the key.
static bool parse_literal_key(struct shell *sh, const char *text, struct parameter_name *name) {
    size_t length = name_length(text);
    size_t size = strlen(text);
    if (length == 0 || size < length + 3 || text[length] != '[' || text[size - 1] != ']') {
        return false;
    }
    struct symbol *symbol = variable_symbol(sh, text, length);
    if (!symbol->variable || !(symbol->variable->attributes & ATTRIBUTE_ASSOCIATIVE)) {
        return false;
    }
    const char *key = pool_copy(&sh->scratch, text + length + 1, size - length - 2);
    *name = (struct parameter_name){
        .text = text, .symbol = symbol, .subscript = subscript_of_text(&sh->scratch, key)};
    name->subscript->key.compiled = true;
    name->subscript->key.constant = key;
    return true;
}

bool place_parse_name(struct shell *sh, const char *text, struct parameter_name *name) {
    if (sh->options[OPTION_ASSOC_EXPAND_ONCE] && parse_literal_key(sh, text, name)) {
        return true;
    }
    return is_name_start(*text) && !text[parameter_name_compile(sh, &sh->scratch, text, name)] &&
           !(name->subscript && name->subscript->key.size == 0);
}

static bool resolve_subscript(struct shell *sh, struct subscript *subscript, struct place *place) {
    const char *text = subscript->key.text;
    const struct variable *variable = place->symbol->variable;
    if ((*text == '@' || *text == '*') && !text[1]) {
        place->all = *text;
        return true;
    }
    place->is_element = true;
    if (variable && variable->attributes & ATTRIBUTE_ASSOCIATIVE) {
        place->key = expand_string(sh, &subscript->key, WORD_KEY).data;
        place->out_of_range = !*place->key;
        return !sh->unwind;
    }
    if (!arith_evaluate(sh, &subscript->index, &place->index)) {
        shell_unwind(sh, UNWIND_INPUT, 1);
        return false;
    }
    variable = variable_current(sh, place->symbol);
    if (place->index < 0 && variable && variable->array && !variable->array->associative) {
        place->index = (int64_t)((uint64_t)place->index + (uint64_t)array_end(variable->array));
    }
    place->out_of_range = place->index < 0 || !*text;
    return true;
}

bool place_resolve_slowly(struct shell *sh, const struct parameter_name *name,
                          struct place *place) {

    struct subscript *subscript = name->subscript;
    for (int followed = 0;; followed++) {
        const struct variable *variable = place->symbol->variable;
        struct parameter_name target;
        if (!variable || !(variable->attributes & ATTRIBUTE_NAMEREF) ||
            !place_parse_name(sh, pool_copy_text(&sh->scratch, str_text(&variable->value)),
                              &target)) {
            break;
        }
        if (followed == LIMIT_NAMEREF_CHAIN) {
            shell_error(sh, "warning: %s: circular name reference", name->symbol->name);
            return false;
        }
        if (target.subscript && subscript) {
            shell_invalid_name(sh, target.text);
            place->all = same_text(subscript->key.text, "@") ? '@' : 0;
            return false;
        }
        subscript = target.subscript ? target.subscript : subscript;
        place->symbol = target.symbol;
    }
    return !subscript || (shell_has_stack(sh) && resolve_subscript(sh, subscript, place));
}

bool place_of_text(struct shell *sh, const char *text, struct place *place) {
    struct parameter_name name;
    if (!place_parse_name(sh, text, &name)) {
        shell_invalid_name(sh, text);
        return false;
    }
    return place_resolve(sh, &name, place);
}

void place_take_all_as_key(struct place *place) {
    if (place->all && place->symbol->variable &&
        place->symbol->variable->attributes & ATTRIBUTE_ASSOCIATIVE) {
        *place = (struct place){
            .symbol = place->symbol, .is_element = true, .key = place->all == '@' ? "@" : "*"};
    }
}

const struct str *place_get(struct shell *sh, const struct place *place) {
    const struct variable *variable = variable_current(sh, place->symbol);
    if (!variable || place->out_of_range) {
        return NULL;
    }
    if (variable->array) {
        return array_find(variable->array, place->index, place->key);
    }
    return variable->has_value && place->index == 0 && !(variable->attributes & ATTRIBUTE_NAMEREF)
               ? &variable->value
               : NULL;
}

struct variable *variable_for_writing(struct shell *sh, struct symbol *symbol) {
    struct variable *variable =
        symbol->variable ? symbol->variable : variable_in_scope(symbol, NULL);
    if (variable->attributes & ATTRIBUTE_READONLY) {
        const char *builtin_name = sh->builtin_name;
        sh->builtin_name = NULL;
        shell_error(sh, "%s: readonly variable", symbol->name);
        sh->builtin_name = builtin_name;
        return NULL;
    }
    return variable;
}

void variable_make_array(struct variable *variable, bool associative) {
    if (variable->array) {
        return;
    }
    variable->array = array_new(associative);
    variable->attributes &= ~(unsigned)ATTRIBUTE_NAMEREF;
    variable->attributes |= associative ? ATTRIBUTE_ASSOCIATIVE : ATTRIBUTE_INDEXED;
    if (variable->has_value) {
        *array_insert(variable->array, 0, "0") = variable->value;
        variable->value = (struct str){0};
    }
}

void variable_changed(struct shell *sh, struct symbol *symbol) {
    if (symbol->changed) {
        symbol->changed(sh, symbol);
    }
}

static struct str convert_case(struct shell *sh, unsigned attributes, const struct str *old,
                               const char *text) {
    text = old ? scratch_format(sh, "%s%s", str_text(old), text) : text;
    size_t size = strlen(text);
    size_t capitals = attributes & ATTRIBUTE_UPPER     ? size
                      : attributes & ATTRIBUTE_CAPITAL ? characters_skip(sh->utf8, text, size, 1)
                                                       : 0;
    struct str converted = scratch_str(sh);
    str_add_in_case(&converted, sh->utf8, text, capitals, CASE_UPPER);
    str_add_in_case(&converted, sh->utf8, text + capitals, size - capitals, CASE_LOWER);
    return converted;
}

static bool evaluate_integer(struct shell *sh, const struct str *old, const char *text,
                             int64_t *number) {
    int64_t base = 0;
    if ((old && !arith_evaluate_text(sh, str_text(old), &base)) ||
        !arith_evaluate_text(sh, text, number)) {
        shell_unwind(sh, UNWIND_INPUT, 1);
        return false;
    }
    *number = (int64_t)((uint64_t)*number + (uint64_t)base);
    return true;
}

bool variable_store(struct shell *sh, struct variable *variable, const struct place *place,
                    const char *text, size_t size, bool append) {
    const struct str *old = !append ? NULL
                            : variable->array
                                ? array_find(variable->array, place->index, place->key)
                                : &variable->value;
    if (variable->attributes & ATTRIBUTE_INTEGER) {
        int64_t number;
        if (!evaluate_integer(sh, old, text, &number)) {
            return false;
        }
        text = scratch_integer(sh, number);
        size = strlen(text);
        append = false;
    } else if (variable->attributes & CASE_ATTRIBUTES) {
        struct str converted =
            convert_case(sh, variable->attributes, old, pool_copy(&sh->scratch, text, size));
        text = str_text(&converted);
        size = converted.size;
        append = false;
    }
    if (place->is_element) {
        variable_make_array(variable, false);
    }
    struct str *value = variable->array ? array_insert(variable->array, place->index, place->key)
                                        : &variable->value;
    if (append) {
        str_add(value, text, size);
    } else {
        str_set(value, text, size);
    }
    variable->getopts_offset = 0;
    variable->has_value = true;
    if (variable->computed) {
        variable_accept(sh, variable);
    }
    if (sh->options[OPTION_ALLEXPORT] && !variable->array) {
        variable->attributes |= ATTRIBUTE_EXPORT;
    }
    variable_changed(sh, place->symbol);
    return true;
}

bool place_set(struct shell *sh, const struct place *place, const char *text, size_t size,
               bool append) {
    struct variable *variable = place->symbol->variable;
    if (place->all) {
        struct place element = *place;
        place_take_all_as_key(&element);
        if (!element.all) {
            return place_set(sh, &element, text, size, append);
        }
    }
    if (place->out_of_range || place->all) {
        shell_error(sh, "%s: bad array subscript", place->symbol->name);
        return false;
    }
    struct parameter_name target;
    if (variable && variable->attributes & ATTRIBUTE_NAMEREF &&
        !place_parse_name(sh, text, &target)) {
        shell_invalid_name(sh, text);
        return false;
    }
    variable = variable_for_writing(sh, place->symbol);
    return variable && variable_store(sh, variable, place, text, size, append);
}

bool place_set_integer(struct shell *sh, const struct place *place, int64_t number) {
    char text[INTEGER_SIZE];
    size_t size = integer_to_text(text, number);
    return place_set(sh, place, text, size, false);
}

const char *variable_get(struct shell *sh, const char *name) {
    struct place place;
    const struct str *value =
        place_resolve(sh, &(struct parameter_name){.symbol = variable_named(sh, name)}, &place)
            ? place_get(sh, &place)
            : NULL;
    return value ? str_text(value) : NULL;
}

bool variable_set(struct shell *sh, const char *name, const char *text) {
    struct place place;
    return place_of_text(sh, name, &place) && place_set(sh, &place, text, strlen(text), false);
}

struct array *variable_fill_array(struct shell *sh, const char *name, bool keep) {
    struct place place;
    if (!place_of_text(sh, name, &place)) {
        return NULL;
    }
    if (place.is_element || place.all) {
        shell_invalid_name(sh, name);
        return NULL;
    }
    struct variable *variable = variable_for_writing(sh, place.symbol);
    if (!variable) {
        return NULL;
    }
    if (variable->attributes & ATTRIBUTE_ASSOCIATIVE) {
        shell_error(sh, "%s: not an indexed array", name);
        return NULL;
    }
    variable_make_array(variable, false);
    if (!keep) {
        array_free(variable->array);
        variable->array = array_new(false);
    }
    variable->has_value = true;
    return variable->array;
}
