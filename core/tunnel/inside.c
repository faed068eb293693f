// The container's end of a tunnel. The engine starts it beside the guest, with the container's own
// capabilities, which the guest and so the user's processes have given up. It starts no program.
#include "base/cleanup.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "divert/divert.h"
#include "tunnel/tunnel.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#define DIVERTER_ROLE "@moonbox-diverter"

enum { AT_ONCE = 64, PATIENCE_MS = 5000, PIPE_SIZE = 1 << 20 };

static const char *guest_address;
static struct diversion diversion;
static struct tunnel_watch listeners[2];
static struct tunnel_watch datagram_sockets[2];

// The engine may start this process before the guest has got as far as listening.
static int connect_to_guest(void) {
    static int waited_ms;
    int fd;
    while ((fd = local_socket_connect(guest_address)) < 0 && waited_ms++ < PATIENCE_MS) {
        poll(NULL, 0, 1);
    }
    waited_ms = PATIENCE_MS;
    return fd;
}

static void open_strand(struct tunnel *tunnel, uint32_t id, const char *bytes, size_t size) {
    uint16_t port;
    if (size != sizeof port) {
        strand_accept(tunnel, id, connect_to_guest());
        return;
    }
    struct error ignored;
    memcpy(&port, bytes, sizeof port);
    int fd = sockets_connect(port, &ignored);
    socket_send_promptly(fd);
    strand_accept(tunnel, id, fd);
    strand_confirm(tunnel, id);
}

static void on_connections(struct tunnel *tunnel, struct tunnel_watch *watch) {
    for (int i = 0; i < AT_ONCE; i++) {
        AUTO_CLOSE int fd = accept4(watch->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        struct endpoint destination = {0};
        if (fd < 0) {
            return;
        }
        if (endpoint_of_socket(fd, &destination)) {
            strand_open(tunnel, fd_take(&fd), &destination, sizeof destination);
        }
    }
}

static void on_datagrams(struct tunnel *tunnel, struct tunnel_watch *watch) {
    for (int i = 0; i < AT_ONCE; i++) {
        struct diverted_ends ends = {0};
        char *payload = tunnel_reserve(tunnel, sizeof ends + LARGEST_DATAGRAM);
        ssize_t size = diverted_receive(watch->fd, &ends, payload + sizeof ends, LARGEST_DATAGRAM);
        if (size < 0) {
            return;
        }
        if (!tunnel_is_congested(tunnel)) {
            memcpy(payload, &ends, sizeof ends);
            tunnel_commit(tunnel, TUNNEL_DATAGRAM, 0, sizeof ends + (size_t)size);
        }
    }
}

static bool reply_to_datagram(const char *bytes, size_t size) {
    struct diverted_ends ends;
    if (size < sizeof ends) {
        return false;
    }
    memcpy(&ends, bytes, sizeof ends);
    int raw = endpoint_family(&ends.source) == AF_INET ? diversion.ipv4.raw : diversion.ipv6.raw;
    diverted_reply(raw, &ends, bytes + sizeof ends, size - sizeof ends);
    return true;
}

// Ends the tunnel that has this role, which it shows by listening at that address. Its host may be
// another machine, or gone without a word.
static void end_holder_of(const char *role) {
    AUTO_CLOSE int earlier = local_socket_connect(role);
    struct ucred holder;
    if (earlier >= 0 && local_socket_peer(earlier, &holder) == 0 && holder.pid > 1 &&
        holder.pid != getpid() && kill(holder.pid, SIGKILL) == 0) {
        poll(&(struct pollfd){.fd = earlier}, 1, PATIENCE_MS);
    }
}

static int open_diversion(struct error *error) {
    end_holder_of(DIVERTER_ROLE);
    // A dying process closes its sockets one by one.
    for (int waited_ms = 0; diversion_open(&diversion, error) < 0; waited_ms++) {
        diversion_close(&diversion);
        if (error->number != EADDRINUSE || waited_ms == PATIENCE_MS / 10) {
            return -1;
        }
        poll(NULL, 0, 1);
    }
    if (local_socket_listen(DIVERTER_ROLE) < 0) { // open until this process ends
        error_from_errno(error, "cannot take over the sandbox's traffic");
        diversion_close(&diversion);
        return -1;
    }
    return 0;
}

static void divert(struct tunnel *tunnel) {
    struct error error;
    char text[ERROR_TEXT_SIZE] = "";
    if (diversion.netfilter < 0 && open_diversion(&error) < 0) {
        error_text(&error, text);
    } else if (listeners[0].fd < 0) {
        const struct gateway_sockets *families[] = {&diversion.ipv4, &diversion.ipv6};
        for (size_t i = 0; i < COUNT_OF(families); i++) {
            socket_send_promptly(families[i]->listener); // its connections inherit this
            listeners[i] = (struct tunnel_watch){families[i]->listener, 0, on_connections};
            datagram_sockets[i] = (struct tunnel_watch){families[i]->datagrams, 0, on_datagrams};
            tunnel_watch(tunnel, &datagram_sockets[i], EPOLLIN);
        }
    }
    tunnel_send(tunnel, TUNNEL_DIVERT, 0, text, strlen(text));
}

static bool on_frame(struct tunnel *tunnel, enum tunnel_frame type, uint32_t channel,
                     const char *bytes, size_t size) {
    switch (type) {
    case TUNNEL_OPEN: open_strand(tunnel, channel, bytes, size); return true;
    case TUNNEL_DIVERT: divert(tunnel); return true;
    case TUNNEL_DATAGRAM: return reply_to_datagram(bytes, size);
    default: return false;
    }
}

static void prepare_process(void) {
    prctl(PR_SET_NAME, "moonbox-tunnel");
    // A sweeping `kill` or `pkill` in the sandbox is not meant for it.
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    }
    fcntl(STDIN_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_SIZE);
}

void tunnel_serve(const char *address, const char *role) {
    static struct tunnel tunnel;
    guest_address = address;
    diversion = DIVERSION_CLOSED;
    listeners[0].fd = listeners[1].fd = -1;
    prepare_process();
    if (role) {
        end_holder_of(role);
        local_socket_listen(role); // open until this process ends
    }
    if (tunnel_init(&tunnel, STDIN_FILENO, STDOUT_FILENO, false, on_frame) < 0) {
        perror("moonbox-guest: cannot use standard input and output");
        exit(EXIT_FAILURE);
    }
    tunnel_send(&tunnel, TUNNEL_READY, TUNNEL_VERSION, NULL, 0);
    tunnel_flush(&tunnel);
    while (!tunnel.ended) {
        // Further connections wait in the kernel's queue, and some room stays for the host's.
        bool has_room = tunnel.strand_count < TUNNEL_MOST_STRANDS - 4 * AT_ONCE;
        for (size_t i = 0; i < COUNT_OF(listeners); i++) {
            tunnel_watch(&tunnel, &listeners[i], has_room ? EPOLLIN : 0);
        }
        tunnel_turn(&tunnel, -1);
    }
    tunnel_close(&tunnel);
    exit(EXIT_SUCCESS);
}
