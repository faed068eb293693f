// Streams the contents of a file out of the sandbox, or into it.
#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "guest/file_labels.h"
#include "guest/files.h"

#include <fcntl.h>

// Opening a named pipe or a terminal must not stall the guest.
#define OPEN_FLAGS (O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

enum { SMALLEST_READ = 4096 };

static int open_regular(const char *path, int flags, const char *verb, struct stat *status,
                        struct error *error) {
    AUTO_CLOSE int fd = open(path, flags | OPEN_FLAGS, DEFFILEMODE);
    if (fd < 0 || fstat(fd, status) < 0) {
        return error_from_errno(error, "cannot %s %s", verb, path);
    }
    if (S_ISDIR(status->st_mode)) {
        return error_set(error, EISDIR, "cannot %s %s", verb, path);
    }
    if (!S_ISREG(status->st_mode)) {
        return error_set(error, 0, "cannot %s %s: it is not a regular file", verb, path);
    }
    return fd_take(&fd);
}

struct download {
    int fd;
    int64_t offset;
    int64_t left;     // as the caller asked
    int64_t expected; // the file's size, which is only a guess for /proc and for growing files
    char *path;
};

static void resume_download(struct channel *channel) {
    struct download *download = channel->state;
    for (int64_t size; (size = (int64_t)channel_room(channel)) > 0;) {
        int64_t likely = download->expected - download->offset + SMALLEST_READ;
        size = likely >= SMALLEST_READ && likely < size ? likely : size;
        size = download->left < size ? download->left : size;
        ssize_t count = pread(download->fd, channel_reserve(channel, (size_t)size), (size_t)size,
                              download->offset);
        if (count <= 0) {
            struct error error;
            error_from_errno(&error, "cannot read %s", download->path);
            channel_conclude(channel, (int)count, &error);
            return;
        }
        channel_commit(channel, 0, (size_t)count);
        download->offset += count;
        download->left -= count;
    }
}

static void release_download(struct channel *channel) {
    struct download *download = channel->state;
    fd_close(&download->fd);
    free(download->path);
    free(download);
}

void request_read(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.resume = resume_download,
                                                   .release = release_download};
    struct account account;
    const char *path = files_accept(channel, request, &account);
    if (!path) {
        return;
    }
    struct error error;
    struct stat status = {0};
    account_borrow(&account);
    int fd = open_regular(path, O_RDONLY, "read", &status, &error);
    account_return(&account);
    if (fd < 0) {
        channel_fail(channel, &error);
        return;
    }
    int64_t offset = message_integer(request, FIELD_OFFSET, 0);
    int64_t size = message_integer(request, FIELD_SIZE, -1);
    struct download *download = memory_zeroed(sizeof *download);
    *download = (struct download){
        .fd = fd,
        .offset = offset < 0 ? 0 : offset,
        .left = size < 0 ? INT64_MAX : size,
        .expected = status.st_size < INT32_MAX ? status.st_size : 0,
        .path = memory_copy_text(path),
    };
    channel->handler = &handler;
    channel->state = download;
    struct frame_writer opened = channel_begin(channel, FRAME_ITEM);
    files_describe(&opened, &status);
    channel_send(channel, &opened);
    resume_download(channel);
}

struct upload {
    struct replacement replacement;
    int appended; // in place of a replacement
    struct account account;
    struct timespec modified;
    char *path;
};

static int complete_upload(struct upload *upload, struct error *error) {
    if (upload->appended >= 0) {
        return 0;
    }
    if (upload->modified.tv_nsec != UTIME_OMIT) {
        futimens(upload->replacement.fd, (struct timespec[]){upload->modified, upload->modified});
    }
    return replacement_commit(&upload->replacement, error);
}

static void receive_upload(struct channel *channel, const char *bytes, size_t size) {
    struct upload *upload = channel->state;
    struct error error;
    if (!bytes) {
        account_borrow(&upload->account);
        int result = complete_upload(upload, &error);
        account_return(&upload->account);
        channel_conclude(channel, result, &error);
        return;
    }
    int fd = upload->appended >= 0 ? upload->appended : upload->replacement.fd;
    if (file_write_all(fd, bytes, size) < 0) {
        error_from_errno(&error, "cannot write %s", upload->path);
        channel_fail(channel, &error);
    }
}

static void release_upload(struct channel *channel) {
    struct upload *upload = channel->state;
    replacement_abandon(&upload->replacement);
    fd_close(&upload->appended);
    free(upload->path);
    free(upload);
}

static int open_upload(struct upload *upload, const struct message *request, struct error *error) {
    if (message_flag(request, FIELD_APPEND)) {
        struct stat status;
        upload->appended =
            open_regular(upload->path, O_WRONLY | O_APPEND | O_CREAT, "write", &status, error);
        return upload->appended;
    }
    int mode = (int)message_integer(request, FIELD_MODE, -1);
    // A rename asks only the folder, and would get past a file that was made read-only. Root
    // may write any file, also where the guest lacks root's capabilities.
    if (mode < 0 && upload->account.uid != 0 &&
        faccessat(AT_FDCWD, upload->path, W_OK, AT_EACCESS) < 0 && errno == EACCES) {
        return error_from_errno(error, "cannot write %s", upload->path);
    }
    if (replacement_begin(&upload->replacement, upload->path, mode, true, error) < 0) {
        return -1;
    }
    return file_labels_set(upload->replacement.fd, request) < 0
               ? error_from_errno(error, "cannot set the extended attributes of %s", upload->path)
               : 0;
}

void request_write(struct channel *channel, const struct message *request) {
    static const struct channel_handler handler = {.receive = receive_upload,
                                                   .release = release_upload};
    struct account account;
    const char *path = files_accept(channel, request, &account);
    if (!path) {
        return;
    }
    struct upload *upload = memory_zeroed(sizeof *upload);
    upload->replacement.fd = upload->appended = -1;
    upload->account = account;
    upload->path = memory_copy_text(path);
    upload->modified = message_text(request, FIELD_MODIFIED_AT)
                           ? timespec_from_ms(message_integer(request, FIELD_MODIFIED_AT, 0))
                           : (struct timespec){.tv_nsec = UTIME_OMIT};
    channel->handler = &handler;
    channel->state = upload;

    struct error error;
    account_borrow(&account);
    int result = open_upload(upload, request, &error);
    if (result < 0 && error.number == ENOENT && file_make_parents(path, ACCESSPERMS, &error) == 0) {
        result = open_upload(upload, request, &error);
    }
    account_return(&account);
    if (result < 0) {
        channel_fail(channel, &error);
        return;
    }
    struct frame_writer opened = channel_begin(channel, FRAME_ITEM);
    channel_send(channel, &opened);
}
