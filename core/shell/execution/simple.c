// Simple commands: assignments, and choosing among functions, builtins and programs.
#include <sys/param.h>

#include "shell/builtins/builtins.h"
#include "shell/expansion/expansion.h"

static bool is_associative(struct shell *sh, const struct strings *before,
                           const struct assignment *assignment) {
    const struct scope *function = scope_of_function(sh);
    bool is_local = function && before->count > 0 && !is_one_of(*before->items[0], "er");
    for (size_t i = 1; i < before->count && is_one_of(*before->items[i], "-+"); i++) {
        if (strpbrk(before->items[i], "aA")) {
            return strchr(before->items[i], 'A');
        }
        is_local &= !strchr(before->items[i], 'g');
    }
    const struct variable *variable = assignment->name.symbol->variable;
    return variable && variable->attributes & ATTRIBUTE_ASSOCIATIVE &&
           (!is_local || variable->depth == function->depth);
}

// In `local a=(1 2) n=${#a[@]}`, the arguments after a list see it, which they would not a string.
static bool assign_list_early(struct shell *sh, const struct symbol *command,
                              const struct strings *before, const struct list_argument *list) {
    if (sh->unwind || command->function.body || command->builtin->run == builtin_alias) {
        return false;
    }
    struct strings args = scratch_strings(sh);
    for (size_t i = 1; i < before->count && is_one_of(*before->items[i], "-+"); i++) {
        strings_add(&args, before->items[i]);
    }
    strings_add(&args, list->argument);
    struct call call = {
        .name = command->name, .args = args.items, .count = args.count, .lists = list};
    return builtin_run(sh, command->builtin, &call) == 0;
}

// An assignment among the arguments of `declare` and its like is neither split nor globbed.
static void expand_declaration(struct shell *sh, const struct symbol *command, struct word *word,
                               struct strings *fields, struct call *call) {
    struct assignment *assignment = assignment_of_word(sh, word);
    struct str argument = scratch_str(sh);
    const char *name = pool_copy(&sh->scratch, word->text, assignment->value.text - word->text);
    if (assignment->is_list) {
        struct list_argument *list = POOL_NEW(&sh->scratch, struct list_argument);
        *list = (struct list_argument){
            .next = call->lists,
            .argument = word->text,
            .items = list_expand(sh, assignment->items, is_associative(sh, fields, assignment))};
        list->assigned = word->next && assign_list_early(sh, command, fields, list);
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
    return !word->has_braces && !sh->options[OPTION_ASSOC_EXPAND_ONCE] &&
           place_parse_name(sh, word->text, &name) && name.subscript && name.symbol->variable &&
           name.symbol->variable->array;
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
            expand_declaration(sh, node->symbol, word, &fields, call);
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
    return MAX(sh->substitution_status, 0);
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
