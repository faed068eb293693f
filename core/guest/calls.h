// Host calls. A process of the sandbox opens a byte stream to the guest, which relays it to the
// host process that last offered to answer. The guest reads no meaning into the bytes.
#pragma once

#include "guest/connection.h"

#include <sys/types.h>

// How the sandbox's processes reach the guest.
struct call_door {
    // Makes these the sandbox's host commands: the NAMES of an offer.
    int (*publish)(const struct message *offer, struct error *error);
    // Lets a new process find them. `env` holds pointers, and those added last until the next call.
    void (*amend_environment)(struct buffer *env);
    // Removes what `publish` has made.
    void (*dismantle)(void);
};

// A guest with a `single_caller` cannot be reached by a second host process.
void calls_init(const struct call_door *door, bool single_caller);

// Takes the guest's end of a stream socket that a process with these ids has opened.
void calls_accept(int socket, uid_t uid, gid_t gid);

void calls_amend_environment(struct buffer *env);

// Before the guest exits.
void calls_conclude(void);

request_handler request_offer;
request_handler request_offered;
request_handler request_answer;
