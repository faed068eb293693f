#include "vfs/table.h"

#include "base/cleanup.h"
#include "base/directory.h"
#include "vfs/working_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/fsuid.h>
#include <time.h>
#include <unistd.h>

struct mounted {
    struct mount mount;
    size_t size; // of its point, and 0 for "/"
};

struct guard {
    const char *path;
    size_t size;
    enum protection protection;
};

static struct buffer mounts;
static struct buffer guards;
static int first_private;
static int end_of_private;
static struct timespec started;

// NOLINTBEGIN(bugprone-macro-parentheses): its arguments make up a declaration
#define FOR_EACH(type, item, list)                                                                 \
    for (const type *item = (const type *)buffer_data(list);                                       \
         item && (const char *)item < buffer_data(list) + buffer_size(list); item++)
// NOLINTEND(bugprone-macro-parentheses)

int vfs_init(int first) {
    first_private = end_of_private = first;
    clock_gettime(CLOCK_REALTIME, &started);
    return working_directory_init();
}

int vfs_keep(int fd) {
    int kept = fd < 0 ? -1 : fcntl(fd, F_DUPFD_CLOEXEC, end_of_private);
    fd_close(&fd);
    end_of_private = kept < 0 ? end_of_private : kept + 1;
    return kept;
}

int vfs_first_private(void) {
    return first_private;
}

int vfs_end_of_private(void) {
    return end_of_private;
}

// A fork that sheds its descriptors still needs those of the mounts.
void __wrap_closefrom(int first) {
    close_range((unsigned)first, (unsigned)first_private - 1, 0);
    close_range((unsigned)end_of_private, ~0U, 0);
}

struct stat vfs_made_up_status(mode_t mode, ino_t inode) {
    return (struct stat){
        .st_mode = mode,
        .st_ino = inode,
        .st_nlink = 1,
        .st_blksize = BUFSIZ,
        .st_atim = started,
        .st_mtim = started,
        .st_ctim = started,
    };
}

static size_t prefix_size(const char *path) {
    return path[1] ? strlen(path) : 0;
}

void vfs_mount(struct mount mount) {
    buffer_append(&mounts, &(struct mounted){mount, prefix_size(mount.point)},
                  sizeof(struct mounted));
}

void vfs_protect(const char *path, enum protection protection) {
    buffer_append(&guards, &(struct guard){path, prefix_size(path), protection},
                  sizeof(struct guard));
}

static bool ends_name(char character) {
    return character == '/' || character == '\0';
}

struct place table_place(const char *path) {
    const struct mounted *best = (const struct mounted *)buffer_data(&mounts);
    size_t best_size = 0;
    FOR_EACH(struct mounted, each, &mounts) {
        if (each->size >= best_size && strncmp(path, each->mount.point, each->size) == 0 &&
            ends_name(path[each->size])) {
            best = each;
            best_size = each->size;
        }
    }
    const char *rest = path + best_size;
    return (struct place){&best->mount, rest[0] && rest[1] ? rest + 1 : "."};
}

// The host's folder may ignore letter case, as those of macOS and Windows do.
static bool covers(const struct guard *guard, const char *path, size_t size) {
    return size >= guard->size && ends_name(path[guard->size]) &&
           strncasecmp(path, guard->path, guard->size) == 0;
}

enum protection table_protection(const char *path) {
    enum protection strongest = PROTECT_NOTHING;
    size_t size = strlen(path);
    FOR_EACH(struct guard, guard, &guards) {
        bool reaches = guard->protection != PROTECT_PINNED || size == guard->size;
        if (guard->protection > strongest && reaches && covers(guard, path, size)) {
            strongest = guard->protection;
        }
    }
    return strongest;
}

bool table_conceals(const char *path) {
    size_t size = strlen(path);
    FOR_EACH(struct guard, guard, &guards) {
        if (guard->protection == PROTECT_HIDDEN && size > guard->size &&
            covers(guard, path, size)) {
            return true;
        }
    }
    return false;
}

static bool leads_to(const char *path, size_t size, const struct mounted *mounted) {
    return strncmp(mounted->mount.point, path, size) == 0 && ends_name(mounted->mount.point[size]);
}

bool table_is_scaffold(const char *path) {
    size_t size = prefix_size(path);
    FOR_EACH(struct mounted, each, &mounts) {
        if (leads_to(path, size, each)) {
            return true;
        }
    }
    return false;
}

static bool has_entry(const struct buffer *entries, const char *name) {
    for (struct directory_entry entry = {0}; directory_next(entries, &entry);) {
        if (strcmp(entry.name, name) == 0) {
            return true;
        }
    }
    return false;
}

void table_add_scaffold(const char *path, struct buffer *entries) {
    size_t size = prefix_size(path);
    FOR_EACH(struct mounted, each, &mounts) {
        if (each->size <= size || !leads_to(path, size, each)) {
            continue;
        }
        const char *rest = each->mount.point + size + 1;
        char name[NAME_MAX + 1];
        snprintf(name, sizeof name, "%.*s", (int)strcspn(rest, "/"), rest);
        if (!has_entry(entries, name)) {
            struct stat status = {.st_mode = S_IFDIR};
            if (!strchr(rest, '/')) {
                each->mount.driver->stat((struct place){&each->mount, "."}, &status);
            }
            directory_add(entries, (unsigned char)IFTODT(status.st_mode), name);
        }
    }
}

void table_enter(const struct mount *mount) {
    if (mount->takes_owner) {
        setfsgid(mount->gid);
        setfsuid(mount->uid);
    }
}

void table_leave(const struct mount *mount) {
    if (mount->takes_owner) {
        setfsuid(0);
        setfsgid(0);
    }
}
