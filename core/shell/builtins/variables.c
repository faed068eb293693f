// unset, let and getopts.
#include "shell/arithmetic/arithmetic.h"
#include "shell/builtins/builtins.h"

static int unset_function(struct shell *sh, const char *name) {
    struct symbol *symbol = symbol_find(sh, name);
    if (symbol && symbol->function.attributes & ATTRIBUTE_READONLY) {
        return shell_error(sh, "%s: cannot unset: readonly function", name);
    }
    if (symbol) {
        function_remove(symbol);
    }
    return 0;
}

static int unset_place(struct shell *sh, struct place *place) {
    place_take_all_as_key(place);
    struct variable *variable = place->symbol->variable;
    if (!variable) {
        return 0;
    }
    if (variable->attributes & ATTRIBUTE_READONLY) {
        sh->builtin_misused = true;
        return shell_error(sh, "%s: cannot unset: readonly variable", place->symbol->name);
    }
    if (!variable->array && (place->all || place->index != 0)) {
        return shell_error(sh, "%s: not an array variable", place->symbol->name);
    }
    if (place->out_of_range) {
        return shell_error(sh, "%s: bad array subscript", place->symbol->name);
    }
    if (!variable->array || !(place->is_element || place->all)) {
        variable_unset(sh, place->symbol);
    } else if (place->all) {
        array_free(variable->array);
        variable->array = array_new(false);
    } else {
        array_remove(variable->array, place->index, place->key);
    }
    return 0;
}

static int unset_one(struct shell *sh, const char *text, const struct call *call) {
    struct parameter_name name;
    if (flag(call, 'f')) {
        return unset_function(sh, text);
    }
    if (!place_parse_name(sh, text, &name)) {
        return flag(call, 'v') ? shell_invalid_name(sh, text) : unset_function(sh, text);
    }
    const struct variable *variable = name.symbol->variable;
    if (!variable) {
        return flag(call, 'v') || name.subscript ? 0 : unset_function(sh, text);
    }
    struct place place = place_of_symbol(name.symbol);
    if (flag(call, 'n')) {
        return variable->attributes & ATTRIBUTE_NAMEREF ? unset_place(sh, &place) : 0;
    }
    return place_resolve(sh, &name, &place) ? unset_place(sh, &place) : 1;
}

int builtin_unset(struct shell *sh, struct call *call) {
    if (flag(call, 'f') && flag(call, 'v')) {
        return shell_error(sh, "cannot simultaneously unset a function and a variable");
    }
    int status = 0;
    for (const char *name; !sh->unwind && (name = call_shift(call));) {
        status |= unset_one(sh, name, call);
    }
    return status;
}

int builtin_let(struct shell *sh, struct call *call) {
    if (call->count > 0 && same_text(*call->args, "--")) {
        call_shift(call);
    }
    if (call->count == 0) {
        return shell_error(sh, "expression expected");
    }
    int64_t number = 0;
    for (const char *text; (text = call_shift(call));) {
        if (!arith_evaluate_text(sh, text, &number)) {
            return 1;
        }
    }
    return number == 0;
}

// What one turn of getopts found.
struct parsed_option {
    char result;
    const char *argument;
    size_t index;
    size_t offset;
};

static void complain(struct shell *sh, struct parsed_option *parsed, bool silent, bool is_known) {
    const char *letter = pool_copy(&sh->scratch, &parsed->result, 1);
    const char *wanted = variable_get(sh, "OPTERR");
    parsed->argument = silent ? letter : NULL;
    parsed->result = silent && is_known ? ':' : '?';
    if (!silent && !(wanted && same_text(wanted, "0"))) {
        int line = sh->line;
        sh->line = 0;
        sh->builtin_name = NULL;
        shell_error(sh, "%s -- %s", is_known ? "option requires an argument" : "illegal option",
                    letter);
        sh->line = line;
    }
}

// False at the end of the options. `parsed->index` counts from 0.
static bool parse_option(struct shell *sh, const char *letters, const struct arguments *arguments,
                         struct parsed_option *parsed) {
    if (parsed->index >= arguments->count) {
        parsed->index = arguments->count;
        return false;
    }
    const char *word = arguments->items[parsed->index];
    if (parsed->offset == 0 || parsed->offset >= strlen(word)) {
        if (word[0] != '-' || !word[1]) {
            return false;
        }
        if (same_text(word, "--")) {
            parsed->index++;
            return false;
        }
        parsed->offset = 1;
    }
    parsed->result = word[parsed->offset++];
    const char *known = parsed->result == ':' ? NULL : strchr(letters, parsed->result);
    const char *rest = word + parsed->offset;
    bool takes_value = known && known[1] == ':';
    if (takes_value || !*rest) {
        parsed->index++;
        parsed->offset = 0;
    }
    if (takes_value) {
        parsed->argument = *rest                              ? rest
                           : parsed->index < arguments->count ? arguments->items[parsed->index++]
                                                              : NULL;
    }
    if (!known || (takes_value && !parsed->argument)) {
        complain(sh, parsed, *letters == ':', known);
    }
    return true;
}

int builtin_getopts(struct shell *sh, struct call *call) {
    if (call->count < 2) {
        return call_usage(sh, call);
    }
    const char *letters = call_shift(call);
    const char *name = call_shift(call);
    const char *index_text = variable_get(sh, "OPTIND");
    int64_t index;
    if (!index_text || !integer_from_text(index_text, &index) || index < 1) {
        index = 1;
    }
    const struct symbol *position = variable_named(sh, "OPTIND");
    struct parsed_option parsed = {'?', NULL, index - 1,
                                   position->variable ? position->variable->getopts_offset : 0};
    bool found = parse_option(
        sh, letters,
        call->count ? &(struct arguments){call->args, call->count, NULL} : &sh->arguments, &parsed);
    variable_set(sh, "OPTIND", scratch_integer(sh, (int64_t)parsed.index + 1));
    if (found && position->variable) {
        position->variable->getopts_offset = parsed.offset;
    }
    struct symbol *argument = variable_named(sh, "OPTARG");
    if (parsed.argument) {
        variable_set(sh, "OPTARG", parsed.argument);
    } else if (argument->variable && !(argument->variable->attributes & ATTRIBUTE_READONLY)) {
        variable_unset(sh, argument);
    }
    return !variable_set(sh, name, (char[]){parsed.result, 0}) || !found;
}
