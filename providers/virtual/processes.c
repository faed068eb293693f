#include "virtual/processes.h"

#include "base/process_tree.h"
#include "guest/machine.h"
#include "vfs/vfs.h"
#include "virtual/runner.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

pid_t __real_fork(void);
pid_t __real_getpid(void);
int __real_kill(pid_t pid, int signal);
int __real_sigaction(int signal, const struct sigaction *action, struct sigaction *old);
int __real_sigprocmask(int how, const sigset_t *set, sigset_t *old);
int __real_setrlimit(int resource, const struct rlimit *limit);
mode_t __real_umask(mode_t mask);

// A slot is 0, the id of a process, or the negated id of one that is about to fork. Nobody frees
// one: the dead are swept out when the table is full.
static _Atomic pid_t *slots;
static size_t slot_count;
static uint32_t mark;
static pid_t guest;
static rlim_t largest_file;
static sigset_t handled;

int processes_init(uint32_t sandbox_mark, size_t most, rlim_t file_bytes) {
    slots =
        mmap(NULL, most * sizeof *slots, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    slot_count = most;
    mark = sandbox_mark;
    largest_file = file_bytes;
    guest = __real_getpid();
    process_tree_trust_marks();
    // A runner has a mark from its first instant, since it takes this one with it.
    return slots == MAP_FAILED ? -1 : process_tree_join(mark, 0);
}

static void sweep(void) {
    for (size_t i = 0; i < slot_count; i++) {
        pid_t pid = slots[i];
        if (pid != 0 && !process_tree_holds(mark, pid < 0 ? -pid : pid)) {
            atomic_compare_exchange_strong(&slots[i], &pid, 0);
        }
    }
}

static _Atomic pid_t *reserve(pid_t parent) {
    for (size_t i = 0; i < slot_count; i++) {
        if (slots[i] == 0 && atomic_compare_exchange_strong(&slots[i], &(pid_t){0}, -parent)) {
            return &slots[i];
        }
    }
    return NULL;
}

pid_t processes_fork(void) {
    pid_t parent = __real_getpid();
    _Atomic pid_t *slot = reserve(parent);
    if (!slot) {
        sweep();
        slot = reserve(parent);
    }
    if (!slot) {
        errno = EAGAIN;
        return -1;
    }
    pid_t pid = __real_fork();
    // Both write it, since either may be killed at once.
    atomic_compare_exchange_strong(slot, &(pid_t){-parent},
                                   pid < 0 ? 0
                                   : pid   ? pid
                                           : __real_getpid());
    return pid;
}

void machine_list_processes(struct buffer *pids) {
    sweep();
    for (size_t i = 0; i < slot_count; i++) {
        pid_t pid = slots[i];
        if (pid > 0 && pid != runner_waiting()) {
            buffer_append(pids, &pid, sizeof pid);
        }
    }
}

void processes_begin_command(void) {
    rlim_t descriptors = (rlim_t)vfs_first_private();
    __real_setrlimit(RLIMIT_NOFILE, &(struct rlimit){descriptors, descriptors});
    __real_setrlimit(RLIMIT_FSIZE, &(struct rlimit){largest_file, largest_file});
    __real_setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
}

pid_t __wrap_fork(void) {
    runner_spoil();
    return runner_is_self() ? processes_fork() : __real_fork();
}

// A script that knows its id may name files after it, or leave it for a later one to kill.
pid_t __wrap_getpid(void) {
    runner_spoil();
    return __real_getpid();
}

static bool is_reachable(pid_t pid) {
    return pid > 0 && pid != guest && process_tree_holds(mark, pid);
}

// `group` is 0 for every process but the caller.
static int signal_members(pid_t group, int signal) {
    bool found = false;
    pid_t self = __real_getpid();
    for (size_t i = 0; i < slot_count; i++) {
        pid_t pid = slots[i];
        if (is_reachable(pid) && (group ? getpgid(pid) == group : pid != self)) {
            found = true;
            if (group) {
                return __real_kill(-group, signal);
            }
            __real_kill(pid, signal);
        }
    }
    errno = ESRCH;
    return found ? 0 : -1;
}

int __wrap_kill(pid_t pid, int signal) {
    runner_spoil();
    if (!runner_is_self() || pid == 0 || is_reachable(pid)) {
        return __real_kill(pid, signal);
    }
    errno = ESRCH;
    return pid > 0 ? -1 : signal_members(pid == -1 ? 0 : -pid, signal);
}

int __wrap_killpg(pid_t group, int signal) {
    return __wrap_kill(-group, signal);
}

int __wrap_sigaction(int signal, const struct sigaction *action, struct sigaction *old) {
    int result = __real_sigaction(signal, action, old);
    if (result == 0 && action) {
        runner_spoil();
        bool is_handler = action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
        (is_handler ? sigaddset : sigdelset)(&handled, signal);
    }
    return result;
}

sighandler_t __wrap_signal(int signal, sighandler_t handler) {
    struct sigaction old;
    struct sigaction action = {.sa_handler = handler, .sa_flags = SA_RESTART};
    return __wrap_sigaction(signal, &action, &old) < 0 ? SIG_ERR : old.sa_handler;
}

void processes_reset_handlers(void) {
    for (int number = 1; !sigisemptyset(&handled) && number < NSIG; number++) {
        if (sigismember(&handled, number) == 1) {
            __wrap_signal(number, SIG_DFL);
        }
    }
}

int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *old) {
    runner_spoil();
    return __real_sigprocmask(how, set, old);
}

mode_t __wrap_umask(mode_t mask) {
    runner_spoil();
    return __real_umask(mask);
}

// The limit on locks carries the mark.
int __wrap_setrlimit(int resource, const struct rlimit *limit) {
    if (resource == RLIMIT_LOCKS) {
        errno = EPERM;
        return -1;
    }
    runner_spoil();
    return __real_setrlimit(resource, limit);
}
