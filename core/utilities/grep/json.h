// The messages of rg --json.
#pragma once

#include "utilities/grep/printer.h"

void json_print_line(struct printer *printer, struct span line, struct place place,
                     bool is_selected);

// `first_nul` is an offset, or -1.
void json_print_end(const struct printer *printer, const struct tally *tally, int64_t first_nul);
void json_print_summary(const struct tally *total, int64_t nanoseconds);
