// The steps that work on files which a sandbox may have changed. None of them follows a link.
#include "base/cleanup.h"
#include "base/id_maps.h"
#include "native/plan.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { HOLDER_STACK_SIZE = 16 << 10 };

static int end_at_once(void *unused) {
    (void)unused;
    return 0;
}

// A process that has ended keeps its user namespace until it is reaped.
int mount_id_namespace(const char *uid_map, const char *gid_map) {
    alignas(16) char stack[HOLDER_STACK_SIZE];
    pid_t pid = clone(end_at_once, stack + sizeof stack,
                      CLONE_NEWUSER | CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, NULL);
    if (pid < 0) {
        return -1;
    }
    char path[48];
    snprintf(path, sizeof path, "/proc/%d", pid);
    int result = id_maps_write(path, uid_map, gid_map, false);
    snprintf(path, sizeof path, "/proc/%d/ns/user", pid);
    int namespace = result < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC);
    int saved = errno;
    waitpid(pid, NULL, 0);
    errno = saved;
    return namespace;
}

// With O_NOFOLLOW, a link at the end of the path is opened itself.
static int open_without_links(int directory, const char *path, int flags) {
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | flags,
                           .resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS};
    return (int)syscall(SYS_openat2, directory, path, &how, sizeof how);
}

// What is made belongs to the owner of its folder, who can then put other things beside it.
static int open_or_make(int parent, const char *name, bool folder) {
    int fd = open_without_links(parent, name, folder ? O_DIRECTORY : 0);
    struct stat above;
    if (fd >= 0 || errno != ENOENT) {
        return fd;
    }
    if (fstat(parent, &above) < 0 ||
        (folder ? mkdirat(parent, name, 0755) : mknodat(parent, name, S_IFREG | 0644, 0)) < 0 ||
        fchownat(parent, name, above.st_uid, above.st_gid, AT_SYMLINK_NOFOLLOW) < 0) {
        return -1;
    }
    return open_without_links(parent, name, 0);
}

static int open_mount_point(const char *path, bool folder) {
    char copy[PATH_MAX];
    if (strlen(path) >= sizeof copy) {
        errno = ENAMETOOLONG;
        return -1;
    }
    char *rest = memcpy(copy, path, strlen(path) + 1);
    int fd = open(".", O_PATH | O_CLOEXEC);
    while (fd >= 0 && rest) {
        AUTO_CLOSE int parent = fd;
        const char *name = strsep(&rest, "/");
        fd = open_or_make(parent, name, rest || folder);
    }
    return fd;
}

static int put_on(int tree, int target) {
    return tree < 0 || target < 0 ? -1
                                  : move_mount(tree, "", target, "",
                                               MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH);
}

int mount_attach(int tree, const char *path) {
    struct stat source;
    struct stat point;
    AUTO_CLOSE int target =
        fstat(tree, &source) < 0 ? -1 : open_mount_point(path, S_ISDIR(source.st_mode));
    if (target >= 0 && fstat(target, &point) == 0 && S_ISDIR(point.st_mode) &&
        !S_ISDIR(source.st_mode)) {
        errno = EISDIR;
        return -1;
    }
    return put_on(tree, target);
}

int mount_graft(const struct step *step) {
    AUTO_CLOSE int tree = open_tree(AT_FDCWD, step->source, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    return tree < 0 ? -1 : mount_attach(tree, step->path);
}

// Fails with ENOENT for what neither root nor the user who stands for the mount's owner can reach.
// Root alone would not do: it has no rights over a file whose group is not mapped.
static int open_reachable(const struct plan *plan, const char *path) {
    int fd = open_without_links(AT_FDCWD, path, O_NOFOLLOW);
    if (fd < 0 && errno == EACCES && !plan->root_map) {
        setfsgid(plan->user_gid);
        setfsuid(plan->user_uid);
        fd = open_without_links(AT_FDCWD, path, O_NOFOLLOW);
        setfsuid(0);
        setfsgid(0);
    }
    errno = fd < 0 && errno == EACCES ? ENOENT : errno;
    return fd;
}

static int clone_with(int directory, const char *path, uint64_t restrictions) {
    AUTO_CLOSE int tree = open_tree(
        directory, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_RECURSIVE | AT_EMPTY_PATH);
    struct mount_attr attributes = {.attr_set = restrictions};
    return tree < 0 || mount_setattr(tree, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                                     sizeof attributes) < 0
               ? -1
               : fd_take(&tree);
}

static int empty_folder(void) {
    AUTO_CLOSE int context = fsopen("tmpfs", FSOPEN_CLOEXEC);
    return context < 0 || fsconfig(context, FSCONFIG_SET_STRING, "mode", "555", 0) < 0 ||
                   fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) < 0
               ? -1
               : fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
}

int mount_protect(const struct plan *plan, const struct step *step) {
    struct stat status;
    AUTO_CLOSE int target = open_reachable(plan, step->path);
    if (target < 0 || fstat(target, &status) < 0) {
        return errno == ENOENT ? 0 : -1;
    }
    AUTO_CLOSE int tree = -1;
    if (step->kind == STEP_GUARD) {
        tree = clone_with(target, "", step->writable ? 0 : MOUNT_ATTR_RDONLY);
    } else if (S_ISDIR(status.st_mode)) {
        tree = empty_folder();
    } else {
        tree = clone_with(AT_FDCWD, "dev/null", MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV);
    }
    return put_on(tree, target);
}
