// Reads a stored list of files. One that is accepted is a tree whose names stay in their folders.
//
// libraries: tree
#include "tree/manifest.h"

#include <stdlib.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct tree tree = {0};
    uint64_t count;
    if (manifest_parse(&tree, (const char *)data, (const char *)data + size, &count)) {
        for (size_t i = 1; i < count && tree.root[i].parent; i++) {
            const struct node *node = &tree.root[i];
            if (node->parent >= node || !S_ISDIR(node->parent->mode) || node->first_name >= i ||
                strchr(node->name, '/') || strcmp(node->name, "..") == 0) {
                abort();
            }
        }
    }
    if (tree.root) {
        munmap(tree.root, count * sizeof *tree.root);
    }
    return 0;
}
