// The walls behind the virtual filesystem, for the case that a fault in the shell gets past it.
#pragma once

#include "base/error.h"

#include <stdbool.h>

// Notes a path of the host that stays within reach.
void confine_allow(const char *path, bool writable);
void confine_allow_descriptor(int fd, bool writable);

int confine(struct error *error);

const char *confine_description(void);
