// The door of a sandbox that runs real programs: a folder on every command's PATH, which holds a
// socket and, for each host command, a link to the guest's own program.
#pragma once

#include "guest/calls.h"

extern const struct call_door call_folder_door;

// Where the guest's program was started through one of those links, runs the host command and
// exits. Otherwise it returns.
void call_folder_run_if_linked(char **argv);
