// The sandbox's processes are the host's. A table that they all share bounds their number, and
// their calls reach no other process.
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

int processes_init(uint32_t sandbox_mark, size_t most, rlim_t file_bytes);

// fork, which fails with EAGAIN at the limit.
pid_t processes_fork(void);

// Sets the limits of a command in its first process.
void processes_begin_command(void);

// Gives each signal that has a handler its default action, as exec does.
void processes_reset_handlers(void);
