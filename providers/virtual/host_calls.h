// Host calls with no socket to connect to: a process makes a pair, and sends the guest one end over
// a descriptor that all processes inherit.
#pragma once

#include <stdbool.h>
#include <stddef.h>

int host_calls_init(void);

// A stream to the host, or -1. The guest itself must not wait for one.
int host_calls_open_stream(void);

// The names of the host commands, each ended by a NUL, with an empty one last.
const char *host_calls_command_names(void);

// The utility that runs the host command of this name, or NULL. It holds until the next call.
const struct utility *host_calls_find_command(const char *name);
