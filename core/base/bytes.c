#include "base/bytes.h"

// A fixed length lets the compiler use vector instructions, and the count of one fits a byte.
enum { BLOCK = 128 };

size_t bytes_count(const char *text, size_t size, char byte) {
    size_t total = 0;
    for (; size >= BLOCK; size -= BLOCK, text += BLOCK) {
        unsigned char count = 0;
#pragma GCC unroll 8
        for (int i = 0; i < BLOCK; i++) {
            count = (unsigned char)(count + (text[i] == byte));
        }
        total += count;
    }
    while (size > 0) {
        total += text[--size] == byte;
    }
    return total;
}
