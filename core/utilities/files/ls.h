// The parts of ls: its options, and how it lays files out.
#pragma once

#include "utilities/files/describe.h"
#include "utilities/files/globs.h"
#include "utilities/quote.h"

#include <stddef.h>

enum { LS_TROUBLE = 2 };

// Choices are named by the letter of their option.
struct ls_options {
    char format; // l 1 C x m
    char order;  // U t S X v, or none for by name
    char hidden; // a A
    char marks;  // F p, or f for --file-type
    char links;  // L H, D for operands that lead to folders, or P for none
    enum time_kind time;
    enum quote_style quoting;
    const char *time_formats[2]; // for old files, and for recent ones
    struct size_format sizes;
    struct size_format blocks;
    size_t width; // 0 sets no limit
    struct globs ignored;
    struct globs hidden_too; // unless all are shown
    char end;
    bool reverse, recursive, folders_first, folders_as_files;
    bool shows_inode, shows_blocks, hides_user, hides_group, numeric_ids, colours;
};

struct ls_file {
    const char *name;
    char *target;       // of a link
    mode_t target_mode; // 0 if the link dangles
    bool is_known;      // otherwise `status` has the type at most
    bool is_folder;     // or a link to one
    struct stat status;
};

void ls_parse_options(struct ls_options *options, int argc, char **argv);

// Prints the first `count` files, in columns that would suit the first `measured`.
void ls_print(const struct ls_options *options, struct ls_file **files, size_t count,
              size_t measured);
