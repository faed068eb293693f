#pragma once

#include <signal.h>
#include <stddef.h>

// Blocks every signal in this thread, and returns the mask to go back to.
static inline sigset_t signal_mask_block_all(void) {
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    return before;
}
