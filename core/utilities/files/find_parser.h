// What the grammar of find shares with the reading of its tests' arguments.
#pragma once

#include "utilities/files/find.h"

#include <time.h>

struct find_parser {
    struct finder *finder;
    char **at;
    struct error *error;
    int depth;
    struct timespec now;
    bool counts_from_midnight;
    bool asked_for_depth;
    enum regex_syntax syntax;
};

// Fills `node` from the test, action or option at hand. Returns -1 on failure.
int find_parse_primary(struct find_parser *parser, struct find_node *node);
