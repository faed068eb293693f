// trap and kill.
#include "shell/builtins/builtins.h"
#include "shell/support/quoting.h"

#include <errno.h>

static int list_signals(struct shell *sh) {
    enum { COLUMNS = 5 };
    int shown = 0;
    for (int signal = 1; signal < NSIG; signal++) {
        const char *name = trap_name(sh, signal);
        if (name) {
            shell_print(sh, "%2d) %s%c", signal, name, ++shown % COLUMNS ? '\t' : '\n');
        }
    }
    shell_print(sh, "\n");
    return 0;
}

static int refuse_signal(struct shell *sh, const char *name) {
    return shell_error(sh, "%s: invalid signal specification", name);
}

static void show_trap(struct shell *sh, int trap) {
    const char *action = trap_is_locked(sh, trap) ? "" : sh->traps.actions[trap];
    if (!action) {
        return;
    }
    const char *name = trap_name(sh, trap);
    shell_print(sh, "trap -- ");
    str_add_quoted(&sh->output, action, QUOTING_SINGLE, sh->utf8);
    shell_print(sh, " %s\n",
                !name                                       ? scratch_integer(sh, trap)
                : sh->options[OPTION_POSIX] && *name == 'S' ? name + 3
                                                            : name);
}

int builtin_trap(struct shell *sh, struct call *call) {
    if (flag(call, 'l')) {
        return list_signals(sh);
    }
    for (int trap = 0; call->count == 0 && trap < TRAP_COUNT; trap++) {
        show_trap(sh, trap);
    }
    const char *action = NULL;
    bool only_resets = call->count == 0 || ((call->count == 1 || is_digit(**call->args)) &&
                                            trap_of_name(sh, *call->args) >= 0);
    if (!flag(call, 'p') && !only_resets) {
        action = call_shift(call);
        if (call->count == 0) {
            return call_usage(sh, call);
        }
    }
    int status = 0;
    for (const char *name; (name = call_shift(call));) {
        int trap = trap_of_name(sh, name);
        if (trap < 0) {
            status = refuse_signal(sh, name);
        } else if (flag(call, 'p')) {
            show_trap(sh, trap);
        } else {
            trap_set(sh, trap, action && !same_text(action, "-") ? action : NULL);
        }
    }
    return status;
}

static int translate_signals(struct shell *sh, struct call *call) {
    int status = 0;
    for (const char *text; (text = call_shift(call));) {
        int64_t number;
        bool is_number = integer_from_text(text, &number);
        int trap = trap_of_name(sh, is_number && number > STATUS_SIGNAL
                                        ? scratch_integer(sh, number - STATUS_SIGNAL)
                                        : text);
        const char *name = trap < 0 ? NULL : trap_name(sh, trap);
        if (!name) {
            status = refuse_signal(sh, text);
        } else {
            shell_print(sh, "%s\n", is_number ? name + (trap ? 3 : 0) : scratch_integer(sh, trap));
        }
    }
    return status;
}

static int send_signal(struct shell *sh, const char *target, int signal) {
    int64_t pid;
    if (*target == '%') {
        const struct child *job = builtin_find_job(sh, target);
        for (size_t i = 0; job && i < sh->child_count; i++) {
            if (sh->children[i].leader == job->pid && !sh->children[i].done) {
                kill(sh->children[i].pid, signal);
            }
        }
        return !job;
    }
    if (!integer_from_text(target, &pid) || pid != (pid_t)pid) {
        return shell_error(sh, "%s: arguments must be process or job IDs", target);
    }
    return kill((pid_t)pid, signal) < 0 ? shell_error(sh, "(%s) - %s", target, strerror(errno)) : 0;
}

int builtin_kill(struct shell *sh, struct call *call) {
    const char *name = "TERM";
    const char *option =
        call->count > 0 && **call->args == '-' && (*call->args)[1] && !same_text(*call->args, "--")
            ? call_shift(call) + 1
            : NULL;
    if (option && is_one_of(*option, "lL") && !option[1]) {
        return call->count == 0 ? list_signals(sh) : translate_signals(sh, call);
    }
    if (option) {
        name = is_one_of(*option, "sn") && !option[1]                     ? call_shift(call)
               : is_one_of(*option, "sn") && trap_of_name(sh, option) < 0 ? option + 1
                                                                          : option;
        if (!name) {
            return shell_error(sh, "-%s: option requires an argument", option);
        }
    }
    if (call->count > 0 && same_text(*call->args, "--")) {
        call_shift(call);
    }
    int signal = trap_of_name(sh, name);
    if (signal < 0 || signal >= NSIG) {
        return refuse_signal(sh, name);
    }
    if (call->count == 0) {
        return call_usage(sh, call);
    }
    // A child that has ended would count as alive until it is collected.
    children_poll(sh);
    bool any_sent = false;
    for (const char *target; (target = call_shift(call));) {
        any_sent |= send_signal(sh, target, signal) == 0;
    }
    return !any_sent;
}
