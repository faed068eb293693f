// Paths as text, and their resolution. Every `char *` result is the caller's to free.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Where the last component starts. It keeps its trailing slashes.
const char *path_last(const char *path);

// The length without trailing slashes, but for the root's own.
size_t path_trimmed_size(const char *path);

// Whether the last component is "." or "..".
bool path_ends_in_dots(const char *path);

// Whether a shell pattern matches the path, or what follows any of its slashes. `flags` are
// fnmatch's.
bool path_tail_matches(const char *pattern, const char *path, int flags);

// As basename(1) and dirname(1).
char *path_base(const char *path);
char *path_folder(const char *path);

char *path_join(const char *folder, const char *name);
char *path_with_suffix(const char *path, const char *suffix);
// An unused name in the folder of `target`.
char *path_temporary_beside(const char *target);

// Follows links, and sets errno with false.
bool path_is_folder(const char *path);
bool path_is_empty_folder(const char *path);

// These return NULL and set errno on failure.
char *path_read_link(const char *path);

enum path_need { PATH_NEEDS_ALL, PATH_NEEDS_FOLDER, PATH_NEEDS_NOTHING };

// The absolute path without ".", ".." and, with `follow`, links.
char *path_resolve(const char *path, enum path_need need, bool follow);

// The same, except that the last component may stay a link.
char *path_resolve_folder(const char *path);

// These take resolved paths. A folder is within itself.
bool path_is_within(const char *path, const char *folder);
char *path_relative(const char *path, const char *folder);
