#include "shell/shell.h"

#include "base/file.h"
#include "base/memory.h"
#include "shell/execution/execution.h"
#include "shell/variables/variables.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

void shell_open(struct shell *sh, const char *name, char **environment) {
    *sh = (struct shell){.name = name,
                         .environment = environment,
                         .stack_base = __builtin_frame_address(0),
                         .utf8 = true,
                         .seconds_origin = time(NULL)};
    shell_options_reset(sh);
}

void shell_close(struct shell *sh) {
    reading_give_back(sh);
    traps_free(sh);
    children_forget(sh);
    regex_cache_free(sh);
    if (sh->command) {
        syntax_tree_release(sh->command->tree);
    }
    symbols_free(sh);
    struct str *owned[] = {&sh->last_argument,     &sh->pipe_statuses,   &sh->separators.text,
                           &sh->directory,         &sh->directory_stack, &sh->history,
                           &sh->substitution_fds,  &sh->output,          &sh->read_ahead.bytes,
                           &sh->read_ahead.preview};
    for (size_t i = 0; i < COUNT_OF(owned); i++) {
        str_free(owned[i]);
    }
    free(sh->arguments.block);
    pool_free(&sh->scratch);
    pool_free(&sh->permanent);
}

pid_t shell_pid(struct shell *sh) {
    if (!sh->pid) {
        sh->pid = getpid();
        sh->parent_pid = getppid();
    }
    return sh->pid;
}

void shell_set_arguments(struct shell *sh, const char *const *items, size_t count) {
    size_t size = count * sizeof *items;
    for (size_t i = 0; i < count; i++) {
        size += strlen(items[i]) + 1;
    }
    const char **copies = memory_resize(NULL, size);
    char *next = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        copies[i] = next;
        next = stpcpy(next, items[i]) + 1;
    }
    free(sh->arguments.block);
    sh->arguments = (struct arguments){copies, count, copies};
}

const char *shell_source_name(const struct shell *sh) {
    return sh->frame ? sh->frame->source : sh->name;
}

int shell_error(struct shell *sh, const char *format, ...) {
    shell_flush(sh);
    struct str message = {0};
    if (sh->interactive || sh->line == 0) {
        str_format(&message, "%s: ", sh->name);
    } else {
        str_format(&message, "%s: line %d: ", shell_source_name(sh), sh->line);
    }
    if (sh->builtin_name) {
        str_format(&message, "%s: ", sh->builtin_name);
    }
    va_list arguments;
    va_start(arguments, format);
    str_format_list(&message, format, arguments);
    va_end(arguments);
    str_add_char(&message, '\n');
    file_write_all(STDERR_FILENO, message.data, message.size);
    str_free(&message);
    return 1;
}

int shell_system_error(struct shell *sh, const char *subject) {
    return shell_error(sh, "%s: %s", subject, strerror(errno));
}

int shell_invalid_name(struct shell *sh, const char *name) {
    return shell_error(sh, "`%s': not a valid identifier", name);
}

int shell_unwind(struct shell *sh, enum unwind kind, int status) {
    if (kind > sh->unwind) {
        sh->unwind = kind;
        sh->status = status;
    }
    return status;
}

void shell_abandon(struct shell *sh) {
    if (sh->options[OPTION_POSIX] || sh->options[OPTION_ERREXIT]) {
        shell_fatal(sh);
    } else {
        shell_unwind(sh, UNWIND_COMMAND, 1);
    }
}

void shell_abandon_arithmetic(struct shell *sh) {
    if (sh->options[OPTION_POSIX]) {
        shell_fatal(sh);
    } else {
        shell_unwind(sh, UNWIND_COMMAND, 1);
    }
}

void shell_fatal(struct shell *sh) {
    bool ends_command_text =
        sh->command_text && !sh->subshell_depth && !sh->options[OPTION_ERREXIT];
    shell_unwind(sh, sh->interactive ? UNWIND_INPUT : UNWIND_EXIT,
                 ends_command_text ? STATUS_NOT_FOUND : 1);
}

bool shell_report_full_stack(struct shell *sh) {
    if (!sh->unwind) {
        shell_error(sh, "commands and expansions are nested too deeply");
    }
    shell_unwind(sh, sh->interactive ? UNWIND_INPUT : UNWIND_EXIT, 1);
    return false;
}

void shell_flush(struct shell *sh) {
    if (sh->output.size == 0 || sh->output_captured) {
        return;
    }
    if (!sh->output_error && file_write_all(STDOUT_FILENO, sh->output.data, sh->output.size) < 0) {
        sh->output_error = errno;
    }
    sh->output.size = 0;
}

void shell_print(struct shell *sh, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    str_format_list(&sh->output, format, arguments);
    va_end(arguments);
}

const char *scratch_integer(struct shell *sh, int64_t number) {
    char *text = pool_take(&sh->scratch, INTEGER_SIZE);
    integer_to_text(text, number);
    return text;
}

char *scratch_format(struct shell *sh, const char *format, ...) {
    struct str text = scratch_str(sh);
    va_list arguments;
    va_start(arguments, format);
    str_format_list(&text, format, arguments);
    va_end(arguments);
    return text.data;
}
