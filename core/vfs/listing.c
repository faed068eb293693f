// opendir and its kin. A listing is taken whole when it is opened.
#include "base/directory.h"
#include "base/memory.h"
#include "vfs/resolve.h"
#include "vfs/table.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

struct listing {
    struct buffer entries;
    struct directory_entry position;
    struct dirent current;
};

static int list(const struct target *target, void *context) {
    const struct mount *mount = target->place.mount;
    struct buffer *entries = context;
    buffer_consume(entries, buffer_size(entries));
    directory_add(entries, DT_DIR, ".");
    directory_add(entries, DT_DIR, "..");
    if (table_protection(target->path) == PROTECT_HIDDEN) {
        return table_conceals(target->path) ? fail_with(ENOENT) : 0;
    }
    table_enter(mount);
    int result = mount->driver->list(target->place, entries);
    table_leave(mount);
    bool is_absent = mount->is_own ? errno != EACCES : errno == ENOENT;
    if (result < 0 && !(is_absent && table_is_scaffold(target->path))) {
        return -1;
    }
    table_add_scaffold(target->path, entries);
    return 0;
}

int __wrap_closedir(DIR *directory) {
    struct listing *listing = (struct listing *)directory;
    buffer_free(&listing->entries);
    free(listing);
    return 0;
}

DIR *__wrap_opendir(const char *path) {
    struct listing *listing = memory_zeroed(sizeof *listing);
    if (resolve_and_call(path, true, list, &listing->entries) < 0) {
        int cause = errno;
        __wrap_closedir((DIR *)listing);
        errno = cause;
        return NULL;
    }
    return (DIR *)listing;
}

struct dirent *__wrap_readdir(DIR *directory) {
    struct listing *listing = (struct listing *)directory;
    if (!directory_next(&listing->entries, &listing->position)) {
        return NULL;
    }
    listing->current.d_type = listing->position.type;
    *(char *)mempcpy(listing->current.d_name, listing->position.name,
                     strnlen(listing->position.name, NAME_MAX)) = '\0';
    return &listing->current;
}
