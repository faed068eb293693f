// The rules of one ignore file, in the syntax of .gitignore. Zeroed means no rules.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <stdbool.h>

struct rules {
    struct buffer globs;
    struct buffer list;
};

enum verdict { VERDICT_NONE, VERDICT_MATCHED, VERDICT_NEGATED };

int rules_add(struct rules *rules, const char *line, struct error *error);

// Passes over comments and malformed lines. Changes `text`. False where the rules, with their
// braces expanded, are over the limit of memory; those that fit are kept.
bool rules_add_file(struct rules *rules, char *text);

// The verdict of the last rule that matches. `path` starts at the folder of the rules, and `name`
// points to its last part.
enum verdict rules_judge(const struct rules *rules, const char *path, const char *name,
                         bool is_directory);

// Removes the rules that would leave out a folder of any name in `folder`, which ends in a slash.
void rules_drop_catch_alls(struct rules *rules, const char *folder);

void rules_free(struct rules *rules);
