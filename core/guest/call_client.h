// The sandbox's side of a host call: the messages on its stream, and the host command.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

// A message is one of these bytes, a little-endian u32 size, and that many bytes.
enum call_message {
    CALL_COMMAND = 'c',    // to the host: name, directory, count of arguments, arguments, variables
    CALL_FILE = 'f',       // to the host: operation, mount point, names
    CALL_WANT_INPUT = 'w', // from the host
    CALL_INPUT = 'i',      // to the host; empty at the end
    CALL_STDOUT = 'o',
    CALL_STDERR = 'e',
    CALL_EXIT = 'x', // one byte: a command's status, or an errno
};

int call_send(int stream, enum call_message kind, const void *bytes, size_t size);

// Replaces the contents of `payload`, and returns the kind; -1 where the stream has ended.
int call_receive(int stream, struct buffer *payload);

// Runs a host command with this process's directory, environment and standard streams, and returns
// its exit status. `stream` is -1, with errno set, where it could not be opened.
int call_client_run(int stream, const char *name, char **arguments);
