// Builds the sandbox's view of the files, on an empty tmpfs.
#include "base/cleanup.h"
#include "base/file.h"
#include "native/plan.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/syscall.h>

// The new root is put together over this folder. Any would do, since the sources are open by then.
#define STAGE "/dev"

enum { TREE_NONE = -1, TREE_MISSING = -2, TREE_LINK = -3 };

static bool has_host_source(const struct step *step) {
    return step->kind == STEP_BIND || step->kind == STEP_MIRROR || step->kind == STEP_COVER ||
           step->kind == STEP_ATTACH;
}

static int map_owners(int tree, const struct step *step, struct error *error) {
    AUTO_CLOSE int namespace = mount_id_namespace(step->uid_map, step->gid_map);
    struct mount_attr attributes = {.attr_set = MOUNT_ATTR_IDMAP,
                                    .userns_fd = (uint64_t) namespace};
    bool failed = namespace < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE,
                                                 &attributes, sizeof attributes) < 0;
    return failed && !step->map_is_optional
               ? error_from_errno(error, "cannot map the owner of %s", step->source)
               : 0;
}

static int open_source(struct step *step, struct error *error) {
    if (!has_host_source(step) || step->tree != TREE_NONE) {
        return 0;
    }
    struct stat status;
    if (step->kind == STEP_MIRROR) {
        if (lstat(step->source, &status) < 0 || S_ISLNK(status.st_mode)) {
            step->tree = access(step->source, F_OK) < 0 ? TREE_MISSING : TREE_LINK;
            return 0;
        }
    }
    AUTO_CLOSE int tree =
        open_tree(AT_FDCWD, step->source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE);
    struct mount_attr attributes = {
        .attr_set = MOUNT_ATTR_NOSUID | (step->writable ? MOUNT_ATTR_NODEV : MOUNT_ATTR_RDONLY),
        .propagation = MS_PRIVATE,
    };
    attributes.attr_set |= step->kind == STEP_ATTACH ? MOUNT_ATTR_NODEV : 0;
    if (tree < 0 ||
        mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes, sizeof attributes) < 0) {
        return error_from_errno(error, "cannot mount %s", step->source);
    }
    if (step->uid_map && map_owners(tree, step, error) < 0) {
        return -1;
    }
    step->tree = fd_take(&tree);
    return 0;
}

int rootfs_open_sources(struct plan *plan, struct error *error) {
    for (size_t i = 0; i < plan->step_count; i++) {
        if (open_source(&plan->steps[i], error) < 0) {
            return -1;
        }
    }
    return open_source(&plan->guest, error) < 0 ? -1 : open_source(&plan->jobs, error);
}

void rootfs_close_sources(struct plan *plan) {
    for (size_t i = 0; i < plan->step_count; i++) {
        fd_close(&plan->steps[i].tree);
    }
    fd_close(&plan->guest.tree);
    fd_close(&plan->jobs.tree);
}

static int make_file(const char *path, const char *text) {
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return fd < 0 ? -1 : file_write_all(fd, text, strlen(text));
}

static int make_directory(const char *path) {
    return mkdir(path, 0755) < 0 && errno != EEXIST ? -1 : 0;
}

static int copy_link(const struct step *step) {
    char target[PATH_MAX];
    ssize_t size = readlink(step->source, target, sizeof target - 1);
    if (size < 0) {
        return -1;
    }
    target[size] = '\0';
    return symlink(target, step->path);
}

static int attach(const struct step *step) {
    return move_mount(step->tree, "", AT_FDCWD, step->path, MOVE_MOUNT_F_EMPTY_PATH);
}

static int bind(const struct step *step) {
    if (step->tree < 0) {
        return step->tree == TREE_LINK ? copy_link(step) : 0;
    }
    struct stat status;
    if (fstat(step->tree, &status) < 0 ||
        (S_ISDIR(status.st_mode) ? make_directory(step->path) : mknod(step->path, S_IFREG, 0)) <
            0) {
        return -1;
    }
    return attach(step);
}

static int mount_filesystem(const struct step *step) {
    unsigned long flags = MS_NOSUID | (step->writable ? 0 : MS_RDONLY);
    flags |= strcmp(step->source, "devpts") == 0 ? MS_NOEXEC : MS_NODEV;
    flags |= strcmp(step->source, "proc") == 0 ? MS_NOEXEC : 0;
    return make_directory(step->path) < 0
               ? -1
               : mount(step->source, step->path, step->source, flags, step->options);
}

// The folder that an image's root is written to was made by the caller, who need not be its root.
static int enter(const struct plan *plan, const struct step *step) {
    return chdir(step->path) < 0 || (!plan->root_map && chown(".", 0, 0) < 0) ? -1 : 0;
}

static int apply(const struct plan *plan, const struct step *step) {
    switch (step->kind) {
    case STEP_DIRECTORY: return make_directory(step->path);
    case STEP_FILE: return make_file(step->path, step->source);
    case STEP_SYMLINK: return symlink(step->source, step->path);
    case STEP_COVER: return attach(step) < 0 && errno != ENOENT ? -1 : 0;
    case STEP_MOUNT: return mount_filesystem(step);
    case STEP_ENTER: return enter(plan, step);
    case STEP_ATTACH: return mount_attach(step->tree, step->path);
    case STEP_GRAFT: return mount_graft(step);
    case STEP_GUARD:
    case STEP_HIDE: return mount_protect(plan, step);
    default: return bind(step);
    }
}

int rootfs_enter(const struct plan *plan, struct error *error) {
    if (mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) < 0 ||
        mount("tmpfs", STAGE, "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") < 0 || chdir(STAGE) < 0) {
        return error_from_errno(error, "cannot make the sandbox's root");
    }
    for (size_t i = 0; i < plan->step_count; i++) {
        if (apply(plan, &plan->steps[i]) < 0) {
            return error_from_errno(error, "cannot set up /%s", plan->steps[i].path);
        }
    }
    struct mount_attr read_only = {.attr_set = plan->writable_root ? 0 : MOUNT_ATTR_RDONLY};
    // With the same folder twice, the old root ends up stacked on the new one, where it can go.
    if (mount_setattr(AT_FDCWD, ".", 0, &read_only, sizeof read_only) < 0 ||
        syscall(SYS_pivot_root, ".", ".") < 0 || umount2(".", MNT_DETACH) < 0 || chdir("/") < 0) {
        return error_from_errno(error, "cannot enter the sandbox's root");
    }
    return 0;
}
