#include "virtual/host_calls.h"

#include "base/cleanup.h"
#include "guest/call_client.h"
#include "guest/call_door.h"
#include "guest/calls.h"
#include "guest/loop.h"
#include "utilities/utility.h"
#include "vfs/vfs.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>

enum { NAMES_SIZE = 128 << 10 };

union descriptor_message {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
};

static int entrance = -1;
static char *names; // shared, so that processes that run already see a change

static struct msghdr message_with(union descriptor_message *control) {
    static char byte;
    static struct iovec body = {&byte, 1};
    return (struct msghdr){.msg_iov = &body,
                           .msg_iovlen = 1,
                           .msg_control = control,
                           .msg_controllen = sizeof *control};
}

static void on_call(struct watch *watch) {
    union descriptor_message control;
    struct msghdr message = message_with(&control);
    if (recvmsg(watch->fd, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) > 0 &&
        CMSG_FIRSTHDR(&message)) {
        int stream;
        memcpy(&stream, CMSG_DATA(&control.header), sizeof stream);
        calls_accept(stream, VFS_USER_ID, VFS_USER_ID);
    }
}

int host_calls_init(void) {
    static struct watch arrivals = {.ready = on_call};
    int ends[2];
    names = mmap(NULL, NAMES_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (names == MAP_FAILED || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        return -1;
    }
    arrivals.fd = ends[0];
    watch_set(&arrivals, EPOLLIN);
    entrance = vfs_keep(ends[1]);
    return entrance;
}

int host_calls_open_stream(void) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        return -1;
    }
    union descriptor_message control = {.header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &ends[1], sizeof(int));
    struct msghdr message = message_with(&control);
    if (TEMP_FAILURE_RETRY(sendmsg(entrance, &message, MSG_NOSIGNAL)) < 0) {
        fd_close(&ends[0]);
    }
    fd_close(&ends[1]);
    return ends[0];
}

const char *host_calls_command_names(void) {
    return names;
}

static char chosen_name[NAME_MAX + 1];

static int run_chosen(int argc, char **argv) {
    (void)argc;
    return call_client_run(host_calls_open_stream(), chosen_name, argv + 1);
}

const struct utility *host_calls_find_command(const char *name) {
    static const struct utility command = {chosen_name, run_chosen};
    for (const char *each = names; *each; each += strlen(each) + 1) {
        if (strcmp(each, name) == 0) {
            snprintf(chosen_name, sizeof chosen_name, "%s", name);
            return &command;
        }
    }
    return NULL;
}

int call_door_publish(const struct message *offer, struct error *error) {
    AUTO_BUFFER struct buffer all = {0};
    size_t cursor = 0;
    for (const char *name; (name = message_next_item(offer, FIELD_NAMES, &cursor));) {
        buffer_append(&all, name, strlen(name) + 1);
    }
    buffer_append(&all, "", 1);
    if (buffer_size(&all) >= NAMES_SIZE) {
        return error_set(error, 0, "the names of the commands are over the limit of %d KiB",
                         NAMES_SIZE >> 10);
    }
    memcpy(names, buffer_data(&all), buffer_size(&all));
    return 0;
}

// The commands are in /usr/bin, are utilities, and leave nothing on disk.
void call_door_amend_environment(struct buffer *env) {
    (void)env;
}

void call_door_run_if_command(char **argv) {
    (void)argv;
}

void call_door_dismantle(void) {
}
