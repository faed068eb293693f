// usage: fault kill|full STEP COMMAND [ARG]...
//
// Runs moonbox, and counts the calls with which it and its helpers change files. At the call with
// the number STEP it kills the command, or has that call and all later ones that need space fail.
// Exits as the command did, or with 99 where that succeeded in fewer steps.
#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_NOT_REACHED = 99, STATUS_BROKEN = 98 };

enum effect { TAKES_SPACE, WRITES_FIRST_ARGUMENT, MOVES, FREES };

static const struct {
    const char *name;
    enum effect effect;
} calls[] = {
    {"openat", TAKES_SPACE},
    {"mkdir", TAKES_SPACE},
    {"mkdirat", TAKES_SPACE},
    {"mknodat", TAKES_SPACE},
    {"link", TAKES_SPACE},
    {"linkat", TAKES_SPACE},
    {"symlink", TAKES_SPACE},
    {"symlinkat", TAKES_SPACE},
    {"copy_file_range", TAKES_SPACE},
    {"fsync", TAKES_SPACE},
    {"write", WRITES_FIRST_ARGUMENT},
    {"pwrite64", WRITES_FIRST_ARGUMENT},
    {"rename", MOVES},
    {"renameat", MOVES},
    {"renameat2", MOVES},
    {"unlinkat", FREES},
};

static struct shared {
    int listener;
    int command; // a pidfd
    long steps_left;
    bool kills;
    bool over;
} * shared;

static _Noreturn void become_command(char **argv) {
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
    seccomp_rule_add(filter, SCMP_ACT_NOTIFY, SCMP_SYS(openat), 1,
                     SCMP_A2(SCMP_CMP_MASKED_EQ, O_CREAT, O_CREAT));
    for (size_t i = 1; i < COUNT_OF(calls); i++) {
        seccomp_rule_add(filter, SCMP_ACT_NOTIFY, seccomp_syscall_resolve_name(calls[i].name), 0);
    }
    if (seccomp_load(filter) == 0) {
        shared->listener = seccomp_notify_fd(filter);
        execv(argv[0], argv);
    }
    _exit(STATUS_BROKEN);
}

static bool look_at(pid_t pid, const char *entry, struct stat *status) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, entry);
    return stat(path, status) == 0;
}

// What a sandbox does is no step, and nor is building its root.
static bool is_step(const struct seccomp_notif *call, enum effect effect) {
    pid_t pid = (pid_t)call->pid;
    char descriptor[32];
    snprintf(descriptor, sizeof descriptor, "fd/%d", (int)call->data.args[0]);
    struct stat own;
    struct stat theirs;
    return look_at(getpid(), "ns/mnt", &own) && look_at(pid, "ns/mnt", &theirs) &&
           own.st_ino == theirs.st_ino &&
           (effect != WRITES_FIRST_ARGUMENT ||
            (look_at(pid, descriptor, &theirs) && S_ISREG(theirs.st_mode) &&
             theirs.st_blksize > 1024));
}

static bool must_fail(const struct seccomp_notif *call) {
    size_t kind = 0;
    while (seccomp_syscall_resolve_name(calls[kind].name) != call->data.nr) {
        kind++;
    }
    enum effect effect = calls[kind].effect;
    if (shared->over || (effect == FREES && !shared->kills) || !is_step(call, effect) ||
        --shared->steps_left > 0) {
        return false;
    }
    if (shared->kills) {
        shared->over = true;
        pidfd_send_signal(shared->command, SIGKILL, NULL, 0);
    }
    return shared->steps_left == 0 || effect != MOVES;
}

// Lasts as long as anything that the command has started.
static _Noreturn void answer_calls(void) {
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    struct seccomp_notif *call;
    struct seccomp_notif_resp *answer;
    seccomp_notify_alloc(&call, &answer);
    struct pollfd listener = {.fd = shared->listener, .events = POLLIN};
    while (poll(&listener, 1, -1) > 0 && (listener.revents & POLLIN)) {
        memset(call, 0, sizeof *call);
        if (seccomp_notify_receive(listener.fd, call) == 0) {
            bool fails = must_fail(call);
            *answer =
                (struct seccomp_notif_resp){.id = call->id,
                                            .error = fails ? -ENOSPC : 0,
                                            .flags = fails ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE};
            seccomp_notify_respond(listener.fd, answer);
        }
    }
    _exit(EXIT_SUCCESS);
}

int main(int argc, char **argv) {
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (argc < 4 || shared == MAP_FAILED) {
        return STATUS_BROKEN;
    }
    shared->kills = strcmp(argv[1], "kill") == 0;
    shared->steps_left = strtol(argv[2], NULL, 10);
    // The child leaves its listener in the descriptors that both share until it calls exec.
    pid_t pid =
        (pid_t)syscall(SYS_clone, CLONE_FILES | CLONE_VFORK | SIGCHLD, NULL, NULL, NULL, NULL);
    if (pid == 0) {
        become_command(argv + 3);
    }
    shared->command = pidfd_open(pid, 0);
    if (fork() == 0) {
        answer_calls();
    }
    int status;
    if (waitpid(pid, &status, 0) < 0) {
        return STATUS_BROKEN;
    }
    shared->over = true;
    if (WIFSIGNALED(status)) {
        return 128 + WTERMSIG(status);
    }
    return status == 0 && shared->steps_left > 0 ? STATUS_NOT_REACHED : WEXITSTATUS(status);
}
