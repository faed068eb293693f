// Operations on names and attributes.
#include "guest/files.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "base/remove_tree.h"
#include "guest/file_labels.h"
#include "guest/worker.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

// A tree with more entries than this is removed by a worker.
enum { QUICK_REMOVAL_ENTRIES = 256 };

const char *files_accept(struct channel *channel, const struct message *request,
                         struct account *account) {
    struct error error;
    const char *path = message_text(request, FIELD_PATH);
    if (!path) {
        channel_refuse(channel, "invalid_options", "no path was given");
    } else if (account_find(message_text(request, FIELD_USER), account, &error) < 0) {
        channel_fail_as(channel, "invalid_options", &error);
        return NULL;
    }
    return path;
}

void files_describe(struct frame_writer *writer, const struct stat *status) {
    frame_put_text(writer, FIELD_TYPE, file_type_name(status->st_mode));
    frame_put_integer(writer, FIELD_SIZE, status->st_size);
    frame_put_integer(writer, FIELD_MODE, status->st_mode & ALLPERMS);
    frame_put_integer(writer, FIELD_MODIFIED_AT, timespec_ms(status->st_mtim));
    frame_put_integer(writer, FIELD_UID, status->st_uid);
    frame_put_integer(writer, FIELD_GID, status->st_gid);
}

static void describe_entry(struct frame_writer *writer, const char *path, const struct stat *status,
                           bool with_labels) {
    files_describe(writer, status);
    if (with_labels && S_ISREG(status->st_mode)) {
        file_labels_describe(writer, path);
    }
    char target[PATH_MAX];
    ssize_t size = S_ISLNK(status->st_mode) ? readlink(path, target, sizeof target) : -1;
    if (size >= 0) {
        frame_put_bytes(writer, FIELD_TARGET, target, (size_t)size);
    }
}

void request_stat(struct channel *channel, const struct message *request) {
    struct account account;
    const char *path = files_accept(channel, request, &account);
    if (!path) {
        return;
    }
    account_borrow(&account);
    struct stat status;
    if ((message_flag(request, FIELD_FOLLOW) ? stat(path, &status) : lstat(path, &status)) < 0) {
        struct error error;
        error_from_errno(&error, "cannot look at %s", path);
        channel_fail(channel, &error);
    } else {
        struct frame_writer done = channel_begin(channel, FRAME_DONE);
        describe_entry(&done, path, &status, message_flag(request, FIELD_WITH_LABELS));
        channel_finish_with(channel, &done);
    }
    account_return(&account);
}

struct listing {
    DIR *entries;
    char path[PATH_MAX + NAME_MAX + 1];
    char *name; // where that of each entry goes in `path`
    bool with_labels;
    struct account account;
    struct error error; // its text is ready from the start, while the path is at hand
};

// Returns 1 while there is more.
static int send_entries(struct channel *channel, struct listing *listing) {
    while (channel_room(channel) > 0) {
        errno = 0;
        const struct dirent *entry = readdir(listing->entries);
        if (!entry) {
            return errno ? -1 : 0;
        }
        if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0) {
            continue;
        }
        struct stat status;
        stpcpy(listing->name, entry->d_name);
        if (lstat(listing->path, &status) < 0) {
            if (errno == ENOENT) {
                continue;
            }
            return -1;
        }
        struct frame_writer item = channel_begin(channel, FRAME_ITEM);
        frame_put_text(&item, FIELD_NAME, entry->d_name);
        describe_entry(&item, listing->path, &status, listing->with_labels);
        channel_send(channel, &item);
    }
    return 1;
}

static void resume_listing(struct channel *channel) {
    struct listing *listing = channel->state;
    account_borrow(&listing->account);
    int result = send_entries(channel, listing);
    listing->error.number = errno;
    account_return(&listing->account);
    if (result <= 0) {
        channel_conclude(channel, result, &listing->error);
    }
}

static void release_listing(struct channel *channel) {
    struct listing *listing = channel->state;
    closedir(listing->entries);
    free(listing);
}

void request_list(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.resume = resume_listing,
                                                   .release = release_listing};
    struct listing listing = {.with_labels = message_flag(request, FIELD_WITH_LABELS)};
    const char *path = files_accept(channel, request, &listing.account);
    if (!path) {
        return;
    }
    account_borrow(&listing.account);
    listing.entries = opendir(path);
    error_from_errno(&listing.error, "cannot list %s", path);
    account_return(&listing.account);
    if (!listing.entries) {
        channel_fail(channel, &listing.error);
        return;
    }
    channel->handler = &handler;
    struct listing *kept = memcpy(memory_zeroed(sizeof listing), &listing, sizeof listing);
    kept->name = stpcpy(stpcpy(kept->path, path), "/"); // opendir refuses a longer one
    channel->state = kept;
    resume_listing(channel);
}

typedef int operation(const char *path, const struct message *request, struct error *error);

static void perform(struct channel *channel, const struct message *request, operation *function) {
    struct account account;
    const char *path = files_accept(channel, request, &account);
    if (path) {
        struct error error;
        account_borrow(&account);
        int result = function(path, request, &error);
        account_return(&account);
        channel_conclude(channel, result, &error);
    }
}

static const char *target_of(const struct message *request) {
    const char *target = message_text(request, FIELD_TARGET);
    return target ? target : "";
}

static int make_directory(const char *path, const struct message *request, struct error *error) {
    (void)request;
    return file_make_directories(path, ACCESSPERMS, error);
}

static int rename_path(const char *path, const struct message *request, struct error *error) {
    const char *target = target_of(request);
    struct stat status;
    if (lstat(path, &status) == 0 && file_make_parents(target, ACCESSPERMS, error) < 0) {
        return -1;
    }
    return rename(path, target) < 0
               ? error_from_errno(error, "cannot rename %s to %s", path, target)
               : 0;
}

static int make_symlink(const char *path, const struct message *request, struct error *error) {
    if (file_make_parents(path, ACCESSPERMS, error) < 0) {
        return -1;
    }
    return symlink(target_of(request), path) < 0
               ? error_from_errno(error, "cannot make the link %s", path)
               : 0;
}

static int set_attributes(const char *path, const struct message *request, struct error *error) {
    if (message_text(request, FIELD_MODE) &&
        chmod(path, (mode_t)message_integer(request, FIELD_MODE, 0)) < 0) {
        return error_from_errno(error, "cannot set the mode of %s", path);
    }
    struct timespec time = timespec_from_ms(message_integer(request, FIELD_MODIFIED_AT, 0));
    if (message_text(request, FIELD_MODIFIED_AT) &&
        utimensat(AT_FDCWD, path, (struct timespec[]){time, time}, 0) < 0) {
        return error_from_errno(error, "cannot set the time of %s", path);
    }
    return 0;
}

void request_make_directory(struct channel *channel, const struct message *request) {
    perform(channel, request, make_directory);
}

void request_rename(struct channel *channel, const struct message *request) {
    perform(channel, request, rename_path);
}

void request_symlink(struct channel *channel, const struct message *request) {
    perform(channel, request, make_symlink);
}

void request_set_attributes(struct channel *channel, const struct message *request) {
    perform(channel, request, set_attributes);
}

static int remove_whole_tree(const struct account *account, const struct message *request,
                             struct buffer *output, struct error *error) {
    (void)account, (void)output;
    return remove_tree(message_text(request, FIELD_PATH), REMOVE_TREE_UNLIMITED, error);
}

static int remove_quickly(const char *path, const struct message *request, struct error *error) {
    if (remove(path) == 0) {
        return 0;
    }
    if (errno != ENOENT && message_flag(request, FIELD_RECURSIVE)) {
        return remove_tree(path, QUICK_REMOVAL_ENTRIES, error);
    }
    return error_from_errno(error, "cannot remove %s", path);
}

void request_remove(struct channel *channel, const struct message *request) {
    struct account account;
    const char *path = files_accept(channel, request, &account);
    if (!path) {
        return;
    }
    struct error error;
    account_borrow(&account);
    int result = remove_quickly(path, request, &error);
    account_return(&account);
    if (result < 0 && error.number == EAGAIN) {
        worker_start(channel, &account, request, remove_whole_tree);
    } else {
        channel_conclude(channel, result, &error);
    }
}
