// Reads a date, and writes it with a format from the same text.
//
// libraries: utility_objects
#include "utilities/time/moment.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char text[128] = "";
    memcpy(text, data, size < sizeof text ? size : sizeof text - 1);
    struct timespec moment = {1700000000, 5};
    if (moment_parse(text, &moment) && (moment.tv_nsec < 0 || moment.tv_nsec >= NANOSECONDS)) {
        abort();
    }
    AUTO_BUFFER struct buffer written = {0};
    moment_format(&written, text, moment);
    return 0;
}
