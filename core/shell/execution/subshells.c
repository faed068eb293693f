// Commands that run in processes of their own.
#include "base/cleanup.h"
#include "shell/execution/execution.h"

#include <fcntl.h>
#include <time.h>

// At the limit on processes, others may soon end.
static pid_t fork_patiently(struct shell *sh) {
    enum { ATTEMPTS = 8, FIRST_PAUSE_NS = 5 * 1000 * 1000 };
    pid_t pid;
    for (int attempt = 0; (pid = fork()) < 0 && errno == EAGAIN && attempt < ATTEMPTS; attempt++) {
        nanosleep(&(struct timespec){.tv_nsec = (long)FIRST_PAUSE_NS << attempt}, NULL);
        children_poll(sh);
    }
    return pid;
}

static void become_subshell(struct shell *sh) {
    sh->subshell_depth++;
    sh->interactive = sh->random_seeded = sh->output_captured = false;
    sh->output.size = sh->read_ahead.bytes.size = 0;
    redirects_keep(sh, NULL);
    traps_enter_subshell(sh);
    for (size_t i = 0; i < sh->child_count; i++) {
        sh->children[i].foreign = true;
    }
}

pid_t subshell_fork(struct shell *sh) {
    shell_pid(sh);
    variables_load(sh);
    reading_give_back(sh);
    // A signal for the child must not reach the parent's handlers there.
    bool blocks = sh->traps.catching;
    sigset_t all;
    sigset_t before;
    if (blocks) {
        sigfillset(&all);
        sigprocmask(SIG_BLOCK, &all, &before);
    }
    pid_t pid = fork_patiently(sh);
    if (pid == 0) {
        become_subshell(sh);
    } else if (pid > 0) {
        child_add(sh, pid);
    } else {
        shell_system_error(sh, "fork");
        shell_unwind(sh, UNWIND_INPUT, 254);
    }
    if (blocks) {
        sigprocmask(SIG_SETMASK, &before, NULL);
    }
    return pid;
}

void subshell_exit(struct shell *sh, int status) {
    _exit(run_exit(sh, status));
}

bool subshell_pipe(struct shell *sh, int ends[2]) {
    if (pipe(ends) < 0) {
        ends[0] = ends[1] = -1;
        shell_system_error(sh, "pipe error");
        shell_unwind(sh, UNWIND_COMMAND, 1);
        return false;
    }
    for (int i = 0; i < 2; i++) {
        ends[i] = ends[i] <= STDERR_FILENO ? subshell_raise_fd(ends[i]) : ends[i];
    }
    return true;
}

int subshell_raise_fd(int fd) {
    enum { HIGHEST = 63, LOWEST = 10 };
    int wanted = HIGHEST;
    while (wanted > LOWEST && fcntl(wanted, F_GETFD) >= 0) {
        wanted--;
    }
    int raised = fcntl(fd, F_DUPFD, wanted);
    if (raised < 0) {
        return fd;
    }
    close(fd);
    return raised;
}

static int run_subshell_body(struct shell *sh, struct node *node) {
    sh->loop_depth = 0;
    children_forget(sh);
    return redirects_apply(sh, node->redirects, false) ? execute(sh, node->body, true) : 1;
}

int execute_subshell(struct shell *sh, struct node *node, bool is_last) {
    execute_note(sh, node);
    int depth = sh->subshell_depth;
    pid_t pid = is_last && depth > 0 && traps_allow_exec(sh) ? 0 : subshell_fork(sh);
    if (pid == 0) {
        sh->subshell_depth = depth + 1;
        subshell_exit(sh, run_subshell_body(sh, node));
    }
    return pid < 0 ? 1 : child_wait(sh, pid);
}

// Runs a command in the process that was made for it. Only the parent reacts to its failure.
static _Noreturn void run_in_child(struct shell *sh, struct node *node) {
    subshell_exit(sh, node->kind == NODE_SIMPLE     ? execute_simple(sh, node, true)
                      : node->kind == NODE_SUBSHELL ? run_subshell_body(sh, node)
                                                    : execute(sh, node, true));
}

static void enter_background(struct shell *sh, bool reads_input) {
    if (sh->options[OPTION_MONITOR]) {
        return;
    }
    traps_ignore_interrupts(sh);
    int null = reads_input ? -1 : open("/dev/null", O_RDONLY);
    if (null >= 0) {
        redirect_move_fd(null, STDIN_FILENO);
    }
}

struct stages {
    pid_t *pids;
    size_t count;
    int output;
};

// Starts the commands from `node` up to `end`. What the last writes can be read from `output`.
static struct stages start_stages(struct shell *sh, struct node *node, const struct node *end,
                                  bool in_background) {
    struct stages stages = {.output = -1};
    bool has_input = sh->input_is_piped || redirect_has_replaced(sh, STDIN_FILENO);
    for (; node != end; node = node->next) {
        int ends[2] = {-1, -1};
        if (node->kind == NODE_SIMPLE) {
            execute_announce(sh, node);
        }
        pid_t pid = !sh->unwind && (!node->next || (in_background && node->next == end) ||
                                    subshell_pipe(sh, ends))
                        ? subshell_fork(sh)
                        : -1;
        // Both sides do it, as either may need the group first.
        if (pid >= 0 && in_background && sh->options[OPTION_MONITOR]) {
            setpgid(pid, stages.count > 0 ? stages.pids[0] : pid);
        }
        if (pid == 0) {
            sh->input_is_piped = has_input || stages.output >= 0;
            if (in_background) {
                enter_background(sh, sh->input_is_piped);
            }
            fd_close(&ends[0]);
            if (stages.output >= 0) {
                redirect_move_fd(stages.output, STDIN_FILENO);
            }
            if (ends[1] >= 0) {
                redirect_move_fd(ends[1], STDOUT_FILENO);
            }
            run_in_child(sh, node);
        }
        fd_close(&stages.output);
        fd_close(&ends[1]);
        stages.output = ends[0];
        if (pid < 0) {
            fd_close(&stages.output);
            break;
        }
        stages.pids = pool_grow(&sh->scratch, stages.pids, stages.count * sizeof pid,
                                (stages.count + 1) * sizeof pid);
        stages.pids[stages.count++] = pid;
    }
    return stages;
}

static int run_last_stage_here(struct shell *sh, struct node *node, int input) {
    const struct saved_fd *saved_fds = sh->saved_fds;
    int status = redirect_input_from(sh, input) ? execute(sh, node, false) : 1;
    redirects_undo(sh, saved_fds);
    return status;
}

int execute_pipeline(struct shell *sh, struct node *node) {
    struct node *last = node->body;
    while (last->next) {
        last = last->next;
    }
    struct node *here = sh->options[OPTION_LASTPIPE] && !sh->options[OPTION_MONITOR] ? last : NULL;
    struct stages stages = start_stages(sh, node->body, here, false);
    int status_here = here && stages.output >= 0 ? run_last_stage_here(sh, here, stages.output) : 1;
    struct str statuses = scratch_str(sh);
    int status = 0;
    for (size_t i = 0; i < stages.count + (here != NULL); i++) {
        int own = i < stages.count ? child_wait(sh, stages.pids[i]) : status_here;
        str_add_char(&statuses, own);
        status = own || !sh->options[OPTION_PIPEFAIL] ? own : status;
    }
    str_set(&sh->pipe_statuses, str_text(&statuses), statuses.size);
    // bash runs the ERR trap for a last stage in parentheses, and then again for the pipeline.
    if (status != 0 && last->kind == NODE_SUBSHELL && !sh->condition_depth && !node->is_negated &&
        !sh->unwind) {
        sh->status = status;
        trap_run(sh, TRAP_ERR);
    }
    return status;
}

int execute_background(struct shell *sh, struct node *node) {
    children_poll(sh);
    struct stages stages = node->kind == NODE_PIPELINE ? start_stages(sh, node->body, NULL, true)
                                                       : start_stages(sh, node, node->next, true);
    if (stages.count > 0) {
        children_make_job(sh, stages.pids, stages.count, node);
    }
    return 0;
}

int execute_coprocess(struct shell *sh, struct node *node) {
    int input[2] = {-1, -1};
    int output[2] = {-1, -1};
    pid_t pid = subshell_pipe(sh, output) && subshell_pipe(sh, input) ? subshell_fork(sh) : -1;
    if (pid == 0) {
        close(input[1]);
        close(output[0]);
        redirect_move_fd(input[0], STDIN_FILENO);
        redirect_move_fd(output[1], STDOUT_FILENO);
        enter_background(sh, true);
        run_in_child(sh, node->body);
    }
    fd_close(&input[0]);
    fd_close(&output[1]);
    if (pid > 0) {
        children_make_job(sh, &pid, 1, node);
    }
    struct array *array = pid > 0 ? variable_fill_array(sh, node->name, false) : NULL;
    if (!array) {
        fd_close(&input[1]);
        fd_close(&output[0]);
        return 1;
    }
    for (int i = 0; i < 2; i++) {
        int fd = subshell_raise_fd(i == 0 ? output[0] : input[1]);
        fcntl(fd, F_SETFD, FD_CLOEXEC);
        str_add_text(array_insert(array, i, ""), scratch_integer(sh, fd));
    }
    return !variable_set(sh, scratch_format(sh, "%s_PID", node->name), scratch_integer(sh, pid));
}
