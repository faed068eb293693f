#include "guest/changes.h"

#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"
#include "base/memory.h"
#include "guest/files.h"
#include "guest/loop.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <sys/inotify.h>

#define WATCHED (IN_CREATE | IN_MODIFY | IN_ATTRIB | IN_DELETE | IN_MOVE | IN_ONLYDIR)

struct folder {
    int descriptor;
    char *prefix; // its path under the root, with a slash; NULL once it is no longer watched
};

struct watcher {
    struct watch events;
    struct channel *channel;
    struct account account;
    char *root; // with a slash
    bool recursive;
    struct buffer folders; // by descriptor, which the kernel hands out in rising order
    uint32_t move_cookie;  // of the last replacement that left its temporary name
    bool move_creates;
};

static int by_descriptor(const void *descriptor, const void *folder) {
    return *(const int *)descriptor - ((const struct folder *)folder)->descriptor;
}

static size_t folder_count(const struct watcher *watcher) {
    return buffer_size(&watcher->folders) / sizeof(struct folder);
}

static struct folder *folder_at(const struct watcher *watcher, size_t index) {
    return (struct folder *)buffer_data(&watcher->folders) + index;
}

static struct folder *find_folder(const struct watcher *watcher, int descriptor) {
    return folder_count(watcher) == 0
               ? NULL
               : bsearch(&descriptor, folder_at(watcher, 0), folder_count(watcher),
                         sizeof(struct folder), by_descriptor);
}

static char *joined(const char *first, const char *second) {
    char *text = memory_zeroed(strlen(first) + strlen(second) + 1);
    stpcpy(stpcpy(text, first), second);
    return text;
}

static void report(const struct watcher *watcher, const char *type, const char *name) {
    struct frame_writer item = channel_begin(watcher->channel, FRAME_ITEM);
    frame_put_text(&item, FIELD_TYPE, type);
    frame_put_text(&item, FIELD_NAME, name);
    channel_send(watcher->channel, &item);
}

static int fail_to_watch(const char *path, struct error *error) {
    if (errno == ENOSPC || errno == EMFILE) {
        return error_set(error, 0, "cannot watch %s: the host's fs.inotify.max_user_%s is used up",
                         path, errno == ENOSPC ? "watches" : "instances");
    }
    return error_from_errno(error, "cannot watch %s", path);
}

static int overflow(struct error *error) {
    return error_set(error, 0, "changes came faster than they were read, and some were lost");
}

static int add_folder(struct watcher *watcher, const char *name, struct error *error) {
    AUTO_FREE char *path = joined(watcher->root, name);
    int descriptor = inotify_add_watch(watcher->events.fd, path, WATCHED);
    if (descriptor < 0) {
        // A folder below the root may be gone already, or be closed to the user.
        return *name && errno != ENOSPC ? 0 : fail_to_watch(path, error);
    }
    if (!find_folder(watcher, descriptor)) {
        struct folder folder = {descriptor, joined(name, *name ? "/" : "")};
        buffer_append(&watcher->folders, &folder, sizeof folder);
    }
    return 0;
}

// What a new folder holds was made before it could be watched, so `announce` reports that.
static int visit_folder(struct watcher *watcher, const char *name, bool announce,
                        struct buffer *unvisited, struct error *error) {
    AUTO_FREE char *prefix = joined(name, *name ? "/" : "");
    AUTO_FREE char *path = joined(watcher->root, name);
    int result = add_folder(watcher, name, error);
    AUTO_BUFFER struct buffer entries = {0};
    directory_list(path, &entries);
    for (struct directory_entry entry = {0}; result == 0 && directory_next(&entries, &entry);) {
        AUTO_FREE char *below = joined(prefix, entry.name);
        if (entry.type == DT_DIR) {
            buffer_append(unvisited, below, strlen(below) + 1);
        }
        if (announce && !replacement_is_temporary(entry.name, NULL)) {
            report(watcher, "create", below);
            result = watcher->channel->credit < -WINDOW_SLACK / 2 ? overflow(error) : 0;
        }
    }

    return result;
}

static int add_tree(struct watcher *watcher, const char *top, bool announce, struct error *error) {
    AUTO_BUFFER struct buffer unvisited = {0};
    buffer_append(&unvisited, top, strlen(top) + 1);
    int result = 0;
    while (result == 0 && buffer_size(&unvisited) > 0) {
        AUTO_FREE char *name = memory_copy_text(buffer_data(&unvisited));
        buffer_consume(&unvisited, strlen(name) + 1);
        result = visit_folder(watcher, name, announce, &unvisited, error);
    }
    return result;
}

static void drop_tree(struct watcher *watcher, const char *name) {
    AUTO_FREE char *prefix = joined(name, "/");
    for (size_t i = 0; i < folder_count(watcher); i++) {
        struct folder *folder = folder_at(watcher, i);
        if (folder->prefix && strncmp(folder->prefix, prefix, strlen(prefix)) == 0) {
            inotify_rm_watch(watcher->events.fd, folder->descriptor);
            free(folder->prefix);
            folder->prefix = NULL;
        }
    }
}

static void forget_folder(struct watcher *watcher, struct folder *folder) {
    const struct folder *end = folder_at(watcher, folder_count(watcher));
    free(folder->prefix);
    memmove(folder, folder + 1, (size_t)(end - folder - 1) * sizeof *folder);
    watcher->folders.end -= sizeof *folder;
}

static const char *type_of(uint32_t mask) {
    if (mask & (IN_CREATE | IN_MOVED_TO)) {
        return "create";
    }
    if (mask & (IN_DELETE | IN_MOVED_FROM)) {
        return mask & IN_DELETE ? "remove" : "rename";
    }
    return mask & IN_MODIFY ? "write" : "chmod";
}

// A file that moonbox replaces shows as written, and its temporary does not show.
static int report_event(struct watcher *watcher, const struct inotify_event *event,
                        const char *name, struct error *error) {
    bool creates;
    if (replacement_is_temporary(event->name, &creates)) {
        if (event->mask & IN_MOVED_FROM) {
            watcher->move_cookie = event->cookie;
            watcher->move_creates = creates;
        }
        return 0;
    }
    bool replaced = (event->mask & IN_MOVED_TO) && event->cookie == watcher->move_cookie;
    if (!replaced || watcher->move_creates) {
        report(watcher, type_of(event->mask), name);
    }
    if (replaced) {
        report(watcher, "write", name);
    }
    if (!watcher->recursive || !(event->mask & IN_ISDIR)) {
        return 0;
    }
    if (event->mask & IN_MOVED_FROM) {
        drop_tree(watcher, name);
    }
    return event->mask & (IN_CREATE | IN_MOVED_TO)
               ? add_tree(watcher, name, event->mask & IN_CREATE, error)
               : 0;
}

static int take_event(struct watcher *watcher, const struct inotify_event *event,
                      struct error *error) {
    if (event->mask & IN_Q_OVERFLOW) {
        return overflow(error);
    }
    struct folder *folder = find_folder(watcher, event->wd);
    if (folder && (event->mask & IN_IGNORED)) {
        forget_folder(watcher, folder);
    } else if (folder && folder->prefix && event->len > 0) {
        AUTO_FREE char *name = joined(folder->prefix, event->name);
        return report_event(watcher, event, name, error);
    }
    return 0;
}

static void resume(struct channel *channel) {
    struct watcher *watcher = channel->state;
    watch_set(&watcher->events, channel_room(channel) > 0 ? EPOLLIN : 0);
}

static void on_events(struct watch *watch) {
    struct watcher *watcher = CONTAINER_OF(watch, struct watcher, events);
    _Alignas(struct inotify_event) char batch[8192];
    ssize_t size = read(watch->fd, batch, sizeof batch);
    struct error error;
    int result = 0;
    account_borrow(&watcher->account);
    for (ssize_t at = 0; result == 0 && at < size;) {
        const struct inotify_event *event = (const struct inotify_event *)(batch + at);
        result = take_event(watcher, event, &error);
        at += (ssize_t)(sizeof *event + event->len);
    }
    account_return(&watcher->account);
    if (result < 0 || folder_count(watcher) == 0) {
        channel_conclude(watcher->channel, result, &error);
    } else {
        resume(watcher->channel);
    }
}

static void release(struct channel *channel) {
    struct watcher *watcher = channel->state;
    watch_close(&watcher->events);
    for (size_t i = 0; i < folder_count(watcher); i++) {
        free(folder_at(watcher, i)->prefix);
    }
    buffer_free(&watcher->folders);
    free(watcher->root);
    free(watcher);
}

static int start(struct watcher *watcher, struct error *error) {
    if (watcher->events.fd < 0) {
        return fail_to_watch(watcher->root, error);
    }
    account_borrow(&watcher->account);
    int result = add_folder(watcher, "", error);
    if (result == 0 && watcher->recursive) {
        result = add_tree(watcher, "", false, error);
    }
    account_return(&watcher->account);
    return result;
}

void request_watch(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.resume = resume, .release = release};
    struct account account;
    const char *path = files_accept(channel, request, &account);
    if (!path) {
        return;
    }
    struct watcher *watcher = memory_zeroed(sizeof *watcher);
    watcher->channel = channel;
    watcher->account = account;
    watcher->root = joined(path, strcmp(path, "/") == 0 ? "" : "/");
    watcher->recursive = message_flag(request, FIELD_RECURSIVE);
    watcher->events = (struct watch){inotify_init1(IN_CLOEXEC | IN_NONBLOCK), 0, on_events};
    channel->handler = &handler;
    channel->state = watcher;
    struct error error;
    if (start(watcher, &error) < 0) {
        channel_fail(channel, &error);
        return;
    }
    struct frame_writer started = channel_begin(channel, FRAME_ITEM);
    channel_send(channel, &started);
    resume(channel);
}
