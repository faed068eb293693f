// Tells files apart by device and inode.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

// Files that were seen, each with a path. Zeroed means empty.
struct file_set {
    void *root;
};

// The path that the file was added with, or NULL.
const char *file_set_find(const struct file_set *set, const struct stat *file);
void file_set_add(struct file_set *set, const struct stat *file, const char *path);
void file_set_free(struct file_set *set);
