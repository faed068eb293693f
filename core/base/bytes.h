#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

// How often `byte` occurs.
size_t bytes_count(const char *text, size_t size, char byte);

static inline uint64_t bytes_big_endian(const char *bytes, size_t size) {
    uint64_t number = 0;
    for (size_t i = 0; i < size; i++) {
        number = number << 8 | (unsigned char)bytes[i];
    }
    return number;
}

// Spreads each bit over the whole word.
static inline uint64_t bytes_mix(uint64_t bits) {
    bits *= 0x9e3779b97f4a7c15;
    return bits ^ bits >> 32;
}

// For hash tables. It is quick, and no defence against chosen keys.
static inline uint64_t bytes_hash(const char *bytes, size_t size) {
    uint64_t hash = size;
    for (uint64_t word; size >= sizeof word; bytes += sizeof word, size -= sizeof word) {
        memcpy(&word, bytes, sizeof word);
        hash = bytes_mix(hash ^ word);
    }
    return bytes_mix(hash ^ bytes_big_endian(bytes, size));
}
