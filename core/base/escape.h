// The backslash escapes of C that the shell, awk, sed and others share.
#pragma once

#include <stddef.h>

// The control character for one of "abfnrtv", or -1.
int escape_control(char letter);
// The other way round, or NUL.
char escape_letter(int control);
// The value of a hexadecimal digit, or 16.
int escape_digit_value(char digit);

// Takes up to `most` digits of `base` from *at. Returns their value as a byte, or -1 for none.
int escape_digits(const char **at, const char *end, int base, int most);

// Takes what follows a backslash in awk: a letter as above, \ooo or \xhh. Returns -1 for others.
int escape_take(const char **at, const char *end);
