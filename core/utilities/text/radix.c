#include "utilities/text/radix.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

// A chunk is the next seven bytes of a text, and then how many are left, with 8 for more than
// those. Kept in the item, it spares most visits to the text itself.
enum { CHUNK_BYTES = 7, GOES_ON = 8, BUCKETS = 256, FEW = 24 };

// Items whose texts are the same in their first `depth` bytes.
struct group {
    struct radix_item *items;
    size_t count;
    size_t depth;
};

static void load_chunks(struct group group) {
    for (struct radix_item *item = group.items; item < group.items + group.count; item++) {
        const char *rest = item->text.data + group.depth;
        size_t left = item->text.size - group.depth;
        uint64_t word = 0;
        if (left >= sizeof word) {
            memcpy(&word, rest, sizeof word);
            item->chunk = (be64toh(word) & ~(uint64_t)UINT8_MAX) | GOES_ON;
        } else {
            for (size_t i = 0; i < left; i++) {
                word |= (uint64_t)(unsigned char)rest[i] << (8 * (CHUNK_BYTES - i));
            }
            item->chunk = word | left;
        }
    }
}

static bool goes_on(const struct radix_item *item) {
    return (item->chunk & UINT8_MAX) == GOES_ON;
}

static bool precedes(const struct radix_item *item, const struct radix_item *other, size_t depth) {
    if (item->chunk != other->chunk || !goes_on(item)) {
        return item->chunk < other->chunk;
    }
    return span_compare((struct span){item->text.data + depth, item->text.size - depth},
                        (struct span){other->text.data + depth, other->text.size - depth}) < 0;
}

static void sort_few(struct group group) {
    for (size_t next = 1; next < group.count; next++) {
        struct radix_item item = group.items[next];
        size_t at = next;
        for (; at > 0 && precedes(&item, &group.items[at - 1], group.depth); at--) {
            group.items[at] = group.items[at - 1];
        }
        group.items[at] = item;
    }
}

static void schedule(struct buffer *stack, struct group group) {
    if (group.count <= FEW) {
        sort_few(group);
    } else {
        buffer_append(stack, &group, sizeof group);
    }
}

// Splits a group by the eight bits of its chunks from `shift` up.
static void distribute(struct buffer *stack, struct group group, int shift,
                       struct radix_item *scratch) {
    size_t places[BUCKETS + 1] = {0};
    for (size_t i = 0; i < group.count; i++) {
        places[(group.items[i].chunk >> shift) % BUCKETS + 1]++;
    }
    for (int bucket = 1; bucket < BUCKETS; bucket++) {
        places[bucket] += places[bucket - 1];
    }
    for (size_t i = 0; i < group.count; i++) {
        scratch[places[(group.items[i].chunk >> shift) % BUCKETS]++] = group.items[i];
    }
    memcpy(group.items, scratch, group.count * sizeof *scratch);
    for (size_t bucket = 0, start = 0; start < group.count; start = places[bucket++]) {
        if (places[bucket] - start > 1) {
            schedule(stack,
                     (struct group){group.items + start, places[bucket] - start, group.depth});
        }
    }
}

void radix_sort(struct radix_item *items, size_t count, struct radix_item *scratch) {
    if (count < 2) {
        return;
    }
    AUTO_BUFFER struct buffer stack = {0};
    struct group group = {items, count, 0};
    load_chunks(group);
    schedule(&stack, group);
    while (buffer_size(&stack) > 0) {
        stack.end -= sizeof group;
        memcpy(&group, stack.block + stack.end, sizeof group);
        uint64_t differences = 0;
        for (size_t i = 1; i < group.count; i++) {
            differences |= group.items[i].chunk ^ group.items[0].chunk;
        }
        if (differences) {
            int shift = 64 - 8 - __builtin_clzll(differences);
            distribute(&stack, group, MAX(shift, 0), scratch);
        } else if (goes_on(group.items)) {
            group.depth += CHUNK_BYTES;
            load_chunks(group);
            schedule(&stack, group);
        }
    }
}
