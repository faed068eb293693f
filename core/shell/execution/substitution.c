// $(...), <(...) and >(...).
#include "base/cleanup.h"
#include "shell/builtins/builtins.h"
#include "shell/expansion/expansion.h"

static _Noreturn void run_in_child(struct shell *sh, const char *text) {
    sh->trace_depth++;
    sh->options[OPTION_VERBOSE] = false;
    sh->builtin_name = NULL;
    subshell_exit(sh, run_text(sh, text, "command substitution", true));
}

static int capture_child(struct shell *sh, const char *text, struct str *output) {
    enum { FIRST_READ = 500 };
    int ends[2];
    if (!subshell_pipe(sh, ends)) {
        return 1;
    }
    pid_t pid = subshell_fork(sh);
    if (pid == 0) {
        close(ends[0]);
        redirect_move_fd(ends[1], STDOUT_FILENO);
        sh->options[OPTION_ERREXIT] &= sh->options[OPTION_INHERIT_ERREXIT];
        run_in_child(sh, text);
    }
    close(ends[1]);
    for (;;) {
        char *room = str_reserve(output, FIRST_READ);
        ssize_t size = read(ends[0], room, output->capacity - output->size - 1);
        if (size == 0 || (size < 0 && errno != EINTR)) {
            break;
        }
        if (size < 0) {
            traps_obey_fatal_signals(sh);
        } else {
            output->size += size;
        }
    }
    close(ends[0]);
    return pid < 0 ? 1 : child_wait(sh, pid);
}

// Whether expanding the parts is sure to change nothing, and to give what it would in a subshell.
static bool are_pure(const struct part *part) {
    for (; part; part = part->next) {
        const struct parameter *parameter = part->kind == PART_PARAMETER ? part->parameter : NULL;
        const struct variable *variable =
            parameter && parameter->name.symbol ? parameter->name.symbol->variable : NULL;
        if (!parameter) {
            if (part->kind > PART_TILDE ||
                (part->kind == PART_DOUBLE_QUOTES && !are_pure(part->inner))) {
                return false;
            }
        } else if (parameter->indirect || parameter->name.subscript ||
                   parameter->operation == PARAMETER_ASSIGN ||
                   parameter->operation >= PARAMETER_SLICE || *parameter->name.text == '-' ||
                   (variable && (variable->computed || variable->attributes & ATTRIBUTE_NAMEREF)) ||
                   !are_pure(parameter->operand) || !are_pure(parameter->replacement)) {
            return false;
        }
    }
    return true;
}

static bool has_pure_words(struct shell *sh, struct word *word) {
    for (; word; word = word->next) {
        word_compile(sh, word, WORD_PLAIN);
        if (word->has_braces || !are_pure(word->parts)) {
            return false;
        }
    }
    return true;
}

// An `echo` or `printf` that only writes needs no process.
static bool capture_builtin(struct shell *sh, struct node *node, struct str *output, int *status) {
    struct symbol *symbol = symbol_intern(sh, node->words->text, node->words->size);
    const struct builtin *builtin = builtin_of(symbol);
    if (!builtin || !(builtin->flags & BUILTIN_ONLY_WRITES) || symbol->function.body ||
        sh->options[OPTION_XTRACE] || sh->options[OPTION_FUNCTRACE] ||
        sh->options[OPTION_ERRTRACE] || sh->output_captured || !has_pure_words(sh, node->words)) {
        return false;
    }
    struct strings fields = expand_words(sh, node->words);
    if (sh->unwind) {
        sh->unwind = UNWIND_NONE;
        *status = 1;
        return true;
    }
    // printf may assign.
    if (fields.count > 1 && *builtin->name == 'p' &&
        (*fields.items[1] == '-' || strstr(fields.items[1], "%n"))) {
        return false;
    }
    shell_flush(sh);
    sh->output_captured = true;
    *status = builtin_run(
        sh, builtin,
        &(struct call){.name = builtin->name, .args = fields.items + 1, .count = fields.count - 1});
    str_add(output, str_text(&sh->output), sh->output.size);
    sh->output.size = 0;
    sh->output_captured = false;
    return true;
}

static int capture_file(struct shell *sh, struct word *word, struct str *output) {
    struct strings fields = expand_words(sh, word);
    if (sh->unwind) {
        return 1;
    }
    if (fields.count != 1) {
        return shell_error(sh, "%s: ambiguous redirect", word->text);
    }
    reading_give_back(sh);
    return run_read_file(fields.items[0], output) ? 0 : shell_system_error(sh, fields.items[0]);
}

// False if the command needs a subshell.
static bool capture_here(struct shell *sh, const char *text, struct str *output, int *status) {
    text += strspn(text, " \t\n");
    if (text[*text == '0'] != '<' &&
        (sh->options[OPTION_EXPAND_ALIASES] ||
         (!has_prefix(text, "echo ") && !has_prefix(text, "printf ") && !same_text(text, "pwd")))) {
        return false;
    }
    struct syntax_tree *tree = syntax_tree_new();
    struct parser parser;
    struct node *node;
    parser_open(&parser, sh, text, strlen(text), sh->line);
    parser.quiet = true;
    bool captured = parser_next_command(&parser, tree, &node) && node &&
                    node->kind == NODE_SIMPLE && !node->assignments && parser_is_finished(&parser);
    const struct redirect *redirect = captured ? node->redirects : NULL;
    if (redirect && !node->words && !redirect->next && redirect->kind == REDIRECT_READ &&
        redirect->fd == STDIN_FILENO) {
        *status = capture_file(sh, redirect->target, output);
    } else {
        captured = captured && !redirect && capture_builtin(sh, node, output, status);
    }
    parser_close(&parser);
    syntax_tree_release(tree);
    return captured;
}

struct str substitute_command(struct shell *sh, const char *text) {
    struct str output = scratch_str(sh);
    int status;
    if (!text[strspn(text, " \t\n")]) {
        return output;
    }
    if (!capture_here(sh, text, &output, &status)) {
        status = capture_child(sh, text, &output);
    }
    if (!sh->unwind) {
        sh->status = sh->substitution_status = status;
    }
    if (str_drop_nuls(&output)) {
        shell_error(sh, "warning: command substitution: ignored null byte in input");
    }
    while (output.size > 0 && output.data[output.size - 1] == '\n') {
        output.size--;
    }
    str_truncate(&output, output.size);
    return output;
}

const char *substitute_process(struct shell *sh, const char *text, bool is_input) {
    int ends[2];
    if (!subshell_pipe(sh, ends)) {
        return "";
    }
    children_poll(sh);
    pid_t pid = subshell_fork(sh);
    if (pid == 0) {
        close(ends[!is_input]);
        redirect_move_fd(ends[is_input], is_input ? STDOUT_FILENO : STDIN_FILENO);
        run_in_child(sh, text);
    }
    close(ends[is_input]);
    int fd = subshell_raise_fd(ends[!is_input]);
    str_add(&sh->substitution_fds, (const char *)&fd, sizeof fd);
    if (pid > 0) {
        children_make_job(sh, &pid, 1, NULL);
    }
    return scratch_format(sh, "/dev/fd/%d", fd);
}

void substitutions_close(struct shell *sh, size_t size) {
    while (sh->substitution_fds.size > size) {
        sh->substitution_fds.size -= sizeof(int);
        int fd = *(const int *)(sh->substitution_fds.data + sh->substitution_fds.size);
        if (fd == sh->read_ahead.fd) {
            reading_give_back(sh);
        }
        close(fd);
    }
}
