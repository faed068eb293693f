#include "utilities/count.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

enum { LONGEST_WAIT = INT_MAX, REPEAT_US = 10000 };

struct request {
    int operation;
    double patience; // in seconds, or 0 for no limit
    int busy_status;
    bool closes; // the command does not inherit the lock
};

static void interrupt(int signal) {
    (void)signal;
}

// False if another holds the lock. The timer repeats, in case it first rings before the wait.
static bool lock(int fd, const struct request *request) {
    time_t whole = (time_t)request->patience;
    suseconds_t part = (suseconds_t)ceil((request->patience - (double)whole) * 999999);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = interrupt}, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, REPEAT_US}, {whole, part}}, NULL);
    int cause = flock(fd, request->operation) < 0 ? errno : 0;
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    if (cause && cause != EWOULDBLOCK && cause != EINTR) {
        error(EX_DATAERR, cause, "cannot lock descriptor %d", fd);
    }
    return !cause;
}

static int open_lock(const char *path) {
    int fd = open(path, O_RDONLY | O_CREAT | O_NOCTTY, 0666);
    fd = fd < 0 && errno == EISDIR ? open(path, O_RDONLY) : fd;
    if (fd < 0) {
        error(EX_NOINPUT, errno, "cannot open lock file %s", path);
    }
    return fd;
}

static int run(char **command, int closed) {
    signal(SIGCHLD, SIG_DFL);
    pid_t child = fork();
    if (child == 0) {
        close(closed);
        execvp(*command, command);
        error(EX_UNAVAILABLE, errno, "failed to execute %s", *command);
    }
    int status = 0;
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
        error(EX_OSERR, errno, "cannot run %s", *command);
    }
    return WIFSIGNALED(status) ? STATUS_SIGNAL + WTERMSIG(status) : WEXITSTATUS(status);
}

static struct request read_options(int argc, char **argv) {
    static const struct option words[] = {{"close", no_argument, NULL, 'o'},
                                          {"conflict-exit-code", required_argument, NULL, 'E'},
                                          {"exclusive", no_argument, NULL, 'x'},
                                          {"nb", no_argument, NULL, 'n'},
                                          {"nonblock", no_argument, NULL, 'n'},
                                          {"shared", no_argument, NULL, 's'},
                                          {"timeout", required_argument, NULL, 'w'},
                                          {"unlock", no_argument, NULL, 'u'},
                                          {"wait", required_argument, NULL, 'w'},
                                          {0}};
    struct request request = {.operation = LOCK_EX, .busy_status = EXIT_FAILURE};
    bool waits = true;
    for (int option; (option = option_next(argc, argv, "+eE:nosuw:x", words));) {
        switch (option) {
        case 'E': request.busy_status = option_int(0, "exit code"); break;
        case 'n': waits = false; break;
        case 'o': request.closes = true; break;
        case 's': request.operation = LOCK_SH; break;
        case 'u': request.operation = LOCK_UN; break;
        case 'w':
            request.patience = fmin(count_require_seconds(optarg), LONGEST_WAIT);
            waits &= request.patience > 0;
            break;
        default: request.operation = LOCK_EX;
        }
    }
    request.operation |= waits ? 0 : LOCK_NB;
    return request;
}

static int flock_main(int argc, char **argv) {
    utility_set_trouble_status(EX_USAGE);
    struct request request = read_options(argc, argv);
    option_expect_operands(argc, argv, 1, argc);
    char **command = argv + optind + 1;
    if (!*command) {
        int64_t fd = count_require(argv[optind], 0, "file descriptor");
        return lock(fd < sysconf(_SC_OPEN_MAX) ? (int)fd : -1, &request) ? EXIT_SUCCESS
                                                                         : request.busy_status;
    }
    bool is_script = strcmp(*command, "-c") == 0 || strcmp(*command, "--command") == 0;
    if (is_script) {
        option_expect_operands(argc, argv, 3, 3);
    }
    int fd = open_lock(argv[optind]);
    if (!lock(fd, &request)) {
        return request.busy_status;
    }
    return run(is_script ? (char *[]){"/bin/sh", "-c", command[1], NULL} : command,
               request.closes ? fd : -1);
}

UTILITY("flock", flock_main);
