// A connected pair of TCP sockets on the loopback. Unlike a pair of unix sockets it can be reset,
// so a connection that was cut never passes for one that has ended.
#pragma once

// `*listener` starts as -1, and is kept for the next call. Both sockets are nonblocking.
int tcp_pair(int *listener, int pair[2]);
