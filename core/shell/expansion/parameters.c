// Finds a parameter's value, and applies the operators that test it.
#include "shell/expansion/expansion.h"

#include <stdlib.h>

static struct value fetch_special(struct shell *sh, const char *name) {
    const struct arguments *arguments = &sh->arguments;
    struct str letters = scratch_str(sh);
    switch (*name) {
    case '@':
    case '*':
        return (struct value){.is_set = arguments->count > 0,
                              .list = *name,
                              .text = "",
                              .items = {arguments->items, arguments->count, 0, &sh->scratch}};
    case '#': return value_of_text(scratch_integer(sh, (int64_t)arguments->count));
    case '?': return value_of_text(scratch_integer(sh, sh->status));
    case '$': return value_of_text(scratch_integer(sh, shell_pid(sh)));
    case '!':
        return value_of_text(sh->last_background ? scratch_integer(sh, sh->last_background) : NULL);
    case '-': shell_option_letters(sh, &letters); return value_of_text(str_text(&letters));
    default: break;
    }
    size_t position = name[1] ? strtoul(name, NULL, 10) : (size_t)(*name - '0');
    return value_of_text(position == 0                  ? sh->name
                         : position <= arguments->count ? arguments->items[position - 1]
                                                        : NULL);
}

static struct value fetch_all(struct shell *sh, const struct place *place, bool keys) {
    struct value value = {.list = place->all, .text = "", .items = scratch_strings(sh)};
    const struct variable *variable =
        place->symbol && !place->out_of_range ? variable_current(sh, place->symbol) : NULL;
    struct array_cursor cursor = {0};
    if (variable && variable->array) {
        for (const struct element *element; (element = array_next(variable->array, &cursor));) {
            strings_add(&value.items, !keys          ? str_text(&element->value)
                                      : element->key ? element->key
                                                     : scratch_integer(sh, element->index));
        }
    } else if (variable && variable->has_value) {
        strings_add(&value.items, keys ? "0" : str_text(&variable->value));
    }
    value.is_set = value.items.count > 0;
    return value;
}

struct value parameter_fetch(struct shell *sh, const struct target *target) {
    if (!target->place.symbol) {
        return fetch_special(sh, target->name);
    }
    if (target->place.all) {
        return fetch_all(sh, &target->place, false);
    }
    const struct str *text = place_get(sh, &target->place);
    return text ? (struct value){.is_set = true, .text = str_text(text), .size = text->size}
                : value_of_text(NULL);
}

static void resolve(struct shell *sh, const struct parameter_name *name, struct target *target) {
    target->name = name->text;
    if (!name->symbol) {
        target->place = place_of_symbol(NULL);
    } else if (!place_resolve(sh, name, &target->place)) {
        target->place.out_of_range = true;
    } else if (target->place.out_of_range) {
        shell_error(sh, "%s: bad array subscript", name->symbol->name);
        if (sh->options[OPTION_ERREXIT]) {
            shell_fatal(sh);
        }
    }
}

// Makes the target the parameter that its value names.
static void follow_indirection(struct shell *sh, struct target *target) {
    struct value value = parameter_fetch(sh, target);
    const char *text = value.list ? strings_join(&value.items, " ").data
                                  : pool_copy_text(&sh->scratch, value.text);
    struct parameter_name name;
    if (!value.is_set && target->place.symbol && !target->place.symbol->variable) {
        shell_error(sh, "%s: invalid indirect expansion", target->name);
        shell_abandon(sh);
    } else if (!value.is_set) {
        *target = (struct target){scratch_format(sh, "!%s", target->name),
                                  place_of_symbol(variable_named(sh, ""))};
    } else if (!*text || text[parameter_name_compile(sh, &sh->scratch, text, &name)]) {
        shell_error(sh, "%s: invalid variable name", text);
        shell_abandon(sh);
    } else {
        resolve(sh, &name, target);
    }
}

static struct value list_names(struct shell *sh, const struct parameter *parameter) {
    struct value value = {.list = parameter->variant, .items = scratch_strings(sh)};
    const char *prefix = parameter->name.text;
    for (struct symbol **symbol = symbols_sorted(sh); *symbol; symbol++) {
        if ((*symbol)->variable && (*symbol)->variable->has_value &&
            has_prefix((*symbol)->name, prefix)) {
            strings_add(&value.items, (*symbol)->name);
        }
    }
    return value;
}

static struct value measure(struct shell *sh, const struct target *target) {
    if (target->place.out_of_range) {
        shell_abandon(sh);
    }
    const struct variable *variable = target->place.symbol && target->place.all
                                          ? variable_current(sh, target->place.symbol)
                                          : NULL;
    if (variable && variable->array) {
        return value_of_text(scratch_integer(sh, (int64_t)variable->array->count));
    }
    struct value value = parameter_fetch(sh, target);
    return value_of_text(scratch_integer(
        sh, (int64_t)(value.list ? value.items.count
                                 : characters_count(sh->utf8, value.text, value.size))));
}

static bool is_empty(struct expansion *x, const struct value *value, bool quoted) {
    if (!value->list) {
        return value->size == 0;
    }
    bool has_separator = value->list == '@' || (!quoted && x->mode == EXPAND_FIELDS) ||
                         *separators_current(x->shell)->first;
    for (size_t i = 0; i < value->items.count; i++) {
        if (*value->items.items[i] || (i > 0 && has_separator)) {
            return false;
        }
    }
    return true;
}

static void assign_default(struct expansion *x, const struct parameter *parameter,
                           const struct target *target, bool quoted) {
    struct shell *sh = x->shell;
    struct str text = expand_parts(sh, parameter->operand, EXPAND_STRING);
    if (sh->unwind) {
        return;
    }
    if (!target->place.symbol || !*target->place.symbol->name) {
        shell_error(sh, "$%s: cannot assign in this way", target->name);
        shell_abandon(sh);
    } else if (!place_set(sh, &target->place, text.data, text.size, false)) {
        shell_abandon(sh);
    } else {
        struct value value = parameter_fetch(sh, target);
        field_add_value(x, &value, quoted);
    }
}

static void expand_test(struct expansion *x, const struct parameter *parameter,
                        const struct target *target, bool quoted) {
    struct shell *sh = x->shell;
    struct value value = parameter_fetch(sh, target);
    bool is_missing = !value.is_set || (parameter->colon && is_empty(x, &value, quoted));
    if (is_missing == (parameter->operation == PARAMETER_ALTERNATE)) {
        if (!is_missing || value.items.count == 0 || quoted) {
            field_add_value(x, &value, quoted);
        }
    } else if (parameter->operation == PARAMETER_ASSIGN) {
        assign_default(x, parameter, target, quoted);
    } else if (parameter->operation == PARAMETER_REQUIRE) {
        const char *usual = parameter->colon ? "parameter null or not set" : "parameter not set";
        shell_error(sh, "%s: %s", target->name,
                    parameter->operand ? expand_parts(sh, parameter->operand, EXPAND_STRING).data
                                       : usual);
        shell_fatal(sh);
    } else {
        expand_into(x, parameter->operand, quoted ? FROM_QUOTES : FROM_EXPANSION);
        x->started |= quoted;
    }
}

// For `set -u`. It looks at a variable without computing it, which would use up a RANDOM.
static bool check_bound(struct shell *sh, const struct parameter *parameter,
                        const struct target *target) {
    const struct symbol *symbol = target->place.symbol;
    const struct variable *variable = symbol ? symbol->variable : NULL;
    bool counts_elements = parameter->operation == PARAMETER_LENGTH && parameter->name.subscript;
    bool is_bound = counts_elements
                        ? variable && variable->array && variable->has_value
                        : target->place.all || (!symbol && is_one_of(*target->name, "@*")) ||
                              (variable && variable->computed && !variable->array) ||
                              parameter_fetch(sh, target).is_set;
    if (!is_bound) {
        shell_error(sh, "%s%s: unbound variable", symbol ? "" : "$", target->name);
        if (counts_elements) {
            shell_abandon(sh);
        } else {
            shell_fatal(sh);
        }
    }
    return is_bound;
}

static struct value apply_operator(struct shell *sh, const struct part *part,
                                   const struct target *target) {
    switch (part->parameter->operation) {
    case PARAMETER_VALUE: return parameter_fetch(sh, target);
    case PARAMETER_LENGTH: return measure(sh, target);
    case PARAMETER_NAMES: return list_names(sh, part->parameter);
    case PARAMETER_KEYS: return fetch_all(sh, &target->place, true);
    case PARAMETER_SLICE: return parameter_slice(sh, part->parameter, target);
    case PARAMETER_TRANSFORM: return parameter_transform(sh, part, target);
    default: return parameter_edit(sh, part->parameter, target);
    }
}

// For a nameref, ${!name} is the name at the end of its chain.
static const struct str *last_reference(struct shell *sh, const struct variable *variable) {
    for (int followed = 0; followed < LIMIT_NAMEREF_CHAIN; followed++) {
        const struct variable *next = variable_named(sh, str_text(&variable->value))->variable;
        variable =
            next && next->has_value && next->attributes & ATTRIBUTE_NAMEREF ? next : variable;
    }
    return &variable->value;
}

void expand_parameter(struct expansion *x, const struct part *part, bool quoted) {
    struct shell *sh = x->shell;
    const struct parameter *parameter = part->parameter;
    enum parameter_operator operation = parameter->operation;
    const struct variable *variable =
        parameter->name.symbol ? parameter->name.symbol->variable : NULL;
    bool is_whole = variable && variable->has_value && !variable->array && !variable->computed &&
                    !parameter->name.subscript;
    if (operation == PARAMETER_VALUE && is_whole &&
        parameter->indirect == !!(variable->attributes & ATTRIBUTE_NAMEREF)) {
        const struct str *text =
            parameter->indirect ? last_reference(sh, variable) : &variable->value;
        field_add(x, str_text(text), text->size, quoted ? FROM_QUOTES : FROM_EXPANSION);
        return;
    }
    struct target target;
    resolve(sh, &parameter->name, &target);
    if (parameter->indirect && !sh->unwind) {
        follow_indirection(sh, &target);
    }
    if (sh->unwind) {
        return;
    }
    if (operation >= PARAMETER_DEFAULT && operation <= PARAMETER_ALTERNATE) {
        expand_test(x, parameter, &target, quoted);
    } else if (!sh->options[OPTION_NOUNSET] || operation == PARAMETER_NAMES ||
               check_bound(sh, parameter, &target)) {
        struct value value = apply_operator(sh, part, &target);
        // With an empty IFS, these two stay one word even without quotes.
        if (value.list == '*' && (operation == PARAMETER_NAMES || operation == PARAMETER_KEYS) &&
            !quoted && !*separators_current(sh)->first) {
            value = value_of_text(
                strings_join(&value.items, operation == PARAMETER_KEYS ? " " : "").data);
        }
        field_add_value(x, &value, quoted);
    }
}
