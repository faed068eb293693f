// usage: supervise SECONDS COMMAND [ARG]...
// Exits as the command does, but fails if it runs too long or if any process that it started
// outlives it. Nothing that it started is left afterwards.
#include "base/clock.h"
#include "base/process_tree.h"

#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { STATUS_LEFTOVERS = 123, STATUS_TIMEOUT = 124, STATUS_OWN = 125, STATUS_SIGNALLED = 128 };
enum { GRACE_MS = 10000, KILL_AGAIN_MS = 20, KILL_ATTEMPTS = 500, EVERY_CHILD = -1 };

static sigset_t handled;
static int interruption;

// Reaps until `awaited` has ended. False after `ms`, or when this program is told to end.
static bool reap(pid_t awaited, int64_t ms, int *status) {
    for (int64_t deadline = clock_ms(CLOCK_MONOTONIC) + ms;;) {
        int result;
        pid_t pid = waitpid(-1, &result, WNOHANG | __WALL);
        if (pid == awaited) {
            *status = pid > 0 ? result : *status;
            return true;
        }
        if (pid <= 0) {
            int64_t left = deadline - clock_ms(CLOCK_MONOTONIC);
            struct timespec patience = timespec_from_ms(left > 0 ? left : 0);
            int signal = sigtimedwait(&handled, NULL, &patience);
            interruption = signal > 0 && signal != SIGCHLD ? signal : interruption;
            if (left <= 0 || signal == interruption) {
                return false;
            }
        }
    }
}

static pid_t start(char **argv) {
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid;
    int failure = posix_spawnp(&pid, argv[0], NULL, &attributes, argv, environ);
    posix_spawnattr_destroy(&attributes);
    if (failure) {
        fprintf(stderr, "supervise: cannot run %s\n", argv[0]);
        exit(STATUS_OWN);
    }
    return pid;
}

static void show_children(void) {
    char self[16];
    int status = 0;
    snprintf(self, sizeof self, "%d", getpid());
    fflush(stdout);
    reap(start((char *[]){"ps", "-o", "pid,etimes,stat,args", "--ppid", self, NULL}), GRACE_MS,
         &status);
}

static void kill_descendants(void) {
    struct process_tree tree = {.sandbox = UINT32_MAX, .job = UINT32_MAX - 1, .root = getpid()};
    int status = 0;
    for (int i = 0; i < KILL_ATTEMPTS && !reap(EVERY_CHILD, KILL_AGAIN_MS, &status); i++) {
        process_tree_signal(&tree, SIGKILL);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("usage: supervise SECONDS COMMAND [ARG]...\n", stderr);
        return STATUS_OWN;
    }
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGHUP);
    sigaddset(&handled, SIGINT);
    sigaddset(&handled, SIGTERM);
    sigprocmask(SIG_BLOCK, &handled, NULL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    int status = 0;
    int64_t ms = strtoll(argv[1], NULL, 10) * 1000;
    bool ended = reap(start(argv + 2), ms, &status);
    if (ended && !interruption && reap(EVERY_CHILD, ms < GRACE_MS ? ms : GRACE_MS, &status)) {
        return WIFEXITED(status) ? WEXITSTATUS(status) : STATUS_SIGNALLED + WTERMSIG(status);
    }
    if (!interruption) {
        printf(ended ? "FAILED: it left processes behind\n" : "FAILED: still running after %s s\n",
               argv[1]);
        show_children();
    }
    kill_descendants();
    if (interruption) {
        return STATUS_SIGNALLED + interruption;
    }
    return ended ? STATUS_LEFTOVERS : STATUS_TIMEOUT;
}
