#include "native/plumbing/plumbing.h"

#include "base/signal_mask.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/wait.h>

enum { STACK_SIZE = 256 << 10 };

struct visit {
    int pidfd;
    int namespaces;
    int (*work)(void *argument, struct error *error);
    void *argument;
    struct error *error;
    int result;
};

static int enter_and_work(void *argument) {
    struct visit *visit = argument;
    visit->result = setns(visit->pidfd, CLONE_NEWUSER | visit->namespaces) < 0
                        ? error_from_errno(visit->error, "cannot enter the sandbox's namespaces")
                        : visit->work(visit->argument, visit->error);
    return 0;
}

// A process cannot leave a user namespace again, so a child does the entering. It stays in the
// host's PID namespace, where nothing in the sandbox can name it.
int run_inside(int pidfd, int namespaces, int (*work)(void *argument, struct error *error),
               void *argument, struct error *error) {
    static alignas(16) char stack[STACK_SIZE];
    struct visit visit = {pidfd, namespaces, work, argument, error, -1};
    error_set(error, 0, "a helper process was killed");
    sigset_t before = signal_mask_block_all();
    pid_t pid =
        clone(enter_and_work, stack + sizeof stack, CLONE_VM | CLONE_VFORK | CLONE_FILES, &visit);
    if (pid < 0) {
        error_from_errno(error, "cannot start a helper process");
    } else {
        waitpid(pid, NULL, __WALL);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return visit.result;
}
