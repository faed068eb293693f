#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *or_abort(void *block) {
    if (!block) {
        fputs("moonbox: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *memory_zeroed(size_t size) {
    return or_abort(calloc(1, size ? size : 1));
}

void *memory_resize(void *block, size_t size) {
    return or_abort(realloc(block, size ? size : 1));
}

char *memory_copy_text(const char *text) {
    return or_abort(strdup(text));
}

char *memory_copy_part(const char *text, size_t size) {
    return memcpy(memory_zeroed(size + 1), text, size);
}
