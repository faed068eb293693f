// What head and tail share: both cut an input at a number of lines or bytes from one of its ends.
#pragma once

#include "utilities/input.h"

enum headers { HEADERS_FOR_SEVERAL, HEADERS_NEVER, HEADERS_ALWAYS };

struct ends {
    int64_t count;
    char sign; // as the count was written: '+', '-' or 0
    bool in_bytes;
    char delimiter;
    enum headers headers;
    const char *last_header;
};

#define ENDS_DEFAULTS ((struct ends){.count = 10, .delimiter = '\n'})
#define ENDS_LETTERS "c:n:qvz"
#define ENDS_WORDS                                                                                 \
    {"bytes", required_argument, NULL, 'c'}, {"lines", required_argument, NULL, 'n'},              \
        {"quiet", no_argument, NULL, 'q'}, {"silent", no_argument, NULL, 'q'},                     \
        {"verbose", no_argument, NULL, 'v'}, {                                                     \
        "zero-terminated", no_argument, NULL, 'z'                                                  \
    }

// Takes one of ENDS_LETTERS.
void ends_take_option(struct ends *ends, int option, const char *argument);

// Takes the old form of a count, as in -5 or +5c, and returns the letters that are left.
const char *ends_take_old_count(struct ends *ends, const char *argument);

// Gives the names of the files, with "-" where there are none.
char **ends_operands(struct ends *ends, char **names);

// Reports a failure.
bool ends_open(struct input *input, const char *name);

// Reports a failed read.
bool ends_close(struct input *input);

// Names the file whose text follows, unless it was named last.
void ends_show_header(struct ends *ends, const char *name);

// Reads to the end, and prints either the last `count` units or all that precedes them.
void ends_split(const struct ends *ends, struct input *input, bool prints_last);
