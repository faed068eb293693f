#pragma once

#include <stddef.h>

// How often `byte` occurs.
size_t bytes_count(const char *text, size_t size, char byte);
