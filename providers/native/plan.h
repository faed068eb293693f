// How to make one native sandbox. Lua decides what is in the plan; these files carry it out.
//
// All but binding.c runs between clone and exec in a process that may have threads, or a copy of
// one, and so must not allocate or take a lock.
#pragma once

#include "base/error.h"
#include "runtime/child.h"

#include <stdbool.h>

enum step_kind {
    STEP_DIRECTORY,
    STEP_FILE,    // `source` is its text
    STEP_SYMLINK, // `source` is its target
    STEP_BIND,
    STEP_MIRROR, // as STEP_BIND, but a link is copied and a missing source is left out
    STEP_COVER,  // binds over a path that exists, and does nothing where there is none
    STEP_MOUNT,  // `source` is the type of filesystem
    STEP_ENTER,  // makes this mount the root, and leaves all that was built beside it behind
    // The rest follow no link in their path.
    STEP_ATTACH, // as STEP_BIND, but makes the folders above, and opens no device
    STEP_GRAFT,  // the same for a mount that an earlier step made
    STEP_GUARD,  // a path that exists can no longer be moved, nor changed unless `writable`
    STEP_HIDE,   // covers a path that exists with nothing
};

// One step in building the sandbox's root. Its path is relative to that root.
struct step {
    enum step_kind kind;
    const char *path;
    const char *source;
    const char *options; // of a STEP_MOUNT
    bool writable;
    // How the owners of a host source appear. Only root can map them.
    const char *uid_map;
    const char *gid_map;
    bool map_is_optional;
    int tree; // the source as a detached mount, once it is open
};

struct plan {
    struct step *steps;
    size_t step_count;
    struct step guest; // the program
    struct step jobs;  // the folder that it gets as a descriptor
    const char *hostname;
    const char *uid_map;
    const char *gid_map;
    // With a single id mapped, this maps root to it in a nested namespace. NULL for a range.
    const char *root_map;
    uid_t user_uid; // who stands for the owners of mounts
    gid_t user_gid;
    bool writable_root;
    bool no_set_ids;      // refuses to give a file the set-user-id or set-group-id bit
    bool no_host_sockets; // refuses to connect to a socket made outside, where the kernel can
    bool ignore_owners;   // changing an owner succeeds and does nothing
    long most_processes;
    // If set, this gets a socket. The child waits for a byte on it, and ends if it closes first.
    int *held;
    // As with vfork, the child runs in the caller's memory and the caller waits for its exec. That
    // is quicker than a copy, for a caller with nothing else to do. Not with `held`.
    bool borrows_memory;
    char **argv;
    char **env;
    int fds[CHILD_MOST_FDS]; // -1 stands for /dev/null; the jobs folder and root's namespace follow
    int fd_count;
};

// rootfs.c
// Opens each source that is not open yet.
int rootfs_open_sources(struct plan *plan, struct error *error);
void rootfs_close_sources(struct plan *plan);
// Builds the root and moves into it.
int rootfs_enter(const struct plan *plan, struct error *error);

// mount_steps.c
// Those that fail give -1 and set errno.
// A user namespace with these maps, for the owners of a mount.
int mount_id_namespace(const char *uid_map, const char *gid_map);
int mount_attach(int tree, const char *path);
int mount_graft(const struct step *step);
int mount_protect(const struct plan *plan, const struct step *step);

// confine.c
// Gives up, for good, all that the guest does not need.
int confine(const struct plan *plan, struct error *error);

// launch.c
// Starts the guest and returns its id. What fails after that is told on the guest's stderr.
pid_t native_launch(struct plan *plan, int *pidfd, struct error *error);
