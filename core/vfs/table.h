// What the table of mounts and protections says of an absolute, folded path.
#pragma once

#include "vfs/vfs.h"

struct place table_place(const char *path);
enum protection table_protection(const char *path);

// Whether it lies inside a hidden folder.
bool table_conceals(const char *path);

// Whether it is a mount point or leads to one. Such a folder exists even if no mount has it.
bool table_is_scaffold(const char *path);

// Adds the entries that lead to mount points, where `entries` lacks them.
void table_add_scaffold(const char *path, struct buffer *entries);

// Between these two the thread has the ids that the mount's files are reached with.
void table_enter(const struct mount *mount);
void table_leave(const struct mount *mount);

// The host's /proc/self/fd/N, for the calls that cannot take a descriptor.
#define DESCRIPTOR_PATH "/proc/self/fd/%d"
