// Goes through one file, and prints the lines that are selected with their context.
#pragma once

#include "utilities/grep/query.h"

struct selection {
    int64_t lines;
    int64_t matches; // only for REPORT_MATCH_COUNT and statistics
    bool was_skipped;
};

struct selection select_lines(struct query *query, struct input *input, const char *name);
