#include "base/ascii.h"
#include "base/escape.h"
#include "base/memory.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>

enum { BYTE_VALUES = 256, LONGEST_SET = 1 << 20 };

// A set as written, with its escapes resolved.
struct source {
    unsigned char *bytes;
    bool *is_escaped;
    size_t size;
};

struct set {
    struct buffer members;
    bool has_filler; // [c*], which repeats until the set is as long as the first
    size_t filler_at;
    char filler;
    bool ends_in_class;
    bool has_class_without_case;
};

static struct source unescape(const char *text) {

    struct source source = {memory_zeroed(strlen(text)), memory_zeroed(strlen(text)), 0};
    while (*text) {
        int byte = (unsigned char)*text++;
        if (byte == '\\' && *text) {
            source.is_escaped[source.size] = true;
            const char *first = text;
            for (byte = 0; text < first + 3 && *text >= '0' && *text <= '7' && byte < 32; text++) {
                byte = byte * 8 + *text - '0';
            }
            if (text == first) {
                byte = escape_control(*text++);
                byte = byte < 0 ? *first : byte;
            }
        }
        source.bytes[source.size++] = (unsigned char)byte;
    }
    return source;
}

static bool is_syntax(const struct source *source, size_t at, int byte) {
    return at < source->size && source->bytes[at] == byte && !source->is_escaped[at];
}

static void add(struct set *set, int byte, size_t count) {
    if (count > LONGEST_SET - buffer_size(&set->members)) {
        utility_fail("too many characters in set");
    }
    memset(buffer_reserve(&set->members, count), byte, count);
    buffer_commit(&set->members, count);
}

static void add_class(struct set *set, const char *name, size_t size) {
    static const struct {
        const char *name;
        int (*has)(int);
    } classes[] = {{"alnum", isalnum}, {"alpha", isalpha}, {"blank", isblank},
                   {"cntrl", iscntrl}, {"digit", isdigit}, {"graph", isgraph},
                   {"lower", islower}, {"print", isprint}, {"punct", ispunct},
                   {"space", isspace}, {"upper", isupper}, {"xdigit", isxdigit}};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (is_word(name, size, classes[i].name)) {
            for (int byte = 0; byte < BYTE_VALUES; byte++) {
                add(set, byte, classes[i].has(byte) != 0);
            }
            set->ends_in_class = true;
            set->has_class_without_case |= classes[i].has != islower && classes[i].has != isupper;
            return;
        }
    }
    utility_fail("invalid character class '%.*s'", (int)size, name);
}

// These take [c*n], or [:class:] and [=c=], at `at`. They return its size, or 0 for other text.
static size_t take_repeat(struct set *set, const struct source *source, size_t at) {
    size_t end = at + 3;
    while (end < source->size && !source->is_escaped[end] && source->bytes[end] != ']') {
        end++;
    }
    if (!is_syntax(source, at + 2, '*') || !is_syntax(source, end, ']')) {
        return 0;
    }
    const char *digits = (const char *)source->bytes + at + 3;
    char *rest;
    size_t count = strtoull(digits, &rest, *digits == '0' ? 8 : 10);
    if (*rest != ']' || (count == 0 && set->has_filler)) {
        utility_fail("invalid repeat count in [c*n] construct");
    }
    add(set, source->bytes[at + 1], count);
    if (count == 0) {
        set->has_filler = true;
        set->filler_at = buffer_size(&set->members);
        set->filler = (char)source->bytes[at + 1];
    }
    return end + 1 - at;
}

static size_t take_class(struct set *set, const struct source *source, size_t at) {
    int mark = is_syntax(source, at + 1, ':') ? ':' : '=';
    for (size_t end = at + 2; is_syntax(source, at + 1, mark) && end < source->size; end++) {
        if (is_syntax(source, end, mark) && is_syntax(source, end + 1, ']')) {
            if (mark == ':') {
                add_class(set, (const char *)source->bytes + at + 2, end - at - 2);
            } else if (end == at + 3) {
                add(set, source->bytes[at + 2], 1);
            } else {
                utility_fail("an equivalence class must be a single character");
            }
            return end + 2 - at;
        }
    }
    return 0;
}

static size_t take_range(struct set *set, const struct source *source, size_t at) {
    bool is_range = is_syntax(source, at + 1, '-') && at + 2 < source->size;
    int first = source->bytes[at];
    int last = is_range ? source->bytes[at + 2] : first;
    if (last < first) {
        utility_fail("range-endpoints of '%c-%c' are in reverse collating sequence order", first,
                     last);
    }
    while (first <= last) {
        add(set, first++, 1);
    }
    return is_range ? 3 : 1;
}

static struct set parse_set(const char *text) {
    struct set set = {0};
    struct source source = unescape(text);
    for (size_t at = 0, size; at < source.size; at += size) {
        set.ends_in_class = false;
        size = is_syntax(&source, at, '[') ? take_repeat(&set, &source, at) : 0;
        size = !size && is_syntax(&source, at, '[') ? take_class(&set, &source, at) : size;
        size = size ? size : take_range(&set, &source, at);
    }
    free(source.bytes);
    free(source.is_escaped);
    return set;
}

static unsigned char member(const struct set *set, size_t index) {
    return (unsigned char)buffer_data(&set->members)[index];
}

static void mark_members(const struct set *set, bool marks[BYTE_VALUES]) {
    for (size_t i = 0; i < buffer_size(&set->members); i++) {
        marks[member(set, i)] = true;
    }
}

static void complement(struct set *set) {
    bool is_member[BYTE_VALUES] = {0};
    mark_members(set, is_member);
    buffer_clear(&set->members);
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        add(set, byte, !is_member[byte]);
    }
}

static void fill(struct set *set, size_t wanted) {
    size_t size = buffer_size(&set->members);
    if (set->has_filler && size < wanted) {
        add(set, 0, wanted - size);
        char *gap = buffer_data(&set->members) + set->filler_at;
        memmove(gap + wanted - size, gap, size - set->filler_at);
        memset(gap, set->filler, wanted - size);
    }
}

struct tr {
    unsigned char map[BYTE_VALUES];
    bool deleted[BYTE_VALUES];
    bool squeezed[BYTE_VALUES];
};

static void map_sets(struct tr *tr, const struct set *from, struct set *to, bool truncates) {
    size_t count = buffer_size(&from->members);
    fill(to, count);
    size_t targets = buffer_size(&to->members);
    if (to->has_class_without_case) {
        utility_fail("when translating, the only character classes that may "
                     "appear in\nstring2 are 'upper' and 'lower'");
    }
    if (count > targets && !truncates && (targets == 0 || to->ends_in_class)) {
        utility_fail("when string1 is the longer, string2 must not be empty or end "
                     "with a character class");
    }
    for (size_t i = 0; i < (truncates ? MIN(count, targets) : count); i++) {
        tr->map[member(from, i)] = member(to, MIN(i, targets - 1));
    }
}

static bool translate(const struct tr *tr, bool shrinks) {
    struct input input;
    input_open(&input, "-");
    int last = -1;
    for (struct span block; input_block(&input, &block);) {
        unsigned char *bytes = (unsigned char *)block.data;
        size_t size = block.size;
        if (shrinks) {
            block.size = 0;
            for (size_t i = 0; i < size; i++) {
                unsigned char byte = tr->map[bytes[i]];
                bytes[block.size] = byte;
                block.size += !(tr->deleted[byte] | (tr->squeezed[byte] & (byte == last)));
                last = tr->deleted[byte] ? last : byte;
            }
        } else {
            for (size_t i = 0; i < size; i++) {
                bytes[i] = tr->map[bytes[i]];
            }
        }
        output_block(block);
    }
    return input_close(&input);
}

static int tr_main(int argc, char **argv) {
    static const struct option words[] = {{"complement", no_argument, NULL, 'c'},
                                          {"delete", no_argument, NULL, 'd'},
                                          {"squeeze-repeats", no_argument, NULL, 's'},
                                          {"truncate-set1", no_argument, NULL, 't'},
                                          {0}};
    bool complements = false, deletes = false, squeezes = false, truncates = false;
    for (int option; (option = option_next(argc, argv, "+cCdst", words));) {
        complements |= option == 'c' || option == 'C';
        deletes |= option == 'd';
        squeezes |= option == 's';
        truncates |= option == 't';
    }
    option_expect_operands(argc, argv, deletes == squeezes ? 2 : 1, deletes && !squeezes ? 1 : 2);
    bool has_second = argc - optind == 2;
    struct set first = parse_set(argv[optind]);
    struct set second = parse_set(has_second ? argv[optind + 1] : "");
    if (first.has_filler || (second.has_filler && deletes)) {
        utility_fail("[c*] may appear only in string2, when translating");
    }
    if (complements) {
        complement(&first);
    }
    struct tr tr = {0};
    for (int byte = 0; byte < BYTE_VALUES; byte++) {
        tr.map[byte] = (unsigned char)byte;
    }
    if (deletes) {
        mark_members(&first, tr.deleted);
    } else if (has_second) {
        map_sets(&tr, &first, &second, truncates);
    }
    if (squeezes) {
        mark_members(has_second ? &second : &first, tr.squeezed);
    }
    buffer_free(&first.members);
    buffer_free(&second.members);
    return !translate(&tr, deletes || squeezes);
}

UTILITY("tr", tr_main);
