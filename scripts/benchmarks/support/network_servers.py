"""Cheap servers. Prints the ports of the plain one and the TLS one, and a free port."""

import os
import socket
import ssl
import sys
import threading

BLOCK = 16 << 20
block = os.memfd_create("block")
os.write(block, bytes(BLOCK))
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("server.pem", "server.key")


def send_blocks(connection, count):
    for _ in range(count):
        sent = 0
        while sent < BLOCK:
            sent += os.sendfile(connection.fileno(), block, sent, BLOCK - sent)


def serve_plain(connection):
    request = connection.recv(4096)
    while request.startswith(b"GET") and not request.endswith(b"\r\n\r\n"):
        request += connection.recv(4096) or b"\r\n\r\n"
    if request.startswith(b"GET /bulk/"):
        count = int(request.split()[1][6:])
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (count * BLOCK))
        send_blocks(connection, count)
    elif request.startswith(b"bulk "):
        send_blocks(connection, int(request[5:]))
    else:
        connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\nok")


def serve_tls(connection):
    with context.wrap_socket(connection, server_side=True) as secured:
        while request := secured.recv(4096):
            status = b"200 OK" if b"Bearer token" in request else b"401 Unauthorized"
            secured.sendall(b"HTTP/1.1 %s\r\nContent-Length: 2\r\n\r\nok" % status)


def accept(listener, serve):
    while True:
        with listener.accept()[0] as connection:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            try:
                serve(connection)
            except OSError:
                pass  # the client left


ports = []
for server in serve_plain, serve_tls:
    listening = socket.create_server(("127.0.0.1", 0), backlog=4096)
    ports.append(listening.getsockname()[1])
    threading.Thread(target=accept, args=(listening, server), daemon=True).start()
with socket.create_server(("127.0.0.1", 0)) as spare:
    ports.append(spare.getsockname()[1])
print(*ports, flush=True)
sys.stdin.read()
