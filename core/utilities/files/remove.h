// Removes files and trees, for rm and mv.
#pragma once

#include <stdbool.h>

enum remove_questions { REMOVE_ASK_NEVER, REMOVE_ASK_IF_PROTECTED, REMOVE_ASK_ALWAYS };

struct remove_options {
    bool recursive;
    bool empty_folders;
    bool ignore_missing;
    bool one_file_system;
    bool allow_root;
    bool verbose;
    enum remove_questions questions;
};

// Reports each failure, and then returns false.
bool remove_path(const char *path, const struct remove_options *options);
