// What the guest runs on: a real Linux system (machine.c), or the virtual one, which is linked in
// that file's place.
//
// So that the rest of the guest suits both, it reaches the sandbox's files by calls that take a
// plain path, and the host's own (/proc, its jobs) by the *at calls.
#pragma once

#include "base/buffer.h"
#include "guest/account.h"
#include "guest/connection.h"
#include "guest/launch.h"

#include <sys/resource.h>

struct command {
    const char *program;
    char **argv;
    char **env;
    const char *directory; // or NULL
    struct account account;
    int stdio[3];
    bool terminal;
    bool is_brief_script; // shell text that its caller waits for
    uint32_t sandbox_mark;
    uint32_t job;
    struct rlimit descriptor_limit;
};

struct machine_settings {
    char **operands; // what follows the guest's options
    int jobs;
    uint32_t sandbox_mark;
    int64_t most_processes;
};

int machine_init(const struct machine_settings *settings, struct error *error);

const char *machine_shell(void);

// Returns the process, or sets `failure->code`. Its end must reach jobs_reaped.
pid_t machine_start(const struct command *command, struct launch_failure *failure);

// Gives the command that was just started a moment to end, so that one write answers its caller.
void machine_linger(void);

// Appends the id of each process that runs a command, as pid_t.
void machine_list_processes(struct buffer *pids);

// Ends any process that only waits for the next command.
void machine_rest(void);

// Whether it serves this request in the guest's place.
bool machine_takes_request(struct channel *channel, enum frame_type type,
                           const struct message *request, request_handler *const *handlers);
