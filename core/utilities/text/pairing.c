#include "utilities/text/pairing.h"

#include "utilities/utility.h"

#include <stdlib.h>

void order_note_fault(struct order_check *check, int side) {
    check->has_warned[side] = true;
    if (check->option == CHECK_ORDER) {
        utility_exit(EXIT_FAILURE);
    }
}

void order_finish(const struct order_check *check, bool has_failed) {
    if (check->has_warned[0] || check->has_warned[1]) {
        utility_fail("input is not in sorted order");
    }
    utility_exit(has_failed);
}
