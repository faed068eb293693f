// Finds and starts programs.
#include "base/memory.h"
#include "shell/execution/execution.h"
#include "shell/main.h"
#include "utilities/path.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool program_is_runnable(const char *path) {
    return access(path, X_OK) == 0 && !path_is_folder(path);
}

struct strings program_candidates(struct shell *sh, const char *name, const char *path) {
    struct strings files = scratch_strings(sh);
    path = path ? path : variable_get(sh, "PATH");
    for (path = path ? path : "";; path++) {
        int size = (int)strcspn(path, ":");
        strings_add(&files, scratch_format(sh, "%.*s%s%s", size, path,
                                           size == 0               ? "./"
                                           : path[size - 1] == '/' ? ""
                                                                   : "/",
                                           name));
        path += size;
        if (!*path) {
            return files;
        }
    }
}

// A file that cannot be run is the last resort, so that the error says why.
static const char *search(struct shell *sh, const char *name, const char *path, bool *is_runnable) {
    struct strings files = program_candidates(sh, name, path);
    const char *fallback = NULL;
    for (size_t i = 0; i < files.count; i++) {
        struct stat status;
        if (stat(files.items[i], &status) < 0 || S_ISDIR(status.st_mode)) {
            continue;
        }
        *is_runnable = access(files.items[i], X_OK) == 0;
        if (*is_runnable) {
            return files.items[i];
        }
        fallback = fallback ? fallback : files.items[i];
    }
    return fallback;
}

const char *program_find(struct shell *sh, const char *name, const char *path, bool remember) {
    if (strchr(name, '/')) {
        return name;
    }
    struct symbol *symbol = symbol_intern(sh, name, strlen(name));
    bool uses_table = !path && sh->options[OPTION_HASHALL];
    if (uses_table && symbol->path &&
        (!(sh->options[OPTION_CHECKHASH] || sh->options[OPTION_POSIX]) ||
         program_is_runnable(symbol->path))) {
        symbol->path_uses += remember;
        return pool_copy_text(&sh->scratch, symbol->path);
    }
    path = path ? path : variable_get(sh, "PATH");
    if (!path || !*path) {
        return !remember && !program_is_runnable(name) ? NULL : name;
    }
    bool is_runnable = false;
    const char *file = search(sh, name, path, &is_runnable);
    if (file && is_runnable && uses_table && remember) {
        free(symbol->path);
        symbol->path = memory_copy_text(file);
        symbol->path_uses = 1;
    }
    return file;
}

// A file with no #! line is a script for a new shell.
static _Noreturn void run_as_script(struct shell *sh, const char *file, const char **argv,
                                    char **environment) {
    struct strings arguments = scratch_strings(sh);
    strings_add(&arguments, "bash");
    strings_add(&arguments, "--");
    strings_add(&arguments, file);
    while (*++argv) {
        strings_add(&arguments, *argv);
    }
    traps_enter_subshell(sh);
    redirects_keep(sh, NULL);
    _exit(shell_main((int)arguments.count, (char **)arguments.items, environment, sh->stack_base));
}

int program_replace_shell(struct shell *sh, const char *file, const char **argv,
                          char **environment) {
    reading_give_back(sh);
    execve(file, (char **)argv, environment);
    int cause = errno;
    if (cause == ENOEXEC) {
        run_as_script(sh, file, argv, environment);
    }
    if (cause == ENOENT && access(file, F_OK) == 0) {
        shell_error(sh, "%s: cannot execute: required file not found", file);
    } else {
        shell_error(sh, "%s: %s", file, strerror(path_is_folder(file) ? EISDIR : cause));
    }
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static char **environment_for(struct shell *sh, const char *file, bool replaces_shell) {
    struct symbol *underscore = variable_named(sh, "_");
    while (underscore->variable) {
        variable_remove(underscore);
    }
    variable_in_scope(underscore, NULL)->attributes = ATTRIBUTE_EXPORT;
    variable_set(sh, "_", file);
    if (replaces_shell) {
        environment_lower_level(sh);
    }
    return environment_for_command(sh);
}

static int report_missing(struct shell *sh, const struct call *call) {
    struct symbol *handler = symbol_find(sh, "command_not_found_handle");
    if (!handler || !handler->function.body) {
        shell_error(sh, "%s: command not found", call->name);
        return STATUS_NOT_FOUND;
    }
    return function_call(sh, handler,
                         &(struct call){.args = call->args - 1, .count = call->count + 1});
}

// The name stands just before `call->args`.
int execute_program(struct shell *sh, const struct call *call, const char *path,
                    const struct node *node, bool is_last) {
    sh->builtin_name = NULL;
    const char *file = program_find(sh, call->name, path, true);
    if (!file && !symbol_find(sh, "command_not_found_handle")) {
        return redirects_apply_for_call(sh, node, true) ? report_missing(sh, call) : 1;
    }
    bool replaces_shell = is_last && traps_allow_exec(sh);
    pid_t pid = replaces_shell ? 0 : subshell_fork(sh);
    if (pid != 0) {
        return pid < 0 ? 1 : child_wait(sh, pid);
    }
    if (!redirects_apply_for_call(sh, node, false)) {
        _exit(1);
    }
    if (!file) {
        subshell_exit(sh, report_missing(sh, call));
    }
    _exit(program_replace_shell(sh, file, call->args - 1,
                                environment_for(sh, file, replaces_shell && !sh->subshell_depth)));
}
