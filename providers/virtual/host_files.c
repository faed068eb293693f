#include "virtual/host_files.h"

#include "base/cleanup.h"
#include "guest/call_client.h"
#include "vfs/resolve.h"
#include "virtual/host_calls.h"
#include "virtual/runner.h"

#include <stdio.h>
#include <string.h>

enum { STEP = 256 << 10 };

pid_t __real_getpid(void);

static pid_t guest;

void host_files_init(void) {
    guest = __real_getpid();
}

static void send_request(int stream, const struct host_request *request) {
    const char *const words[] = {request->operation, request->place.mount->point,
                                 request->place.name, request->other_name};
    AUTO_BUFFER struct buffer text = {0};
    for (size_t i = 0; i < 4 && words[i]; i++) {
        buffer_append(&text, words[i], strlen(words[i]) + 1);
    }
    int result = call_send(stream, CALL_FILE, buffer_data(&text), buffer_size(&text));
    if (request->contents) {
        size_t size = buffer_size(request->contents);
        for (size_t done = 0; result == 0 && done < size; done += STEP) {
            result = call_send(stream, CALL_INPUT, buffer_data(request->contents) + done,
                               size - done < STEP ? size - done : STEP);
        }
        call_send(stream, CALL_INPUT, "", 0);
    }
}

int host_files_ask(struct host_request request) {
    if (__real_getpid() == guest) {
        return fail_with(EREMOTE);
    }
    AUTO_CLOSE int stream = host_calls_open_stream();
    AUTO_BUFFER struct buffer payload = {0};
    if (stream < 0) {
        return -1;
    }
    send_request(stream, &request); // a failure shows as the end of the stream
    for (int kind; (kind = call_receive(stream, &payload)) >= 0;) {
        const char *bytes = buffer_data(&payload);
        if (kind == CALL_STDOUT && request.answer) {
            buffer_append(request.answer, bytes, buffer_size(&payload));
        } else if (kind == CALL_STDERR && runner_is_self()) {
            dprintf(STDERR_FILENO, "%.*s", (int)buffer_size(&payload), bytes);
        } else if (kind == CALL_EXIT && buffer_size(&payload) == 1) {
            return bytes[0] ? fail_with((unsigned char)bytes[0]) : 0;
        }
    }
    return fail_with(ENOTCONN);
}
