#include "guest/call_client.h"

#include "base/cleanup.h"
#include "base/file.h"

#include <endian.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

enum { HEADER_SIZE = 5, INPUT_STEP = 128 << 10, NO_ANSWER_STATUS = 126 };

static int send_all(int stream, const char *bytes, size_t size) {
    while (size > 0) {
        ssize_t count = send(stream, bytes, size, MSG_NOSIGNAL);
        if (count < 0 && errno != EINTR) {
            return -1;
        }
        bytes += count < 0 ? 0 : count;
        size -= count < 0 ? 0 : (size_t)count;
    }
    return 0;
}

int call_send(int stream, enum call_message kind, const void *bytes, size_t size) {
    AUTO_BUFFER struct buffer message = {0};
    buffer_append(&message, &(char){(char)kind}, 1);
    buffer_append(&message, &(uint32_t){htole32((uint32_t)size)}, sizeof(uint32_t));
    buffer_append(&message, bytes, size);
    return send_all(stream, buffer_data(&message), buffer_size(&message));
}

static bool receive_all(int stream, char *bytes, size_t size) {
    while (size > 0) {
        ssize_t count = read(stream, bytes, size);
        if (count == 0 || (count < 0 && errno != EINTR)) {
            return false;
        }
        bytes += count < 0 ? 0 : count;
        size -= count < 0 ? 0 : (size_t)count;
    }
    return true;
}

int call_receive(int stream, struct buffer *payload) {
    char header[HEADER_SIZE];
    uint32_t size;
    if (!receive_all(stream, header, sizeof header)) {
        return -1;
    }
    memcpy(&size, header + 1, sizeof size);
    size = le32toh(size);
    buffer_clear(payload);
    if (!receive_all(stream, buffer_reserve(payload, size), size)) {
        return -1;
    }
    buffer_commit(payload, size);
    return header[0];
}

static void append_word(struct buffer *request, const char *word) {
    buffer_append(request, word, strlen(word) + 1);
}

static int send_command(int stream, const char *name, char **arguments) {
    AUTO_BUFFER struct buffer request = {0};
    char text[PATH_MAX];
    append_word(&request, name);
    append_word(&request, getcwd(text, sizeof text) ? text : "");
    size_t count = 0;
    while (arguments[count]) {
        count++;
    }
    snprintf(text, sizeof text, "%zu", count);
    append_word(&request, text);
    for (size_t i = 0; i < count; i++) {
        append_word(&request, arguments[i]);
    }
    for (char **variable = environ; *variable; variable++) {
        append_word(&request, *variable);
    }
    return call_send(stream, CALL_COMMAND, buffer_data(&request), buffer_size(&request));
}

static _Noreturn void fail(const char *name, const char *what) {
    dprintf(STDERR_FILENO, "%s: %s: %s\n", name, what, strerror(errno));
    _exit(EXIT_FAILURE);
}

// Stops early where the host has more to say, as when the function has ended.
static void send_input(int stream, const char *name) {
    AUTO_BUFFER struct buffer chunk = {0};
    char *bytes = buffer_reserve(&chunk, INPUT_STEP);
    struct pollfd waits[] = {{.fd = stream, .events = POLLIN},
                             {.fd = STDIN_FILENO, .events = POLLIN}};
    for (ssize_t count = -1; count != 0;) {
        if (poll(waits, 2, -1) < 0) {
            continue;
        }
        if (waits[0].revents) {
            return;
        }
        count = read(STDIN_FILENO, bytes, INPUT_STEP);
        if (count < 0 && errno != EINTR && errno != EAGAIN) {
            fail(name, "read error");
        }
        if (count >= 0 && call_send(stream, CALL_INPUT, bytes, (size_t)count) < 0) {
            return;
        }
    }
}

// Where a standard stream is closed, the call's own must not stand in for it.
static int above_standard_streams(int stream) {
    if (stream < 0 || stream > STDERR_FILENO) {
        return stream;
    }
    int moved = fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(stream);
    return moved;
}

int call_client_run(int stream, const char *name, char **arguments) {
    stream = above_standard_streams(stream);
    if (stream < 0) {
        fail(name, "cannot call the host");
    }
    AUTO_BUFFER struct buffer payload = {0};
    send_command(stream, name, arguments); // a failure shows as the end of the stream
    for (int kind; (kind = call_receive(stream, &payload)) >= 0;) {
        const char *bytes = buffer_data(&payload);
        size_t size = buffer_size(&payload);
        if (kind == CALL_WANT_INPUT) {
            send_input(stream, name);
        } else if (kind == CALL_STDOUT && file_write_all(STDOUT_FILENO, bytes, size) < 0) {
            fail(name, "write error");
        } else if (kind == CALL_STDERR) {
            file_write_all(STDERR_FILENO, bytes, size);
        } else if (kind == CALL_EXIT && size == 1) {
            return (unsigned char)bytes[0];
        }
    }
    dprintf(STDERR_FILENO, "%s: the host process that serves this command is gone or overloaded\n",
            name);
    return NO_ANSWER_STATUS;
}
