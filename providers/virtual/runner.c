// A fork and an exit cost several times what a small script does. So a runner whose script has left
// no trace in it reports the status, and waits for the next.
#include "virtual/runner.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/process_tree.h"
#include "guest/jobs.h"
#include "guest/loop.h"
#include "guest/machine.h"
#include "vfs/vfs.h"
#include "virtual/lua_mount.h"
#include "virtual/processes.h"
#include "virtual/programs.h"

#include <error.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

enum {
    LARGEST_ORDER = 60 << 10,
    LONGEST_BRIEF_MS = 50,
    LINGER_NS = 60 * 1000,
    STATUS_CANNOT_RUN = 126
};

// The guest's side of a runner that may report.
struct runner {
    struct watch reports;
    pid_t pid;
    uint32_t job;
};

// The directory, the arguments and the variables follow it, each with a NUL.
struct order {
    uint32_t job;
    uint32_t argument_count;
};

union streams_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(3 * sizeof(int))];
};

static struct runner *waiting;
static struct runner *just_ordered;
static bool is_runner;
static bool is_spoiled;
static bool is_directory_left_to_runner; // the guest cannot look into a Lua filesystem

bool runner_is_self(void) {
    return is_runner;
}

void runner_spoil(void) {
    is_spoiled = true;
}

int runner_waiting(void) {
    return waiting ? waiting->pid : 0;
}

static void let_go(struct runner *runner) {
    waiting = runner == waiting ? NULL : waiting;
    just_ordered = NULL;
    watch_close(&runner->reports);
    free(runner);
}

void machine_rest(void) {
    if (waiting) {
        let_go(waiting);
    }
}

static void on_report(struct watch *watch) {
    struct runner *runner = CONTAINER_OF(watch, struct runner, reports);
    unsigned char status;
    if (read(watch->fd, &status, 1) != 1 || runner == waiting) {
        let_go(runner);
        return;
    }
    // A signal that is on its way would strike the next command.
    bool is_fit = !waiting && !jobs_was_signalled(runner->job);
    jobs_reaped(runner->pid, W_EXITCODE(status, 0));
    if (is_fit) {
        waiting = runner;
    } else {
        let_go(runner);
    }
}

static uint32_t append_all(struct buffer *text, char **items) {
    uint32_t count = 0;
    for (; items[count]; count++) {
        buffer_append(text, items[count], strlen(items[count]) + 1);
    }
    return count;
}

static bool send_order(const struct runner *runner, const struct command *command) {
    AUTO_BUFFER struct buffer text = {0};
    buffer_append(&text, command->directory, strlen(command->directory) + 1);
    struct order order = {command->job, append_all(&text, command->argv)};
    append_all(&text, command->env);
    union streams_message streams = {
        .header = {CMSG_LEN(sizeof command->stdio), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&streams.header), command->stdio, sizeof command->stdio);
    struct iovec parts[] = {{&order, sizeof order}, {buffer_data(&text), buffer_size(&text)}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT_OF(parts),
                             .msg_control = &streams,
                             .msg_controllen = sizeof streams};
    return buffer_size(&text) <= LARGEST_ORDER &&
           sendmsg(runner->reports.fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;
}

// With every descriptor closed, the three that come with an order become 0, 1 and 2. Returns the
// arguments and the variables, each list ended by NULL.
static char **receive_order(int guest, struct order *order, struct buffer *items) {
    static char text[LARGEST_ORDER];
    union streams_message streams;
    struct iovec parts[] = {{order, sizeof *order}, {text, sizeof text}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT_OF(parts),
                             .msg_control = &streams,
                             .msg_controllen = sizeof streams};
    ssize_t size = recvmsg(guest, &message, 0) - (ssize_t)sizeof *order;
    if (size <= 0 || chdir(text) < 0) {
        _exit(EXIT_FAILURE);
    }
    buffer_consume(items, buffer_size(items));
    uint32_t count = 0;
    for (char *item = strchr(text, '\0') + 1; item < text + size; item = strchr(item, '\0') + 1) {
        buffer_append(items, (void *)&item, sizeof item);
        if (++count == order->argument_count) {
            buffer_append(items, (void *)&(char *){NULL}, sizeof item);
        }
    }
    buffer_append(items, (void *)&(char *){NULL}, sizeof(char *));
    return (char **)buffer_data(items);
}

static _Noreturn void serve(int guest, const struct command *first) {
    char **argv = first->argv;
    char **env = first->env;
    for (struct buffer items = {0};;) {
        int64_t began = clock_ms(CLOCK_MONOTONIC);
        unsigned char status = (unsigned char)program_run_shell(argv, env);
        if (is_spoiled || clock_ms(CLOCK_MONOTONIC) - began > LONGEST_BRIEF_MS) {
            _exit(status);
        }
        close_range(0, (unsigned)vfs_first_private() - 1, 0);
        process_tree_join(first->sandbox_mark, UINT32_MAX);
        if (send(guest, &status, 1, MSG_NOSIGNAL) != 1) {
            _exit(status);
        }
        struct order order;
        argv = receive_order(guest, &order, &items);
        env = argv + order.argument_count + 1;
        process_tree_join(first->sandbox_mark, order.job);
    }
}

static _Noreturn void become_runner(const struct command *command, int guest) {
    struct launch_failure failure;
    int own = vfs_end_of_private();
    is_runner = true;
    prctl(PR_SET_DUMPABLE, 1); // so that the guest can see which pages processes share
    if ((guest >= 0 && dup2(guest, own) < 0) || launch_enter(command, &failure) < 0) {
        _exit(EXIT_FAILURE);
    }
    close_range(STDERR_FILENO + 1, (unsigned)vfs_first_private() - 1, 0);
    close_range((unsigned)own + (guest >= 0), ~0U, 0);
    processes_begin_command();
    is_spoiled = false;
    if (is_directory_left_to_runner && command->directory && chdir(command->directory) < 0) {
        program_invocation_name = "moonbox";
        error(0, errno, "cannot enter the working directory %s", command->directory);
        _exit(STATUS_CANNOT_RUN);
    }
    if (guest >= 0) {
        serve(own, command);
    }
    program_run(command->program, command->argv, command->env);
}

static pid_t start_runner(const struct command *command, bool may_report,
                          struct launch_failure *failure) {
    int ends[2] = {-1, -1};
    if (may_report) {
        socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends);
    }
    pid_t pid = processes_fork();
    if (pid == 0) {
        become_runner(command, ends[1]);
    }
    fd_close(&ends[1]);
    if (pid < 0) {
        fd_close(&ends[0]);
        return launch_fail(failure, "unavailable", "cannot start a process", "");
    }
    if (ends[0] >= 0) {
        struct runner *runner = memory_zeroed(sizeof *runner);
        *runner = (struct runner){{.fd = ends[0], .ready = on_report}, pid, command->job};
        watch_set(&runner->reports, EPOLLIN);
    }
    return pid;
}

pid_t machine_start(const struct command *command, struct launch_failure *failure) {
    bool is_brief = command->is_brief_script && !command->terminal && command->directory;
    pid_t pid = -1;
    just_ordered = NULL;
    is_directory_left_to_runner = lua_mount_holds(command->directory);
    if (!is_directory_left_to_runner && launch_enter_directory(command, failure) < 0) {
        return -1;
    }
    if (is_directory_left_to_runner) {
        pid = start_runner(command, false, failure);
    } else if (!is_brief && program_check(command->program, command->env) < 0 && errno != EREMOTE) {
        launch_fail(failure, "exec_failed", "cannot run ", command->program);
    } else if (is_brief && waiting && send_order(waiting, command)) {
        waiting->job = command->job;
        pid = waiting->pid;
        just_ordered = waiting;
        waiting = NULL;
    } else {
        machine_rest(); // it counts against the limit on processes
        pid = start_runner(command, is_brief, failure);
    }
    (void)!chdir("/");
    return pid;
}

static bool has_second_processor(void) {
    static int count;
    cpu_set_t processors;
    if (count == 0 && sched_getaffinity(0, sizeof processors, &processors) == 0) {
        count = CPU_COUNT(&processors);
    }
    return count > 1;
}

// It spins, since falling asleep and being woken takes longer than a small script.
void machine_linger(void) {
    struct runner *runner = just_ordered;
    just_ordered = NULL;
    for (int64_t end = clock_ns(CLOCK_MONOTONIC) + LINGER_NS;
         runner && has_second_processor() && clock_ns(CLOCK_MONOTONIC) < end;) {
        if (poll(&(struct pollfd){runner->reports.fd, POLLIN, 0}, 1, 0) > 0) {
            on_report(&runner->reports);
            return;
        }
    }
}
