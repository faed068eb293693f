// Traps, and the signal handling behind them. No handler is installed until one is needed.
#include "base/file.h"
#include "base/memory.h"
#include "shell/execution/execution.h"

#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

// A handler can reach nothing but statics. Each entry is cleared when its handler is installed, so
// what an earlier shell in this process left here means nothing.
static volatile sig_atomic_t arrived[NSIG];
static volatile sig_atomic_t any_arrived;

// The signals that would end the shell without its EXIT trap.
static const int FATAL[] = {SIGHUP, SIGINT, SIGTERM, SIGPIPE, SIGALRM, SIGUSR1, SIGUSR2};

static void note_signal(int signal) {
    arrived[signal] = any_arrived = 1;
}

const char *trap_name(struct shell *sh, int trap) {
    static const char *const PSEUDO[] = {"DEBUG", "ERR", "RETURN"};
    if (trap == TRAP_EXIT || trap >= TRAP_DEBUG) {
        return trap == TRAP_EXIT ? "EXIT" : PSEUDO[trap - TRAP_DEBUG];
    }
    if (trap < SIGRTMIN) {
        return sigabbrev_np(trap)
                   ? scratch_format(sh, "SIG%s", trap == SIGIO ? "IO" : sigabbrev_np(trap))
                   : NULL;
    }
    bool is_low = trap - SIGRTMIN <= (SIGRTMAX - SIGRTMIN) / 2;
    int offset = trap - (is_low ? SIGRTMIN : SIGRTMAX);
    return scratch_format(sh, "SIGRT%s%s%.0d", is_low ? "MIN" : "MAX", offset > 0 ? "+" : "",
                          offset);
}

int trap_of_name(struct shell *sh, const char *name) {
    int64_t number;
    if (integer_from_text(name, &number)) {
        return number >= 0 && number < NSIG ? (int)number : -1;
    }
    for (int trap = 0; trap < TRAP_COUNT; trap++) {
        const char *known = trap_name(sh, trap);
        if (known &&
            (strcasecmp(name, known) == 0 || (*known == 'S' && strcasecmp(name, known + 3) == 0))) {
            return trap;
        }
    }
    return -1;
}

bool trap_is_locked(struct shell *sh, int trap) {
    if (trap <= 0 || trap >= NSIG) {
        return false;
    }
    unsigned char *current = &sh->traps.dispositions[trap];
    if (*current == DISPOSITION_UNKNOWN) {
        struct sigaction action = {0};
        sigaction(trap, NULL, &action);
        *current = action.sa_handler == SIG_IGN ? DISPOSITION_LOCKED : DISPOSITION_DEFAULT;
    }
    return *current == DISPOSITION_LOCKED;
}

static bool dispose(struct shell *sh, int signal, enum disposition wanted) {
    unsigned char *current = &sh->traps.dispositions[signal];
    if (trap_is_locked(sh, signal) || *current == wanted) {
        return *current == wanted;
    }
    arrived[signal] = 0;
    // An ignored SIGCHLD would lose the statuses of children.
    struct sigaction action = {.sa_handler = wanted == DISPOSITION_CAUGHT ? note_signal
                                             : wanted == DISPOSITION_IGNORED && signal != SIGCHLD
                                                 ? SIG_IGN
                                                 : SIG_DFL};
    sigaction(signal, &action, NULL);
    *current = (unsigned char)wanted;
    sh->traps.catching |= wanted == DISPOSITION_CAUGHT;
    return true;
}

static enum disposition untrapped_disposition(const struct shell *sh, int signal) {
    for (size_t i = 0; i < COUNT_OF(FATAL); i++) {
        if (FATAL[i] == signal && trap_is_armed(sh, TRAP_EXIT)) {
            return DISPOSITION_CAUGHT;
        }
    }
    return sh->interactive &&
                   (signal == SIGINT || signal == SIGQUIT || signal == SIGTERM || signal == SIGTSTP)
               ? DISPOSITION_CAUGHT
               : DISPOSITION_DEFAULT;
}

static void replace_action(struct shell *sh, int trap, const char *action) {
    free(sh->traps.actions[trap]);
    sh->traps.actions[trap] = action ? memory_copy_text(action) : NULL;
    sh->traps.inherited[trap] = false;
}

void trap_set(struct shell *sh, int trap, const char *action) {
    for (int other = 0; other < TRAP_COUNT; other++) {
        if (sh->traps.inherited[other]) {
            replace_action(sh, other, NULL);
        }
    }
    if (trap > 0 && trap < NSIG &&
        !dispose(sh, trap,
                 !action   ? untrapped_disposition(sh, trap)
                 : *action ? DISPOSITION_CAUGHT
                           : DISPOSITION_IGNORED)) {
        return;
    }
    replace_action(sh, trap, action);
    for (size_t i = 0; trap == TRAP_EXIT && i < COUNT_OF(FATAL); i++) {
        if (!sh->traps.actions[FATAL[i]] &&
            sh->traps.dispositions[FATAL[i]] != DISPOSITION_IGNORED) {
            dispose(sh, FATAL[i], untrapped_disposition(sh, FATAL[i]));
        }
    }
}

char *trap_suspend(struct shell *sh, int trap) {
    char *action = sh->traps.inherited[trap] ? NULL : sh->traps.actions[trap];
    if (action) {
        sh->traps.actions[trap] = NULL;
    }
    return action;
}

void trap_resume(struct shell *sh, int trap, char *action) {
    if (!action) {
        return;
    }
    if (sh->traps.actions[trap]) {
        free(action);
    } else {
        sh->traps.actions[trap] = action;
    }
}

int trap_run(struct shell *sh, int trap) {
    if (!trap_is_armed(sh, trap) || sh->unwind) {
        return 0;
    }
    struct pool_mark mark = pool_mark(&sh->scratch);
    struct traps *traps = &sh->traps;
    size_t stages = sh->pipe_statuses.size;
    const char *pipe_statuses = pool_copy(&sh->scratch, str_text(&sh->pipe_statuses), stages);
    const char *last_argument = pool_copy_text(&sh->scratch, str_text(&sh->last_argument));
    const char *builtin_name = sh->builtin_name;
    int outer_status = traps->status_before;
    int line = sh->line;
    traps->status_before = sh->status;
    traps->running[trap] = true;
    traps->depth++;
    sh->trace_depth += trap != TRAP_EXIT;
    sh->line = trap < NSIG ? 1 : line;
    int status = run_text(sh, pool_copy_text(&sh->scratch, traps->actions[trap]),
                          trap == TRAP_EXIT ? "exit trap" : "trap", false);
    sh->line = line;
    sh->trace_depth -= trap != TRAP_EXIT;
    traps->depth--;
    traps->running[trap] = false;
    if (!sh->unwind) {
        sh->status = traps->status_before;
    }
    traps->status_before = outer_status;
    sh->builtin_name = builtin_name;
    str_set(&sh->pipe_statuses, pipe_statuses, stages);
    str_set(&sh->last_argument, last_argument, strlen(last_argument));
    pool_release(&sh->scratch, mark);
    return status;
}

static bool has_arrived(const struct shell *sh, int signal) {
    return arrived[signal] && sh->traps.dispositions[signal] == DISPOSITION_CAUGHT;
}

int traps_pending_signal(const struct shell *sh) {
    for (int signal = 1; any_arrived && signal < NSIG; signal++) {
        if (has_arrived(sh, signal) && signal != SIGCHLD && !sh->traps.running[signal]) {
            return signal;
        }
    }
    return 0;
}

void traps_obey_fatal_signals(struct shell *sh) {
    for (size_t i = 0; any_arrived && i < COUNT_OF(FATAL); i++) {
        int signal = FATAL[i];
        if (has_arrived(sh, signal) && !trap_is_armed(sh, signal) && !sh->traps.running[signal] &&
            (!sh->interactive || signal == SIGHUP)) {
            dispose(sh, signal, DISPOSITION_DEFAULT);
            run_exit(sh, sh->status);
            kill(getpid(), signal);
            _exit(STATUS_SIGNAL + signal);
        }
    }
}

// Children of the trap's own do not count.
static void run_for_each_child(struct shell *sh) {
    children_poll(sh);
    for (int ended = sh->traps.children_ended; ended > 0; ended--) {
        trap_run(sh, SIGCHLD);
    }
    sh->traps.children_ended = 0;
}

void traps_run_pending(struct shell *sh) {
    while (any_arrived && !sh->unwind) {
        traps_obey_fatal_signals(sh);
        any_arrived = 0;
        bool is_deferred = false;
        for (int signal = 1; signal < NSIG; signal++) {
            if (!has_arrived(sh, signal)) {
                continue;
            }
            if (sh->traps.running[signal] || sh->unwind) {
                is_deferred = true;
                continue;
            }
            arrived[signal] = 0;
            if (signal == SIGCHLD) {
                run_for_each_child(sh);
            } else if (sh->traps.actions[signal]) {
                trap_run(sh, signal);
            } else if (signal == SIGINT) {
                file_write_all(STDERR_FILENO, "\n", 1); // after the terminal's ^C
                shell_unwind(sh, UNWIND_INPUT, STATUS_SIGNAL + SIGINT);
            }
        }
        if (is_deferred) {
            any_arrived = 1;
            return;
        }
    }
}

void traps_enter_subshell(struct shell *sh) {
    struct traps *traps = &sh->traps;
    for (int trap = 0; trap < TRAP_COUNT; trap++) {
        bool stays = trap == TRAP_ERR ? sh->options[OPTION_ERRTRACE]
                                      : trap >= TRAP_DEBUG && sh->options[OPTION_FUNCTRACE];
        if (traps->actions[trap] && *traps->actions[trap] && !stays) {
            traps->inherited[trap] = true;
        }
        if (trap < NSIG) {
            traps->running[trap] = false;
            if (traps->dispositions[trap] == DISPOSITION_CAUGHT) {
                dispose(sh, trap, DISPOSITION_DEFAULT);
            }
        }
    }
    traps->catching = false;
}

void traps_ignore_interrupts(struct shell *sh) {
    dispose(sh, SIGINT, DISPOSITION_IGNORED);
    dispose(sh, SIGQUIT, DISPOSITION_IGNORED);
}

void traps_become_interactive(struct shell *sh) {
    dispose(sh, SIGINT, DISPOSITION_CAUGHT);
    dispose(sh, SIGQUIT, DISPOSITION_CAUGHT);
    dispose(sh, SIGTERM, DISPOSITION_CAUGHT);
    // Without job control, nothing could resume a command that Ctrl-Z had stopped.
    dispose(sh, SIGTSTP, DISPOSITION_IGNORED);
}

bool traps_allow_exec(const struct shell *sh) {
    return !sh->traps.catching && !trap_is_armed(sh, TRAP_EXIT) && !trap_is_armed(sh, TRAP_ERR);
}

void traps_free(struct shell *sh) {
    for (int trap = 0; trap < TRAP_COUNT; trap++) {
        if (sh->traps.actions[trap]) {
            free(sh->traps.actions[trap]);
        }
    }
}
