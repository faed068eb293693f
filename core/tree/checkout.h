// The files of a checkout on the host that say what git ignores, other than .gitignore.
#pragma once

#include "search/git_files.h"

// Each path is absolute, or starts at the top of the checkout. Its file may be missing.
struct checkout {
    char index[PATH_MAX];
    char excludes[PATH_MAX];
    char user_excludes[PATH_MAX];
};

// False unless the folder that is open as `fd` is the top of a checkout.
bool checkout_find(int fd, struct checkout *checkout);
