#include "tree/checkout.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <string.h>

enum { LARGEST_SETTINGS = 64 << 20 };

struct loader {
    struct git_reader reader;
    int top;
    struct buffer text;
};

static char *load(struct git_reader *reader, const char *folder, const char *name) {
    struct loader *loader = CONTAINER_OF(reader, struct loader, reader);
    char path[PATH_MAX];
    struct stat status;
    buffer_clear(&loader->text);
    if (fstatat(loader->top, git_join(path, folder, name), &status, 0) < 0 ||
        (S_ISREG(status.st_mode) &&
         file_read_at(loader->top, path, LARGEST_SETTINGS, &loader->text) < 0)) {
        return NULL;
    }
    buffer_append(&loader->text, "", 1);
    return buffer_data(&loader->text);
}

static const char *variable(const char *name, const char *otherwise) {
    const char *value = getenv(name);
    return value && *value ? value : otherwise;
}

static void find_user_excludes(struct git_reader *reader, const char *common, char path[PATH_MAX]) {
    const char *home = variable("HOME", "/");
    char usual[PATH_MAX];
    const char *config_home = variable("XDG_CONFIG_HOME", git_join(usual, home, ".config"));
    const char *const strongest_first[][2] = {
        {common, "config"},
        {home, variable("GIT_CONFIG_GLOBAL", ".gitconfig")},
        {config_home, variable("GIT_CONFIG_GLOBAL", "git/config")},
        {"/etc", variable("GIT_CONFIG_SYSTEM", "gitconfig")},
    };
    for (size_t i = 0; i < COUNT_OF(strongest_first); i++) {
        const char *named =
            git_excludes_setting(load(reader, strongest_first[i][0], strongest_first[i][1]));
        if (named) {
            bool at_home = strncmp(named, "~/", 2) == 0;
            git_join(path, at_home ? home : ".", at_home ? named + 2 : named);
            return;
        }
    }
    git_join(path, config_home, "git/ignore");
}

bool checkout_find(int fd, struct checkout *checkout) {
    struct loader loader = {.reader.load = load, .top = fd};
    struct git_folders folders;
    bool found = git_find_folders(&loader.reader, ".", &folders) &&
                 load(&loader.reader, folders.own, "HEAD");
    if (found) {
        git_join(checkout->index, folders.own, "index");
        git_join(checkout->excludes, folders.common, "info/exclude");
        find_user_excludes(&loader.reader, folders.common, checkout->user_excludes);
    }
    buffer_free(&loader.text);
    return found;
}
