// Turns the keys of a line into bytes that compare as the keys do, so that each is parsed once and
// one algorithm sorts by any of them.
#pragma once

#include "utilities/input.h"

enum { SORT_FAILURE = 2, SORT_BLANKS = -1 };

struct sort_position {
    int64_t field;     // from 1; 0 in an end means the end of the line
    int64_t character; // from 1; 0 in an end means the end of the field
    bool skips_blanks;
};

struct sort_key {
    struct sort_position start;
    struct sort_position end;
    char order;  // one of "ghMnRV", or 0 for text
    char filter; // 'd', 'i' or 0
    bool folds_case;
    bool reversed;
    bool has_modifiers;
};

struct sort_keys {
    struct buffer list;
    int separator; // a byte, or SORT_BLANKS
    uint64_t salt;
    struct buffer scratch;
};

// The byte that the argument of -t means. Anything else ends the process.
int sort_parse_separator(const char *text);

// Takes one of "dfghiMnRrV", and ends the process where it conflicts with another.
void sort_key_modify(struct sort_key *key, char letter);

// Adds the argument of -k, or ends the process.
void sort_keys_add(struct sort_keys *keys, const char *text);

// Gives the options to the keys that have none. Where lines compare as they are, the list stays
// empty.
void sort_keys_finish(struct sort_keys *keys, const struct sort_key *options);

void sort_keys_encode(struct sort_keys *keys, struct span line, struct buffer *encoded);
