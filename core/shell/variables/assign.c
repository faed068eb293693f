// Assignments as scripts write them.
#include "shell/arithmetic/arithmetic.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"

static struct list_item **add_item(struct shell *sh, struct list_item **tail,
                                   struct list_item item) {
    *tail = pool_take(&sh->scratch, sizeof item);
    **tail = item;
    return &(*tail)->next;
}

struct list_item *list_expand(struct shell *sh, const struct array_item *items, bool associative) {
    struct list_item *first = NULL;
    struct list_item **tail = &first;
    for (const struct array_item *next = items; next && !sh->unwind; next = next->next) {
        struct array_item item = *next;
        if (item.subscript && !associative && sh->options[OPTION_BRACEEXPAND] &&
            brace_expand(sh, item.word->text).count > 1) {
            item.subscript = NULL;
        }
        if (associative && !items->subscript) {
            tail = add_item(
                sh, tail,
                (struct list_item){.value = expand_string(sh, item.word, WORD_PLAIN).data});
        } else if (item.subscript) {
            const char *key = expand_string(sh, &item.subscript->key, WORD_KEY).data;
            const char *value =
                expand_string(sh, &item.value, associative ? WORD_KEY : WORD_VALUE).data;
            tail = add_item(sh, tail, (struct list_item){NULL, key, item.append, value});
        } else {
            struct strings fields = scratch_strings(sh);
            expand_word(sh, item.word, &fields);
            for (size_t i = 0; i < fields.count; i++) {
                tail = add_item(sh, tail, (struct list_item){.value = fields.items[i]});
            }
        }
    }
    return first;
}

static bool assign_keys(struct shell *sh, struct place *place, struct variable *variable,
                        const struct list_item *item, const struct array *old) {
    bool in_pairs = item && !item->key;
    for (; item; item = item->next) {
        struct list_item entry = *item;
        if (in_pairs) {
            entry = (struct list_item){.key = item->value,
                                       .value = item->next ? item->next->value : ""};
            item = item->next ? item->next : item;
        }
        if (!entry.key) {
            shell_error(sh, "%s: %s: must use subscript when assigning associative array",
                        place->symbol->name, entry.value);
            continue;
        }
        if (!*entry.key) {
            shell_error(sh, "%s: bad array subscript", place->symbol->name);
            continue;
        }
        place->key = entry.key;
        if (old && entry.append) {
            const struct str *before = array_find(old, 0, entry.key);
            str_set(array_insert(variable->array, 0, entry.key), before ? str_text(before) : "",
                    before ? before->size : 0);
        }
        if (!variable_store(sh, variable, place, entry.value, strlen(entry.value), entry.append)) {
            return false;
        }
    }
    return true;
}

static bool assign_indexes(struct shell *sh, struct place *place, struct variable *variable,
                           const struct list_item *item) {
    for (int64_t next = array_end(variable->array); item; item = item->next) {
        place->index = next;
        if (item->key && !arith_evaluate_text(sh, item->key, &place->index)) {
            shell_unwind(sh, UNWIND_INPUT, 1);
            return false;
        }
        if (item->key && place->index < 0) {
            place->index = (int64_t)((uint64_t)place->index + (uint64_t)array_end(variable->array));
        }
        if (place->index < 0 || (item->key && !*item->key)) {
            shell_error(sh, "[%s]=%s: bad array subscript", item->key ? item->key : "",
                        item->value);
            continue;
        }
        if (!variable_store(sh, variable, place, item->value, strlen(item->value), item->append)) {
            return false;
        }
        next = (int64_t)((uint64_t)place->index + 1);
    }
    return true;
}

bool list_assign(struct shell *sh, struct symbol *symbol, struct variable *variable,
                 const struct list_item *items, bool append) {
    variable_make_array(variable, false);
    variable->has_value = true;
    variable->computed = NULL;
    bool associative = variable->array->associative;
    struct array *old = append ? NULL : variable->array;
    if (old) {
        variable->array = array_new(associative);
    }
    struct place place = place_of_symbol(symbol);
    bool assigned = associative ? assign_keys(sh, &place, variable, items, old)
                                : assign_indexes(sh, &place, variable, items);
    array_free(old);
    variable_changed(sh, symbol);
    return assigned;
}

static bool run_list_assignment(struct shell *sh, const struct assignment *assignment) {
    struct place place;
    if (!place_resolve(sh, &assignment->name, &place)) {
        return false;
    }
    if (place.is_element || place.all) {
        shell_error(sh, "%s: cannot assign list to array member", assignment->name.text);
        return false;
    }
    if (sh->options[OPTION_XTRACE]) {
        trace_line(sh, scratch_format(sh, "%s%s=%s", assignment->name.text,
                                      assignment->append ? "+" : "", assignment->value.text));
    }
    const struct variable *old = place.symbol->variable;
    const struct list_item *items =
        list_expand(sh, assignment->items, old && old->attributes & ATTRIBUTE_ASSOCIATIVE);
    struct variable *variable = sh->unwind ? NULL : variable_for_writing(sh, place.symbol);
    return variable && list_assign(sh, place.symbol, variable, items, assignment->append);
}

bool assignment_run(struct shell *sh, struct assignment *assignment) {
    if (assignment->is_list) {
        return run_list_assignment(sh, assignment);
    }
    struct str value = expand_string(sh, &assignment->value, WORD_VALUE);
    if (sh->unwind) {
        return false;
    }
    if (sh->options[OPTION_XTRACE]) {
        trace_assignment(sh, assignment, value.data);
    }
    struct place place;
    return place_resolve(sh, &assignment->name, &place) &&
           place_set(sh, &place, value.data, value.size, assignment->append);
}

void assignment_run_temporary(struct shell *sh, struct word *word) {
    struct assignment *assignment = assignment_of_word(sh, word);
    if (assignment->name.subscript) {
        shell_invalid_name(sh, assignment->name.text);
        return;
    }
    struct str value = expand_string(sh, &assignment->value, WORD_VALUE);
    struct place place;
    if (sh->unwind || !place_resolve(sh, &assignment->name, &place)) {
        return;
    }
    if (place.symbol->variable && !variable_for_writing(sh, place.symbol)) {
        if (sh->options[OPTION_ERREXIT]) {
            shell_fatal(sh);
        } else if (sh->options[OPTION_POSIX]) {
            shell_unwind(sh, UNWIND_COMMAND, 1);
        }
        return;
    }
    const struct str *old = assignment->append ? place_get(sh, &place) : NULL;
    const char *text = old ? scratch_format(sh, "%s%s", str_text(old), value.data) : value.data;
    if (sh->options[OPTION_XTRACE]) {
        trace_assignment(sh, assignment, value.data);
    }
    struct variable *variable = variable_in_scope(place.symbol, sh->scope);
    variable->attributes = ATTRIBUTE_EXPORT;
    place = place_of_symbol(place.symbol);
    variable_store(sh, variable, &place, text, strlen(text), false);
}
