#include "guest/machine.h"

#include "base/directory.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

int machine_init(const struct machine_settings *settings, struct error *error) {
    return *settings->operands ? error_set(error, 0, "unknown argument %s", *settings->operands)
                               : 0;
}

const char *machine_shell(void) {
    static const char *const places[] = {"/bin/bash", "/usr/bin/bash", "/usr/local/bin/bash"};
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        if (access(places[i], X_OK) == 0) {
            return places[i];
        }
    }
    return "/bin/sh";
}

// Runs in the guest's memory, which waits until this has called exec or has ended.
static _Noreturn void become_command(const struct command *command,
                                     struct launch_failure *failure) {
    if (launch_enter(command, failure) == 0 && launch_enter_directory(command, failure) == 0) {
        environ = command->env; // execvp searches the PATH that it finds there
        execvp(command->program, command->argv);
        launch_fail(failure, "exec_failed", "cannot run ", command->program);
    }
    _exit(EXIT_FAILURE);
}

pid_t machine_start(const struct command *command, struct launch_failure *failure) {
    char **own_environment = environ;
    pid_t pid = vfork(); // NOLINT(clang-analyzer-security.insecureAPI.vfork)
    if (pid == 0) {
        become_command(command, failure); // NOLINT(clang-analyzer-unix.Vfork)
    }
    environ = own_environment;
    return pid < 0 ? launch_fail(failure, "unavailable", "cannot start a process", "") : pid;
}

// The guest is PID 1 wherever it has limits, so every other process in /proc is the sandbox's.
void machine_list_processes(struct buffer *pids) {
    AUTO_BUFFER struct buffer entries = {0};
    directory_read_at(AT_FDCWD, "/proc", &entries);
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        pid_t pid = (pid_t)strtol(entry.name, NULL, 10);
        if (pid > 1) {
            buffer_append(pids, &pid, sizeof pid);
        }
    }
}

void machine_linger(void) {
}

void machine_rest(void) {
}

bool machine_takes_request(struct channel *channel, enum frame_type type,
                           const struct message *request, request_handler *const *handlers) {
    (void)channel, (void)type, (void)request, (void)handlers;
    return false;
}
