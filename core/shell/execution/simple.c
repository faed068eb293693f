// Simple commands: assignments, and calls of functions, builtins and programs.
#include "shell/builtins/builtins.h"
#include "shell/expansion/expansion.h"

#include <stdlib.h>

static bool is_associative(struct shell *sh, const struct strings *before,
                           const struct assignment *assignment) {
    bool is_local = scope_of_function(sh) && !is_one_of(*before->items[0], "er");
    for (size_t i = 1; i < before->count && is_one_of(*before->items[i], "-+"); i++) {
        if (strpbrk(before->items[i], "aA")) {
            return strchr(before->items[i], 'A');
        }
        is_local &= !strchr(before->items[i], 'g');
    }
    const struct variable *variable = assignment->name.symbol->variable;
    return variable && variable->attributes & ATTRIBUTE_ASSOCIATIVE &&
           (!is_local || variable->depth == scope_of_function(sh)->depth);
}

// An assignment among the arguments of `declare` and its like is neither split nor globbed.
static void expand_declaration(struct shell *sh, struct word *word, struct strings *fields,
                               struct call *call) {
    struct assignment *assignment = assignment_of_word(sh, word);
    struct str argument = scratch_str(sh);
    const char *name = pool_copy(&sh->scratch, word->text, assignment->value.text - word->text);
    if (assignment->is_list) {
        struct list_argument *list = POOL_NEW(&sh->scratch, struct list_argument);
        *list = (struct list_argument){
            call->lists, word->text,
            list_expand(sh, assignment->items, is_associative(sh, fields, assignment))};
        call->lists = list;
        strings_add(fields, word->text);
        return;
    }
    word_compile(sh, &assignment->value, WORD_VALUE);
    if (assignment->value.has_braces && brace_expand(sh, assignment->value.text).count > 1) {
        expand_word(sh, word, fields);
        return;
    }
    struct str value = expand_string(sh, &assignment->value, WORD_VALUE);
    str_add_text(&argument, name);
    str_add(&argument, value.data, value.size);
    strings_add(fields, argument.data);
}

// `unset` expands the subscript in NAME[SUBSCRIPT] itself, and once is enough.
static bool names_element(struct shell *sh, struct word *word) {
    struct parameter_name name;
    word_compile(sh, word, WORD_PLAIN);
    return !word->has_braces && place_parse_name(sh, word->text, &name) && name.subscript &&
           name.symbol->variable && name.symbol->variable->array;
}

static struct strings expand_command(struct shell *sh, struct node *node, struct call *call) {
    struct strings fields = scratch_strings(sh);
    struct word *word = node->words;
    if (word && !node->symbol) {
        word_compile(sh, word, WORD_PLAIN);
        if (word->constant && !word->has_braces && !word->has_wildcards &&
            same_text(word->constant, word->text)) {
            node->symbol = symbol_intern(sh, word->text, word->size);
        }
    }
    const struct builtin *builtin = node->symbol ? builtin_of(node->symbol) : NULL;
    for (; word && !sh->unwind; word = word->next) {
        if (word->is_assignment && builtin && builtin->flags & BUILTIN_DECLARES) {
            expand_declaration(sh, word, &fields, call);
        } else if (builtin && builtin->run == builtin_unset && names_element(sh, word)) {
            strings_add(&fields, word->text);
        } else {
            expand_word(sh, word, &fields);
        }
    }
    return fields;
}

static int execute_assignments(struct shell *sh, struct node *node) {
    for (struct word *word = node->assignments; word && !sh->unwind; word = word->next) {
        if (!assignment_run(sh, assignment_of_word(sh, word))) {
            shell_abandon(sh);
        }
    }
    str_truncate(&sh->last_argument, 0);
    str_reserve(&sh->last_argument, 0);
    if (sh->unwind || (node->redirects && !redirects_apply(sh, node->redirects, true))) {
        return 1;
    }
    return sh->substitution_status < 0 ? 0 : sh->substitution_status;
}

static int call_limit(struct shell *sh) {

    int64_t limit;
    const struct symbol *symbol = sh->call_depth > 0 ? symbol_find(sh, "FUNCNEST") : NULL;
    return symbol && symbol->variable &&
                   integer_from_text(str_text(&symbol->variable->value), &limit) && limit > 0 &&
                   limit < LIMIT_CALL_DEPTH
               ? (int)limit
               : LIMIT_CALL_DEPTH;
}

static int run_function_body(struct shell *sh, const struct function *function) {
    bool is_traced = sh->options[OPTION_FUNCTRACE] || function->attributes & ATTRIBUTE_TRACE;
    char *debug_action = is_traced ? NULL : trap_suspend(sh, TRAP_DEBUG);
    char *return_action =
        is_traced && !sh->traps.running[TRAP_DEBUG] ? NULL : trap_suspend(sh, TRAP_RETURN);
    char *error_action = sh->options[OPTION_ERRTRACE] ? NULL : trap_suspend(sh, TRAP_ERR);
    sh->line = function->body->line;
    if (sh->traps.actions[TRAP_DEBUG]) {
        trap_run(sh, TRAP_DEBUG);
    }
    int status = execute(sh, (struct node *)function->body, false);
    if (sh->unwind == UNWIND_RETURN) {
        sh->unwind = UNWIND_NONE;
    }
    if (sh->traps.actions[TRAP_RETURN] && !sh->unwind) {
        trap_run(sh, TRAP_RETURN);
    }

    trap_resume(sh, TRAP_DEBUG, debug_action);
    trap_resume(sh, TRAP_RETURN, return_action);
    trap_resume(sh, TRAP_ERR, error_action);
    return status;
}

int function_call(struct shell *sh, const struct symbol *symbol, const struct call *call) {
    if (sh->call_depth >= call_limit(sh)) {
        shell_error(sh, "%s: maximum function nesting level exceeded (%d)", symbol->name,
                    call_limit(sh));
        return shell_unwind(sh, UNWIND_COMMAND, 1);
    }
    struct function function = symbol->function;
    struct frame frame = {sh->frame, symbol->name, function.source, sh->line};
    struct arguments arguments = sh->arguments;
    int loop_depth = sh->loop_depth;
    struct scope scope;
    function.body->tree->references++;
    scope_enter(sh, &scope, true);
    sh->frame = &frame;
    sh->arguments = (struct arguments){call->args, call->count, NULL};
    sh->loop_depth = 0;
    sh->call_depth++;
    int status = run_function_body(sh, &function);
    sh->call_depth--;
    sh->loop_depth = loop_depth;
    free(sh->arguments.block);
    sh->arguments = arguments;
    sh->frame = frame.caller;
    sh->line = frame.call_line;
    scope_leave(sh, false);
    syntax_tree_release(function.body->tree);
    return status;
}

int execute_call(struct shell *sh, struct call *call, const char *path) {
    const struct builtin *builtin = builtin_named(sh, call->name);
    return builtin ? builtin_run(sh, builtin, call) : execute_program(sh, call, path, NULL, false);
}

// Sets *is_special for a builtin that POSIX mode treats as special.
static int run_call(struct shell *sh, struct node *node, struct call *call, bool is_last,
                    bool *is_special) {
    struct symbol *symbol =
        node->symbol ? node->symbol : symbol_intern(sh, call->name, strlen(call->name));
    const struct builtin *builtin = builtin_of(symbol);
    *is_special = builtin && builtin->flags & BUILTIN_SPECIAL && sh->options[OPTION_POSIX];
    if (!builtin && !symbol->function.body) {
        return execute_program(sh, call, NULL, node, is_last);
    }
    const struct saved_fd *saved_fds = sh->saved_fds;
    if (node->redirects && !redirects_apply_for_call(sh, node, true)) {
        return *is_special && !sh->interactive ? shell_unwind(sh, UNWIND_EXIT, 1) : 1;
    }
    if (symbol->function.body && !*is_special) {
        return function_call(sh, symbol, call);
    }
    sh->syntax_failed = sh->builtin_misused = false;
    int status = builtin_run(sh, builtin, call);
    if (call->keeps_redirects) {
        redirects_keep(sh, saved_fds);
    }
    if (*is_special && (sh->syntax_failed || sh->builtin_misused) && !sh->interactive &&
        !sh->condition_depth) {
        shell_unwind(sh, UNWIND_EXIT, status);
    }
    sh->syntax_failed = sh->builtin_misused = false;
    return status;
}

int execute_simple(struct shell *sh, struct node *node, bool is_last) {
    struct call call = {0};
    sh->substitution_status = -1;
    struct strings fields = expand_command(sh, node, &call);
    if (fields.count == 0 || sh->unwind) {
        return execute_assignments(sh, node);
    }
    struct scope scope;
    if (node->assignments) {
        scope_enter(sh, &scope, false);
    }
    for (struct word *word = node->assignments; word && !sh->unwind; word = word->next) {
        assignment_run_temporary(sh, word);
    }

    call.name = fields.items[0];
    call.args = fields.items + 1;
    call.count = fields.count - 1;
    if (sh->options[OPTION_XTRACE] && !sh->unwind) {
        trace_call(sh, &call);
    }
    bool is_special = false;
    int status = sh->unwind ? 1 : run_call(sh, node, &call, is_last, &is_special);
    if (node->assignments) {
        scope_leave(sh, is_special);
    }
    const char *last = fields.items[fields.count - 1];
    str_set(&sh->last_argument, last,
            call.lists && call.lists->argument == last ? name_length(last) : strlen(last));
    return status;
}
