// The parts of find: its expression, and the state of a search.
#pragma once

#include "base/error.h"
#include "regex/regex.h"
#include "utilities/command.h"
#include "utilities/files/describe.h"
#include "utilities/walk.h"

#include <stdio.h>

enum find_kind {
    FIND_ALL, // these three have a list of operands
    FIND_ANY,
    FIND_SEQUENCE,
    FIND_NOT,
    FIND_TRUE,
    FIND_FALSE,
    FIND_NAME,
    FIND_PATH,
    FIND_LINK_NAME,
    FIND_REGEX,
    FIND_TYPE,
    FIND_OTHER_TYPE,
    FIND_ACCESS,
    FIND_PRUNE,
    FIND_QUIT,
    FIND_PRINT, // these are actions
    FIND_PRINTF,
    FIND_DELETE,
    FIND_EXEC,
    FIND_LIST, // from here on they need the file's status
    FIND_EMPTY,
    FIND_SIZE,
    FIND_LINKS,
    FIND_INODE,
    FIND_USER,
    FIND_GROUP,
    FIND_NO_USER,
    FIND_NO_GROUP,
    FIND_PERMISSIONS,
    FIND_TIME,
    FIND_SAME_FILE,
};

struct find_exec {
    char **words;
    size_t count; // without the {} of a batch
    bool is_batched;
    bool is_in_folder;
    bool asks;
    struct words batch;
    char *batch_folder;
};

struct find_node {
    enum find_kind kind;
    struct find_node *operands;
    struct find_node *next;  // in the list of operands
    struct find_node *older; // in the list of all nodes
    const char *text;
    int flags;       // for fnmatch or access, or the byte after a path
    char comparison; // + - or =, and / for permissions
    int64_t number;
    const char *file_name; // where an action prints, or NULL for stdout
    FILE *file_stream;
    union {
        int64_t unit;
        mode_t modes[2]; // for files, and for folders
        struct regex *regex;
        struct stat file;
        struct {
            enum time_kind kind;
            struct timespec after, until;
        } time;
        struct find_exec exec;
    };
};

struct finder {
    struct walk walk;
    struct find_node *expression;
    struct find_node *newest;
    int64_t shallowest, deepest;
    bool contents_first;
    const char *root;
    bool is_pruned;
};

// Reads the NULL-terminated `words`. Returns -1 for a malformed expression.
int find_parse(struct finder *finder, char **words, struct error *error);
void find_free(struct finder *finder);

// Runs the command for the paths that an -exec has gathered.
void find_run_batch(struct finder *finder, struct find_exec *exec);
bool find_execute(struct finder *finder, struct find_exec *exec, const struct walk_entry *entry);

// The first directive of a format that find_print cannot follow, or NULL.
const char *find_check_format(const char *format);
void find_print(struct finder *finder, const char *format, struct walk_entry *entry);
void find_list(struct finder *finder, struct walk_entry *entry);

// The letter of -type.
char find_type_letter(mode_t mode);
