#include "tree/cleaning.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "tree/extent.h"
#include "tree/ignoring.h"

#include <endian.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

enum { LARGEST_FILE = 256 << 20 };

// As git tells one. This finds those of submodules and linked work trees, and bare ones too.
static bool is_git_folder(const struct node *folder) {
    return strcmp(folder->name, GIT_FOLDER) == 0 ||
           (node_child(folder, "HEAD") &&
            (node_child(folder, "commondir") ||
             (node_child(folder, "objects") && node_child(folder, "refs"))));
}

// With copies such as config.orig, and the usual names of included files.
static bool is_settings(const struct node *file) {
    return strstr(file->name, "config") && is_git_folder(file->parent);
}

static void mark(struct node *node) {
    if (S_ISREG(node->mode) && !ignoring_is_tracked(node)) { // a tracked one is a test's fixture
        node->flags = (node->flags | NODE_CLEANED) & ~(uint64_t)NODE_LINKED;
    }
}

void cleaning_mark(const struct tree *tree) {
    AUTO_BUFFER struct buffer logs = {0};
    for (size_t i = 0; i < tree->count; i++) {
        const struct node *folder = tree->order[i];
        size_t count = is_git_folder(folder) ? folder->child_count : 0;
        for (struct node *node = folder->children; count-- > 0; node++) {
            if (is_settings(node) || strcmp(node->name, "FETCH_HEAD") == 0 ||
                strstr(node->name, "credentials")) {
                mark(node);
            } else if (strcmp(node->name, "logs") == 0) {
                node_push(&logs, node);
            }
        }
    }
    for (struct node *node; (node = node_pop(&logs));) {
        mark(node);
        for (size_t i = 0; i < node->child_count; i++) {
            node_push(&logs, &node->children[i]);
        }
    }
}

static void put_text(const char *text, size_t size) {
    fwrite(&(uint32_t){htole32((uint32_t)size)}, sizeof(uint32_t), 1, stdout);
    fwrite(text, 1, size, stdout);
}

static void ask(const struct node *file, const char *kind, struct buffer *text) {
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    AUTO_BUFFER struct buffer path = {0};
    node_append_path(file, NULL, &path);
    pthread_mutex_lock(&turn);
    putchar('?');
    put_text(kind, strlen(kind));
    put_text(buffer_data(&path), buffer_size(&path));
    put_text(buffer_data(text), buffer_size(text));
    buffer_clear(text);
    uint32_t size;
    if (fflush(stdout) != 0 || fread(&size, sizeof size, 1, stdin) != 1 ||
        fread(buffer_reserve(text, le32toh(size)), 1, le32toh(size), stdin) != le32toh(size)) {
        tree_fail_as("EPIPE", "got no clean copy of", file);
    }
    buffer_commit(text, le32toh(size));
    pthread_mutex_unlock(&turn);
}

void cleaning_replace(struct node *file, int *fd, struct stat *status) {
    if (status->st_size > LARGEST_FILE) {
        tree_fail_as("LIMIT", "git's settings and logs have a limit of 256 MiB each:", file);
    }
    size_t size = (size_t)status->st_size;
    AUTO_BUFFER struct buffer text = {0};
    extent_read((struct extent){*fd, 0}, buffer_reserve(&text, size + 1), size, file);
    buffer_commit(&text, size);
    if (is_settings(file)) {
        ask(file, "settings", &text);
    } else if (memmem(buffer_data(&text), size, "://", 3)) {
        ask(file, "log", &text);
    }
    fd_close(fd);
    *fd = memfd_create("clean", MFD_CLOEXEC);
    if (*fd < 0 || file_write_all(*fd, buffer_data(&text), buffer_size(&text)) < 0 ||
        fstat(*fd, status) < 0) {
        tree_fail("cannot hold the clean copy of", file);
    }
    file->size = buffer_size(&text);
}
