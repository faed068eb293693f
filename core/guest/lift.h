// On an engine's overlayfs, rename(2) refuses a folder that lies in a layer of the image. Lifting
// puts a copy in its place, in the container's own layer.
#pragma once

#include "base/error.h"

// Lifts the folders in `path`, which must be absolute and free of links. Call it before anything
// else runs in the sandbox. A folder that cannot be copied exactly stays as it is. If it is cut
// short or fails, nothing is lost, but nothing may run until a later call has completed it.
int lift_folders(const char *path, struct error *error);
