#include "tree/overlay.h"

#include "base/file.h"
#include "base/memory.h"
#include "tree/attributes.h"

#include <string.h>

bool overlay_hides(const struct node *node) {
    if (node && S_ISLNK(node->mode)) {
        return strcmp(node->target, FILE_DELETION_TARGET) == 0;
    }
    return node && (S_ISDIR(node->mode) ? attributes_include(node, "user.overlay.opaque")
                                        : S_ISCHR(node->mode) && node->size == 0);
}

// Leaves on `pending` what a folder's entries are to be merged from.
static void add(struct node *folder, const struct node *upper, const struct node *lower,
                struct buffer *pending) {
    const struct node *shown = upper ? upper : lower;
    if (overlay_hides(upper) && !S_ISDIR(upper->mode)) {
        return;
    }
    struct node *node = &folder->children[folder->child_count++];
    *node = *shown;
    node->source = shown;
    node->is_lower = !upper;
    node->parent = folder;
    node->depth = folder->depth + 1;
    node->child_count = 0;
    if (S_ISDIR(node->mode)) {
        node_push(pending, overlay_hides(upper) ? NULL : lower);
        node_push(pending, upper);
        node_push(pending, node);
    }
}

struct node *overlay_merge(const struct node *upper, const struct node *lower) {
    AUTO_BUFFER struct buffer pending = {0};
    struct node *root = memory_zeroed(2 * sizeof *root);
    *root = (struct node){.name = "", .mode = S_IFDIR, .children = root + 1};
    add(root, upper, lower, &pending);
    root->children->name = lower->name;
    for (struct node *folder; (folder = node_pop(&pending));) {
        upper = node_pop(&pending);
        lower = node_pop(&pending);
        size_t most = (upper ? upper->child_count : 0) + (lower ? lower->child_count : 0);
        folder->children = most ? memory_resize(NULL, most * sizeof *folder) : NULL;
        struct node_pairing entries = {.left = upper, .right = lower};
        for (struct node *above, *below; most && node_next_pair(&entries, &above, &below);) {
            add(folder, above, below, &pending);
        }
    }
    return root;
}
