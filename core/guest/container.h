// What a guest does first where a container engine, and not moonbox, has made the place for it.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

struct container_settings {
    const char *address;
    const char *owner; // NULL for the guest's own user
    bool refuses_set_ids;
    struct buffer folders; // paths, each with its NUL, that the owner gets
};

// Gives up, for good, the capabilities that only a tunnel may use. Makes the folders, and with
// `is_name_server` has programs ask the guest. Returns the listening socket.
int container_enter(const struct container_settings *settings, const char *jobs,
                    bool is_name_server, struct error *error);
