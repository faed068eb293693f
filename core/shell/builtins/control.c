// Builtins that steer what runs next.
#include "shell/builtins/builtins.h"
#include "utilities/path.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

int builtin_true(struct shell *sh, struct call *call) {
    (void)sh;
    (void)call;
    return 0;
}

int builtin_false(struct shell *sh, struct call *call) {
    return !builtin_true(sh, call);
}

// Reads the one number that a builtin may be given. False after an error, which it reports.
static bool take_number(struct shell *sh, struct call *call, int64_t *number) {
    if (call->count > 0 && same_text(*call->args, "--")) {
        call_shift(call);
    }
    if (call->count > 0 && !integer_from_text(*call->args, number)) {
        shell_error(sh, "%s: numeric argument required", *call->args);
        return false;
    }
    if (call->count > 1) {
        shell_unwind(sh, UNWIND_INPUT, shell_error(sh, "too many arguments"));
    }
    return call->count <= 1;
}

int builtin_break(struct shell *sh, struct call *call) {
    int64_t loops = 1;
    if (sh->loop_depth == 0) {
        if (!sh->options[OPTION_POSIX]) {
            shell_error(sh, "only meaningful in a `for', `while', or `until' loop");
        }
        return 0;
    }
    if (!take_number(sh, call, &loops)) {
        return sh->unwind ? 1
                          : shell_unwind(sh, sh->interactive ? UNWIND_INPUT : UNWIND_EXIT,
                                         STATUS_SIGNAL | sh->status);
    }
    sh->unwind_loops = loops > 0 && loops < sh->loop_depth ? (int)loops : sh->loop_depth;
    if (loops <= 0) {
        return shell_unwind(sh, UNWIND_BREAK,
                            shell_error(sh, "%s: loop count out of range", *call->args));
    }
    return shell_unwind(sh, *call->name == 'b' ? UNWIND_BREAK : UNWIND_CONTINUE, 0);
}

int builtin_return(struct shell *sh, struct call *call) {
    int64_t number = sh->status;
    int status = take_number(sh, call, &number) ? (int)(number & 0xff) : STATUS_USAGE;
    if (sh->call_depth > 0 || sh->unwind) {
        return shell_unwind(sh, UNWIND_RETURN, status);
    }
    shell_error(sh, "can only `return' from a function or sourced script");
    sh->builtin_misused = true;
    return STATUS_USAGE;
}

int builtin_exit(struct shell *sh, struct call *call) {
    if (*call->name == 'l' && !sh->options[OPTION_LOGIN_SHELL]) {
        return shell_error(sh, "not login shell: use `exit'");
    }
    int64_t number = sh->traps.running[TRAP_EXIT] ? sh->traps.status_before : sh->status;
    int status = take_number(sh, call, &number) ? (int)(number & 0xff) : STATUS_USAGE;
    if (sh->unwind) {
        return 1;
    }
    // The EXIT trap sees the locals of the function that calls `exit`.
    return shell_unwind(sh, UNWIND_EXIT,
                        scope_of_function(sh) && trap_is_armed(sh, TRAP_EXIT) ? run_exit(sh, status)
                                                                              : status);
}

int builtin_shift(struct shell *sh, struct call *call) {
    int64_t count = 1;
    if (!take_number(sh, call, &count)) {
        return 1;
    }
    if (count < 0 || (size_t)count > sh->arguments.count) {
        return count < 0 || sh->options[OPTION_SHIFT_VERBOSE]
                   ? shell_error(sh, "%s: shift count out of range", scratch_integer(sh, count))
                   : 1;
    }
    sh->arguments.items += count;
    sh->arguments.count -= count;
    return 0;
}

int builtin_eval(struct shell *sh, struct call *call) {
    sh->trace_depth++;
    int status = run_text(
        sh, strings_join(&(struct strings){call->args, call->count, 0, &sh->scratch}, " ").data,
        "eval", false);
    sh->trace_depth--;
    return status;
}

static const char *find_source(struct shell *sh, const char *name) {
    struct strings files = !strchr(name, '/') && sh->options[OPTION_SOURCEPATH]
                               ? program_candidates(sh, name, NULL)
                               : scratch_strings(sh);
    for (size_t i = 0; i < files.count; i++) {
        if (access(files.items[i], R_OK) == 0 && !path_is_folder(files.items[i])) {
            return files.items[i];
        }
    }
    return name;
}

int builtin_source(struct shell *sh, struct call *call) {
    if (call->count == 0) {
        shell_error(sh, "filename argument required");
        return call_usage(sh, call);
    }
    const char *path = find_source(sh, call_shift(call));
    struct str text = scratch_str(sh);
    reading_give_back(sh);
    if (!run_read_file(path, &text)) {
        sh->builtin_misused = true;
        if (errno == EISDIR) {
            return shell_error(sh, "%s: is a directory", path);
        }
        sh->builtin_name = NULL;
        return shell_system_error(sh, path);
    }
    struct arguments outer = sh->arguments;
    if (call->count > 0) {
        sh->arguments = (struct arguments){call->args, call->count, NULL};
    }
    sh->trace_depth++;
    int status = run_sourced(sh, path, &text, call->count > 0);
    sh->trace_depth--;
    // Outside a function, parameters that the file has set stay.
    if (call->count > 0 && sh->arguments.block && !scope_of_function(sh)) {
        free(outer.block);
    } else if (call->count > 0) {
        free(sh->arguments.block);
        sh->arguments = outer;
    }
    return status;
}

int builtin_exec(struct shell *sh, struct call *call) {
    call->keeps_redirects = true;
    if (call->count == 0) {
        return 0;
    }
    const char *file = program_find(sh, *call->args, NULL, false);
    int status = STATUS_NOT_FOUND;
    if (file) {
        const char **argv = memcpy(pool_take(&sh->scratch, (call->count + 1) * sizeof *argv),
                                   call->args, (call->count + 1) * sizeof *argv);
        *argv = scratch_format(sh, "%s%s", flag(call, 'l') ? "-" : "",
                               flag(call, 'a') ? flag(call, 'a') : *argv);
        environment_lower_level(sh);
        sh->builtin_name = NULL;
        status = program_replace_shell(
            sh, file, argv, flag(call, 'c') ? (char *[]){NULL} : environment_for_command(sh));
    } else {
        shell_error(sh, "%s: not found", *call->args);
    }
    return sh->interactive || (sh->options[OPTION_EXECFAIL] && !sh->subshell_depth)
               ? status
               : shell_unwind(sh, UNWIND_EXIT, status);
}

int builtin_builtin(struct shell *sh, struct call *call) {
    if (call->count == 0) {
        return 0;
    }
    call->name = call_shift(call);
    const struct builtin *builtin = builtin_named(sh, call->name);
    return builtin ? builtin_run(sh, builtin, call)
                   : shell_error(sh, "%s: not a shell builtin", call->name);
}

int builtin_caller(struct shell *sh, struct call *call) {
    int64_t levels = 0;
    if (call->count > 0 && !integer_from_text(*call->args, &levels)) {
        shell_error(sh, "%s: invalid number", *call->args);
        return call_usage(sh, call);
    }
    const struct frame *frame = sh->frame;
    for (; frame && levels != 0; levels--) {
        frame = frame->caller;
    }
    if (!frame || (call->count > 0 && !frame->caller)) {
        return 1;
    }
    shell_print(sh, "%d ", frame->call_line);
    if (call->count > 0) {
        shell_print(sh, "%s ", frame->caller->name);
    }
    shell_print(sh, "%s\n", frame->caller ? frame->caller->source : "NULL");
    return 0;
}
