// Expands patterns into the names of files.
#include "base/directory.h"
#include "shell/expansion/expansion.h"
#include "utilities/path.h"

#include <dirent.h>
#include <sys/stat.h>

// One component of the pattern, applied to every path that the earlier ones gave.
struct stage {
    struct shell *shell;
    struct wildcard pattern;
    bool allows_dot;     // it starts with a dot, so it may match hidden names
    const char *slashes; // what follows it; if any, only folders match
    struct strings found;
    bool follows_wildcard;
};

static const char *join(struct shell *sh, const char *folder, const char *name,
                        const char *slashes) {
    char *path = pool_take(&sh->scratch, strlen(folder) + strlen(name) + strlen(slashes) + 1);
    stpcpy(stpcpy(stpcpy(path, folder), name), slashes);
    return path;
}

static bool is_dots(const char *name) {
    return same_text(name, ".") || same_text(name, "..");
}

// With `below`, it also lists there the folders to descend into.
static void match_entries(struct stage *stage, const char *folder, struct strings *below) {
    struct shell *sh = stage->shell;
    size_t folder_size = strlen(folder);
    AUTO_BUFFER struct buffer entries = {0};
    if (directory_list(*folder ? folder : ".", &entries) == 0 && stage->allows_dot &&
        !sh->options[OPTION_GLOBSKIPDOTS]) {
        directory_add(&entries, DT_DIR, ".");
        directory_add(&entries, DT_DIR, "..");
    }
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        const char *name = entry.name;
        bool is_hidden = *name == '.' && !stage->allows_dot && !sh->options[OPTION_DOTGLOB];
        if (is_hidden || !wildcard_matches(&stage->pattern, name, entry.size)) {
            continue;
        }
        char *path = pool_take(&sh->scratch, folder_size + entry.size + 1);
        memcpy(mempcpy(path, folder, folder_size), name, entry.size + 1);
        if (!*stage->slashes || entry.type == DT_DIR ||
            (entry.type == DT_LNK && path_is_folder(path))) {
            strings_add(&stage->found, *stage->slashes ? join(sh, path, "", stage->slashes) : path);
        }
        if (below && entry.type == DT_DIR) {
            strings_add(below, join(sh, path, "", "/"));
        }
    }
}

// ** is a folder and all below it. Links to folders match only at the end of the pattern.
static void match_tree(struct stage *stage, const char *root, bool is_last) {
    struct strings folders = scratch_strings(stage->shell);
    struct strings before = stage->found;
    strings_add(&folders, root);
    if (is_last && *root && path_is_folder(root)) {
        strings_add(&stage->found,
                    pool_copy(&stage->shell->scratch, root,
                              strlen(root) - (stage->follows_wildcard && !*stage->slashes)));
    }
    if (!is_last) {
        stage->found = scratch_strings(stage->shell);
    }
    for (size_t i = 0; i < folders.count; i++) {
        match_entries(stage, folders.items[i], &folders);
    }
    if (is_last) {
        return;
    }
    stage->found = before;
    for (size_t i = 0; i < folders.count; i++) {
        strings_add(&stage->found, folders.items[i]);
    }
}

static void match_literal(struct stage *stage, const char *folder, const char *component,
                          bool is_last) {
    struct str name = scratch_str(stage->shell);
    for (; *component; component++) {
        component += *component == '\\' && component[1];
        str_add_char(&name, *component);
    }
    const char *path = join(stage->shell, folder, str_text(&name), stage->slashes);
    struct stat status;
    if (!is_last || lstat(path, &status) == 0) {
        strings_add(&stage->found, path);
    }
}

static bool starts_with_dot(const char *component, unsigned flags) {
    if (flags & WILDCARD_EXTENDED && is_one_of(*component, "?*+@") && component[1] == '(') {
        const char *after =
            component + wildcard_group_size(component, component + strlen(component), flags);
        return starts_with_dot(component + 2, 0) || strstr(component, "|.") ||
               strstr(component, "|\\.") || (is_one_of(*component, "?*") && *after == '.');
    }
    return component[*component == '\\'] == '.';
}

// The size of the text before the first `separator` that is outside a group.
static size_t size_before(const char *pattern, char separator, unsigned flags) {
    const char *end = pattern + strlen(pattern);
    const char *at = pattern;
    while (*at && *at != separator) {
        size_t size = *at == '[' && separator == '/' ? 0 : wildcard_group_size(at, end, flags);
        at += size ? size : *at == '\\' && at[1] && at[1] != '/' ? 2 : 1;
    }
    return at - pattern;
}

// Slashes in the path must be matched by slashes in the pattern.
static bool matches_path(struct shell *sh, const char *pattern, const char *path, unsigned flags) {
    for (;;) {
        size_t pattern_size = size_before(pattern, '/', flags);
        size_t size = same_text(pattern, "*") ? strlen(path) : strcspn(path, "/");
        struct wildcard component =
            wildcard_compile(&sh->scratch, pool_copy(&sh->scratch, pattern, pattern_size), flags);
        if (!wildcard_matches(&component, path, size) || pattern[pattern_size] != path[size]) {
            return false;
        }
        if (!path[size]) {
            return true;
        }
        pattern += pattern_size + 1;
        path += size + 1;
    }
}

static bool is_ignored(struct shell *sh, const char *patterns, const char *path, unsigned flags) {
    const char *slash = strrchr(path, '/');
    struct pool_mark mark = pool_mark(&sh->scratch);
    bool ignored = is_dots(slash ? slash + 1 : path);
    while (*patterns && !ignored) {
        size_t size = size_before(patterns, ':', flags);
        ignored = matches_path(sh, pool_copy(&sh->scratch, patterns, size), path, flags);
        patterns += size + (patterns[size] == ':');
    }
    pool_release(&sh->scratch, mark);
    return ignored;
}

size_t paths_expand(struct shell *sh, const char *pattern, struct strings *paths) {
    unsigned flags = expand_pattern_flags(sh, false) |
                     (sh->options[OPTION_NOCASEGLOB] ? WILDCARD_IGNORE_CASE : 0);
    struct strings current = scratch_strings(sh);
    strings_add(&current, "");
    for (bool seen_wildcard = false; *pattern && current.count > 0;) {
        while (sh->options[OPTION_GLOBSTAR] && has_prefix(pattern, "**/**") &&
               (!pattern[5] || pattern[5] == '/')) {
            pattern += 3;
        }
        size_t size = size_before(pattern, '/', flags);
        const char *component = pool_copy(&sh->scratch, pattern, size);
        const char *slashes = pool_copy(&sh->scratch, pattern + size, strspn(pattern + size, "/"));
        pattern += size + strlen(slashes);
        struct stage stage = {sh,
                              wildcard_compile(&sh->scratch, component, flags),
                              starts_with_dot(component, flags),
                              slashes,
                              scratch_strings(sh),
                              seen_wildcard};
        bool is_pattern = wildcard_is_pattern(component, flags);
        seen_wildcard |= is_pattern;
        for (size_t i = 0; i < current.count; i++) {
            if (sh->options[OPTION_GLOBSTAR] && same_text(component, "**")) {
                match_tree(&stage, current.items[i], !*pattern);
            } else if (is_pattern) {
                match_entries(&stage, current.items[i], NULL);
            } else {
                match_literal(&stage, current.items[i], component, !*pattern);
            }
        }
        current = stage.found;
    }
    strings_sort(current.items, current.count);
    const char *ignored = variable_get(sh, "GLOBIGNORE");
    size_t before = paths->count;
    for (size_t i = 0; i < current.count; i++) {
        if (!ignored || !*ignored || !is_ignored(sh, ignored, current.items[i], flags)) {
            strings_add(paths, current.items[i]);
        }
    }
    return paths->count - before;
}
