#include "search/ignore.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <limits.h>
#include <stdio.h>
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
    const struct tree *tree;
    struct buffer text;
    bool complete;
};

// `name` from `folder`, unless it is absolute. A path that is too long becomes one that is missing.
static const char *join(char path[PATH_MAX], const char *folder, const char *name) {
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    int length = *name == '/' ? snprintf(path, PATH_MAX, "%s", name)
                              : snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name);
    path[length < PATH_MAX ? length : 0] = '\0';
    return path;
}

// The text lasts until the next call. It is empty for a folder, and NULL for a missing path.
static char *load(struct loader *loader, const char *folder, const char *name) {
    char path[PATH_MAX];
    AUTO_CLOSE int fd = *join(path, folder, name) ? loader->tree->open(loader->tree, path) : -1;
    if (fd < 0) {
        return NULL;
    }
    struct buffer *text = &loader->text;
    buffer_consume(text, buffer_size(text));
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
    char *text = load(loader, folder, name);
    if (text && !rules_add_file(rules, text)) {
        loader->complete = false;
    }
}

static char *first_line(char *text) {
    text[strcspn(text, "\r\n")] = '\0';
    return text;
}

// In a linked work tree, .git is a file that leads to a folder, whose commondir leads on.
static void load_excludes(struct loader *loader, const char *folder, char *dot_git,
                          struct rules *rules) {
    static const char pointer[] = "gitdir: ";
    char git[PATH_MAX];
    char common[PATH_MAX];
    bool linked = strncmp(dot_git, pointer, strlen(pointer)) == 0;
    join(git, folder, linked ? first_line(dot_git + strlen(pointer)) : ".git");
    char *shared = linked ? load(loader, git, "commondir") : NULL;
    load_rules(loader, shared ? join(common, git, first_line(shared)) : git, "info/exclude", rules);
}

static char *find_excludes_file(char *config) {
    static const char key[] = "excludesfile";
    for (char *line; (line = strsep(&config, "\n"));) {
        line += strspn(line, " \t");
        if (strncasecmp(line, key, strlen(key)) == 0) {
            line += strlen(key) + strspn(line + strlen(key), " \t=\"");
            line[strcspn(line, "\"\r")] = '\0';
            return line;
        }
    }
    return NULL;
}

static void load_global(struct loader *loader, const char *home, struct rules *rules) {
    char *named = find_excludes_file(load(loader, home, ".gitconfig"));
    if (!named) {
        named = find_excludes_file(load(loader, home, ".config/git/config"));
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
    struct loader loader = {.tree = tree, .complete = true};
    char *dot_git = present & 1U << IGNORE_EXCLUDE ? load(&loader, folder, ".git") : NULL;
    *ignores = (struct ignores){
        .parent = parent && is_silent(parent) ? parent->parent : parent,
        .prefix = strlen(folder),
        .is_repository = dot_git != NULL,
        .in_repository = dot_git || (parent && parent->in_repository),
    };
    if (dot_git) {
        load_excludes(&loader, folder, dot_git, &ignores->rules[IGNORE_EXCLUDE]);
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

bool ignores_exclude(const struct ignores *ignores, const char *path, const char *name,
                     bool is_directory) {
    for (int kind = 0; kind < IGNORE_KINDS; kind++) {
        for (const struct ignores *level = ignores; level; level = level->parent) {
            const struct rules *rules = &level->rules[kind];
            enum verdict verdict =
                buffer_size(&rules->list) == 0
                    ? VERDICT_NONE
                    : rules_judge(rules, path + level->prefix, name, is_directory);
            if (verdict != VERDICT_NONE) {
                return verdict == VERDICT_MATCHED;
            }
            if (kind >= IGNORE_GIT && level->is_repository) {
                break;
            }
        }
    }
    return false;
}

void ignores_free(struct ignores *ignores) {
    for (int kind = 0; kind < IGNORE_KINDS; kind++) {
        rules_free(&ignores->rules[kind]);
    }
}
