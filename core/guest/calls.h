// Host calls. A process of the sandbox opens a byte stream to the guest, which relays it to the
// host process that last offered to answer. The guest reads no meaning into the bytes.
#pragma once

#include "guest/connection.h"

#include <sys/types.h>

// A guest with a `single_caller` cannot be reached by a second host process.
void calls_init(bool single_caller);

// Takes the guest's end of a stream socket that a process with these ids has opened.
void calls_accept(int socket, uid_t uid, gid_t gid);

request_handler request_offer;
request_handler request_offered;
request_handler request_answer;
