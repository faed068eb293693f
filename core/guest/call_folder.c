// The door of a sandbox that runs real programs: a folder on every command's PATH, which holds a
// socket and, for each host command, a link to the guest's own program.
#include "guest/call_door.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/remove_tree.h"
#include "guest/call_client.h"
#include "guest/calls.h"
#include "guest/job.h"
#include "guest/loop.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/un.h>

#define FOLDER_PREFIX "/.moonbox-commands-"
#define OWN_NAME "moonbox-guest"
// No command's name starts with a dot.
#define SOCKET ".socket"
#define PROGRAM ".program"
#define PROFILE ".profile"

enum { ACCEPT_AGAIN_MS = 50, MOST_LINKS = 40, FOLDER_SIZE = 64, VARIABLE_SIZE = 128 };

static struct {
    char path[FOLDER_SIZE];
    int fd;
    struct watch listener;
} folder = {.fd = -1, .listener.fd = -1};

static pid_t parent_of(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/stat", pid);
    AUTO_BUFFER struct buffer text = {0};
    if (file_read_at(AT_FDCWD, path, PATH_MAX, &text) < 0) {
        return 0;
    }
    buffer_append(&text, "", 1);
    const char *name_end = strrchr(buffer_data(&text), ')');
    return name_end ? (pid_t)strtol(name_end + strlen(") S "), NULL, 10) : 0;
}

// A guest that shares its machine must not lend the host's commands to the other users there.
static bool is_of_the_sandbox(const struct ucred *peer) {
    if (peer->uid == geteuid() || (getpid() == 1 && peer->pid != 0)) {
        return true;
    }
    pid_t pid = peer->pid;
    while (pid > 1 && pid != getpid()) {
        pid = parent_of(pid);
    }
    return pid == getpid();
}

static void accept_again(struct timer *timer) {
    (void)timer;
    watch_set(&folder.listener, EPOLLIN);
}

static void on_call(struct watch *watch) {
    static struct timer pause = {.fire = accept_again};
    AUTO_CLOSE int socket = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;
    if (socket < 0 && errno != EAGAIN) { // out of descriptors: wait for some, and do not spin
        watch_set(watch, 0);
        timer_start(&pause, ACCEPT_AGAIN_MS);
    } else if (local_socket_peer(socket, &peer) == 0 && is_of_the_sandbox(&peer)) {
        calls_accept(fd_take(&socket), peer.uid, peer.gid);
    }
}

static struct sockaddr_un socket_address(const char *path) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%.*s/" SOCKET, FOLDER_SIZE, path);
    return address;
}

static int add_socket(void) {
    int fd = local_socket_listen(socket_address(folder.path).sun_path);
    folder.listener = (struct watch){.fd = fd, .ready = on_call};
    if (fd < 0 || fchmodat(folder.fd, SOCKET, DEFFILEMODE, 0) < 0) {
        return -1;
    }
    watch_set(&folder.listener, EPOLLIN);
    return 0;
}

static int create_file(const char *name) {
    AUTO_CLOSE int fd = openat(folder.fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0);
    return fd < 0 || fchmod(fd, 0755) < 0 ? -1 : fd_take(&fd);
}

// A link works where the folder's mount forbids programs. A guest that was started from outside
// the sandbox's files has no path there, and so leaves a copy.
static int add_program(void) {
    char path[PATH_MAX] = "";
    struct stat own;
    struct stat found;
    AUTO_CLOSE int source = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (source < 0 || fstat(source, &own) < 0) {
        return -1;
    }
    if (readlink("/proc/self/exe", path, sizeof path - 1) > 0 && stat(path, &found) == 0 &&
        is_same_file(&found, &own)) {
        return symlinkat(path, folder.fd, PROGRAM);
    }
    AUTO_CLOSE int copy = create_file(PROGRAM);
    return copy < 0 ? -1 : file_copy_rest(source, copy);
}

// /etc/profile may set PATH afresh. A login shell reads this afterwards, and gets the folder back.
static int add_profile(void) {
    AUTO_CLOSE int fd = create_file(PROFILE);
    return dprintf(fd, "case :${PATH-}: in *:%s:*) ;; *) PATH=%s${PATH:+:$PATH} ;; esac\n",
                   folder.path, folder.path);
}

void call_door_dismantle(void) {
    struct error ignored;
    if (folder.fd >= 0) {
        watch_close(&folder.listener);
        fd_close(&folder.fd);
        remove_tree(folder.path, REMOVE_TREE_UNLIMITED, &ignored);
    }
}

// /dev/shm is writable under a read-only root, and no snapshot holds it. By the mark, a provider
// finds the folder of a guest that was killed.
static int build(struct error *error) {
    call_door_dismantle();
    snprintf(folder.path, sizeof folder.path, "%s" FOLDER_PREFIX "%x-XXXXXX",
             access("/dev/shm", W_OK) == 0 ? "/dev/shm" : "/tmp", job_sandbox_mark());
    if (!mkdtemp(folder.path) ||
        (folder.fd = open(folder.path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) < 0 ||
        add_program() < 0 || add_profile() < 0 || add_socket() < 0 ||
        (geteuid() == 0 && fchmod(folder.fd, 0755) < 0)) {
        error_from_errno(error, "cannot set up the host commands in %s", folder.path);
        call_door_dismantle();
        return -1;
    }
    return 0;
}

static bool is_offered(const struct message *offer, const char *name) {
    size_t cursor = 0;
    const char *item;
    while ((item = message_next_item(offer, FIELD_NAMES, &cursor)) && strcmp(item, name) != 0) {
    }
    return item != NULL;
}

static void remove_other_links(const struct message *offer) {
    DIR *listing = opendir(folder.path);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        if (entry->d_name[0] != '.' && !is_offered(offer, entry->d_name)) {
            unlinkat(folder.fd, entry->d_name, 0);
        }
    }
    if (listing) {
        closedir(listing);
    }
}

int call_door_publish(const struct message *offer, struct error *error) {
    if (faccessat(folder.fd, SOCKET, F_OK, 0) < 0 && build(error) < 0) {
        return -1;
    }
    remove_other_links(offer);
    size_t cursor = 0;
    for (const char *name; (name = message_next_item(offer, FIELD_NAMES, &cursor));) {
        if (symlinkat(PROGRAM, folder.fd, name) < 0 && errno != EEXIST) {
            return error_from_errno(error, "cannot add the host command %s", name);
        }
    }
    return 0;
}

static char **find_variable(const struct buffer *env, const char *start) {
    char **variables = (char **)buffer_data(env);
    for (size_t i = 0; i < buffer_size(env) / sizeof *variables; i++) {
        if (strncmp(variables[i], start, strlen(start)) == 0) {
            return &variables[i];
        }
    }
    return NULL;
}

// A variable that the user has set is left alone.
static void name_profile(struct buffer *env, const char *start, char *text, const char *verb) {
    snprintf(text, VARIABLE_SIZE, "%s%s%s/" PROFILE, start, verb, folder.path);
    if (!find_variable(env, start)) {
        buffer_append(env, (const void *)&text, sizeof text);
    }
}

void call_door_amend_environment(struct buffer *env) {
    static char profiles[2][VARIABLE_SIZE];
    static char *path;
    if (folder.fd < 0) {
        return;
    }
    char **given = find_variable(env, "PATH=");
    const char *rest = given ? *given + strlen("PATH=") : "/usr/local/bin:/usr/bin:/bin";
    size_t size = strlen("PATH=:") + strlen(folder.path) + strlen(rest) + 1;
    path = memory_resize(path, size);
    snprintf(path, size, "PATH=%s:%s", folder.path, rest);
    if (given) {
        *given = path;
    } else {
        buffer_append(env, (const void *)&path, sizeof path);
    }
    name_profile(env, "BASH_ENV=", profiles[0], "");
    name_profile(env, "PROMPT_COMMAND=", profiles[1], ". ");
}

static int open_stream(const char *path) {
    struct sockaddr_un address = socket_address(path);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ? -1 : fd_take(&fd);
}

// Follows links from `path`, such as a user's own to a command, as far as the one in the folder.
// Gives that one's name, and leaves the folder in `home`.
static const char *find_link(char path[PATH_MAX], char home[PATH_MAX]) {
    for (int links = 0; links < MOST_LINKS; links++) {
        char target[PATH_MAX] = "";
        char *slash = strrchr(path, '/');
        if (readlink(path, target, sizeof target - 1) < 0) {
            return NULL;
        }
        if (slash) {
            *slash = '\0';
        }
        if (!realpath(slash == path ? "/" : slash ? path : ".", home)) {
            return NULL;
        }
        if (strcmp(target, PROGRAM) == 0 && strstr(home, FOLDER_PREFIX)) {
            return slash ? slash + 1 : path;
        }
        if (snprintf(path, PATH_MAX, "%s/%s", target[0] == '/' ? "" : home, target) >= PATH_MAX) {
            return NULL;
        }
    }
    return NULL;
}

void call_door_run_if_command(char **argv) {
    if (!argv[0] || strcmp(basename(argv[0]), OWN_NAME) == 0) {
        return;
    }
    char path[PATH_MAX];
    char home[PATH_MAX];
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives an address as a number
    snprintf(path, sizeof path, "%s", (const char *)getauxval(AT_EXECFN));
    const char *name = find_link(path, home);
    if (name) {
        _exit(call_client_run(open_stream(home), name, argv + 1));
    }
}
