// moonbox-guest: the first process of a sandbox. It runs commands and file operations for callers.
#include "base/cleanup.h"
#include "base/local_socket.h"
#include "base/sanitizer.h"
#include "guest/account.h"
#include "guest/activity.h"
#include "guest/call_door.h"
#include "guest/calls.h"
#include "guest/changes.h"
#include "guest/container.h"
#include "guest/files.h"
#include "guest/freeze.h"
#include "guest/jobs.h"
#include "guest/launch.h"
#include "guest/lifetime.h"
#include "guest/lift.h"
#include "guest/limits.h"
#include "guest/lookups.h"
#include "guest/machine.h"
#include "guest/ports.h"
#include "guest/search.h"
#include "guest/usage.h"
#include "tunnel/tunnel.h"

#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/socket.h>

static const char usage[] =
    "usage: moonbox-guest [OPTION]...\n"
    "Serves one caller on standard input and output, and ends with it.\n\n"
    "  --listen-fd N          serve the callers of this socket instead\n"
    "  --idle-ms N            with --listen-fd, end after this long with no caller and no process\n"
    "  --jobs DIR             keep job records and output journals here\n"
    "  --jobs-fd N            the same, for a folder that is already open\n"
    "  --cgroup               /sys/fs/cgroup tells when a limit has struck\n"
    "  --memory-bytes N       kill the largest process while all together hold more than this\n"
    "  --most-processes N     the limit on processes that the guest was started under\n"
    "  --environment FILE     give commands the variables in this file, whenever it exists\n"
    "  --refuse-lookups       be the name server, and know no name\n"
    "  --mark N               the number that marks this sandbox's processes\n"
    "  --root-namespace-fd N  the user namespace in which commands run as root\n\n"
    "In a container:\n"
    "  --listen ADDRESS       serve this user's callers at a socket's path, or at @NAME\n"
    "  --one-caller           end once its callers have gone\n"
    "  --own DIR              make this folder, and give it to the user of --owner\n"
    "  --owner USER\n"
    "  --lift DIR             copy the image's folders in this one, so that they can be renamed\n"
    "  --no-set-ids           let nothing set the set-user-id or set-group-id bit\n"
    "  --forget-home          take HOME from the account of each command's user\n"
    "  --tunnel ADDRESS       be no guest, but the way to the one at this address\n"
    "  --role @NAME           with --tunnel, end the earlier one of this name\n";

enum { ACCEPT_AGAIN_MS = 50 };

static request_handler *const handlers[FRAME_TYPE_COUNT] = {
    [FRAME_SHUTDOWN] = request_shutdown,
    [FRAME_SPAWN] = request_spawn,
    [FRAME_ATTACH] = request_attach,
    [FRAME_JOBS] = request_jobs,
    [FRAME_INPUT] = request_input,
    [FRAME_RESIZE] = request_resize,
    [FRAME_SIGNAL] = request_signal,
    [FRAME_TERMINATE] = request_terminate,
    [FRAME_HANG_UP] = request_hang_up,
    [FRAME_LISTENING] = request_listening,
    [FRAME_READ] = request_read,
    [FRAME_WRITE] = request_write,
    [FRAME_STAT] = request_stat,
    [FRAME_LIST] = request_list,
    [FRAME_MAKE_DIRECTORY] = request_make_directory,
    [FRAME_RENAME] = request_rename,
    [FRAME_REMOVE] = request_remove,
    [FRAME_SYMLINK] = request_symlink,
    [FRAME_SET_ATTRIBUTES] = request_set_attributes,
    [FRAME_WATCH] = request_watch,
    [FRAME_USAGE] = request_usage,
    [FRAME_SEARCH] = request_search,
    [FRAME_PAUSE] = request_pause,
    [FRAME_RESUME] = request_resume,
    [FRAME_FREEZE] = request_freeze,
    [FRAME_OFFER] = request_offer,
    [FRAME_OFFERED] = request_offered,
    [FRAME_ANSWER] = request_answer,
};

struct settings {
    int jobs;
    const char *jobs_path;
    int64_t idle_ms;
    uint32_t mark;
    bool refuses_lookups;
    struct limit_settings limits;
    struct container_settings container;
    const char *lifted;
    const char *tunnel;
    const char *tunnel_role;
};

static struct watch listener = {.fd = -1};
static bool listens_in_sandbox; // where its own processes can find the socket

static _Noreturn void die(const char *what) {
    perror(what);
    exit(EXIT_FAILURE);
}

static _Noreturn void die_of(const struct error *error) {
    fprintf(stderr, "%s\n", error_text(error, (char[ERROR_TEXT_SIZE]){0}));
    exit(EXIT_FAILURE);
}

static void accept_again(struct timer *timer) {
    (void)timer;
    watch_set(&listener, EPOLLIN);
}

static bool is_own_user(int fd) {
    struct ucred peer;
    return local_socket_peer(fd, &peer) == 0 && peer.uid == geteuid();
}

static void on_caller(struct watch *watch) {
    static struct timer pause = {.fire = accept_again};
    AUTO_CLOSE int input = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
    if (input >= 0 && listens_in_sandbox && !is_own_user(input)) {
        return;
    }
    int output = input < 0 ? -1 : fcntl(input, F_DUPFD_CLOEXEC, 0);
    if (output >= 0) {
        connection_open(fd_take(&input), output, handlers);
    } else if (errno != EAGAIN) { // out of descriptors: wait for some, and do not spin
        watch_set(watch, 0);
        timer_start(&pause, ACCEPT_AGAIN_MS);
    }
}

static int inherited_fd(const char *number) {
    int fd = (int)strtol(number, NULL, 10);
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) < 0) {
        die("moonbox-guest: bad descriptor");
    }
    return fd;
}

static struct settings parse_arguments(int argc, char **argv) {
    static const struct option options[] = {
        {"listen-fd", required_argument, NULL, 'l'},
        {"idle-ms", required_argument, NULL, 'i'},
        {"jobs", required_argument, NULL, 'd'},
        {"jobs-fd", required_argument, NULL, 'j'},
        {"environment", required_argument, NULL, 'E'},
        {"refuse-lookups", no_argument, NULL, 'L'},
        {"mark", required_argument, NULL, 'm'},
        {"root-namespace-fd", required_argument, NULL, 'r'},
        {"cgroup", no_argument, NULL, 'c'},
        {"memory-bytes", required_argument, NULL, 'M'},
        {"most-processes", required_argument, NULL, 'P'},
        {"listen", required_argument, NULL, 'a'},
        {"one-caller", no_argument, NULL, '1'},
        {"own", required_argument, NULL, 'o'},
        {"owner", required_argument, NULL, 'O'},
        {"lift", required_argument, NULL, 'U'},
        {"no-set-ids", no_argument, NULL, 'S'},
        {"forget-home", no_argument, NULL, 'H'},
        {"tunnel", required_argument, NULL, 't'},
        {"role", required_argument, NULL, 'R'},
        {0},
    };
    struct settings settings = {.jobs = -1, .idle_ms = -1};
    if (getrandom(&settings.mark, sizeof settings.mark, GRND_INSECURE) < 0) {
        die("moonbox-guest: no random numbers");
    }
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 'l': listener.fd = inherited_fd(optarg); break;
        case 'i': settings.idle_ms = strtoll(optarg, NULL, 10); break;
        case 'j': settings.jobs = inherited_fd(optarg); break;
        case 'E': launch_use_environment_file(optarg); break;
        case 'L': settings.refuses_lookups = true; break;
        case 'm': settings.mark = (uint32_t)strtoul(optarg, NULL, 10); break;
        case 'r': account_use_root_namespace(inherited_fd(optarg)); break;
        case 'c': settings.limits.cgroup = true; break;
        case 'M': settings.limits.memory_bytes = strtoll(optarg, NULL, 10); break;
        case 'P': settings.limits.most_processes = strtoll(optarg, NULL, 10); break;
        case 'd': settings.jobs_path = optarg; break;
        case 'a': settings.container.address = optarg; break;
        case '1': lifetime_end_with_callers(); break;
        case 'o': buffer_append(&settings.container.folders, optarg, strlen(optarg) + 1); break;
        case 'O': settings.container.owner = optarg; break;
        case 'U': settings.lifted = optarg; break;
        case 'S': settings.container.refuses_set_ids = true; break;
        case 'H': unsetenv("HOME"); break;
        case 't': settings.tunnel = optarg; break;
        case 'R': settings.tunnel_role = optarg; break;
        default: fputs(usage, stderr); exit(2);
        }
    }
    return settings;
}

// Descriptors 0 and 1 stay taken, so that no pipe of a job ever gets their numbers.
static void serve_standard_streams(void) {
    int input = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    int output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    AUTO_CLOSE int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    if (input < 0 || output < 0 || dup2(null, STDIN_FILENO) < 0 || dup2(null, STDOUT_FILENO) < 0) {
        die("moonbox-guest: cannot use standard input and output");
    }
    connection_open(input, output, handlers);
}

static void start_machine(const struct settings *settings, char **operands) {
    struct machine_settings machine = {operands, settings->jobs, settings->mark,
                                       settings->limits.most_processes};
    struct error error;
    if (machine_init(&machine, &error) < 0) {
        die_of(&error);
    }
}

static void take_place(struct settings *settings) {
    struct error error;
    if (settings->container.address) {
        listens_in_sandbox = true;
        lifetime_expect_distant_callers();
        listener.fd = container_enter(&settings->container, settings->jobs_path,
                                      settings->refuses_lookups, &error);
        // Callers wait at the listener meanwhile.
        if (listener.fd < 0 || (settings->lifted && lift_folders(settings->lifted, &error) < 0)) {
            die_of(&error);
        }
    }
    buffer_free(&settings->container.folders);
    if (settings->jobs_path) {
        settings->jobs = openat(AT_FDCWD, settings->jobs_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (settings->jobs < 0) {
            die(settings->jobs_path);
        }
    }
}

int main(int argc, char **argv) {
    call_door_run_if_command(argv);
    sanitizer_start();
    // Commands may have the guest's own uid; this keeps them out of its memory and descriptors.
    prctl(PR_SET_DUMPABLE, 0);
    prctl(PR_SET_NAME, "moonbox-guest");
    signal(SIGPIPE, SIG_IGN);
    struct settings settings = parse_arguments(argc, argv);
    if (settings.tunnel) {
        tunnel_serve(settings.tunnel, settings.tunnel_role);
    }
    take_place(&settings);
    if (loop_init() < 0 || lifetime_init(&listener, settings.idle_ms, settings.mark) < 0) {
        die("moonbox-guest: cannot start");
    }
    jobs_init(settings.jobs, settings.mark);
    start_machine(&settings, argv + optind);
    limits_init(settings.limits);
    calls_init(listener.fd < 0);
    if (settings.refuses_lookups && lookups_init(settings.jobs) < 0) {
        die("moonbox-guest: cannot be the name server");
    }
    if (listener.fd < 0) {
        serve_standard_streams();
    } else {
        fcntl(listener.fd, F_SETFL, O_NONBLOCK);
        activity_open(settings.jobs);
        listener.ready = on_caller;
        watch_set(&listener, EPOLLIN);
    }
    for (;;) {
        size_t connections = connections_flush();
        jobs_collect();
        lifetime_review(connections);
        loop_turn();
    }
}
