// declare, typeset, local, export and readonly.
#include "base/memory.h"
#include "shell/builtins/builtins.h"
#include "shell/builtins/listing.h"

struct request {
    const struct call *call;
    unsigned on;
    unsigned off;
    struct scope *scope; // where new variables go, or NULL
    bool global;
    bool only_marks; // export or readonly
};

// One argument.
struct declaration {
    struct parameter_name name;
    bool append;
    const char *value; // NULL without an =
    const struct list_argument *list;
};

static struct request read_request(const struct call *call) {
    struct request request = {.call = call, .global = flag(call, 'g')};
    for (unsigned i = 0; ATTRIBUTE_LETTERS[i]; i++) {
        const char *sign = flag(call, ATTRIBUTE_LETTERS[i]);
        if (sign) {
            *(*sign == '-' ? &request.on : &request.off) |= 1U << i;
        }
    }
    for (unsigned one = ATTRIBUTE_CAPITAL; one & CASE_ATTRIBUTES; one <<= 1) {
        request.off |= request.on & one ? CASE_ATTRIBUTES & ~one : 0;
    }
    return request;
}

static int declare_functions(struct shell *sh, const struct request *request) {
    const struct call *call = request->call;
    for (struct symbol **symbol = symbols_sorted(sh); call->count == 0 && *symbol; symbol++) {
        if ((*symbol)->function.body &&
            (!request->on || (*symbol)->function.attributes & request->on)) {
            listing_show_function(sh, *symbol, !flag(call, 'F'), true);
        }
    }
    int status = 0;
    for (size_t i = 0; i < call->count; i++) {
        struct symbol *symbol = symbol_find(sh, call->args[i]);
        if (strchr(call->args[i], '=') && !symbol) {
            status = shell_error(sh, "cannot use `-f' to make functions");
        } else if (!symbol || !symbol->function.body) {
            status = request->only_marks || flag(call, 'p')
                         ? shell_error(sh, "%s: not %s", call->args[i],
                                       request->only_marks ? "a function" : "found")
                         : 1;
        } else if (request->on || request->off) {
            symbol->function.attributes = (symbol->function.attributes | request->on) &
                                          ~(request->off & ~(unsigned)ATTRIBUTE_READONLY);
        } else {
            listing_show_function(sh, symbol, !flag(call, 'F'), flag(call, 'p'));
        }
    }
    return status;
}

static bool read_declaration(struct shell *sh, const struct request *request, const char *argument,
                             struct declaration *declaration) {
    *declaration = (struct declaration){.list = call_find_list(request->call, argument)};
    if (!is_name_start(*argument)) {
        return false;
    }
    const char *rest =
        argument + parameter_name_compile(sh, &sh->scratch, argument, &declaration->name);
    declaration->append = rest[0] == '+' && rest[1] == '=';
    rest += declaration->append;
    declaration->value = *rest ? rest + 1 : NULL;
    return (!*rest || *rest == '=') && !(declaration->name.subscript && request->only_marks);
}

// Finds or makes the variable, and sets `place` to it. NULL after an error.
static struct variable *find_variable(struct shell *sh, const struct request *request,
                                      const struct declaration *declaration, struct place *place) {
    struct symbol *symbol = declaration->name.symbol;
    *place = place_of_symbol(symbol);
    bool is_new_local =
        request->scope && (!symbol->variable || symbol->variable->depth != request->scope->depth);
    if (!is_new_local && !((request->on | request->off) & ATTRIBUTE_NAMEREF) &&
        !place_resolve(sh, &(struct parameter_name){.text = symbol->name, .symbol = symbol},
                       place)) {
        return NULL;
    }
    if (is_new_local) {
        struct variable *variable = variable_make_local(sh, symbol, request->scope);
        if (!variable) {
            shell_error(sh, "%s: readonly variable", symbol->name);
        }
        return variable;
    }
    return place->symbol->variable && !request->global ? place->symbol->variable
                                                       : variable_in_scope(place->symbol, NULL);
}

// NULL if the request suits the variable.
static const char *find_conflict(const struct request *request,
                                 const struct declaration *declaration,
                                 const struct variable *variable) {
    unsigned has = variable->attributes;
    if (has & ATTRIBUTE_READONLY && (declaration->value || request->off & ATTRIBUTE_READONLY)) {
        return "readonly variable";
    }
    if (has & request->off & ARRAY_ATTRIBUTES) {
        return "cannot destroy array variables in this way";
    }
    if (has & ATTRIBUTE_INDEXED && request->on & ATTRIBUTE_ASSOCIATIVE) {
        return "cannot convert indexed to associative array";
    }
    if (has & ATTRIBUTE_ASSOCIATIVE && request->on & ATTRIBUTE_INDEXED) {
        return "cannot convert associative to indexed array";
    }
    return request->on & ATTRIBUTE_NAMEREF &&
                   (variable->array || declaration->list || declaration->name.subscript)
               ? "reference variable cannot be an array"
               : NULL;
}

static bool check_reference(struct shell *sh, const struct request *request,
                            const struct declaration *declaration) {
    const struct variable *old = declaration->name.symbol->variable;
    bool keeps_value = !declaration->value && old && old->has_value && !old->array &&
                       (!request->scope || old->depth == request->scope->depth);
    const char *text =
        keeps_value ? pool_copy_text(&sh->scratch, str_text(&old->value)) : declaration->value;
    struct parameter_name target;
    if (!text || declaration->list) {
        return true;
    }
    if (!place_parse_name(sh, text, &target)) {
        shell_error(sh, "`%s': invalid variable name for name reference", text);
        return false;
    }
    if (target.symbol != declaration->name.symbol) {
        return true;
    }
    shell_error(sh,
                request->scope ? "warning: %s: circular name reference"
                               : "%s: nameref variable self references not allowed",
                text);
    return request->scope;
}

static bool assign(struct shell *sh, const struct request *request,
                   const struct declaration *declaration, struct variable *variable,
                   struct place *place) {
    const char *value = declaration->value;
    size_t size = strlen(value);
    if (declaration->list) {
        if (declaration->name.subscript) {
            shell_unwind(
                sh, UNWIND_COMMAND,
                shell_error(sh, "%s: cannot assign list to array member", declaration->name.text));
            return false;
        }
        return list_assign(sh, place->symbol, variable, declaration->list->items,
                           declaration->append);
    }
    bool wants_array =
        request->on & ARRAY_ATTRIBUTES || (!request->only_marks && !declaration->name.subscript);
    if (variable->array && wants_array && *value == '(' && value[size - 1] == ')') {
        struct array_item *items;
        if (!array_items_compile(sh, &sh->scratch, value, &items)) {
            return false;
        }
        const struct list_item *expanded = list_expand(sh, items, variable->array->associative);
        return !sh->unwind &&
               list_assign(sh, place->symbol, variable, expanded, declaration->append);
    }
    if (declaration->name.subscript) {
        return place_resolve(sh, &declaration->name, place) &&
               place_set(sh, place, value, size, declaration->append);
    }
    return variable_store(sh, variable, place, value, size, declaration->append);
}

static int declare_one(struct shell *sh, const struct request *request, const char *argument) {
    struct declaration declaration;
    struct place place;
    if (!read_declaration(sh, request, argument, &declaration)) {
        return shell_invalid_name(sh, argument);
    }
    if (declaration.list && declaration.list->assigned) {
        return 0;
    }
    if (request->on & ATTRIBUTE_NAMEREF && !check_reference(sh, request, &declaration)) {
        return 1;
    }
    // A local that refers to its own name stands for the variable that it would hide.
    if (request->on & ATTRIBUTE_NAMEREF && declaration.value &&
        same_text(declaration.value, declaration.name.text)) {
        return 0;
    }
    if (request->only_marks && request->off && !declaration.value &&
        !declaration.name.symbol->variable) {
        return 0;
    }
    struct variable *variable = find_variable(sh, request, &declaration, &place);
    const char *conflict = variable ? find_conflict(request, &declaration, variable) : NULL;
    if (conflict) {
        sh->builtin_misused = true;
        shell_error(sh, "%s: %s", place.symbol->name, conflict);
    }
    if (!variable || conflict) {
        return declaration.list && !request->scope && !(request->on & ATTRIBUTE_NAMEREF)
                   ? shell_unwind(sh, UNWIND_COMMAND, 1)
                   : 1;
    }
    if ((request->on & ARRAY_ATTRIBUTES && (declaration.value || !request->only_marks)) ||
        declaration.name.subscript) {
        variable_make_array(variable, request->on & ATTRIBUTE_ASSOCIATIVE);
    }
    variable->attributes = (variable->attributes |
                            (request->on & ~(unsigned)(ARRAY_ATTRIBUTES | ATTRIBUTE_READONLY))) &
                           ~request->off;
    if (sh->options[OPTION_XTRACE] && request->only_marks && declaration.value &&
        !declaration.list) {
        trace_assignment(
            sh, &(struct assignment){.name = declaration.name, .append = declaration.append},
            declaration.value);
    }
    bool assigned = !declaration.value || assign(sh, request, &declaration, variable, &place);
    variable->attributes |= request->on & ATTRIBUTE_READONLY;
    variable->outlasts_scope |= request->on & (ATTRIBUTE_READONLY | ATTRIBUTE_EXPORT) &&
                                variable_is_temporary(sh, variable);
    if (!declaration.value && request->scope) {
        variable_changed(sh, place.symbol);
    }
    return !assigned;
}

static int declare_all(struct shell *sh, const struct request *request) {
    int status = 0;
    for (size_t i = 0; i < request->call->count && !sh->unwind; i++) {
        const char *argument = request->call->args[i];
        if (request->scope && same_text(argument, "-")) {
            if (!request->scope->saved_options) {
                request->scope->saved_options =
                    memcpy(memory_zeroed(FIRST_SHOPT), sh->options, FIRST_SHOPT);
            }
        } else {
            status |= declare_one(sh, request, argument);
        }
    }
    return status;
}

int builtin_declare(struct shell *sh, struct call *call) {
    bool is_local = *call->name == 'l';
    struct scope *function = scope_of_function(sh);
    if (is_local && !function) {
        return shell_error(sh, "can only be used in a function");
    }
    struct request request = read_request(call);
    request.scope = request.global ? NULL : function;
    if (flag(call, 'f') || flag(call, 'F')) {
        return declare_functions(sh, &request);
    }
    if (call->count == 0 && (is_local || request.on || flag(call, 'p'))) {
        return listing_show_variables(sh, request.on, is_local ? function : NULL, NULL);
    }
    if (call->count == 0) {
        listing_show_all(sh);
        return 0;
    }
    if (!flag(call, 'p')) {
        return declare_all(sh, &request);
    }
    int status = 0;
    for (const char *name; (name = call_shift(call));) {
        const struct symbol *symbol = variable_named(sh, name);
        if (symbol->variable && (!is_local || symbol->variable->depth == function->depth)) {
            listing_show_variable(sh, symbol);
        } else {
            status = shell_error(sh, "%s: not found", name);
        }
    }
    return status;
}

int builtin_export(struct shell *sh, struct call *call) {
    unsigned attribute = *call->name == 'e' ? ATTRIBUTE_EXPORT : ATTRIBUTE_READONLY;
    struct request request = {
        .call = call, .on = read_request(call).on & ARRAY_ATTRIBUTES, .only_marks = true};
    if (flag(call, 'n')) {
        request.off = attribute & ATTRIBUTE_EXPORT;
    } else {
        request.on |= attribute;
    }
    if (flag(call, 'f')) {
        return declare_functions(sh, &request);
    }
    return call->count == 0 ? listing_show_variables(sh, request.on, NULL, call->name)
                            : declare_all(sh, &request);
}
