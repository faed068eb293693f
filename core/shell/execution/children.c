// The shell's child processes. Any wait collects whichever ends first, so none stays a zombie.
#include "base/memory.h"
#include "shell/execution/execution.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>

void child_remove(struct shell *sh, struct child *child) {
    free(child->command);
    sh->child_count--;
    memmove(child, child + 1, (sh->children + sh->child_count - child) * sizeof *child);
}

// Keeps the table short when a script starts jobs and never waits for them.
static void forget_old_results(struct shell *sh) {
    enum { REMEMBERED = 4096 };
    size_t kept = 0;
    for (size_t i = 0; i < sh->child_count; i++) {
        const struct child *child = &sh->children[i];
        if (i + REMEMBERED < sh->child_count && child->done && child->in_background) {
            free(child->command);
        } else {
            sh->children[kept++] = *child;
        }
    }
    sh->child_count = kept;
}

void child_add(struct shell *sh, pid_t pid) {
    if (sh->child_count == sh->child_capacity) {
        forget_old_results(sh);
        sh->child_capacity = sh->child_count * 2 + 8;
        sh->children = memory_resize(sh->children, sh->child_capacity * sizeof *sh->children);
    }
    sh->children[sh->child_count++] = (struct child){.pid = pid};
}

struct child *child_find(struct shell *sh, pid_t pid) {
    for (size_t i = sh->child_count; i-- > 0;) {
        if (sh->children[i].pid == pid) {
            return &sh->children[i];
        }
    }
    return NULL;
}

int child_status(const struct child *child) {
    return WIFSIGNALED(child->wait_status) ? STATUS_SIGNAL + WTERMSIG(child->wait_status)
                                           : WEXITSTATUS(child->wait_status);
}

void children_make_job(struct shell *sh, const pid_t *pids, size_t count,
                       const struct node *command) {
    int job = 0;
    for (size_t i = sh->child_count; i-- > 0 && !job;) {
        job = sh->children[i].foreign || sh->children[i].outdated ? 0 : sh->children[i].job;
    }
    struct str text = {0};
    if (command) {
        syntax_print(&text, command);
    }
    for (size_t i = 0; i < count; i++) {
        struct child *child = child_find(sh, pids[i]);
        child->in_background = true;
        child->leader = pids[count - 1];
        if (i == count - 1) {
            child->job = command ? job + 1 : 0;
            child->command = text.data;
        }
    }
    sh->last_background = pids[count - 1];
}

static bool collect(struct shell *sh, int flags) {
    int wait_status;
    pid_t pid = waitpid(-1, &wait_status, flags);
    struct child *child = pid > 0 ? child_find(sh, pid) : NULL;
    if (child) {
        child->done = true;
        child->wait_status = wait_status;
    }
    bool has_none = pid < 0 && errno == ECHILD;
    for (size_t i = 0; has_none && i < sh->child_count; i++) {
        sh->children[i].done |= !sh->children[i].foreign;
    }
    if (pid > 0 && sh->traps.actions[SIGCHLD]) {
        sh->traps.children_ended++;
    }
    return pid > 0;
}

bool children_wait_any(struct shell *sh) {
    bool collected = collect(sh, 0);
    traps_obey_fatal_signals(sh);
    return collected;
}

void children_poll(struct shell *sh) {
    while (sh->child_count > 0 && collect(sh, WNOHANG)) {
    }
}

int child_wait(struct shell *sh, pid_t pid) {
    while (!child_find(sh, pid)->done) {
        children_wait_any(sh);
    }
    struct child *child = child_find(sh, pid);
    int status = child_status(child);
    int signal = WIFSIGNALED(child->wait_status) ? WTERMSIG(child->wait_status) : 0;
    if (signal && signal != SIGINT && signal != SIGPIPE) {
        shell_error(sh, "%5d %s", pid, strsignal(signal));
    }
    child_remove(sh, child);
    for (size_t i = 0; sh->command_text && i < sh->child_count; i++) {
        sh->children[i].outdated = sh->children[i].done;
    }
    return status;
}

void children_forget(struct shell *sh) {
    for (size_t i = 0; i < sh->child_count; i++) {
        free(sh->children[i].command);
    }
    free(sh->children);
    sh->children = NULL;
    sh->child_count = sh->child_capacity = 0;
}

size_t jobs_count(const struct shell *sh) {
    size_t count = 0;
    for (size_t i = 0; i < sh->child_count; i++) {
        count += sh->children[i].job != 0;
    }
    return count;
}
