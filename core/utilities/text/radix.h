// A stable sort of byte strings, in time that is linear in the bytes which tell them apart.
#pragma once

#include "utilities/input.h"

struct radix_item {
    struct span text;
    uint64_t chunk; // the sort's own
};

// `scratch` has room for as many items.
void radix_sort(struct radix_item *items, size_t count, struct radix_item *scratch);
