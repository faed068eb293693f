// File operations. They run inside the sandbox and with the rights of the user that a request
// names, so no path or link can lead them anywhere that the user could not go.
#pragma once

#include "guest/account.h"
#include "guest/connection.h"

#include <sys/stat.h>

// Returns the request's path and finds its account, or fails the channel and returns NULL.
const char *files_accept(struct channel *channel, const struct message *request,
                         struct account *account);

void files_describe(struct frame_writer *writer, const struct stat *status);

request_handler request_read;
request_handler request_write;
request_handler request_stat;
request_handler request_list;
request_handler request_make_directory;
request_handler request_rename;
request_handler request_remove;
request_handler request_symlink;
request_handler request_set_attributes;
