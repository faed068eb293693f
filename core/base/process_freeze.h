// Stops all processes of a tree and lets them go on again, with no cgroup.
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/process_tree.h"

// Returns once no thread of the tree runs. Adds the processes that it stops to `frozen`, after a
// failure too. Those that were stopped already are left out.
int process_freeze(const struct process_tree *tree, struct buffer *frozen, struct error *error);

// Continues the processes in `frozen`, and empties it.
void process_thaw(struct buffer *frozen);
