#pragma once

#include "base/error.h"

#include <stdint.h>

#define REMOVE_TREE_UNLIMITED SIZE_MAX

// Removes a path and all below it, at any depth, and follows no link. Folders that their owner
// made unreadable are opened up first. A missing path is fine. Stops with EAGAIN once `budget`
// entries are gone; a later call carries on.
int remove_tree(const char *path, size_t budget, struct error *error);
