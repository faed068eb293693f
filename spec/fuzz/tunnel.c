// Plays the container to the host's end of a tunnel. Each three bytes of the input make a frame:
// its type, its strand and its size. However that goes, no strand gets more than was sent to it.
//
// libraries: tunnel
#include "tunnel/tunnel.h"
#include "base/cleanup.h"
#include "protocol/frame.h"

#include <fcntl.h>
#include <sys/socket.h>

enum { STRANDS = 4, SIZE_STEP = 64, LARGEST = UINT8_MAX * SIZE_STEP };

static int far_ends[STRANDS];

static int open_pair(int *far) {
    int pair[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pair) < 0) {
        abort();
    }
    fd_close(far);
    *far = pair[1];
    return pair[0];
}

static bool on_frame(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel,
                     const char *bytes, size_t size) {
    if (type == TUNNEL_OPEN) {
        strand_accept(tunnel, channel, open_pair(&far_ends[channel]));
    } else if (type == TUNNEL_DIVERT) { // stands for the strand's own peer leaving
        fd_close(&far_ends[channel]);
    } else {
        send(far_ends[channel], bytes, size, MSG_NOSIGNAL);
    }
    return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static char frame[FRAME_HEADER_SIZE + LARGEST];
    static char received[LARGEST];
    size_t sent[STRANDS] = {0};
    struct tunnel tunnel;
    AUTO_CLOSE int container = -1;
    int carrier = open_pair(&container);
    if (tunnel_init(&tunnel, carrier, fcntl(carrier, F_DUPFD_CLOEXEC, 0), true, on_frame) < 0) {
        abort();
    }
    for (size_t i = 0; i < STRANDS; i++) {
        far_ends[i] = -1;
    }
    for (; size >= 3 && !tunnel.ended; data += 3, size -= 3) {
        uint16_t type = data[0] % (TUNNEL_DATAGRAM + 1);
        struct frame_header header = {type == TUNNEL_CREDIT ? data[2] % 8U
                                                            : data[2] * (uint32_t)SIZE_STEP,
                                      data[1] % STRANDS, type, 0};
        frame_header_encode(frame, header);
        sent[header.channel] += type == TUNNEL_DATA ? header.size : 0;
        send(container, frame, FRAME_HEADER_SIZE + header.size, MSG_NOSIGNAL);
        tunnel_turn(&tunnel, 0);
    }
    tunnel_close(&tunnel);
    for (size_t i = 0; i < STRANDS; i++) {
        for (ssize_t count; (count = recv(far_ends[i], received, sizeof received, 0)) > 0;) {
            if ((size_t)count > sent[i]) {
                abort();
            }
            sent[i] -= (size_t)count;
        }
        fd_close(&far_ends[i]);
    }
    return 0;
}
