// Notes in the jobs folder since when the sandbox has been idle, for expiry to read without waking
// it. The file `activity` holds one int64: milliseconds since 1970, or 0 while the sandbox is busy.
#pragma once

#include <stdbool.h>

void activity_open(int directory);
void activity_note(bool busy);
