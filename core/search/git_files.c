#include "search/git_files.h"

#include <stdio.h>
#include <string.h>

const char *git_join(char path[PATH_MAX], const char *folder, const char *name) {
    const char *slash = *folder && folder[strlen(folder) - 1] == '/' ? "" : "/";
    int length = *name == '/' ? snprintf(path, PATH_MAX, "%s", name)
                              : snprintf(path, PATH_MAX, "%s%s%s", folder, slash, name);
    path[length < PATH_MAX ? length : 0] = '\0';
    return path;
}

static char *first_line(char *text) {
    text[strcspn(text, "\r\n")] = '\0';
    return text;
}

// In a linked work tree, .git is a file that leads to a folder, whose commondir leads on.
bool git_find_folders(struct git_reader *reader, const char *folder, struct git_folders *folders) {
    static const char pointer[] = "gitdir: ";
    char *dot_git = reader->load(reader, folder, ".git");
    if (!dot_git) {
        return false;
    }
    bool linked = strncmp(dot_git, pointer, strlen(pointer)) == 0;
    git_join(folders->own, folder, linked ? first_line(dot_git + strlen(pointer)) : ".git");
    char *shared = linked ? reader->load(reader, folders->own, "commondir") : NULL;
    git_join(folders->common, folders->own, shared ? first_line(shared) : "");
    return true;
}

char *git_excludes_setting(char *config) {
    static const char key[] = "excludesfile";
    char *value = NULL;
    for (char *line; (line = strsep(&config, "\n"));) {
        line += strspn(line, " \t");
        if (strncasecmp(line, key, strlen(key)) == 0) {
            value = line + strlen(key) + strspn(line + strlen(key), " \t=");
            bool quoted = *value == '"';
            value += quoted;
            size_t length = strcspn(value, quoted ? "\"\r" : "#;\r");
            while (!quoted && length > 0 && strchr(" \t", value[length - 1])) {
                length--;
            }
            value[length] = '\0';
        }
    }
    return value;
}
