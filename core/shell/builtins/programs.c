// The builtins that are also programs, for xargs, env and find -exec to run.
#include "base/utf8.h"
#include "shell/builtins/builtins.h"
#include "utilities/utility.h"

#include <unistd.h>

static int run_builtin(const char *name, int argc, char **argv) {
    struct shell sh;
    shell_open(&sh, name, environ);
    sh.utf8 = utf8_is_enabled();
    int status = builtin_call(
        &sh, builtin_find(name),
        &(struct call){.name = name, .args = (const char **)argv + 1, .count = argc - 1});
    shell_flush(&sh);
    if (sh.output_error) {
        status = shell_error(&sh, "write error: %s", strerror(sh.output_error));
    }
    shell_close(&sh);
    return status;
}

#define BUILTIN_PROGRAM(function, name)                                                            \
    static int function(int argc, char **argv) {                                                   \
        return run_builtin(name, argc, argv);                                                      \
    }                                                                                              \
    UTILITY(name, function)

BUILTIN_PROGRAM(bracket_main, "[");
BUILTIN_PROGRAM(echo_main, "echo");
BUILTIN_PROGRAM(false_main, "false");
BUILTIN_PROGRAM(kill_main, "kill");
BUILTIN_PROGRAM(printf_main, "printf");
BUILTIN_PROGRAM(pwd_main, "pwd");
BUILTIN_PROGRAM(test_main, "test");
BUILTIN_PROGRAM(true_main, "true");

static int time_main(int argc, char **argv) {
    bool portable = argc > 1 && same_text(argv[1], "-p");
    int first = 1 + portable;
    first += first < argc && same_text(argv[first], "--");
    if (first == argc || *argv[first] == '-') {
        utility_refuse(STATUS_OWN_FAILURE, "usage: time [-p] command [argument]...");
    }
    struct shell sh;
    shell_open(&sh, "time", environ);
    shell_set_arguments(&sh, (const char **)argv + first, argc - first);
    int status =
        run_text(&sh, portable ? "time -p (exec \"$@\")" : "time (exec \"$@\")", NULL, false);
    shell_close(&sh);
    return status;
}

UTILITY("time", time_main);
