#include "guest/lookups.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/dns.h"
#include "guest/loop.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { LARGEST_LOG = 256 << 10 };

static int directory = -1;

static void note(const char *name) {
    // The caller who reads it may be another user, and the folder is private.
    AUTO_CLOSE int fd =
        openat(directory, "lookups", O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, DEFFILEMODE);
    if (fd >= 0 && dprintf(fd, "%" PRId64 " %s\n", clock_ms(CLOCK_REALTIME), name) > 0 &&
        lseek(fd, 0, SEEK_CUR) > LARGEST_LOG) {
        renameat(directory, "lookups", directory, "lookups.old");
    }
}

static void on_query(struct watch *watch) {
    uint8_t bytes[DNS_MESSAGE_SIZE];
    struct sockaddr_in sender;
    socklen_t sender_size = sizeof sender;
    struct dns_query query;
    ssize_t count =
        recvfrom(watch->fd, bytes, sizeof bytes, 0, (struct sockaddr *)&sender, &sender_size);
    if (count < 0 || !dns_parse_query(bytes, (size_t)count, &query)) {
        return;
    }
    size_t size = dns_reply_for_localhost(&query, bytes);
    if (size == 0) {
        size = dns_reply(&query, DNS_NO_SUCH_NAME, NULL, bytes);
        if (query.name[0] && query.type != DNS_TYPE_AAAA) { // that one comes with an A
            note(query.name);
        }
    }
    sendto(watch->fd, bytes, size, 0, (struct sockaddr *)&sender, sender_size);
}

int lookups_init(int jobs_directory) {
    static struct watch server = {.ready = on_query};
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(DNS_PORT), .sin_addr = {htonl(DNS_ADDRESS)}};
    directory = jobs_directory;
    server.fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (server.fd < 0 || bind(server.fd, (struct sockaddr *)&address, sizeof address) < 0) {
        return -1;
    }
    watch_set(&server, EPOLLIN);
    return 0;
}
