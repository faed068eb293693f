// A parsed script: a flat list of commands, in which blocks and branches are jumps.
#pragma once

#include "base/buffer.h"
#include "regex/regex.h"

#include <stdint.h>

enum address_kind {
    ADDRESS_NONE,
    ADDRESS_LINE,
    ADDRESS_LAST,
    ADDRESS_REGEX,
    ADDRESS_EVERY,    // line~step
    ADDRESS_FURTHER,  // +step
    ADDRESS_MULTIPLE, // ~step
};

struct address {
    enum address_kind kind;
    uint64_t line;
    uint64_t step;
    struct regex *regex; // NULL for the one last used
};

// A replacement is a list of these. The letters are those of \U, \L, \E, \u and \l.
enum part_kind {
    PART_TEXT,
    PART_GROUP,
    PART_UPPER = 'U',
    PART_LOWER = 'L',
    PART_AS_IS = 'E',
    PART_UPPER_FIRST = 'u',
    PART_LOWER_FIRST = 'l'
};

struct part {
    enum part_kind kind;
    size_t number; // of the group, or of the next bytes of the command's text
};

struct substitution {
    struct regex *regex; // NULL for the one last used
    struct buffer parts;
    size_t group_count;
    uint64_t occurrence;
    bool is_global;
    bool prints;
    bool evaluates;
    bool prints_first; // before evaluating
};

struct mapping {
    int32_t from; // a character, or a byte with its sign changed
    int32_t to;
};

enum range_state { RANGE_WAITING, RANGE_ACTIVE, RANGE_CLOSED };

struct command {
    char name;
    bool is_negated;
    struct address first;
    struct address second;
    enum range_state range;
    struct buffer text; // a text, a replacement or mappings
    char *operand;      // a label, a file or a shell command
    int number;         // for l, q and Q; -1 if there is none
    size_t target;      // the command after a block, or a branch's label
    struct substitution substitution;
    struct named_file *file; // set at the start of the run
    signed char *table;      // made by y at its first use
};

struct dialect {
    bool is_extended;
    bool is_posix;
    bool is_sandboxed;
    bool utf8;
};

struct script {
    struct command *commands;
    size_t count;
};

// On failure returns -1, and sets `offset` to just after the fault, or the error's number to ENOENT
// for a missing label. Free the script in either case.
int sed_parse(struct script *script, const char *text, size_t size, struct dialect dialect,
              struct error *error, size_t *offset);
void sed_script_free(struct script *script);

// Takes the first character of a text that is not empty, in the form of `struct mapping`.
int32_t sed_take_character(const char **at, const char *end, bool utf8);

static inline bool is_before_first_line(const struct address *address) {
    return address->kind == ADDRESS_LINE && address->line == 0;
}
