// Commands from standard input, read a line at a time so that they can read the rest themselves.
#include "base/file.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"
#include "shell/main.h"

#include <unistd.h>

static void show_prompt(struct shell *sh, bool continues) {
    const char *command = continues ? NULL : variable_get(sh, "PROMPT_COMMAND");
    if (command) {
        int status = sh->status;
        run_text(sh, pool_copy_text(&sh->scratch, command), "PROMPT_COMMAND", false);
        if (sh->unwind != UNWIND_EXIT) {
            sh->unwind = UNWIND_NONE;
            sh->status = status;
        }
    }
    const char *prompt = variable_get(sh, continues ? "PS2" : "PS1");
    prompt = expand_prompt(sh, prompt ? prompt : "");
    file_write_all(STDERR_FILENO, prompt, strlen(prompt));
}

static bool read_line(struct parser *parser, struct str *text) {
    struct shell *sh = parser->shell;
    struct pool_mark mark = pool_mark(&sh->scratch);
    if (sh->interactive) {
        show_prompt(sh, parser->in_command);
    }
    struct str line = scratch_str(sh);
    int stop = sh->unwind
                   ? READING_END
                   : reading_line(sh, &(struct reading){STDIN_FILENO, '\n', SIZE_MAX, 0}, &line);
    str_drop_nuls(&line);
    str_add(text, str_text(&line), line.size);
    if (sh->options[OPTION_HISTORY] && line.size > 1) {
        str_add(&sh->history, line.data, line.size - (stop == 0));
        str_add_char(&sh->history, '\0');
    }
    pool_release(&sh->scratch, mark);
    // Ctrl-C drops the command that was being typed.
    parser->failed |= sh->unwind != UNWIND_NONE;
    return stop == 0;
}

int shell_run_standard_input(struct shell *sh) {
    for (;;) {
        struct parser parser;
        parser_open(&parser, sh, "", 0, 1);
        parser.read_line = read_line;
        parser.is_main_input = true;
        int status = run_commands(sh, &parser, false);
        parser_close(&parser);
        if (!sh->interactive || sh->unwind == UNWIND_EXIT) {
            return status;
        }
        if (!parser.failed && !sh->unwind) {
            file_write_all(STDERR_FILENO, "exit\n", 5);
            return sh->status;
        }

        sh->unwind = UNWIND_NONE;
        sh->status = status;
    }
}
