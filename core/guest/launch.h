// Starts the process of a SPAWN request.
#pragma once

#include "base/error.h"
#include "protocol/frame.h"

#include <sys/types.h>

// The guest's ends, which do not block; -1 where there is none. On a terminal, `input` and
// `output[0]` are both its master.
struct launched {
    pid_t pid;
    int input;
    int output[2];
    bool terminal;
};

struct launch_failure {
    const char *code;
    struct error error;
};

// Raises the guest's own limit on descriptors. Its children get the old one back.
void launch_init(void);

// Commands also get the variables in this file, each ended by a NUL, whenever it exists.
void launch_use_environment_file(const char *path);

int launch(const struct message *request, uint32_t sandbox_mark, uint32_t job,
           struct launched *launched, struct launch_failure *failure);

// For machine_start. All three return -1 after filling in `failure`, and none allocates.
struct command;
int launch_fail(struct launch_failure *failure, const char *code, const char *what,
                const char *subject);
// Gives a new process the command's streams, session, mark and user.
int launch_enter(const struct command *command, struct launch_failure *failure);
int launch_enter_directory(const struct command *command, struct launch_failure *failure);
