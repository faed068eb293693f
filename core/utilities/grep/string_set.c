#include "utilities/grep/string_set.h"

#include "base/ascii.h"
#include "base/memory.h"
#include "base/utf8.h"

#include <ctype.h>
#include <stdlib.h>
#include <wctype.h>

// A trie whose edges are in one hash table. Those of the root, which most bytes of a text meet,
// have an array.
enum { BYTE_VALUES = 256, FIRST_BITS = 8, ROOT = 0 };

struct edge {
    uint32_t from;
    uint32_t to; // ROOT in a free slot
    unsigned char byte;
    bool ends_string;
};

struct string_set {
    struct regex_options options;
    unsigned char folded[BYTE_VALUES];
    struct edge roots[BYTE_VALUES];
    struct edge *edges;
    int bits; // the table has 2^bits slots
    uint32_t node_count;
    bool has_empty;
};

struct string_set *string_set_new(struct regex_options options) {
    struct string_set *set = memory_zeroed(sizeof *set);
    set->options = options;
    set->bits = FIRST_BITS;
    set->edges = memory_zeroed(sizeof *set->edges << set->bits);
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        set->folded[byte] = (unsigned char)(options.ignore_case ? tolower(byte) : byte);
    }
    return set;
}

// The edge, or the free slot for it.
static inline struct edge *slot_of(const struct string_set *set, uint32_t from,
                                   unsigned char byte) {
    if (from == ROOT) {
        return (struct edge *)&set->roots[byte];
    }
    size_t slot = ((uint64_t)from * BYTE_VALUES + byte) * 0x9e3779b97f4a7c15 >> (64 - set->bits);
    while (set->edges[slot].to &&
           (set->edges[slot].from != from || set->edges[slot].byte != byte)) {
        slot = (slot + 1) % ((size_t)1 << set->bits);
    }
    return &set->edges[slot];
}

static void grow(struct string_set *set) {
    struct edge *old = set->edges;
    size_t count = (size_t)1 << set->bits++;
    set->edges = memory_zeroed(sizeof *set->edges << set->bits);
    for (size_t i = 0; i < count; i++) {
        if (old[i].to) {
            *slot_of(set, old[i].from, old[i].byte) = old[i];
        }
    }
    free(old);
}

void string_set_add(struct string_set *set, struct span string) {
    while ((set->node_count + string.size) * 2 > (size_t)1 << set->bits) {
        grow(set);
    }
    set->has_empty |= string.size == 0;
    uint32_t node = ROOT;
    for (size_t i = 0; i < string.size; i++) {
        unsigned char byte = set->folded[(unsigned char)string.data[i]];
        struct edge *edge = slot_of(set, node, byte);
        if (!edge->to) {
            *edge = (struct edge){node, ++set->node_count, byte, false};
        }
        edge->ends_string |= i + 1 == string.size;
        node = edge->to;
    }
}

static bool is_word_character(const struct string_set *set, struct span text, size_t at) {
    int32_t character = (unsigned char)text.data[at];
    if (character < 0x80 || !set->options.utf8) {
        return is_name_part(character);
    }
    for (int left = UTF8_LONGEST; --left > 0 && at > 0 && (text.data[at] & 0xc0) == 0x80;) {
        at--;
    }
    utf8_decode(text.data + at, text.size - at, &character);
    return character != UTF8_INVALID && iswalnum((wint_t)character);
}

static bool may_start(const struct string_set *set, struct span text, size_t at) {
    return at == 0 || set->options.extent == REGEX_ANYWHERE ||
           (set->options.extent == REGEX_WORD && !is_word_character(set, text, at - 1));
}

static bool may_end(const struct string_set *set, struct span text, size_t at) {
    return at == text.size || set->options.extent == REGEX_ANYWHERE ||
           (set->options.extent == REGEX_WORD && !is_word_character(set, text, at));
}

// The end of the longest match at `at`, or -1.
static ptrdiff_t longest_at(const struct string_set *set, struct span text, size_t at) {
    ptrdiff_t end = set->has_empty && may_end(set, text, at) ? (ptrdiff_t)at : -1;
    for (uint32_t node = ROOT; at < text.size;) {
        const struct edge *edge = slot_of(set, node, set->folded[(unsigned char)text.data[at++]]);
        if (!(node = edge->to)) {
            break;
        }
        end = edge->ends_string && may_end(set, text, at) ? (ptrdiff_t)at : end;
    }
    return end;
}

bool string_set_find(const struct string_set *set, struct span text, size_t start,
                     struct regex_group *match) {
    size_t last = set->options.extent == REGEX_WHOLE ? 0 : text.size;
    for (size_t at = start; at <= last; at++) {
        bool is_possible = set->has_empty ||
                           (at < text.size && set->roots[set->folded[(uint8_t)text.data[at]]].to);
        if (is_possible && may_start(set, text, at)) {
            *match = (struct regex_group){(ptrdiff_t)at, longest_at(set, text, at)};
            if (match->end >= 0) {
                return true;
            }
        }
    }
    return false;
}
