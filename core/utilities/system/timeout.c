// timeout and sleep.
#include "base/clock.h"
#include "utilities/command.h"
#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FOREGROUND = OPTION_LONG, PRESERVE_STATUS };
enum { STATUS_TIMED_OUT = 124 };

struct limit {
    double seconds;
    double kill_after;
    int signal;
    bool foreground;
    bool preserve_status;
    bool verbose;
    const char *command;
};

// Returns the one of `signals` that came, or 0 at the deadline.
static int wait_until(double deadline, const sigset_t *signals) {
    for (double left;
         (left = fmin(deadline - clock_seconds(CLOCK_MONOTONIC), SECONDS_A_DAY)) > 0;) {
        struct timespec span = {(time_t)left, (long)(fmod(left, 1) * NANOSECONDS)};
        int signal = sigtimedwait(signals, NULL, &span);
        if (signal > 0) {
            return signal;
        }
    }
    return 0;
}

static int sleep_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 1, INT_MAX);
    double deadline = clock_seconds(CLOCK_MONOTONIC);
    for (int i = optind; i < argc; i++) {
        deadline += count_require_seconds(argv[i]);
    }
    sigset_t none;
    sigemptyset(&none);
    return wait_until(deadline, &none);
}

static int require_signal(const char *text) {
    int64_t number;
    if (count_parse(text, &number) && number < NSIG) {
        return (int)number;
    }
    const char *name = strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    for (int signal = 1; signal < NSIG; signal++) {
        if (sigabbrev_np(signal) && strcasecmp(sigabbrev_np(signal), name) == 0) {
            return signal;
        }
    }
    utility_fail("%s: invalid signal", quote_value(text));
}

static void send_signal(const struct limit *limit, pid_t child, int number) {
    if (limit->verbose && sigabbrev_np(number)) {
        error(0, 0, "sending signal %s to command %s", sigabbrev_np(number),
              quote_value(limit->command));
    }
    kill(child, number);
    if (!limit->foreground) {
        // This process is in the group, and must not take its own signal for a new one.
        sigset_t sent;
        sigemptyset(&sent);
        sigaddset(&sent, number);
        sigprocmask(SIG_BLOCK, &sent, NULL);
        kill(0, number);
        sigtimedwait(&sent, NULL, &(struct timespec){0});
        kill(child, SIGCONT);
        kill(0, SIGCONT);
    }
}

static int supervise(struct limit *limit, pid_t child, const sigset_t *signals) {
    double deadline =
        limit->seconds > 0 ? clock_seconds(CLOCK_MONOTONIC) + limit->seconds : INFINITY;
    bool timed_out = false;
    int status = 0;
    while (waitpid(child, &status, WNOHANG) == 0) {
        int received = wait_until(deadline, signals);
        if (received == SIGCHLD) {
            continue;
        }
        if (!received || received == SIGALRM) {
            timed_out = true;
            received = limit->signal;
            deadline = INFINITY;
        }
        send_signal(limit, child, received);
        if (limit->kill_after > 0) {
            deadline = clock_seconds(CLOCK_MONOTONIC) + limit->kill_after;
            limit->signal = SIGKILL;
            limit->kill_after = 0;
        }
    }
    bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
    if (timed_out && !limit->preserve_status && !was_killed) {
        return STATUS_TIMED_OUT;
    }
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static int run_limited(struct limit *limit, char **command) {
    static const int watched[] = {SIGCHLD, SIGALRM, SIGHUP,  SIGINT, SIGQUIT,
                                  SIGTERM, SIGTTIN, SIGTTOU, 0};
    sigset_t signals;
    sigset_t before;
    sigemptyset(&signals);
    for (const int *number = watched; *number; number++) {
        sigaddset(&signals, *number);
        signal(*number, SIG_DFL);
    }
    sigprocmask(SIG_BLOCK, &signals, &before);
    // A command that waits for the terminal must not stop its timer.
    sigdelset(&signals, SIGTTIN);
    sigdelset(&signals, SIGTTOU);
    if (!limit->foreground) {
        setpgid(0, 0);
    }
    pid_t child = fork();
    if (child < 0) {
        error(STATUS_OWN_FAILURE, errno, "fork system call failed");
    } else if (child == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        command_become(command);
    }
    return supervise(limit, child, &signals);
}

static int timeout_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"foreground", no_argument, NULL, FOREGROUND},
        {"kill-after", required_argument, NULL, 'k'},
        {"preserve-status", no_argument, NULL, PRESERVE_STATUS},
        {"signal", required_argument, NULL, 's'},
        {"verbose", no_argument, NULL, 'v'},
        {0},
    };
    utility_set_trouble_status(STATUS_OWN_FAILURE);
    struct limit limit = {.signal = SIGTERM};
    for (int option; (option = option_next(argc, argv, "+k:s:v", long_options));) {
        switch (option) {
        case 'k': limit.kill_after = count_require_seconds(optarg); break;
        case 's': limit.signal = require_signal(optarg); break;
        case 'v': limit.verbose = true; break;
        case FOREGROUND: limit.foreground = true; break;
        case PRESERVE_STATUS: limit.preserve_status = true; break;
        }
    }
    if (argc - optind < 2) {
        utility_fail("a duration and a command are needed");
    }
    limit.seconds = count_require_seconds(argv[optind]);
    limit.command = argv[optind + 1];
    return run_limited(&limit, argv + optind + 1);
}

UTILITY("sleep", sleep_main);
UTILITY("timeout", timeout_main);
