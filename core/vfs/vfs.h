// The virtual filesystem: a table of mounts, and the C library's calls on paths written over it.
//
// A program links it with --wrap for each __wrap_ function in this folder. A path is
// then resolved here, and the kernel is never asked to follow a link or "..", so nothing leads out
// of a mount. Open files are the kernel's.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

enum { VFS_USER_ID = 1000 }; // every file of the sandbox shows this owner and group

struct mount;

enum change_kind {
    CHANGE_MAKE_DIRECTORY,
    CHANGE_MAKE_LINK,
    CHANGE_MAKE_PIPE,
    CHANGE_REMOVE_FILE,
    CHANGE_REMOVE_DIRECTORY,
    CHANGE_MODE,
    CHANGE_TIMES,
};

struct change {
    enum change_kind kind;
    mode_t mode;
    const char *target;
    const struct timespec *times; // as utimensat takes them
};

// A name in a mount: "." for its root, and otherwise a relative path with no "." or ".." in it.
struct place {
    const struct mount *mount;
    const char *name;
};

// No operation follows a link. One on the way to a name, or one that `open` or `list` ends at,
// fails with ELOOP; so does a change of a link's mode. All return -1 and set errno on
// failure.
struct driver {
    int (*open)(struct place place, int flags, mode_t mode);
    int (*stat)(struct place place, struct stat *status);
    // Appends entries as base/directory.h does.
    int (*list)(struct place place, struct buffer *entries);

    // These may be NULL. Without `access`, the owner's bits of the mode decide.
    ssize_t (*read_link)(struct place place, char *target, size_t size);
    int (*access)(struct place place, int mode);
    int (*change)(struct place place, const struct change *change);
    int (*rename)(struct place from, struct place to);
    int (*link)(struct place from, struct place to);
};

struct mount {
    const char *point; // absolute and folded
    const struct driver *driver;
    int root; // a descriptor, for the driver
    void *state;
    bool read_only;
    bool is_own;      // the sandbox's own files, which can move to another such mount
    bool takes_owner; // root reaches its files with these ids
    uid_t uid;
    gid_t gid;
};

// A pinned path cannot be removed or replaced. The others also hold for all that lies below.
enum protection { PROTECT_NOTHING, PROTECT_PINNED, PROTECT_READ_ONLY, PROTECT_HIDDEN };

// Set-up, before any file call. One mount must be at "/", and a later one at the same point wins.
// The strings must last.
void vfs_mount(struct mount mount);
void vfs_protect(const char *path, enum protection protection);

// Descriptors from `first` on are kept from the sandbox's programs, which must have that as their
// limit. vfs_keep moves one there, and returns its new number or -1.
int vfs_init(int first_private);
int vfs_keep(int fd);
int vfs_first_private(void);
int vfs_end_of_private(void);

// The mount that holds a file, or NULL. `name` gets the file's name in it.
const struct mount *vfs_locate(const char *path, char name[]);

// A folder or a single file of the host.
int vfs_mount_host(struct mount mount, const char *source);

// `store` is a folder with `upper`, for what is written over `source`, and `work`.
int vfs_mount_overlay(struct mount mount, const char *source, const char *store);

// /dev. The process that calls this can open new terminals, and has no names for its descriptors.
int vfs_mount_devices(void);

// The status of a file that a driver makes up.
struct stat vfs_made_up_status(mode_t mode, ino_t inode);
