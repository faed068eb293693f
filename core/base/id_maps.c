#include "base/id_maps.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

int id_maps_write(const char *process, const char *uid_map, const char *gid_map, bool single) {
    AUTO_CLOSE int directory = open(process, O_PATH | O_DIRECTORY | O_CLOEXEC);
    bool failed = directory < 0 ||
                  (single && file_write_control(directory, "setgroups", "deny") < 0) ||
                  file_write_control(directory, "uid_map", uid_map) < 0 ||
                  file_write_control(directory, "gid_map", gid_map) < 0;
    return failed ? -1 : 0;
}

static pid_t start_helper(const char *program, pid_t target, const char *map, int complaints) {
    char words[256];
    char *argv[32] = {0};
    char *rest = words;
    snprintf(words, sizeof words, "%s %d %s", program, target, map);
    for (size_t i = 0; rest && i < COUNT_OF(argv) - 1; i++) {
        argv[i] = strsep(&rest, " \n");
    }
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, complaints, STDERR_FILENO);
    pid_t pid;
    int number = posix_spawnp(&pid, program, &actions, NULL, argv, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    if (number != 0) {
        dprintf(complaints, "cannot run %s: %s\n", program, strerror(number));
    }
    return number == 0 ? pid : -1;
}

static bool succeeded(pid_t pid) {
    int status = -1;
    return pid > 0 && TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && status == 0;
}

int id_maps_write_with_helpers(pid_t pid, const char *uid_map, const char *gid_map,
                               struct error *error) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0) {
        return error_from_errno(error, "cannot map subordinate ids");
    }
    AUTO_CLOSE int heard = ends[0];
    AUTO_CLOSE int complaints = ends[1];
    pid_t users = start_helper("newuidmap", pid, uid_map, complaints);
    bool groups_mapped = succeeded(start_helper("newgidmap", pid, gid_map, complaints));
    if (succeeded(users) && groups_mapped) {
        return 0;
    }
    char said[256] = "";
    const char *cause = read(heard, said, sizeof said - 1) > 0 ? said : "newuidmap failed";
    return error_set(error, 0, "cannot map subordinate ids: %.*s", (int)strcspn(cause, "\n"),
                     cause);
}

// The helpers must run outside the namespace, so a child stays behind to start them.
static _Noreturn void map_parent(int socket, const char *uid_map, const char *gid_map) {
    struct error error;
    char byte;
    if (read(socket, &byte, 1) != 1) {
        _exit(EXIT_FAILURE);
    }
    if (id_maps_write_with_helpers(getppid(), uid_map, gid_map, &error) == 0) {
        _exit(EXIT_SUCCESS);
    }
    file_write_all(socket, &error, sizeof error);
    _exit(EXIT_FAILURE);
}

static int acquire_with_helpers(const char *uid_map, const char *gid_map, struct error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        return error_from_errno(error, "cannot map subordinate ids");
    }
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        map_parent(ends[1], uid_map, gid_map);
    }
    fd_close(&ends[1]);
    if (pid < 0 || unshare(CLONE_NEWUSER) < 0 || write(ends[0], "", 1) < 0) {
        error_from_errno(error, "cannot make namespaces");
    } else if (TEMP_FAILURE_RETRY(read(ends[0], error, sizeof *error)) <= 0) {
        error_set(error, 0, "cannot map subordinate ids");
    }
    fd_close(&ends[0]);
    return succeeded(pid) ? 0 : -1;
}

int id_maps_acquire_rights(const char *uid_map, const char *gid_map, struct error *error) {
    if (strchr(uid_map, '\n')) {
        return acquire_with_helpers(uid_map, gid_map, error);
    }
    return unshare(CLONE_NEWUSER) < 0 || id_maps_write("/proc/self", uid_map, gid_map, true) < 0
               ? error_from_errno(error, "cannot make namespaces")
               : 0;
}
