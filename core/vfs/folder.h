// Operations below a folder of the host, as a driver does them.
#pragma once

#include "vfs/vfs.h"

int folder_open(int root, const char *name, int flags, mode_t mode);
int folder_stat(int root, const char *name, struct stat *status);

// Between these two, folder_stat finds a folder once for all the names in it. They must enclose
// no wait and no change, and only one thread may run.
void folder_begin_batch(void);
void folder_end_batch(void);

int folder_list(int root, const char *name, struct buffer *entries);
ssize_t folder_read_link(int root, const char *name, char *target, size_t size);
int folder_change(int root, const char *name, const struct change *change);

// `flags` are those of renameat2.
int folder_rename(int from_root, const char *from, int to_root, const char *to, unsigned flags);
int folder_link(int from_root, const char *from, int to_root, const char *to);

// As folder_open, but refuses pipes and devices, which would lead out of the sandbox.
int folder_open_plain(int root, const char *name, int flags, mode_t mode);

// Opens a path of the host as the root of a mount, and says in `mount` whose it is.
int folder_open_root(const char *source, struct mount *mount, struct stat *status);

extern const struct driver folder_driver;
