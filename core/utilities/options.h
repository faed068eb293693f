// Reads the options of a utility whose long options each have a code of their own.
#pragma once

#include <getopt.h>
#include <stdbool.h>

// The first code for options that have no letter.
enum { OPTION_LONG = 256 };

// The next option's code, or 0 after the last. Wrong usage ends the process. `words` may be NULL.
int option_next(int argc, char **argv, const char *letters, const struct option *words);

// For an option whose argument may be left out.
bool option_has_argument(void);

// The index in `choices`, which ends in NULL, of the one that the option's argument abbreviates.
int option_choice(const char *const *choices, int status);

// The option's argument as a number from `least` on. Anything else ends the process.
int option_int(int least, const char *what);

// Turns the old form -5 into -X5, where X is `letter`: in one word, or in all the options.
void option_rewrite_number(char **word, char letter);
void option_rewrite_numbers(char **argv, char letter);

// Ends the process unless the number of operands is within these bounds.
void option_expect_operands(int argc, char **argv, int least, int most);
// The same for a utility that has no options.
void option_expect_only_operands(int argc, char **argv, int least, int most);
