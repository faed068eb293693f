#pragma once

#include "utilities/input.h"

// Writes the digits to stdout, with no line break.
void base64_print(struct span bytes);
