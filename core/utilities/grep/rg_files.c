#include "utilities/grep/rg_files.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "search/ignore.h"
#include "utilities/grep/printer.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <ctype.h>
#include <error.h>
#include <fcntl.h>

struct level {
    struct ignores ignores;
    struct level *outer;
};

struct visit {
    struct rg_files *files;
    size_t hidden_prefix; // the "./" of a search that named no folder
    size_t root_size;     // of the folder's path as it was named
    struct buffer absolute;
    size_t absolute_root_size;
    char *working_folder;
    struct level *level;
};

static char *lower_case(const char *text) {
    char *copy = memory_copy_text(text);
    for (char *at = copy; *at; at++) {
        *at = (char)tolower((unsigned char)*at);
    }
    return copy;
}

void rg_files_add_glob(struct rg_files *files, const char *glob, bool ignores_case) {
    AUTO_FREE char *folded = ignores_case ? lower_case(glob) : NULL;
    struct error error;
    if (rules_add(folded ? &files->folded_globs : &files->globs, folded ? folded : glob, &error)) {
        utility_fail("error parsing glob '%s': %s", glob, error.what);
    }
    files->needs_glob |= *glob != '!';
}

void rg_files_add_ignore_file(struct rg_files *files, const char *name) {
    for (char **line = input_require_list(name, '\n'); *line; line++) {
        rules_add_file(&files->ignored, *line);
    }
}

static int open_ignore_file(const struct tree *tree, const char *path) {
    (void)tree;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// `folder` is absolute, and ends in a slash.
static void push_level(struct visit *visit, const char *folder, unsigned kinds) {
    static const struct tree tree = {.open = open_ignore_file};
    struct level *level = memory_zeroed(sizeof *level);
    level->outer = visit->level;
    static const struct ignores repository = {.is_repository = true, .in_repository = true};
    const struct ignores *outermost = visit->files->assumes_repository ? &repository : NULL;
    if (!ignores_load(&level->ignores, level->outer ? &level->outer->ignores : outermost, &tree,
                      folder, kinds, getenv("HOME"))) {
        error(0, 0, "%s: an ignore file is too large to use whole", folder);
    }
    visit->level = level;
}

static void pop_level(struct visit *visit) {
    struct level *level = visit->level;
    visit->level = level->outer;
    ignores_free(&level->ignores);
    free(level);
}

static const char *absolute_path(struct visit *visit, const struct walk_entry *entry,
                                 const char *ending) {
    const char *below = entry->path + visit->root_size;
    below += *below == '/';
    visit->absolute.end = visit->absolute_root_size;
    buffer_append_text(&visit->absolute, below);
    buffer_append(&visit->absolute, ending, *below ? strlen(ending) : 0);
    buffer_append_byte(&visit->absolute, '\0');
    return buffer_data(&visit->absolute);
}

static void start_at(struct visit *visit, const struct walk_entry *root) {
    AUTO_FREE char *real = realpath(root->path, NULL);
    const char *path = real ? real : root->path;
    unsigned kinds = visit->files->ignore_kinds;
    kinds &= visit->files->skips_parents ? 0 : IGNORES_TRY_ALL;
    for (const char *slash = path; (slash = strchr(slash, '/')) && slash[1]; slash++) {
        AUTO_FREE char *parent = memory_copy_part(path, (size_t)(slash + 1 - path));
        push_level(visit, parent, kinds);
    }
    buffer_append_text(&visit->absolute, path);
    buffer_append(&visit->absolute, "/", strcmp(path, "/") != 0);
    visit->absolute_root_size = buffer_size(&visit->absolute);
    visit->root_size = root->path_size;
    visit->working_folder = realpath(".", NULL);
}

// Globs start at the working folder.
static enum verdict judge_by_globs(const struct visit *visit, const struct walk_entry *entry) {
    const struct rg_files *files = visit->files;
    const char *path = entry->path + (has_prefix(entry->path, "./") ? 2 : 0);
    size_t size = visit->working_folder ? strlen(visit->working_folder) : 0;
    if (size > 0 && strncmp(path, visit->working_folder, size) == 0 && path[size] == '/') {
        path += size + 1;
    }
    bool is_directory = entry->type == DT_DIR;
    enum verdict verdict = VERDICT_NONE;
    if (buffer_size(&files->folded_globs.list) > 0) {
        AUTO_FREE char *folded = lower_case(path);
        const char *name = folded + (entry->name - path);
        verdict = rules_judge(&files->folded_globs, folded, name, is_directory);
    }
    return verdict ? verdict : rules_judge(&files->globs, path, entry->name, is_directory);
}

// A glob has the last word. A type, or a ! in an ignore file, takes in even a hidden file.
static bool is_wanted(struct visit *visit, const struct walk_entry *entry) {
    const struct rg_files *files = visit->files;
    bool is_directory = entry->type == DT_DIR;
    enum verdict by_glob = judge_by_globs(visit, entry);
    if (by_glob != VERDICT_NONE || (files->needs_glob && !is_directory)) {
        return by_glob == VERDICT_MATCHED;
    }
    const char *path = absolute_path(visit, entry, "");
    enum verdict by_ignores =
        ignores_judge(&visit->level->ignores, path, strrchr(path, '/') + 1, is_directory);
    if (by_ignores == VERDICT_NONE) {
        const char *relative = entry->path + (has_prefix(entry->path, "./") ? 2 : 0);
        by_ignores = rules_judge(&files->ignored, relative, entry->name, is_directory);
    }
    if (by_ignores == VERDICT_MATCHED) {
        return false;
    }
    if (!is_directory) {
        enum verdict by_type = rules_judge(&files->types, entry->name, entry->name, false);
        if (by_type != VERDICT_NONE || files->needs_type) {
            return by_type == VERDICT_MATCHED;
        }
    }
    return files->takes_hidden || *entry->name != '.' || by_ignores == VERDICT_NEGATED;
}

static const char *shown_path(const struct visit *visit, const struct walk_entry *entry) {
    return entry->path + (entry->depth > 0 ? visit->hidden_prefix : 0);
}

static void use_file(struct rg_files *files, const char *path, const char *name, bool was_named) {
    struct query *query = files->query;
    if (files->only_lists) {
        query->has_matched = true;
        if (query->report != REPORT_NOTHING) {
            print_file_name(query, name);
        }
        return;
    }
    if (query->binary != BINARY_AS_TEXT) {
        query->binary = was_named || files->takes_binary ? BINARY_SUMMARISE : BINARY_SKIP;
    }
    query_search_file(query, path, name);
}

struct waiting_file {
    char *path;
    char *name;
    bool was_named;
    struct timespec time;
    size_t place;
};

static void take_file(struct rg_files *files, const char *path, const char *name, bool was_named) {
    files->has_found = true;
    if (!files->sorts_by_time && !files->sorts_backwards) {
        use_file(files, path, name, was_named);
        return;
    }
    struct stat status;
    struct waiting_file file = {memory_copy_text(path), memory_copy_text(name), was_named,
                                .place = buffer_size(&files->waiting)};
    if (files->sorts_by_time && stat(path, &status) == 0) {
        file.time = status.st_mtim;
    }
    buffer_append(&files->waiting, &file, sizeof file);
}

static int compare_waiting(const void *left, const void *right) {
    const struct waiting_file *a = left;
    const struct waiting_file *b = right;
    int order = timespec_compare(a->time, b->time);
    return order ? order : (a->place > b->place) - (a->place < b->place);
}

void rg_files_finish(struct rg_files *files) {
    struct waiting_file *waiting = (void *)buffer_data(&files->waiting);
    size_t count = buffer_size(&files->waiting) / sizeof *waiting;
    if (count > 0) {
        qsort(waiting, count, sizeof *waiting, compare_waiting);
    }
    for (size_t i = 0; i < count; i++) {
        const struct waiting_file *file = &waiting[files->sorts_backwards ? count - 1 - i : i];
        use_file(files, file->path, file->name, file->was_named);
    }
}

static bool is_too_large(struct walk *walk, struct walk_entry *entry, int64_t largest) {
    const struct stat *status = largest < INT64_MAX ? walk_status(walk, entry) : NULL;
    return status && status->st_size > largest;
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    struct visit *visit = walk->context;
    struct rg_files *files = visit->files;
    if (entry->depth > 0 && !is_wanted(visit, entry)) {
        return false;
    }
    if (entry->type != DT_DIR) {
        if (entry->depth == 0 ||
            (entry->type == DT_REG && !is_too_large(walk, entry, files->largest))) {
            take_file(files, entry->path, shown_path(visit, entry), entry->depth == 0);
        }
        return false;
    }
    if ((int64_t)entry->depth >= files->deepest) {
        return false;
    }
    if (entry->depth == 0) {
        start_at(visit, entry);
    }
    push_level(visit, absolute_path(visit, entry, "/"), files->ignore_kinds);
    return true;
}

static void leave(struct walk *walk, struct walk_entry *entry) {
    (void)entry;
    pop_level(walk->context);
}

static void report(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    struct visit *visit = walk->context;
    int cause = problem == WALK_LOOP ? ELOOP : errno;
    query_complain(visit->files->query, shown_path(visit, entry), cause);
}

void rg_files_visit(struct rg_files *files, const char *path) {
    if (path && strcmp(path, "-") == 0) {
        take_file(files, path, "<stdin>", true);
        return;
    }
    struct visit visit = {.files = files, .hidden_prefix = path ? 0 : strlen("./")};
    struct walk walk = {.follow = files->follows_links ? WALK_FOLLOW_ALL : WALK_FOLLOW_ROOT,
                        .sorted = true,
                        .enter = enter,
                        .leave = leave,
                        .report = report,
                        .context = &visit};
    walk_tree(&walk, path ? path : ".");
    while (visit.level) {
        pop_level(&visit);
    }
    buffer_free(&visit.absolute);
    free(visit.working_folder);
}
