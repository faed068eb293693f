// Reads a patch, and applies it both ways to a text.
//
// libraries: utility_objects
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/patch.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char text[] = "a\nb\n\nc\na\nb";
    AUTO_FREE char *copy = memcpy(memory_zeroed(size + 1), data, size);
    struct patch_reader reader = {.rest = {copy, size}};
    for (struct file_patch patch; patch_read(&reader, &patch); patch_free(&patch)) {
        for (int turn = 0; turn < 2; turn++) {
            struct patcher patcher = {.most_fuzz = 2, .loose = turn, .silent = true};
            patcher_begin(&patcher, (struct span){text, sizeof text - 1});
            patcher_seems_reversed(&patcher, &patch);
            patcher_apply(&patcher, &patch, false);
            patcher_free(&patcher);
            patch_reverse(&patch);
        }
    }
    return 0;
}
