// POSIX's checksum. zlib's CRC takes the bits in the other order.
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <inttypes.h>

enum { POLYNOMIAL = 0x04c11db7 };

static void fill_table(uint32_t table[UINT8_MAX + 1]) {
    for (uint32_t byte = 0; byte <= UINT8_MAX; byte++) {
        table[byte] = byte << 24;
        for (int bit = 0; bit < 8; bit++) {
            table[byte] = table[byte] << 1 ^ (table[byte] >> 31 ? POLYNOMIAL : 0);
        }
    }
}

static uint32_t add_byte(const uint32_t *table, uint32_t sum, uint8_t byte) {
    return sum << 8 ^ table[sum >> 24 ^ byte];
}

static int cksum_main(int argc, char **argv) {
    option_expect_only_operands(argc, argv, 0, argc);
    uint32_t table[UINT8_MAX + 1];
    fill_table(table);
    bool has_names = optind < argc;
    struct inputs files = {.names = argv + optind};
    while (inputs_next(&files)) {
        uint32_t sum = 0;
        uint64_t size = 0;
        for (struct span block; input_block(&files.current, &block); size += block.size) {
            for (size_t i = 0; i < block.size; i++) {
                sum = add_byte(table, sum, (uint8_t)block.data[i]);
            }
        }
        for (uint64_t rest = size; rest > 0; rest >>= 8) {
            sum = add_byte(table, sum, (uint8_t)rest);
        }
        if (!files.current.failure) {
            printf("%" PRIu32 " %" PRIu64 "%s%s\n", ~sum, size, has_names ? " " : "",
                   has_names ? files.current.name : "");
        }
    }
    return files.failed;
}

UTILITY("cksum", cksum_main);
