// /usr/bin and /bin, which have a small script for each utility.
#pragma once

void program_files_mount(void);

// The utility that a path leads to, or NULL.
const struct utility *program_files_utility(const char *path);
