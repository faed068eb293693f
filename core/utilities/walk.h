// Visits a tree depth first, by paths alone. No folder is open during a callback, which may
// therefore fork, or change the folder. Paths end at PATH_MAX, and that bounds the depth.
#pragma once

#include "base/buffer.h"

#include <dirent.h>
#include <stdbool.h>
#include <sys/stat.h>

struct walk_entry {
    const char *path; // while a child is visited, this is the child's path
    size_t path_size;
    const char *name; // the end of `path`; all of it for the root
    size_t depth;
    unsigned char type; // DT_REG and so on; DT_LNK only for a link that is not followed
    struct walk_entry *parent;
    void *data;              // the caller's own
    bool is_incomplete;      // it or something below it could not be visited
    struct listing *listing; // which holds it at `index`; NULL for the root
    size_t index;
    bool has_status;
    struct stat status;
};

enum walk_follow { WALK_FOLLOW_NONE, WALK_FOLLOW_ROOT, WALK_FOLLOW_ALL };
enum walk_problem { WALK_CANNOT_STAT, WALK_CANNOT_LIST, WALK_LOOP };

struct walk {
    enum walk_follow follow;
    bool sorted;
    bool changes_nothing; // so that statuses can be read ahead
    bool one_file_system; // another one's top folder is entered and left, but not listed

    // Called for everything. Returning false skips a folder's contents, and its `leave`.
    bool (*enter)(struct walk *walk, struct walk_entry *entry);
    // Optional. Called after a folder's contents, also if it could not be listed.
    void (*leave)(struct walk *walk, struct walk_entry *entry);
    // Optional, in place of GNU's usual messages. errno has the cause.
    void (*report)(struct walk *walk, struct walk_entry *entry, enum walk_problem problem);
    void *context;

    bool failed;  // set by any problem
    bool stopped; // a callback sets it to end the walk
};

void walk_tree(struct walk *walk, const char *root);

// Asks the file system on first use. NULL after a problem, which it reports.
const struct stat *walk_status(struct walk *walk, struct walk_entry *entry);

// A folder's entries without "." and "..". Zeroed means empty.
struct listing {
    struct buffer text;
    char **names;
    size_t count;
    char *path;
    struct stat *statuses; // of the names from `first_status` to `end_status`
    size_t first_status, end_status;
};

// Returns -1 and sets errno on failure.
int listing_read(struct listing *listing, const char *path, bool sorted);
void listing_free(struct listing *listing);

// lstat for the name at `index`, for a caller that goes through them in order and changes nothing:
// those that follow are looked at along with it. False after a failure and for a link, where the
// caller asks for itself.
bool listing_status(struct listing *listing, size_t index, struct stat *status);

// The d_type of one of `names`, which is DT_UNKNOWN only if it could not be looked up.
static inline unsigned char listing_type(const char *name) {
    return (unsigned char)name[-1];
}

#define AUTO_LISTING __attribute__((cleanup(listing_free)))
