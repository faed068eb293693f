// Runs a long operation in a child process, so that the guest goes on serving meanwhile.
#pragma once

#include "guest/account.h"
#include "guest/connection.h"

typedef int worker_function(const struct message *request, struct error *error);

// Calls `function` as `account`, and ends the channel with its result.
void worker_start(struct channel *channel, const struct account *account,
                  const struct message *request, worker_function *function);
