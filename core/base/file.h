// Blocking file operations that the host and the guest share. Those without an `error` return -1
// and set errno.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

int file_write_all(int fd, const void *bytes, size_t size);

// Copies from where one file stands to its end, within the kernel.
int file_copy_rest(int from, int to);

// Appends the whole of a file to `contents`. Fails with EFBIG past `limit` bytes.
int file_read_at(int directory, const char *path, size_t limit, struct buffer *contents);

// Writes a short text with one call, as the kernel's control files need. Does not allocate.
int file_write_control(int directory, const char *path, const char *text);

// `mkdir -p`, for the path itself or for the folder that holds it.
int file_make_directories(const char *path, mode_t mode, struct error *error);
int file_make_parents(const char *path, mode_t mode, struct error *error);

// The target of a link that marks a deletion in an overlay of the virtual filesystem. The kernel's
// own mark, a device, cannot be made inside a container.
#define FILE_DELETION_TARGET "/.moonbox-deleted"

static inline bool is_same_file(const struct stat *left, const struct stat *right) {
    return left->st_ino == right->st_ino && left->st_dev == right->st_dev;
}

// "file", "directory", "symlink" or "other".
const char *file_type_name(mode_t mode);

enum { FILE_TEMPORARY_NAME_SIZE = 32 };

// Makes up a name that no file has, and returns it.
const char *file_temporary_name(char name[FILE_TEMPORARY_NAME_SIZE]);

// A file written beside its target, which takes the target's place in one step or not at all.
struct replacement {
    int fd;
    char target[PATH_MAX];
    char temporary[PATH_MAX];
};

// With `follow`, a link at `path` stays and the file it leads to is replaced. A negative `mode`
// keeps the old file's mode, or gives a new file the usual one. The old file's owner is kept
// where the caller may do so.
int replacement_begin(struct replacement *replacement, const char *path, int mode, bool follow,
                      struct error *error);
int replacement_commit(struct replacement *replacement, struct error *error);

// Whether a file of this name is a replacement in the making. `creates`, unless NULL, is set where
// there was no old file.
bool replacement_is_temporary(const char *name, bool *creates);

// Does nothing after a commit.
void replacement_abandon(struct replacement *replacement);
