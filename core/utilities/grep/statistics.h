// The figures that rg --stats and --json give.
#pragma once

#include "utilities/grep/printer.h"

static inline bool statistics_are_wanted(const struct query *query) {
    return query->shows_statistics || query->prints_json;
}

void statistics_start(struct query *query);

// Ends a file. `first_nul` is an offset, or -1.
void statistics_add(const struct printer *printer, struct tally file, int64_t first_nul);

void statistics_print(const struct query *query);
