// The parts of patch: reading differences, and applying their hunks to a text.
#pragma once

#include "utilities/input.h"

#include <sys/types.h>

enum { PATCH_REJECTED = 1, PATCH_TROUBLE = 2 };

struct patch_line {
    char mark; // a space, - or +
    struct span text;
};

// Index 0 is for the old file, and 1 for the new.
struct hunk {
    int64_t starts[2]; // the number of lines before it
    int64_t counts[2];
    struct patch_line *lines;
    size_t size;
    struct span heading; // what follows the second @@
};

struct file_patch {
    char *names[2];
    struct span stamps[2]; // what follows the names
    bool is_absent[2];
    mode_t modes[2]; // 0 unless git's header has them
    bool from_git, renames, copies, is_binary;
    bool had_returns; // its lines ended in CRLF
    struct hunk *hunks;
    size_t count;
};

struct patch_reader {
    struct span rest;
    size_t line_number;
    size_t faulty_line_number; // 0 unless the patch is malformed
    struct span faulty_line;   // empty if it ends too soon
    bool keeps_returns;
};

// False at the end, and for a malformed patch. The result points into the reader's text.
bool patch_read(struct patch_reader *reader, struct file_patch *patch);
void patch_reverse(struct file_patch *patch);
void patch_free(struct file_patch *patch);

struct patcher {
    int64_t most_fuzz;
    bool loose; // blanks match any other blanks
    bool silent;
    struct span *lines;
    int64_t count;
    int64_t done;   // lines of the old text that are dealt with
    int64_t offset; // of the last hunk from where it said
    int64_t growth;
    struct buffer result;
    struct buffer rejects;
    size_t failures;
    bool was_inexact;
};

// Start with a patcher that has only its settings.
void patcher_begin(struct patcher *patcher, struct span text);

// Whether the first hunk fits better the other way round.
bool patcher_seems_reversed(const struct patcher *patcher, struct file_patch *patch);

// Fills `result`, and `rejects` with the hunks that do not fit, or with all if `rejects_all`.
void patcher_apply(struct patcher *patcher, const struct file_patch *patch, bool rejects_all);
void patcher_free(struct patcher *patcher);
