// Dynamic scope. Each symbol has a stack of variables, and each scope knows what it added to them.
#include "base/memory.h"
#include "shell/variables/variables.h"

#include <stdlib.h>

void scope_enter(struct shell *sh, struct scope *scope, bool is_function) {
    *scope = (struct scope){.outer = sh->scope,
                            .depth = sh->scope ? sh->scope->depth + 1 : 1,
                            .is_function = is_function};
    sh->scope = scope;
}

static void clear_value(struct variable *variable) {
    str_free(&variable->value);
    array_free(variable->array);
    variable->array = NULL;
    variable->has_value = false;
}

// Returns the one that it hid.
static struct variable *free_variable(struct variable *variable) {
    struct variable *hidden = variable->hidden;
    clear_value(variable);
    free(variable);
    return hidden;
}

void variable_remove(struct symbol *symbol) {
    symbol->variable = free_variable(symbol->variable);
}

static struct symbol *symbol_at(const struct scope *scope, size_t index) {
    return ((struct symbol **)scope->symbols.data)[index];
}

static size_t symbol_count(const struct scope *scope) {
    return scope->symbols.size / sizeof(struct symbol *);
}

struct variable **scope_hide(struct shell *sh) {
    struct variable **hidden =
        pool_take(&sh->scratch, symbol_count(sh->scope) * sizeof(struct variable *));
    for (size_t i = 0; i < symbol_count(sh->scope); i++) {
        struct symbol *symbol = symbol_at(sh->scope, i);
        hidden[i] = symbol->variable;
        symbol->variable = hidden[i]->hidden;
        sh->separators.current &= !symbol->changed;
    }
    return hidden;
}

void scope_show(struct shell *sh, struct variable **hidden) {
    for (size_t i = 0; i < symbol_count(sh->scope); i++) {
        struct symbol *symbol = symbol_at(sh->scope, i);
        hidden[i]->hidden = symbol->variable;
        symbol->variable = hidden[i];
        sh->separators.current &= !symbol->changed;
    }
}

// The innermost variable takes the place of the one that it hides.
static void move_outward(struct symbol *symbol) {
    struct variable *variable = symbol->variable;
    symbol->variable = variable->hidden;
    variable->depth = variable->hidden ? variable->hidden->depth : 0;
    variable->outlasts_scope = false;
    if (symbol->variable) {
        variable_remove(symbol);
    }
    variable->hidden = symbol->variable;
    symbol->variable = variable;
}

void scope_leave(struct shell *sh, bool keep) {
    struct scope *scope = sh->scope;
    sh->scope = scope->outer;
    for (size_t i = 0; i < symbol_count(scope); i++) {
        struct symbol *symbol = symbol_at(scope, i);
        if (!symbol->variable || symbol->variable->depth != scope->depth) {
            continue;
        }
        if (keep || symbol->variable->outlasts_scope) {
            move_outward(symbol);
        } else {
            variable_remove(symbol);
        }
        variable_changed(sh, symbol);
    }
    free(scope->symbols.data);
    if (scope->saved_options) {
        memcpy(sh->options, scope->saved_options, FIRST_SHOPT);
        free(scope->saved_options);
    }
}

struct scope *scope_of_function(const struct shell *sh) {
    struct scope *scope = sh->scope;
    while (scope && !scope->is_function) {
        scope = scope->outer;
    }
    return scope;
}

struct variable *variable_in_scope(struct symbol *symbol, struct scope *scope) {
    int depth = scope ? scope->depth : 0;
    struct variable **link = &symbol->variable;
    while (*link && (*link)->depth > depth) {
        link = &(*link)->hidden;
    }
    if (*link && (*link)->depth == depth) {
        return *link;
    }
    struct variable *variable = memory_resize(NULL, sizeof *variable);
    *variable = (struct variable){.hidden = *link, .depth = depth};
    if (scope) {
        str_add(&scope->symbols, (const char *)&symbol, sizeof(struct symbol *));
    }
    return *link = variable;
}

bool variable_is_temporary(const struct shell *sh, const struct variable *variable) {
    const struct scope *scope = variable->depth > 0 ? sh->scope : NULL;
    while (scope && scope->depth != variable->depth) {
        scope = scope->outer;
    }
    return scope && !scope->is_function;
}

// NULL if it would hide a read-only global.
struct variable *variable_make_local(struct shell *sh, struct symbol *symbol, struct scope *scope) {
    struct variable *outer = symbol->variable;
    if (outer && outer->depth == 0 && outer->attributes & ATTRIBUTE_READONLY) {
        return NULL;
    }
    struct variable *variable = variable_in_scope(symbol, scope);
    if (!outer || outer == variable || variable->has_value) {
        return variable;
    }
    variable->attributes |= outer->attributes & ATTRIBUTE_EXPORT;
    bool is_temporary =
        outer->depth > scope->depth ||
        (scope->outer && !scope->outer->is_function && outer->depth == scope->outer->depth);
    if (is_temporary || sh->options[OPTION_LOCALVAR_INHERIT]) {
        variable->attributes =
            outer->attributes & ~(unsigned)(ATTRIBUTE_NAMEREF | ATTRIBUTE_READONLY);
        variable->has_value = outer->has_value;
        variable->array = outer->array ? array_copy(outer->array) : NULL;
        str_set(&variable->value, str_text(&outer->value), outer->value.size);
    }
    // An assignment before the call and the local are one variable.
    if (is_temporary && outer == variable->hidden) {
        variable->hidden = free_variable(outer);
    }
    return variable;
}

// A variable of the running function stays local. Any other uncovers what it hid.
void variable_unset(struct shell *sh, struct symbol *symbol) {
    struct variable *variable = symbol->variable;
    const struct scope *function = scope_of_function(sh);
    if (function && (variable->depth == function->depth ||
                     (variable->depth && sh->options[OPTION_LOCALVAR_UNSET]))) {
        clear_value(variable);
        variable->attributes = 0;
    } else {
        variable_remove(symbol);
    }
    variable_changed(sh, symbol);
}
