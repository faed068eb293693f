// Lists a folder in one go. Where the filesystem gives no types, it looks them up.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <sys/stat.h>

// Appends each entry but "." and "..", as its DT_ type, its name and a NUL. Both return -1 and set
// errno on failure.
int directory_read(int fd, struct buffer *entries);
int directory_read_at(int directory, const char *path, struct buffer *entries);

// The same through opendir, so that it also works in the virtual filesystem.
int directory_list(const char *path, struct buffer *entries);
void directory_add(struct buffer *entries, unsigned char type, const char *name);

// lstat for several names in one folder, which is found only once. A failure leaves a mode of 0.
void directory_stat_names(const char *path, char *const *names, size_t count,
                          struct stat *statuses);

// Zeroed, it stands before the first entry.
struct directory_entry {
    unsigned char type;
    const char *name;
    size_t size; // of the name
    size_t next;
};

static inline bool directory_next(const struct buffer *entries, struct directory_entry *entry) {
    if (entry->next >= buffer_size(entries)) {
        return false;
    }
    const char *record = buffer_data(entries) + entry->next;
    entry->type = (unsigned char)*record;
    entry->name = record + 1;
    entry->size = strlen(entry->name);
    entry->next += entry->size + 2;
    return true;
}
