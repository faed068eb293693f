// The ways in which od shows a unit of bytes.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum { OD_WIDEST = 48 };

struct od_type {
    char kind; // one of "acdfoux"
    int size;
    int width;
    bool shows_text; // the row as characters, after its units
};

// Appends the types that an argument of -t names, or ends the process.
void od_types_parse(struct buffer *types, const char *text);

// Writes the unit so that it ends at `end`, and returns its start.
char *od_type_format(const struct od_type *type, const unsigned char *unit, bool is_big_endian,
                     char *end);
