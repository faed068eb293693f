// The driver of a mount whose files are a definition's functions. It has files and folders, and no
// links. Modes and times are the functions' own.
#pragma once

#include <stdbool.h>

void lua_mount_add(const char *point, bool read_only);

// Whether a path leads into such a mount. For the guest, which cannot look there itself.
bool lua_mount_holds(const char *path);
