// Which files rg searches in a folder.
#pragma once

#include "search/rules.h"
#include "utilities/grep/query.h"

struct rg_files {
    struct query *query;
    bool only_lists;
    bool takes_hidden;
    bool takes_binary;
    bool follows_links;
    bool skips_parents; // the ignore files above the folder do not count
    bool assumes_repository;
    unsigned ignore_kinds; // the bits of the ignore files that count
    int64_t deepest;
    int64_t largest;

    struct rules globs;
    struct rules folded_globs; // in lower case, and for paths in lower case
    bool needs_glob;
    struct rules ignored;        // by --ignore-file
    struct buffer defined_types; // NAME:GLOB, as pointers
    struct buffer chosen_types;
    struct rules types;
    bool needs_type;

    bool sorts_by_time, sorts_backwards;
    struct buffer waiting; // the files of such a search, until all are known
    bool has_found;
};

// These end the process for a malformed glob and an unknown type.
void rg_files_add_glob(struct rg_files *files, const char *glob, bool ignores_case);
void rg_files_add_type(struct rg_files *files, const char *name, bool is_wanted);
void rg_files_define_type(struct rg_files *files, const char *definition);
void rg_files_apply_types(struct rg_files *files); // after the last option
void rg_files_add_ignore_file(struct rg_files *files, const char *name);

void rg_files_list_types(void);

// Searches or lists a file, or those in a folder. NULL means the working folder.
void rg_files_visit(struct rg_files *files, const char *path);

// Takes the files that waited for their order to be known.
void rg_files_finish(struct rg_files *files);
