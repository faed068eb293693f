// Takes any bytes as a client's first. What a part of them is found to be, the whole must be too.
//
// sources: core/gateway/sniff.c
#include "gateway/sniff.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char name[HOST_NAME_SIZE];
    char early_name[HOST_NAME_SIZE];
    enum sniffed whole = sniff(data, size, name);
    if (size == 0 || size >= SNIFF_MOST_BYTES) {
        return 0;
    }
    enum sniffed early = sniff(data, size - 1 - data[size - 1] % size, early_name);
    struct first_line line = {0};
    for (size_t i = 0; i < size; i++) {
        first_line_feed(&line, data + i, 1);
    }
    bool is_http = whole == SNIFFED_HTTP1 || whole == SNIFFED_HTTP2;
    if ((early == SNIFFED_TLS && (whole != SNIFFED_TLS || strcmp(name, early_name) != 0)) ||
        (is_http && line.verdict != LINE_IS_HTTP) ||
        (whole == SNIFFED_OTHER && line.verdict == LINE_IS_HTTP)) {
        abort();
    }
    return 0;
}
