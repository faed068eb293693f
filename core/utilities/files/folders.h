// Makes folders, for mkdir, install and patch.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

struct folder_options {
    bool parents; // make those above as well, and accept a folder that is there
    bool has_mode;
    mode_t mode;
    const char *announcement; // if set, it is printed before the name of each new folder
};

// Reports a failure, and then returns false.
bool folder_make(const char *path, const struct folder_options *options);
