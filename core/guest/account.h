// The users that commands and file operations run as.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <sys/types.h>

enum { MOST_GROUPS = 32 };

struct account {
    uid_t uid;
    gid_t gid;
    gid_t groups[MOST_GROUPS];
    int group_count;
    char name[64]; // empty for the guest's own identity, which brings no variables with it
    char home[256];
};

// In a sandbox that has a single id, root is that same id seen from this nested user namespace.
void account_use_root_namespace(int namespace_fd);

// `user` is a name or a number, perhaps with ":" and a group; NULL means the guest's own identity.
int account_find(const char *user, struct account *account, struct error *error);

// Turns a child process into the account for good. Safe after vfork.
int account_become(const struct account *account);

// Between these two, the guest has only the account's rights to files, and makes files as it.
void account_borrow(const struct account *account);
void account_return(const struct account *account);
