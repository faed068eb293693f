// A host folder with the sandbox's changes laid over it.
//
// The upper folder has whole copies of what was changed, and a link to FILE_DELETION_TARGET for
// what was deleted. A folder that was deleted and made again holds such a link for each old entry.
// Every step is prepared in the work folder and ends in one rename, so a kill tears nothing.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct overlay {
    int lower;
    int upper;
    int work;
};

enum layer { LAYER_NONE, LAYER_DELETED, LAYER_LOWER, LAYER_UPPER };

// Sets errno unless the name is found.
enum layer layers_find(const struct overlay *overlay, const char *name, struct stat *status);
bool layers_has_below(const struct overlay *overlay, const char *name, struct stat *status);
bool layers_is_deletion(int root, const char *name);

// These copy into the upper folder what it lacks.
int layers_raise_parents(const struct overlay *overlay, const char *name);
int layers_raise(const struct overlay *overlay, const char *name, bool with_contents);

int layers_mark_deleted(const struct overlay *overlay, const char *name);

// Removes from the upper folder a deletion, or a folder that holds only deletions.
int layers_drop(const struct overlay *overlay, const char *name);

// Puts a folder that only the upper one has in the place of nothing, or of one that looks empty.
int layers_move_folder(const struct overlay *overlay, const char *from, const char *to);

// A draft is a name in the work folder. One that is a folder holds only deletions.
int layers_hide_old_entries(const struct overlay *overlay, const char *name, const char *draft);
// Puts it in the place of what the upper folder has, if anything.
int layers_publish(const struct overlay *overlay, const char *draft, const char *name);
// Keeps errno.
void layers_discard(const struct overlay *overlay, const char *draft);
