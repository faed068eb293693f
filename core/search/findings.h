// Keeps the rows of the files that come first in the order of paths, as they arrive in any order.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

// The rows of one file.
struct finding {
    struct buffer rows;
    int64_t weight; // no more than the size of the rows as they are shown
};

// Adds a row made of two parts.
void finding_add_row(struct finding *finding, char kind, const char *head, const char *text,
                     size_t size);

// Holds no more than it takes to be past one of the two limits.
struct findings {
    int64_t most_files;
    int64_t most_weight;
    int64_t weight;
    struct buffer list;
};

// Takes the rows, and leaves `finding` empty.
void findings_add(struct findings *findings, const char *path, struct finding *finding);

// False once nothing at or under `path` could be kept.
bool findings_want(const struct findings *findings, const char *path);

// Appends all rows to `rows`, and frees the findings.
void findings_drain(struct findings *findings, struct buffer *rows);
