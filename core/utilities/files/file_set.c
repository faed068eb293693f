#include "utilities/files/file_set.h"

#include "base/memory.h"

#include <errno.h>
#include <error.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

struct member {
    dev_t device;
    ino_t inode;
    char path[];
};

static int compare_members(const void *left, const void *right) {
    const struct member *a = left;
    const struct member *b = right;
    if (a->inode != b->inode) {
        return a->inode < b->inode ? -1 : 1;
    }
    return (a->device > b->device) - (a->device < b->device);
}

const char *file_set_find(const struct file_set *set, const struct stat *file) {
    struct member key = {file->st_dev, file->st_ino};
    struct member **found = tfind(&key, &set->root, compare_members);
    return found ? (*found)->path : NULL;
}

void file_set_add(struct file_set *set, const struct stat *file, const char *path) {
    struct member *member = memory_resize(NULL, sizeof *member + strlen(path) + 1);
    *member = (struct member){file->st_dev, file->st_ino};
    stpcpy(member->path, path);
    struct member **stored = tsearch(member, &set->root, compare_members);
    if (!stored) {
        error(EXIT_FAILURE, ENOMEM, "too many files");
    } else if (*stored != member) {
        free(member);
    }
}

void file_set_free(struct file_set *set) {
    tdestroy(set->root, free);
    set->root = NULL;
}
