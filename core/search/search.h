// Lists the files under a path, or searches them, with several threads.
//
// The result is the start of the full one in the order of paths, whatever the threads' timing. So
// the search ends as soon as it has that much, and its memory is bounded.
#pragma once

#include "base/error.h"
#include "search/tree.h"

#include <stdbool.h>
#include <stdint.h>

enum search_output {
    SEARCH_PATHS,  // "path"
    SEARCH_LINES,  // "path:number:text", with "path-number-text" for context
    SEARCH_COUNTS, // "path:count"
};

struct search {
    const char *root; // absolute and folded; a file is searched whatever the ignore files say
    bool root_is_file;
    const char *home;    // where git's global ignore file is looked for, or NULL
    const char *glob;    // files must match it, from the root; "!glob" leaves matches out; or NULL
    const char *pattern; // NULL to list every file
    bool literal;
    bool ignore_case;
    enum search_output output;
    int64_t context;    // lines before and after each match
    int64_t most_lines; // matches in one file
    // The search stops once it is past either of these.
    int64_t most_files;
    int64_t most_bytes;
    int64_t deadline; // for a caller that cannot kill the search; see deadline.h
};

// Each row of a result is one of these bytes, a text and a NUL.
enum {
    ROW_MATCH = 'm',
    ROW_CONTEXT = 'c',
    ROW_BREAK = 'b',   // before each group of lines, where there is context
    ROW_SKIPPED = 's', // "path: cause", for the first few paths that could not be searched
    ROW_BINARY = 'n',  // the same for a root that is a binary file; others are left out in silence
};

enum {
    // Callers show at most this many characters of a row, so more do not count as its size.
    ROW_SHOWN = 2000,
    ROW_LONGEST_TEXT = 4 * (ROW_SHOWN + 1),
    SEARCH_MOST_SKIPPED = 10,
};

// An error without a number is a fault in the pattern or the glob.
int search_run(const struct search *search, const struct tree *tree, struct buffer *rows,
               struct error *error);
