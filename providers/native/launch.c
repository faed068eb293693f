// Makes the namespaces and starts the guest in them.
#include "base/cleanup.h"
#include "base/file.h"
#include "base/id_maps.h"
#include "base/memory.h"
#include "base/sanitizer.h"
#include "base/signal_mask.h"
#include "native/network_namespace.h"
#include "native/plan.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#define NAMESPACES (CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWIPC | CLONE_NEWUTS)

enum { HELPER_STACK_SIZE = 64 << 10, CHILD_STACK_SIZE = 256 << 10 };

// The child's own, since opening a source changes the plan.
struct child_start {
    struct plan plan;
    int gate;
    int callers_gate;
};

// The C library's calls would look for threads that this copy of the process does not have.
static int become_sandbox_root(struct error *error) {
    bool failed = syscall(SYS_setgroups, 0, NULL) < 0 || syscall(SYS_setresgid, 0, 0, 0) < 0 ||
                  syscall(SYS_setresuid, 0, 0, 0) < 0;
    return failed ? error_from_errno(error, "cannot take the sandbox's ids") : 0;
}

struct root_namespace {
    const char *map;
    int fd;
};

static int open_own_namespace(void *argument) {
    struct root_namespace *namespace = argument;
    if (id_maps_write("/proc/self", namespace->map, namespace->map, true) == 0) {
        namespace->fd = open("/proc/self/ns/user", O_RDONLY | O_CLOEXEC);
    }
    return 0;
}

// The filter forbids making user namespaces, so root's is made beforehand, by a short-lived child.
static int make_root_namespace(const char *map, struct error *error) {
    static alignas(16) char stack[HELPER_STACK_SIZE];
    struct root_namespace namespace = {.map = map, .fd = -1};
    int flags = CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD;
    pid_t helper = clone(open_own_namespace, stack + sizeof stack, flags, &namespace);
    if (helper > 0) {
        waitpid(helper, NULL, 0);
    }
    return namespace.fd < 0 ? error_from_errno(error, "cannot make a user namespace for root")
                            : namespace.fd;
}

// Leaves `fds` as descriptors 0, 1, 2 and so on, and all others to be closed by exec.
static int arrange_descriptors(int *fds, int count) {
    for (int i = 0; i < count; i++) {
        int fd = fds[i] < 0 ? open("/dev/null", O_RDWR | O_CLOEXEC) : fds[i];
        if ((fds[i] = fcntl(fd, F_DUPFD_CLOEXEC, count)) < 0) {
            return -1;
        }
    }
    for (int i = 0; i < count; i++) {
        if (dup2(fds[i], i) < 0) {
            return -1;
        }
    }
    return close_range((unsigned)count, ~0U, CLOSE_RANGE_CLOEXEC);
}

static void reset_signals(void) {
    for (int number = 1; number < NSIG; number++) {
        signal(number, SIG_DFL);
    }
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static int exec_guest(const struct plan *plan, struct error *error) {
    int fds[CHILD_MOST_FDS + 2];
    int count = plan->fd_count;
    memcpy(fds, plan->fds, sizeof plan->fds);
    // A detached mount has no parent, so ".." leads nowhere from this folder.
    if ((fds[count++] = openat(plan->jobs.tree, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0) {
        return error_from_errno(error, "cannot open %s", plan->jobs.source);
    }
    if (plan->root_map && (fds[count++] = make_root_namespace(plan->root_map, error)) < 0) {
        return -1;
    }
    // Run from a read-only mount, the program cannot be changed through /proc/self/exe.
    int program = fcntl(plan->guest.tree, F_DUPFD_CLOEXEC, count);
    if (program < 0 || arrange_descriptors(fds, count) < 0) {
        return error_from_errno(error, "cannot pass descriptors to the guest");
    }
    if (confine(plan, error) < 0) {
        return -1;
    }
    reset_signals();
    sanitizer_pass_on();
    execveat(program, "", plan->argv, plan->env, AT_EMPTY_PATH);
    return error_from_errno(error, "cannot run %s", plan->guest.source);
}

static int set_up(struct plan *plan, int gate, struct error *error) {
    // Up to the gate nothing may fail as a rule: errno may be the caller's too.
    setsid();
    umask(S_IWGRP | S_IWOTH);
    if (network_namespace_begin(error) < 0) {
        return -1;
    }
    char byte;
    if (read(gate, &byte, 1) != 1) {
        return error_set(error, 0, "the caller is gone");
    }
    if (sethostname(plan->hostname, strlen(plan->hostname)) < 0) {
        return error_from_errno(error, "cannot set the host name");
    }
    if (rootfs_open_sources(plan, error) < 0) {
        return -1;
    }
    // Only now, so that the namespace's root is the cgroup that the caller may have moved it to.
    if (unshare(CLONE_NEWCGROUP) < 0) {
        return error_from_errno(error, "cannot make namespaces");
    }
    if ((!plan->root_map && become_sandbox_root(error) < 0) || rootfs_enter(plan, error) < 0 ||
        network_namespace_enter(error) < 0) {
        return -1;
    }
    if (file_write_control(AT_FDCWD, "/proc/sys/net/ipv4/ip_unprivileged_port_start", "0") < 0) {
        return error_from_errno(error, "cannot open the low ports to every user");
    }
    return exec_guest(plan, error);
}

static int become_guest(void *argument) {
    struct child_start *start = argument;
    struct error error;
    char text[ERROR_TEXT_SIZE];
    close(start->callers_gate);
    // Out of the way of the guest's descriptors, so that both last until exec.
    int report = fcntl(start->plan.fds[STDERR_FILENO], F_DUPFD_CLOEXEC, CHILD_MOST_FDS + 2);
    int gate = fcntl(start->gate, F_DUPFD_CLOEXEC, CHILD_MOST_FDS + 2);
    set_up(&start->plan, gate, &error);
    error_text(&error, text);
    return file_write_all(report, text, strlen(text)) < 0 ? 2 : 1;
}

static pid_t make_child(struct child_start *start, int *pidfd, struct error *error) {
    static alignas(16) char stack[CHILD_STACK_SIZE];
    int flags = NAMESPACES | CLONE_PIDFD | SIGCHLD | (start->plan.borrows_memory ? CLONE_VM : 0);
    sigset_t before = signal_mask_block_all();
    pid_t pid = clone(become_guest, stack + sizeof stack, flags, start, pidfd);
    if (pid < 0) {
        error_from_errno(error, "cannot make namespaces");
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return pid;
}

static int map_ids(const struct plan *plan, pid_t pid, struct error *error) {
    if (!plan->root_map && geteuid() != 0) {
        return id_maps_write_with_helpers(pid, plan->uid_map, plan->gid_map, error);
    }
    char process[32];
    snprintf(process, sizeof process, "/proc/%d", pid);
    return id_maps_write(process, plan->uid_map, plan->gid_map, plan->root_map != NULL) < 0
               ? error_from_errno(error, "cannot map ids in the user namespace")
               : 0;
}

// The child's end closes at its exec or its death, and either gives the memory back.
static void lend_memory(int gate) {
    int dumpable = prctl(PR_GET_DUMPABLE); // which a change of the child's ids clears
    // A handler would write the errno that the child reads.
    sigset_t before = signal_mask_block_all();
    if (send(gate, "", 1, MSG_NOSIGNAL) == 1) {
        recv(gate, &(char){0}, 1, 0);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    prctl(PR_SET_DUMPABLE, dumpable);
}

// A child that has died by now is found out when its guest does not answer.
static void let_through(const struct plan *plan, int *gate) {
    if (plan->held) {
        *plan->held = fd_take(gate);
    } else if (plan->borrows_memory) {
        lend_memory(*gate);
    } else {
        send(*gate, "", 1, MSG_NOSIGNAL);
    }
}

static pid_t start_child(const struct plan *plan, int *pidfd, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        return error_from_errno(error, "cannot start the guest");
    }
    AUTO_CLOSE int gate = ends[0];
    size_t size = plan->step_count * sizeof *plan->steps;
    AUTO_FREE struct step *steps = memcpy(memory_resize(NULL, size), plan->steps, size);
    struct child_start start = {.plan = *plan, .gate = ends[1], .callers_gate = gate};
    start.plan.steps = steps;
    pid_t pid = make_child(&start, pidfd, error);
    close(ends[1]);
    if (pid > 0 && map_ids(plan, pid, error) < 0) {
        kill(pid, SIGKILL);
        waitpid(pid, NULL, 0);
        fd_close(pidfd);
        return -1;
    }
    if (pid > 0) {
        let_through(plan, &gate);
    }
    return pid;
}

static bool maps_owners(const struct plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++) {
        if (plan->steps[i].uid_map && !plan->steps[i].map_is_optional) {
            return true;
        }
    }
    return false;
}

pid_t native_launch(struct plan *plan, int *pidfd, struct error *error) {
    // Root may reach folders that it could no longer reach from the user namespace. Whatever is
    // left unopened here, the child opens, but it could not map an owner.
    bool failed = geteuid() == 0 && rootfs_open_sources(plan, error) < 0 && maps_owners(plan);
    pid_t pid = failed ? -1 : start_child(plan, pidfd, error);
    rootfs_close_sources(plan);
    return pid;
}
