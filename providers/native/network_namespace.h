// Making a network namespace takes about as long as building the root, so a helper does it
// meanwhile.
#pragma once

#include "base/error.h"

int network_namespace_begin(struct error *error);

// Waits for it, and moves this process into it.
int network_namespace_enter(struct error *error);
