// What the virtual machine needs of descriptors besides the files of its mounts.
#pragma once

#include "base/buffer.h"

// New descriptors of the sandbox's programs are below this.
int descriptors_limit(void);

// Appends the number of each open descriptor of the sandbox's programs, as an int.
void descriptors_list(struct buffer *numbers);

// Takes the root of the mount at `path` for scratch files. A later mount there changes nothing.
void descriptors_use_scratch_folder(const char *path);
int descriptors_open_scratch_folder(int flags);

// A new file with no name, open for reading and writing. `second`, unless NULL, gets an opening
// with `second_flags` and a position of its own.
int descriptors_open_scratch(int flags, int *second, int second_flags);
