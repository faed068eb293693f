// while, until, for and select.
#include "base/file.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"

#include <unistd.h>

// Takes the `break` or `continue` that is meant for this loop. False if the loop ends.
static bool goes_on(struct shell *sh) {
    enum unwind unwind = sh->unwind;
    if ((unwind == UNWIND_BREAK || unwind == UNWIND_CONTINUE) && --sh->unwind_loops == 0) {
        sh->unwind = UNWIND_NONE;
        return unwind == UNWIND_CONTINUE;
    }
    return unwind == UNWIND_NONE;
}

int execute_while(struct shell *sh, struct node *node) {
    int status = 0;
    sh->loop_depth++;
    do {
        bool holds = (execute_as_condition(sh, node->test) == 0) == (node->kind == NODE_WHILE);
        if (!holds && !sh->unwind) {
            break;
        }
        status = execute(sh, node->body, false);
    } while (goes_on(sh));
    sh->loop_depth--;
    return status;
}

static void trace_header(struct shell *sh, const struct node *node) {
    struct str text = scratch_str(sh);
    syntax_print_header(&text, node);
    trace_line(sh, text.data);
}

// A nameref is pointed at each word in turn.
static bool set_loop_variable(struct shell *sh, struct symbol *symbol, const char *text) {
    struct place place = place_of_symbol(symbol);
    return place_set(sh, &place, text, strlen(text), false);
}

static struct symbol *start_loop(struct shell *sh, struct node *node, struct strings *words) {
    sh->line = node->line;
    if (!is_name(node->name)) {
        shell_invalid_name(sh, node->name);
        if (sh->options[OPTION_POSIX] && !sh->interactive) {
            shell_unwind(sh, UNWIND_EXIT, STATUS_USAGE);
        }
        return NULL;
    }
    *words = expand_words(sh, node->words);
    return sh->unwind ? NULL : variable_named(sh, node->name);
}

int execute_for(struct shell *sh, struct node *node) {
    struct strings words;
    struct symbol *symbol = start_loop(sh, node, &words);
    if (!symbol) {
        return 1;
    }
    int status = 0;
    sh->loop_depth++;
    for (size_t i = 0; i < words.count; i++) {
        if (sh->options[OPTION_XTRACE]) {
            trace_header(sh, node);
        }
        if (execute_announce(sh, node) && !set_loop_variable(sh, symbol, words.items[i])) {
            status = 1;
            break;
        }
        status = execute(sh, node->body, false);
        if (!goes_on(sh)) {
            break;
        }
    }
    sh->loop_depth--;
    return status;
}

static bool evaluate_clause(struct shell *sh, struct node *node, int clause, int64_t *result) {
    struct pool_mark mark = pool_mark(&sh->scratch);
    bool evaluated =
        execute_announce(sh, node) && execute_arithmetic(sh, &node->expressions[clause], result);
    pool_release(&sh->scratch, mark);
    return evaluated;
}

int execute_arithmetic_for(struct shell *sh, struct node *node) {
    int status = 0;
    sh->loop_depth++;
    for (int clause = FOR_START;; clause = FOR_STEP) {
        int64_t number;
        if (!evaluate_clause(sh, node, clause, &number) ||
            !evaluate_clause(sh, node, FOR_TEST, &number)) {
            status = 1;
            break;
        }
        if (number == 0) {
            break;
        }
        status = execute(sh, node->body, false);
        if (!goes_on(sh)) {
            break;
        }
    }
    sh->loop_depth--;
    return status;
}

// NULL at the end of the input.
static const char *ask_for_choice(struct shell *sh, const struct strings *words, bool show_menu) {
    struct str text = scratch_str(sh);
    int width = (int)strlen(scratch_integer(sh, (int64_t)words->count));
    for (size_t i = 0; show_menu && i < words->count; i++) {
        str_format(&text, "%*zu) %s\n", width, i + 1, words->items[i]);
    }
    const char *prompt = variable_get(sh, "PS3");
    str_add_text(&text, prompt ? prompt : "#? ");
    file_write_all(STDERR_FILENO, text.data, text.size);
    text.size = 0;
    if (reading_line(sh, &(struct reading){STDIN_FILENO, '\n', SIZE_MAX, 0}, &text) != 0) {
        file_write_all(STDOUT_FILENO, "\n", 1);
        return NULL;
    }
    str_truncate(&text, text.size - 1);
    return text.data;
}

int execute_select(struct shell *sh, struct node *node) {
    struct strings words;
    struct symbol *symbol = start_loop(sh, node, &words);
    if (!symbol) {
        return 1;
    }
    int status = 0;
    sh->loop_depth++;
    for (bool show_menu = true; words.count > 0;) {
        const char *reply = ask_for_choice(sh, &words, show_menu);
        int64_t number = 0;
        if (!reply || !variable_set(sh, "REPLY", reply)) {
            status = 1;
            break;
        }
        show_menu = !*reply;
        if (show_menu) {
            continue;
        }
        bool is_listed =
            integer_from_text(reply, &number) && number > 0 && (size_t)number <= words.count;
        status = set_loop_variable(sh, symbol, is_listed ? words.items[number - 1] : "")
                     ? execute(sh, node->body, false)
                     : 1;
        if (!goes_on(sh)) {
            break;
        }
    }
    sh->loop_depth--;
    return status;
}
