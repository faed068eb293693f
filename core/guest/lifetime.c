#include "guest/lifetime.h"

#include "base/clock.h"
#include "base/process_tree.h"
#include "base/sanitizer.h"
#include "guest/activity.h"
#include "guest/call_door.h"
#include "guest/freeze.h"
#include "guest/jobs.h"
#include "guest/machine.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum { KILL_AGAIN_MS = 10, GIVE_UP_AFTER_MS = 5000, TERMINATE_GRACE_MS = 2000 };
enum { DISTANT_CALL_PATIENCE_MS = 60000 };

static struct {
    struct watch *listener;
    bool single_caller;
    bool ends_with_callers;
    bool has_distant_callers;
    int64_t idle_ms;
    uint32_t sandbox_mark;
    struct watch signals;
    struct timer idle;
    struct timer kill;
    int64_t kill_at; // 0 until a shutdown begins
    struct channel *requester;
} lifetime;

// Every orphan comes to the guest, so this covers all processes of the sandbox.
static bool has_children(void) {
    siginfo_t info;
    return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void signal_everything(int signal) {
    if (getpid() == 1) {
        kill(-1, signal);
    } else if (has_children()) {
        struct process_tree all = {.sandbox = lifetime.sandbox_mark, .root = getpid()};
        process_tree_signal(&all, signal);
    }
}

static _Noreturn void leave(void) {
    jobs_conclude();
    call_door_dismantle();
    sanitizer_check_leaks();
    activity_note(false);
    watch_close(lifetime.listener); // from here on a caller starts a new guest
    if (lifetime.single_caller && !has_children()) {
        job_store_show_gone(); // so its caller need not wait while the kernel frees its namespaces
    }
    if (lifetime.requester) {
        channel_finish(lifetime.requester);
    }
    connections_flush();
    _exit(EXIT_SUCCESS);
}

static void on_kill_timer(struct timer *timer) {
    if (clock_ms(CLOCK_MONOTONIC) - lifetime.kill_at > GIVE_UP_AFTER_MS) {
        leave();
    }
    signal_everything(SIGKILL);
    timer_start(timer, KILL_AGAIN_MS);
}

static void begin_shutdown(int64_t grace_ms) {
    if (lifetime.kill_at) {
        return;
    }
    freeze_end();
    machine_rest();
    lifetime.kill_at = clock_ms(CLOCK_MONOTONIC) + grace_ms;
    watch_set(lifetime.listener, 0);
    if (grace_ms > 0) {
        signal_everything(SIGTERM);
        signal_everything(SIGCONT);
    }
    timer_start(&lifetime.kill, grace_ms);
}

static void release_requester(struct channel *channel) {
    if (lifetime.requester == channel) {
        lifetime.requester = NULL;
    }
}

void request_shutdown(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.release = release_requester};
    channel->handler = &handler;
    lifetime.requester = channel;
    begin_shutdown((uint32_t)message_integer(request, FIELD_GRACE_MS, 0));
}

static void on_idle(struct timer *timer) {
    (void)timer;
    leave();
}

static void on_signal(struct watch *watch) {
    struct signalfd_siginfo signal;
    // Nothing inside a sandbox may end its init. A signal from outside shows no sender.
    if (read(watch->fd, &signal, sizeof signal) == sizeof signal && signal.ssi_signo == SIGTERM &&
        (getpid() != 1 || (signal.ssi_code == SI_USER && signal.ssi_pid == 0))) {
        begin_shutdown(TERMINATE_GRACE_MS);
    }
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0;) {
        jobs_reaped(pid, status);
    }
}

int lifetime_init(struct watch *listener, int64_t idle_ms, uint32_t sandbox_mark) {
    lifetime.listener = listener;
    lifetime.single_caller = listener->fd < 0;
    lifetime.idle_ms = idle_ms;
    lifetime.sandbox_mark = sandbox_mark;
    lifetime.idle.fire = on_idle;
    lifetime.kill.fire = on_kill_timer;

    sigset_t handled;
    sigemptyset(&handled);
    sigaddset(&handled, SIGCHLD);
    sigaddset(&handled, SIGTERM);
    sigprocmask(SIG_SETMASK, &handled, NULL);
    lifetime.signals.fd = signalfd(-1, &handled, SFD_CLOEXEC | SFD_NONBLOCK);
    lifetime.signals.ready = on_signal;
    if (lifetime.signals.fd < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0) {
        return -1;
    }
    watch_set(&lifetime.signals, EPOLLIN);
    return 0;
}

void lifetime_end_with_callers(void) {
    lifetime.ends_with_callers = true;
}

void lifetime_expect_distant_callers(void) {
    lifetime.has_distant_callers = true;
}

void lifetime_review(size_t connections) {
    static bool was_called;
    was_called = was_called || connections > 0;
    if (connections == 0) {
        machine_rest();
    }
    if ((lifetime.single_caller || (lifetime.ends_with_callers && was_called)) &&
        connections == 0) {
        begin_shutdown(0);
    }
    if (lifetime.kill_at && !has_children()) {
        leave();
    }
    freeze_review(has_children);
    bool busy = connections > 0 || has_children();
    activity_note(busy);
    if (busy || lifetime.idle_ms < 0) {
        timer_stop(&lifetime.idle);
    } else if (!timer_is_set(&lifetime.idle)) {
        // However short the limit, the caller that started the guest gets time to connect.
        int64_t least = lifetime.has_distant_callers ? DISTANT_CALL_PATIENCE_MS : GIVE_UP_AFTER_MS;
        bool too_soon = !was_called && lifetime.idle_ms < least;
        timer_start(&lifetime.idle, too_soon ? least : lifetime.idle_ms);
    }
}
