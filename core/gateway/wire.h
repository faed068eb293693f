// One TCP socket of a flow, with or without TLS.
#pragma once

#include "gateway/gateway.h"

struct wire {
    struct watcher watcher;
    struct worker *worker;
    int fd;
    struct tls *tls;
    bool readable; // as far as is known
    bool writable;
    bool hung_up; // the peer has closed its side, though bytes may be left to read
    bool broken;  // the connection is gone, though bytes may be left to read
    bool ended;   // nothing more can be read
    bool reset;   // it ended with an error
    bool deaf;    // nothing more can be written
    struct buffer in;
    struct buffer out;
};

// Takes `fd`, also where it fails.
int wire_open(struct wire *wire, struct worker *worker, int fd);

// An abrupt close resets the connection, so that the peer cannot take what it got for the whole.
void wire_close(struct wire *wire, bool abrupt);

// These return whether anything changed.
bool wire_fill(struct wire *wire);
bool wire_flush(struct wire *wire);
// Closes the sending side, once all is sent.
bool wire_finish(struct wire *wire);

// Records the outcome of a read or a write that was made on the descriptor itself.
void wire_note_read(struct wire *wire, ssize_t count);
void wire_note_write(struct wire *wire, ssize_t count);

// 1 when done, 0 while it waits, -1 with `problem` set.
int wire_handshake(struct wire *wire, char problem[TLS_PROBLEM_SIZE]);
bool wire_is_http2(const struct wire *wire);

// A socket towards a server, with the mark that was last set, if any.
int socket_open_outward(int family, int type);
void socket_set_outward_mark(uint32_t mark);
