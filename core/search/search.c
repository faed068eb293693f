// The walk. Threads share a stack of sorted folders and take one entry at a time from its top, so
// that together they stay close to the order of paths.
#include "search/search.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "search/deadline.h"
#include "search/findings.h"
#include "search/ignore.h"
#include "search/scan.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { MOST_THREADS = 8, MOST_HARD_FILES = 8 };

#define LONGEST_PATH (PATH_MAX + NAME_MAX + 2)

struct folder {
    struct folder *parent;
    struct folder *below; // on the stack
    size_t references;    // one from the stack, and one from each child
    struct ignores ignores;
    struct buffer listing;
    const char **entries; // those of `listing` that count, sorted
    size_t count;
    size_t taken;
    size_t length;
    char path[]; // ends in a slash
};

struct walk {
    const struct search *search;
    const struct tree *tree;
    struct pattern *pattern;
    struct rules glob;
    size_t root_prefix;

    pthread_mutex_t lock; // guards the rest, and each folder's `references` and `taken`
    pthread_cond_t changed;
    struct folder *top;
    int listers; // threads that may yet push a folder
    int hard_files;
    struct findings found;
    struct findings skipped;
};

static void keep(struct walk *walk, struct findings *findings, const char *path,
                 struct finding *finding) {
    pthread_mutex_lock(&walk->lock);
    findings_add(findings, path, finding);
    pthread_mutex_unlock(&walk->lock);
}

static void skip(struct walk *walk, char kind, const char *path, const char *cause) {
    char text[128];
    struct finding finding = {0};
    snprintf(text, sizeof text, ": %s", cause);
    finding_add_row(&finding, kind, path, text, strlen(text));
    keep(walk, &walk->skipped, path, &finding);
}

static struct folder *new_folder(const char *path, size_t length) {
    struct folder *folder = memory_zeroed(sizeof *folder + length + 2);
    memcpy(folder->path, path, length);
    folder->length = length + (length == 0 || path[length - 1] != '/');
    folder->path[folder->length - 1] = '/';
    folder->references = 1;
    return folder;
}

// Takes over one reference to `parent`.
static void adopt(struct walk *walk, struct folder *parent, struct folder *folder,
                  unsigned present) {
    folder->parent = parent;
    if (!ignores_load(&folder->ignores, parent ? &parent->ignores : NULL, walk->tree, folder->path,
                      present, walk->search->home)) {
        skip(walk, ROW_SKIPPED, folder->path, "an ignore file is too large to use whole");
    }
}

static void release(struct folder *folder) {
    while (folder && --folder->references == 0) {
        struct folder *parent = folder->parent;
        ignores_free(&folder->ignores);
        buffer_free(&folder->listing);
        free(folder->entries);
        free(folder);
        folder = parent;
    }
}

static bool is_wanted(const struct walk *walk, const struct folder *folder, const char *path,
                      bool is_directory) {
    const char *name = path + folder->length;
    const char *glob = walk->search->glob;
    if ((is_directory && strcmp(name, ".git") == 0) || deadline_passed(walk->search->deadline)) {
        return false;
    }
    if (glob && (*glob == '!' || !is_directory)) {
        enum verdict verdict =
            rules_judge(&walk->glob, path + walk->root_prefix, name, is_directory);
        if (verdict != (*glob == '!' ? VERDICT_NONE : VERDICT_MATCHED)) {
            return false;
        }
    }
    return !ignores_exclude(&folder->ignores, path, name, is_directory);
}

static int compare_entries(const void *first, const void *second) {
    return strcmp(*(const char *const *)first + 1, *(const char *const *)second + 1);
}

static void choose_entries(struct walk *walk, struct folder *parent, struct folder *folder) {
    const char *listing = buffer_data(&folder->listing);
    size_t size = buffer_size(&folder->listing);
    size_t count = 0;
    unsigned present = 0;
    for (size_t at = 0; at < size; at += strlen(listing + at) + 1, count++) {
        present |= ignores_bit(listing + at + 1);
    }
    adopt(walk, parent, folder, present);
    folder->entries = memory_resize(NULL, count * sizeof *folder->entries);
    char path[LONGEST_PATH];
    memcpy(path, folder->path, folder->length);
    for (size_t at = 0, length; at < size; at += length + 1) {
        const char *entry = listing + at;
        length = strlen(entry);
        if (*entry != TREE_OTHER && length <= NAME_MAX + 1) {
            memcpy(path + folder->length, entry + 1, length);
            if (is_wanted(walk, folder, path, *entry == TREE_DIRECTORY)) {
                folder->entries[folder->count++] = entry;
            }
        }
    }
    qsort(folder->entries, folder->count, sizeof *folder->entries, compare_entries);
}

// On success the folder takes over one reference to `parent`. NULL, with errno set, on failure.
static struct folder *open_folder(struct walk *walk, struct folder *parent, const char *path) {
    struct buffer listing = {0};
    errno = ENAMETOOLONG;
    if (strlen(path) >= PATH_MAX || walk->tree->list(walk->tree, path, &listing) < 0) {
        buffer_free(&listing);
        return NULL;
    }
    struct folder *folder = new_folder(path, strlen(path));
    folder->listing = listing;
    choose_entries(walk, parent, folder);
    return folder;
}

static enum scan_result visit_file(struct walk *walk, struct scanner *scanner, const char *path) {
    struct finding finding = {0};
    enum scan_result result = SCAN_DONE;
    if (walk->pattern) {
        AUTO_CLOSE int fd = walk->tree->open(walk->tree, path);
        result = fd < 0 ? SCAN_UNREADABLE : scan_file(scanner, fd, path, &finding);
    } else {
        finding_add_row(&finding, ROW_MATCH, path, "", 0);
    }
    if (result == SCAN_DONE && finding.weight > 0) {
        keep(walk, &walk->found, path, &finding);
    }
    buffer_free(&finding.rows);
    return result;
}

// These two are called with the lock, and let go of it meanwhile.
static void take_folder(struct walk *walk, struct folder *parent, const char *path) {
    walk->listers++;
    pthread_mutex_unlock(&walk->lock);
    struct folder *folder = open_folder(walk, parent, path);
    if (!folder && errno != ENOENT) {
        skip(walk, ROW_SKIPPED, path, scan_cause(SCAN_UNREADABLE));
    }
    pthread_mutex_lock(&walk->lock);
    if (folder) {
        folder->below = walk->top;
        walk->top = folder;
    } else {
        release(parent);
    }
    walk->listers--;
    pthread_cond_broadcast(&walk->changed);
}

static void take_file(struct walk *walk, struct scanner *scanner, const char *path) {
    pthread_mutex_unlock(&walk->lock);
    enum scan_result result = visit_file(walk, scanner, path);
    bool vanished = result == SCAN_UNREADABLE && errno == ENOENT;
    if (result != SCAN_DONE && !vanished && (result != SCAN_BINARY || walk->search->root_is_file)) {
        skip(walk, result == SCAN_BINARY ? ROW_BINARY : ROW_SKIPPED, path, scan_cause(result));
    }
    pthread_mutex_lock(&walk->lock);
    walk->hard_files += result == SCAN_TOO_HARD;
}

// Gives the kind of the top folder's next entry, or 0 where it has no more that matter.
static char next_entry(struct walk *walk, char path[LONGEST_PATH]) {
    struct folder *folder = walk->top;
    if (folder->taken == folder->count || walk->hard_files >= MOST_HARD_FILES) {
        return 0;
    }
    const char *entry = folder->entries[folder->taken++];
    memcpy(mempcpy(path, folder->path, folder->length), entry + 1, strlen(entry + 1) + 1);
    return findings_want(&walk->found, path) ? *entry : 0;
}

static void *work(void *argument) {
    struct walk *walk = argument;
    struct scanner scanner = {walk->search,
                              walk->pattern ? matcher_new(walk->pattern, walk->search->deadline)
                                            : NULL,
                              {0}};
    char path[LONGEST_PATH];
    pthread_mutex_lock(&walk->lock);
    if (walk->search->root_is_file) {
        take_file(walk, &scanner, walk->search->root);
    }
    while (walk->top || walk->listers > 0) {
        struct folder *folder = walk->top;
        char kind = folder ? next_entry(walk, path) : 0;
        if (!folder) {
            pthread_cond_wait(&walk->changed, &walk->lock);
        } else if (kind == TREE_DIRECTORY) {
            folder->references++;
            take_folder(walk, folder, path);
        } else if (kind) {
            take_file(walk, &scanner, path);
        } else {
            walk->top = folder->below;
            release(folder);
        }
    }
    pthread_mutex_unlock(&walk->lock);
    matcher_free(scanner.matcher);
    buffer_free(&scanner.window);
    return NULL;
}

// The folders above the root count for their ignore files alone.
static int open_root(struct walk *walk, struct error *error) {
    const char *root = walk->search->root;
    walk->root_prefix = strlen(root) + (root[1] != '\0');
    struct folder *parent = NULL;
    for (size_t slash = 0; root[slash] && root[slash + 1];
         slash += 1 + strcspn(root + slash + 1, "/")) {
        struct folder *folder = new_folder(root, slash);
        adopt(walk, parent, folder, IGNORES_TRY_ALL);
        parent = folder;
    }
    walk->top = open_folder(walk, parent, root);
    if (!walk->top) {
        error_from_errno(error, "cannot search %s", root);
        release(parent);
        return -1;
    }
    return 0;
}

static int walk_tree(struct walk *walk, struct error *error) {
    const struct search *search = walk->search;
    if (*search->root != '/' || strlen(search->root) >= PATH_MAX) {
        return error_set(error, EINVAL, "cannot search %s", search->root);
    }
    if (search->pattern && !(walk->pattern = pattern_compile(search->pattern, search->literal,
                                                             search->ignore_case, error))) {
        return -1;
    }
    if ((search->glob && rules_add(&walk->glob, search->glob, error) < 0) ||
        (!search->root_is_file && open_root(walk, error) < 0)) {
        return -1;
    }
    pthread_t helpers[MOST_THREADS];
    int started = 0;
    int wanted = search->root_is_file ? 1 : walk->tree->threads;
    while (started + 1 < wanted && started + 1 < MOST_THREADS &&
           pthread_create(&helpers[started], NULL, work, walk) == 0) {
        started++;
    }
    work(walk);
    while (started > 0) {
        pthread_join(helpers[--started], NULL);
    }
    if (deadline_passed(search->deadline)) {
        return error_set(error, 0, "searching %s takes too long; simplify the pattern",
                         search->root);
    }
    if (walk->hard_files >= MOST_HARD_FILES) {
        return error_set(error, 0, "the pattern backtracks too much; avoid nested repetition");
    }
    return 0;
}

int search_run(const struct search *search, const struct tree *tree, struct buffer *rows,
               struct error *error) {
    struct walk walk = {
        .search = search,
        .tree = tree,
        .lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP,
        .changed = PTHREAD_COND_INITIALIZER,
        .found = {.most_files = search->most_files, .most_weight = search->most_bytes},
        .skipped = {.most_files = SEARCH_MOST_SKIPPED, .most_weight = INT64_MAX},
    };
    int result = walk_tree(&walk, error);
    findings_drain(&walk.found, rows);
    findings_drain(&walk.skipped, rows);
    pattern_free(walk.pattern);
    rules_free(&walk.glob);
    return result;
}
