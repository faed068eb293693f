// Unix sockets by a path, or by "@NAME" in the abstract namespace. All are nonblocking.
#pragma once

#include <sys/socket.h>

// Both return -1 and set errno. A file that is left at the path is replaced.
int local_socket_listen(const char *address);
int local_socket_connect(const char *address);

// Who is at the other end. Its pid is 0 where it has none in this namespace.
int local_socket_peer(int fd, struct ucred *peer);
