// The inputs of jq, as values. libjq's own reader opens files by itself, and so would not find the
// sandbox's.
#pragma once

#include "utilities/input.h"

#include <jv.h>

struct jq_inputs {
    char **names; // those still to be opened, with NULL last
    bool raw;
    bool slurp;
    int parser_flags;

    jv_parser *parser;
    struct input file;
    bool is_open;
    bool is_exhausted;
    bool has_slurped;
    bool failed; // a file could not be read
    size_t line;
};

// Invalid at the end, and with a message after an error of syntax.
jv jq_inputs_next(struct jq_inputs *inputs);

// Null before the first file.
jv jq_inputs_file_name(const struct jq_inputs *inputs);
