// Prints results in the formats of grep and rg.
#pragma once

#include "utilities/grep/matches.h"

struct place {
    uint64_t number;
    uint64_t offset;
};

// For one file.
struct printer {
    struct query *query;
    const char *name;
    int number_width;
    bool has_printed;
    uint64_t printed_end; // the offset after the last line that it printed
    bool has_withheld;    // a line was no text in this locale
};

struct printer printer_for(struct query *query, const char *name, int fd);

// `line` has its delimiter, unless it is the last and lacks one.
void print_line(struct printer *printer, struct span line, struct place place, bool is_selected);

void print_count(const struct query *query, const char *name, int64_t count);
void print_file_name(const struct query *query, const char *name);
