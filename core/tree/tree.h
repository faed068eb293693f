// A tree of files in memory. Nothing here recurses or builds a path for the kernel, so any depth
// works. The program is short-lived: it frees no tree, and a failure ends it.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

enum { TREE_MOST_NODES = 20 * 1000 * 1000 };

enum node_flag {
    NODE_UNSURE = 1,  // it could change and keep its stamp
    NODE_ALIGNED = 2, // its bytes start on a block of their pack, with their holes
    NODE_LINKED = 4,  // it has more than one name
    NODE_CLEANED = 8, // stored without credentials, so its size is no part of its stamp
};

struct bytes {
    const char *data;
    uint64_t size;
};

struct moment {
    uint64_t seconds;
    uint64_t nanoseconds;
};

struct digest {
    uint64_t low;
    uint64_t high;
};

// Where a file's bytes are stored.
struct place {
    uint64_t pack; // 0 for nowhere
    uint64_t offset;
};

struct node {
    const char *name;
    struct node *parent;
    struct node *children; // sorted by name
    uint64_t child_count;
    uint64_t depth;

    uint64_t mode;
    uint64_t uid;
    uint64_t gid;
    uint64_t size; // for a device, its number
    uint64_t flags;
    struct moment modified;
    struct moment accessed;
    const char *target;      // of a symbolic link
    struct bytes attributes; // extended ones, as attributes.c encodes them
    uint64_t first_name;     // of a hard link: the position of the node that stands for the file
    struct place place;
    struct digest digest; // in a workspace only

    // The stamp: while these, the size and the time of modification stay, so does all else.
    uint64_t inode;
    struct moment changed;

    uint64_t device;
    const struct node *earlier;  // the node of the same path in the index
    const struct node *source;   // in a merged overlay: the node that it stands for,
    bool is_lower;               // and whether that is the lower folder's
    struct ignore_scope *ignore; // the rules that hold for a folder's entries
};

struct tree {
    struct node *root;
    // Every node. A folder comes before its entries, and those stand together.
    struct node **order;
    size_t count;
    struct digest digest;
    uint64_t outside_rules; // in a workspace: the digest of rules that have no stamps in it
    const char *path;       // in a workspace: the real path of `folder`
    int folder;             // where its files are on the disk
    bool is_workspace;      // the root's only child is `folder` itself
};

// Fills in `order`.
void tree_arrange(struct tree *tree);

// A buffer as a stack of nodes. An empty one gives NULL.
void node_push(struct buffer *stack, const struct node *node);
struct node *node_pop(struct buffer *stack);

const struct node *node_child(const struct node *folder, const char *name);

// Goes through the entries of two folders by name. Either folder may be NULL.
struct node_pairing {
    const struct node *left;
    const struct node *right;
    size_t next_left;
    size_t next_right;
};

// False at the end. The side that lacks the name gets NULL.
bool node_next_pair(struct node_pairing *pairing, struct node **left, struct node **right);

// Appends the names from below `top` down to the node, and a NUL that does not count.
void node_append_path(const struct node *node, const struct node *top, struct buffer *path);

// About how long it takes to copy, in small files.
static inline uint64_t node_weight(const struct node *node) {
    return 1 + node->size / (16 << 10);
}

void node_take_status(struct node *node, const struct stat *status);
void node_take_stamp(struct node *node, const struct stat *status);

// Whether the node is certain to be what the index says.
bool node_is_unchanged(const struct node *node);

// The clock that stamps files moves in steps, so a second change within one step would not show.
// `now` is from tree_clock, at a time before anything could change the files unnoticed.
struct moment tree_clock(void);
void tree_doubt_recent(struct tree *tree, struct moment now);

// Report errno, or `reason`, on stderr and exit. `node` may be NULL.
_Noreturn void tree_fail(const char *action, const struct node *node);
_Noreturn void tree_fail_as(const char *reason, const char *message, const struct node *node);
