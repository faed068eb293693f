// Tells files apart by device and inode.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

static inline bool is_same_file(const struct stat *left, const struct stat *right) {
    return left->st_ino == right->st_ino && left->st_dev == right->st_dev;
}

// Files that were seen, each with a path. Zeroed means empty.
struct file_set {
    void *root;
};

// The path that the file was added with, or NULL.
const char *file_set_find(const struct file_set *set, const struct stat *file);
void file_set_add(struct file_set *set, const struct stat *file, const char *path);
void file_set_free(struct file_set *set);

#define AUTO_FILE_SET __attribute__((cleanup(file_set_free)))
