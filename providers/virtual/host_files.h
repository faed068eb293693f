// Asks the host about a file of a filesystem that is written in Lua.
#pragma once

#include "vfs/vfs.h"

struct host_request {
    const char *operation; // as lua/moonbox/calls/filesystem.lua names them
    struct place place;
    const char *other_name; // of a rename
    const struct buffer *contents;
    struct buffer *answer;
};

// The process that calls this is the guest. It must not wait, so its requests fail with EREMOTE.
void host_files_init(void);

// Returns -1 and sets errno on failure. What a function has raised goes to stderr.
int host_files_ask(struct host_request request);

enum { HOST_FILE_MOST_BYTES = 64 << 20 };
