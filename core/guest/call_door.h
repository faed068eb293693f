// How the sandbox's processes reach the guest with a host call. call_folder.c does this for real
// programs, and the virtual machine links its own in that file's place.
#pragma once

#include "base/error.h"
#include "protocol/frame.h"

// Makes the NAMES of an offer the sandbox's host commands.
int call_door_publish(const struct message *offer, struct error *error);

// Lets a new process find them. `env` holds pointers, and those added last until the next call.
void call_door_amend_environment(struct buffer *env);

// Removes what has been made for them, before the guest exits.
void call_door_dismantle(void);

// Where the guest's program was started as a host command, runs that and exits.
void call_door_run_if_command(char **argv);
