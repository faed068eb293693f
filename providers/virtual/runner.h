// A runner is the first process of a command. It is a fork of the guest, and starts no program.
#pragma once

#include <stdbool.h>

// Whether this process is a runner or descends from one.
bool runner_is_self(void);

// The process has changed in a way that the next command must not find, so it will not get one.
void runner_spoil(void);

// The runner that waits for a command, or 0.
int runner_waiting(void);
