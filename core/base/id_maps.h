// The id maps of user namespaces. A map is lines of "inside outside count".
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

// Writes the maps of a process, given as its folder in /proc. `single` is for a caller that may map
// only its own ids. Does not allocate.
int id_maps_write(const char *process, const char *uid_map, const char *gid_map, bool single);

// Has newuidmap and newgidmap write them, as subordinate ids need.
int id_maps_write_with_helpers(pid_t pid, const char *uid_map, const char *gid_map,
                               struct error *error);

// Moves this process, which must have one thread, into a user namespace with these maps. It then
// has root's rights over the files of the mapped ids, until it calls exec.
int id_maps_acquire_rights(const char *uid_map, const char *gid_map, struct error *error);
