// Runs a command of any kind, and applies errexit and the ERR trap to its result.
#include "shell/arithmetic/arithmetic.h"
#include "shell/execution/execution.h"

void execute_note(struct shell *sh, const struct node *node) {
    sh->line = node->line;
    if (!sh->traps.depth && sh->command != node) {
        node->tree->references++;
        if (sh->command) {
            syntax_tree_release(sh->command->tree);
        }
        sh->command = node;
    }
}

bool execute_announce(struct shell *sh, const struct node *node) {
    execute_note(sh, node);
    bool skipped = sh->traps.actions[TRAP_DEBUG] && trap_run(sh, TRAP_DEBUG) != 0 &&
                   sh->options[OPTION_EXTDEBUG];
    return !skipped && !sh->unwind;
}

int execute_as_condition(struct shell *sh, struct node *node) {
    sh->condition_depth++;
    int status = execute(sh, node, false);
    sh->condition_depth--;
    return status;
}

// Unless errexit is on already, a failure inside the command counts as any other does.
static int execute_negated(struct shell *sh, struct node *node) {
    if (sh->options[OPTION_ERREXIT]) {
        return execute_as_condition(sh, node);
    }
    node->is_negated = true;
    return execute(sh, node, false);
}

static int execute_list(struct shell *sh, struct node *node, bool is_last) {
    int status = 0;
    for (; node && !sh->unwind; node = node->next) {
        status = execute(sh, node, is_last && !node->next);
    }
    return status;
}

static int execute_and_or(struct shell *sh, struct node *node, bool is_last) {
    int status = 0;
    for (; node && !sh->unwind; node = node->next) {
        if (node->after_or == (status != 0)) {
            status = node->next ? execute_as_condition(sh, node) : execute(sh, node, is_last);
        }
    }
    return status;
}

static int execute_if(struct shell *sh, const struct clause *clause) {
    for (; clause && !sh->unwind; clause = clause->next) {
        if (!clause->test || execute_as_condition(sh, clause->test) == 0) {
            return execute(sh, clause->body, false);
        }
    }
    return 0;
}

bool execute_arithmetic(struct shell *sh, struct expression *expression, int64_t *result) {
    const char *text =
        expression->root && !sh->options[OPTION_XTRACE] ? NULL : arith_expand(sh, expression);
    if (sh->unwind) {
        return false;
    }
    if (sh->options[OPTION_XTRACE]) {
        trace_line(sh, scratch_format(sh, "(( %s ))", text));
    }
    sh->builtin_name = "((";
    bool evaluated = text && expression->parts ? arith_evaluate_text(sh, text, result)
                                               : arith_evaluate(sh, expression, result);
    sh->builtin_name = NULL;
    return evaluated;
}

static int dispatch(struct shell *sh, struct node *node, bool is_last) {
    int64_t number;
    switch (node->kind) {
    case NODE_SIMPLE: return execute_announce(sh, node) ? execute_simple(sh, node, is_last) : 0;
    case NODE_LIST: return execute_list(sh, node->body, is_last);
    case NODE_AND_OR: return execute_and_or(sh, node->body, is_last);
    case NODE_PIPELINE: return execute_pipeline(sh, node);
    case NODE_BACKGROUND: return execute_background(sh, node->body);
    case NODE_NOT: return !execute_negated(sh, node->body);
    case NODE_TIME: return execute_timed(sh, node);
    case NODE_COPROCESS: return execute_coprocess(sh, node);
    case NODE_FUNCTION: return execute_definition(sh, node);
    case NODE_GROUP: return execute(sh, node->body, is_last);
    case NODE_SUBSHELL: return execute_subshell(sh, node, is_last);
    case NODE_IF: return execute_if(sh, node->clauses);
    case NODE_CASE: return execute_case(sh, node);
    case NODE_WHILE:
    case NODE_UNTIL: return execute_while(sh, node);
    case NODE_FOR: return execute_for(sh, node);
    case NODE_SELECT: return execute_select(sh, node);
    case NODE_ARITHMETIC_FOR: return execute_arithmetic_for(sh, node);
    case NODE_ARITHMETIC:
        return !execute_announce(sh, node) || !execute_arithmetic(sh, node->expressions, &number) ||
               number == 0;
    default: return execute_announce(sh, node) ? execute_condition(sh, node->condition) : 0;
    }
}

// `had_error_trap` is from before the command, which may have set one.
static void react_to_failure(struct shell *sh, const struct node *node, bool is_single,
                             bool had_error_trap) {
    int status = sh->status;
    if (had_error_trap) {
        // A compound command whose redirection failed has the line of the command before it.
        sh->line = node->kind == NODE_PIPELINE ? sh->line
                   : is_single || !sh->command ? node->line
                                               : sh->command->line;
        trap_run(sh, TRAP_ERR);
    }
    if (sh->options[OPTION_ERREXIT]) {
        shell_unwind(sh, UNWIND_EXIT, status);
    }
}

int execute(struct shell *sh, struct node *node, bool is_last) {
    if (sh->unwind || sh->options[OPTION_NOEXEC] || !shell_has_stack(sh)) {
        return sh->status;
    }
    struct pool_mark mark = pool_mark(&sh->scratch);
    const struct saved_fd *saved_fds = sh->saved_fds;
    size_t substitution_fds = sh->substitution_fds.size;
    bool had_error_trap = sh->traps.actions[TRAP_ERR];
    enum node_kind kind = node->kind;
    bool redirects_itself = kind == NODE_SIMPLE || kind == NODE_SUBSHELL;
    bool is_single = redirects_itself || kind == NODE_ARITHMETIC || kind == NODE_CONDITION;
    sh->builtin_name = NULL;
    sh->line = node->redirects ? node->line : sh->line;
    bool redirected =
        !node->redirects || redirects_itself || redirects_apply(sh, node->redirects, true);
    int status = redirected ? dispatch(sh, node, is_last) : 1;

    if (sh->saved_fds != saved_fds && !redirects_undo(sh, saved_fds)) {
        status = 1;
    }
    if (sh->substitution_fds.size != substitution_fds) {
        substitutions_close(sh, substitution_fds);
    }
    pool_release(&sh->scratch, mark);
    if (sh->unwind) {
        return sh->status;
    }
    sh->status = status;
    if (is_single) {
        sh->pipe_statuses.size = 0;
        str_add_char(&sh->pipe_statuses, status);
    }
    if (sh->traps.catching) {
        traps_run_pending(sh);
    }
    if (status != 0 && !sh->condition_depth && !node->is_negated &&
        (is_single || kind == NODE_PIPELINE || !redirected)) {
        react_to_failure(sh, node, is_single, had_error_trap);
    }
    return sh->status;
}
