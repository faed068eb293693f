#include "search/ignore.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "search/git_files.h"

#include <string.h>

enum { LARGEST_FILE = 4 << 20, READ_STEP = 16 << 10 };

static const char *const entry_names[] = {[IGNORE_RG] = ".rgignore",
                                          [IGNORE_PLAIN] = ".ignore",
                                          [IGNORE_GIT] = ".gitignore",
                                          [IGNORE_EXCLUDE] = ".git"};

unsigned ignores_bit(const char *name) {
    for (size_t kind = 0; *name == '.' && kind < COUNT_OF(entry_names); kind++) {
        if (strcmp(name, entry_names[kind]) == 0) {
            return 1U << kind;
        }
    }
    return 0;
}

struct loader {
    struct git_reader reader;
    const struct tree *tree;
    struct buffer text;
    bool complete;
};

static char *load(struct git_reader *reader, const char *folder, const char *name) {
    struct loader *loader = CONTAINER_OF(reader, struct loader, reader);
    char path[PATH_MAX];
    AUTO_CLOSE int fd = *git_join(path, folder, name) ? loader->tree->open(loader->tree, path) : -1;
    if (fd < 0) {
        return NULL;
    }
    struct buffer *text = &loader->text;
    buffer_clear(text);
    for (ssize_t count; (count = read(fd, buffer_reserve(text, READ_STEP), READ_STEP)) > 0;) {
        buffer_commit(text, (size_t)count);
        if (buffer_size(text) > LARGEST_FILE) {
            loader->complete = false;
            break;
        }
    }
    buffer_append(text, "", 1);
    return buffer_data(text);
}

static void load_rules(struct loader *loader, const char *folder, const char *name,
                       struct rules *rules) {
    char *text = load(&loader->reader, folder, name);
    if (text && !rules_add_file(rules, text)) {
        loader->complete = false;
    }
}

static void load_global(struct loader *loader, const char *home, struct rules *rules) {
    char *named = git_excludes_setting(load(&loader->reader, home, ".gitconfig"));
    if (!named) {
        named = git_excludes_setting(load(&loader->reader, home, ".config/git/config"));
    }
    const char *name = !named ? ".config/git/ignore" : named + (strncmp(named, "~/", 2) ? 0 : 2);
    load_rules(loader, home, name, rules);
}

static bool is_silent(const struct ignores *ignores) {
    size_t size = 0;
    for (int kind = 0; kind < IGNORE_KINDS; kind++) {
        size += buffer_size(&ignores->rules[kind].list);
    }
    return size == 0 && !ignores->is_repository;
}

bool ignores_load(struct ignores *ignores, const struct ignores *parent, const struct tree *tree,
                  const char *folder, unsigned present, const char *home) {
    struct loader loader = {.reader.load = load, .tree = tree, .complete = true};
    struct git_folders git;
    bool dot_git = present & 1U << IGNORE_EXCLUDE && git_find_folders(&loader.reader, folder, &git);
    *ignores = (struct ignores){
        .parent = parent && is_silent(parent) ? parent->parent : parent,
        .prefix = strlen(folder),
        .is_repository = dot_git,
        .in_repository = dot_git || (parent && parent->in_repository),
    };
    if (dot_git) {
        load_rules(&loader, git.common, "info/exclude", &ignores->rules[IGNORE_EXCLUDE]);
    }
    if (dot_git && home) {
        load_global(&loader, home, &ignores->rules[IGNORE_GLOBAL]);
    }
    for (int kind = 0; kind <= (ignores->in_repository ? IGNORE_GIT : IGNORE_PLAIN); kind++) {
        if (present & 1U << kind) {
            load_rules(&loader, folder, entry_names[kind], &ignores->rules[kind]);
        }
    }
    buffer_free(&loader.text);
    return loader.complete;
}

enum verdict ignores_judge(const struct ignores *ignores, const char *path, const char *name,
                           bool is_directory) {
    for (int kind = 0; kind < IGNORE_KINDS; kind++) {
        for (const struct ignores *level = ignores; level; level = level->parent) {
            const struct rules *rules = &level->rules[kind];
            enum verdict verdict =
                buffer_size(&rules->list) == 0
                    ? VERDICT_NONE
                    : rules_judge(rules, path + level->prefix, name, is_directory);
            if (verdict != VERDICT_NONE) {
                return verdict;
            }
            if (kind >= IGNORE_GIT && level->is_repository) {
                break;
            }
        }
    }
    return VERDICT_NONE;
}

void ignores_free(struct ignores *ignores) {
    for (int kind = 0; kind < IGNORE_KINDS; kind++) {
        rules_free(&ignores->rules[kind]);
    }
}
