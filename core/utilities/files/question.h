#pragma once

#include <stdbool.h>

// Prints a question on stderr and reads the answer.
__attribute__((format(printf, 1, 2))) bool user_agrees(const char *format, ...);
