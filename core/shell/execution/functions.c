// Defines and calls functions.
#include "shell/builtins/builtins.h"

#include <stdlib.h>

int execute_definition(struct shell *sh, const struct node *node) {
    sh->line = node->line;
    if (strpbrk(node->name, "$`'\"\\") || (sh->options[OPTION_POSIX] && !is_name(node->name))) {
        shell_invalid_name(sh, node->name);
        return sh->options[OPTION_POSIX] ? shell_unwind(sh, UNWIND_EXIT, STATUS_USAGE) : 1;
    }
    struct symbol *symbol = symbol_intern(sh, node->name, strlen(node->name));
    if (sh->options[OPTION_POSIX] && builtin_of(symbol) &&
        builtin_of(symbol)->flags & BUILTIN_SPECIAL) {
        shell_error(sh, "`%s': is a special builtin", node->name);
        return shell_unwind(sh, UNWIND_EXIT, STATUS_USAGE);
    }
    if (symbol->function.attributes & ATTRIBUTE_READONLY) {
        return shell_error(sh, "%s: readonly function", node->name);
    }
    function_define(symbol, node,
                    sh->frame          ? sh->frame->source
                    : sh->command_text ? "environment"
                                       : "main");
    symbol->function.attributes |= sh->options[OPTION_ALLEXPORT] ? ATTRIBUTE_EXPORT : 0;
    return 0;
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
    struct frame frame = {sh->frame, symbol->name, function.source, sh->line, {0}};
    if (sh->options[OPTION_EXTDEBUG]) {
        frame.listed = (struct arguments){call->args, call->count, NULL};
    }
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
