// Runs a long operation in a child process, so that the guest goes on serving meanwhile.
#pragma once

#include "guest/account.h"
#include "guest/connection.h"

// What it puts in `output` becomes the `bytes` of the answer.
typedef int worker_function(const struct account *account, const struct message *request,
                            struct buffer *output, struct error *error);

// Calls `function` as `account`, and ends the channel with its result.
void worker_start(struct channel *channel, const struct account *account,
                  const struct message *request, worker_function *function);

// The same for a function that changes nothing. It is killed if the channel closes first, and a
// failure of it that has no errno is a fault of the request.
void worker_start_query(struct channel *channel, const struct account *account,
                        const struct message *request, worker_function *function);
