// Reads a git index, which a sandbox may have written.
//
// sources: core/tree/tracked.c
#include "tree/tracked.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct tracked tracked = {0};
    tracked_read(&tracked, (const char *)data, size);
    tracked_find(&tracked, "a/b", size % 2);
    buffer_free(&tracked.paths);
    buffer_free(&tracked.entries);
    return 0;
}
