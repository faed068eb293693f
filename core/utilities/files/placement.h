// What cp, mv, ln and install share: where each source goes, and what becomes of a file that is
// already there.
#pragma once

#include "utilities/files/file_set.h"

#include <getopt.h>

enum backup { BACKUP_NONE, BACKUP_SIMPLE, BACKUP_EXISTING, BACKUP_NUMBERED };
enum overwriting { OVERWRITE_ALWAYS, OVERWRITE_NEVER, OVERWRITE_ASK };

struct placement {
    const char *folder;    // -t
    bool no_folder;        // -T
    bool no_linked_folder; // the last operand is no folder if it is a link to one
    bool whole_paths;      // a source keeps its folders
    bool verbose;
    bool only_newer;
    enum overwriting overwriting;
    enum backup backup;
    const char *suffix;
    struct file_set placed; // what this command has put in place, and from where
};

#define PLACEMENT_LETTERS "bS:t:Tv"
// clang-format off
#define PLACEMENT_OPTIONS                                                                          \
    {"backup", optional_argument, NULL, 'b'},                                                      \
    {"no-target-directory", no_argument, NULL, 'T'},                                               \
    {"suffix", required_argument, NULL, 'S'},                                                      \
    {"target-directory", required_argument, NULL, 't'},                                            \
    {"verbose", no_argument, NULL, 'v'}
// clang-format on

// Takes one of those options, or -i, -n or -u.
void placement_option(struct placement *placement, int option);

typedef bool placer(const char *source, const char *target, void *context);

// Calls `place` for each source among the operands, and returns the exit status.
int placement_run(struct placement *placement, int count, char **operands, placer *place,
                  void *context);

enum verdict { VERDICT_PROCEED, VERDICT_SKIP, VERDICT_FAILED };

// Decides whether `source` may take the place of `target`, and reports why it cannot.
enum verdict placement_judge(const struct placement *placement, const char *source,
                             const struct stat *source_status, const char *target,
                             const struct stat *target_status);

// Whether `source` is `target` or a link that leads to it, so that replacing it would lose it.
bool placement_would_destroy(const char *source, const char *target);

// Moves `target` aside if backups are wanted, and sets `*backup` to the new name. False after a
// failure, which it reports.
bool placement_back_up(const struct placement *placement, const char *source, const char *target,
                       char **backup);

// Puts a backup, or NULL, in its old place.
void placement_restore(const char *backup, const char *target);

// Prints the line of --verbose.
void placement_announce(const struct placement *placement, const char *verb, const char *source,
                        const char *target, const char *backup);
