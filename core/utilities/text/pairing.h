// What comm and join share: two sorted files, which are checked for their order as they are read.
#pragma once

#include "utilities/options.h"

#include <stdbool.h>

enum { CHECK_ORDER = OPTION_LONG, NOCHECK_ORDER, PAIRING_OPTIONS_END };

#define PAIRING_WORDS                                                                              \
    {"check-order", no_argument, NULL, CHECK_ORDER},                                               \
        {"nocheck-order", no_argument, NULL, NOCHECK_ORDER}, {                                     \
        "zero-terminated", no_argument, NULL, 'z'                                                  \
    }

struct order_check {
    int option;        // CHECK_ORDER, NOCHECK_ORDER or 0
    bool has_unpaired; // until then disorder does no harm, and by default passes
    bool has_warned[2];
};

// Whether disorder in file 0 or 1 would be reported now.
static inline bool order_is_checked(const struct order_check *check, int side) {
    return !check->has_warned[side] &&
           (check->option ? check->option == CHECK_ORDER : check->has_unpaired);
}

// Follows the message about it, and ends the process if the user asked for the check.
void order_note_fault(struct order_check *check, int side);

// Ends the process.
_Noreturn void order_finish(const struct order_check *check, bool has_failed);
