// wait, jobs and disown.
#include "shell/builtins/builtins.h"

#include <sys/wait.h>

// The job that was started `older` jobs before the newest.
static struct child *recent_job(struct shell *sh, int older) {
    for (size_t i = sh->child_count; i-- > 0;) {
        if (sh->children[i].job && older-- == 0) {
            return &sh->children[i];
        }
    }
    return NULL;
}

struct child *builtin_find_job(struct shell *sh, const char *text) {
    const char *rest = text + (*text == '%');
    struct child *found =
        !*rest || (is_one_of(*rest, "%+-") && !rest[1]) ? recent_job(sh, *rest == '-') : NULL;
    int64_t number;
    for (size_t i = sh->child_count; !found && *rest && i-- > 0;) {
        struct child *child = &sh->children[i];
        if (child->job && (integer_from_text(rest, &number) ? child->job == number
                           : *rest == '?' ? strstr(child->command, rest + 1) != NULL
                                          : has_prefix(child->command, rest))) {
            found = child;
        }
    }
    if (!found) {
        shell_error(sh, "%s: no such job", text);
    }
    return found;
}

// The processes of a pipeline stand just before its last.
static struct child *first_of_job(struct shell *sh, struct child *leader) {
    struct child *first = leader;
    while (first > sh->children && first[-1].leader == leader->pid) {
        first--;
    }
    return first;
}

static bool is_done(struct shell *sh, struct child *leader) {
    struct child *child = first_of_job(sh, leader);
    while (child < leader && child->done) {
        child++;
    }
    return child->done;
}

// Takes a finished job off the list. Its status can still be asked for by process id.
static int retire(struct shell *sh, struct child *leader) {
    int status = child_status(leader);
    for (struct child *first = first_of_job(sh, leader), *child = leader;
         status == 0 && sh->options[OPTION_PIPEFAIL] && child-- > first;) {
        status = child_status(child);
    }
    leader->job = 0;
    return status;
}

// Waits for a child to end. Returns 0, or the status of a `wait` that a trapped signal cut short.
static int await_child(struct shell *sh) {
    if (!traps_pending_signal(sh)) {
        children_wait_any(sh);
    }
    return traps_pending_signal(sh) ? STATUS_SIGNAL + traps_pending_signal(sh) : 0;
}

// NULL after an error, which sets `status`.
static struct child *find_operand(struct shell *sh, const char *text, int *status) {
    int64_t pid;
    *status = STATUS_NOT_FOUND;
    if (*text == '%') {
        return builtin_find_job(sh, text);
    }
    if (!is_digit(*text) || !integer_from_text(text, &pid) || pid != (pid_t)pid) {
        *status = shell_error(sh, "`%s': not a pid or valid job spec", text);
        return NULL;
    }
    struct child *child = child_find(sh, (pid_t)pid);
    if (!child || child->foreign) {
        shell_error(sh, "pid %s is not a child of this shell", text);
        return NULL;
    }
    return child;
}

static int wait_for_all(struct shell *sh) {
    for (size_t i = 0; i < sh->child_count; i++) {
        const struct child *child = &sh->children[i];
        const struct child *leader =
            child->leader == child->pid ? child : child_find(sh, child->leader);
        while (!child->done && !child->foreign && leader &&
               (leader->job || (child->pid == sh->last_background && !child->command))) {
            int interrupted = await_child(sh);
            if (interrupted) {
                return interrupted;
            }
        }
    }
    for (size_t i = sh->child_count; i-- > 0;) {
        if (sh->children[i].done && sh->children[i].in_background) {
            child_remove(sh, &sh->children[i]);
        }
    }
    return 0;
}

static int wait_for_next(struct shell *sh, const struct call *call, pid_t *ended) {
    int status;
    struct child **wanted = pool_zeroed(&sh->scratch, call->count * sizeof(struct child *));
    for (size_t i = 0; i < call->count; i++) {
        wanted[i] = find_operand(sh, call->args[i], &status);
    }
    do {
        bool any_runs = false;
        for (size_t i = 0; i < (call->count ? call->count : sh->child_count); i++) {
            struct child *child = call->count ? wanted[i] : &sh->children[i];
            if (!child || !child->job || child->foreign) {
                continue;
            }
            if (is_done(sh, child)) {
                *ended = child->pid;
                return retire(sh, child);
            }
            any_runs = true;
        }
        status = any_runs ? await_child(sh) : STATUS_NOT_FOUND;
    } while (status == 0);
    return status;
}

static int wait_for_each(struct shell *sh, struct call *call, pid_t *ended) {
    int status = 0;
    for (const char *text; (text = call_shift(call));) {
        struct child *child = find_operand(sh, text, &status);
        if (!child || child->foreign) {
            continue;
        }
        while (!is_done(sh, child)) {
            if ((status = await_child(sh))) {
                return status;
            }
        }
        *ended = child->pid;
        status = retire(sh, child);
    }
    return status;
}

int builtin_wait(struct shell *sh, struct call *call) {
    pid_t ended = 0;
    int status = flag(call, 'n')   ? wait_for_next(sh, call, &ended)
                 : call->count > 0 ? wait_for_each(sh, call, &ended)
                                   : wait_for_all(sh);
    return flag(call, 'p') &&
                   !variable_set(sh, flag(call, 'p'), ended ? scratch_integer(sh, ended) : "")
               ? 1
               : status;
}

// A subshell cannot take them off its parent's list, so a loop on $(jobs) would never end.
static bool reports_finished_jobs(const struct shell *sh) {
    return !sh->command_text && sh->subshell_depth == 0;
}

static void show_job(struct shell *sh, struct child *job, const struct call *call) {
    bool done = is_done(sh, job);
    if (flag(call, 's') || (done && (flag(call, 'r') || !reports_finished_jobs(sh)))) {
        return;
    }
    if (flag(call, 'p')) {
        shell_print(sh, "%d\n", first_of_job(sh, job)->pid);
        return;
    }
    const char *state = !done                           ? "Running"
                        : WIFSIGNALED(job->wait_status) ? strsignal(WTERMSIG(job->wait_status))
                        : job->wait_status ? scratch_format(sh, "Exit %d", child_status(job))
                                           : "Done";
    shell_print(sh, "[%d]%c ", job->job,
                job == recent_job(sh, 0)   ? '+'
                : job == recent_job(sh, 1) ? '-'
                                           : ' ');
    if (flag(call, 'l')) {
        shell_print(sh, "%5d", first_of_job(sh, job)->pid);
    }
    shell_print(sh, " %-24s%s%s\n", state, job->command, done ? "" : " &");
}

int builtin_jobs(struct shell *sh, struct call *call) {
    children_poll(sh);
    int status = 0;
    for (size_t i = 0; i < (call->count ? call->count : sh->child_count); i++) {
        struct child *job = call->count ? builtin_find_job(sh, call->args[i]) : &sh->children[i];
        status |= !job;
        if (job && job->job) {
            show_job(sh, job, call);
        }
    }
    for (size_t i = 0; reports_finished_jobs(sh) && call->count == 0 && !flag(call, 'r') &&
                       !flag(call, 'p') && i < sh->child_count;
         i++) {
        if (is_done(sh, &sh->children[i])) {
            sh->children[i].job = 0;
        }
    }
    return status;
}

int builtin_disown(struct shell *sh, struct call *call) {
    bool all = call->count == 0 && (flag(call, 'a') || flag(call, 'r'));
    int status = 0;
    for (size_t i = 0; i < (all ? sh->child_count : call->count ? call->count : 1); i++) {
        int ignored;
        struct child *job =
            all ? &sh->children[i] : find_operand(sh, call->count ? call->args[i] : "%+", &ignored);
        status |= !job;
        // No job is ever sent SIGHUP, so -h has nothing to change.
        if (job && !flag(call, 'h')) {
            job->job = 0;
        }
    }
    return status;
}

int builtin_job_control(struct shell *sh, struct call *call) {
    (void)call;
    return shell_error(sh, "no job control");
}
