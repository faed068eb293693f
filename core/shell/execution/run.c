// Reads and runs commands from a text, a file or a terminal.
#include "base/cleanup.h"
#include "base/file.h"
#include "shell/execution/execution.h"

#include <fcntl.h>
#include <sys/param.h>

static void echo_input(const struct shell *sh, struct parser *parser) {
    if (sh->options[OPTION_VERBOSE] && parser->echoed < parser->at) {
        file_write_all(STDERR_FILENO, parser->text + parser->echoed, parser->at - parser->echoed);
        if (parser->text[parser->at - 1] != '\n') {
            file_write_all(STDERR_FILENO, "\n", 1);
        }
    }
    parser->echoed = parser->at;
}

// After an error that gives up one command, most input goes on with the next.
static void recover(struct shell *sh, const struct parser *parser) {
    if (sh->subshell_depth == 0 &&
        (sh->unwind == UNWIND_COMMAND ||
         (sh->unwind == UNWIND_INPUT && parser->is_main_input && !sh->command_text))) {
        sh->unwind = UNWIND_NONE;
    }
}

int run_commands(struct shell *sh, struct parser *parser, bool is_last) {
    int status = 0;
    for (bool more = shell_has_stack(sh); more && !sh->unwind;) {
        struct syntax_tree *tree = syntax_tree_new();
        struct node *command;
        more = parser_next_command(parser, tree, &command);
        echo_input(sh, parser);
        if (parser_resume(parser)) {
            status = sh->status = 1;
            more =
                !sh->options[OPTION_ERREXIT] && !sh->options[OPTION_POSIX] && !sh->subshell_depth;
        } else if (more && command) {
            status = execute(sh, command, is_last && parser_is_finished(parser));
            recover(sh, parser);
            more = !sh->options[OPTION_ONECMD] || !parser->is_main_input || sh->command_text;
        }
        syntax_tree_release(tree);
    }
    return sh->unwind ? sh->status : parser->failed ? parser->failure_status : status;
}

int run_text(struct shell *sh, const char *text, const char *label, bool is_last) {
    int line = sh->line;
    struct parser parser;
    parser_open(&parser, sh, text, strlen(text), line ? line : 1);
    parser.label = label;
    parser.is_main_input = text == sh->command_text;
    int status = run_commands(sh, &parser, is_last);
    sh->syntax_failed = parser.failed;
    parser_close(&parser);
    sh->line = line;
    return status;
}

bool run_read_file(const char *path, struct str *text) {
    enum { CHUNK = 16 * 1024 };
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    while (fd >= 0) {
        ssize_t size = read(fd, str_reserve(text, CHUNK), CHUNK);
        str_truncate(text, text->size + MAX(size, 0));
        if (size == 0 || (size < 0 && errno != EINTR)) {
            return size == 0;
        }
    }
    return false;
}

int run_sourced(struct shell *sh, const char *path, const struct str *text, bool has_arguments) {
    struct frame frame = {
        sh->frame, "source", symbol_intern(sh, path, strlen(path))->name, sh->line, {0}};
    if (!has_arguments) {
        frame.listed = (struct arguments){&frame.source, 1, NULL};
    } else if (sh->options[OPTION_EXTDEBUG]) {
        frame.listed = sh->arguments;
    }
    char *debug_action = sh->options[OPTION_FUNCTRACE] ? NULL : trap_suspend(sh, TRAP_DEBUG);
    struct parser parser;
    parser_open(&parser, sh, str_text(text), text->size, 1);
    parser_drop_nuls(&parser);
    sh->frame = &frame;
    sh->call_depth++;
    int status = run_commands(sh, &parser, false);
    sh->call_depth--;
    sh->frame = frame.caller;
    sh->line = frame.call_line;
    sh->syntax_failed = parser.failed;
    parser_close(&parser);
    if (sh->unwind == UNWIND_RETURN) {
        sh->unwind = UNWIND_NONE;
    }
    trap_resume(sh, TRAP_DEBUG, debug_action);
    if (!sh->unwind) {
        sh->status = status;
        trap_run(sh, TRAP_RETURN);
    }
    return status;
}

int run_exit(struct shell *sh, int status) {
    sh->status = sh->unwind ? sh->status : status;
    sh->unwind = UNWIND_NONE;
    sh->condition_depth = 0;
    sh->line = 1;
    trap_run(sh, TRAP_EXIT);
    sh->traps.running[TRAP_EXIT] = true;
    reading_give_back(sh);
    return sh->status & 0xff;
}
