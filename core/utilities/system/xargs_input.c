#include "utilities/system/xargs_input.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static int next_byte(struct item_reader *reader) {
    if (reader->block.size == 0 && !input_block(&reader->input, &reader->block)) {
        return EOF;
    }
    reader->block.size--;
    return (unsigned char)*reader->block.data++;
}

static bool add_byte(struct item_reader *reader, int byte) {
    buffer_append_byte(&reader->item, byte);
    if (buffer_size(&reader->item) > reader->longest) {
        reader->problem = "argument line too long";
    }
    return !reader->problem;
}

static bool read_delimited(struct item_reader *reader) {
    int byte;
    while ((byte = next_byte(reader)) != EOF && byte != reader->delimiter &&
           add_byte(reader, byte)) {
    }
    reader->ends_line = true;
    return byte != EOF || buffer_size(&reader->item) > 0;
}

static void read_quoted(struct item_reader *reader, int quote) {
    for (int byte; !reader->problem && (byte = next_byte(reader)) != quote;) {
        if (byte == EOF || byte == '\n') {
            reader->problem = quote == '"' ? "unmatched double quote; by default quotes are "
                                             "special to xargs unless you use the -0 option"
                                           : "unmatched single quote; by default quotes are "
                                             "special to xargs unless you use the -0 option";
        } else {
            add_byte(reader, byte);
        }
    }
}

static bool read_word(struct item_reader *reader) {
    int byte;
    while ((byte = next_byte(reader)) != EOF && isspace(byte)) {
    }
    for (; byte != EOF && byte != '\n' && !reader->problem; byte = next_byte(reader)) {
        if (isblank(byte) && reader->delimiter == SPLIT_AT_BLANKS) {
            break; // and so a line that ends in a blank goes on in the next
        }
        if (byte == '"' || byte == '\'') {
            read_quoted(reader, byte);
        } else if (byte != '\\' || (byte = next_byte(reader)) != EOF) {
            add_byte(reader, byte);
        }
    }
    reader->ends_line = byte == '\n' || byte == EOF;
    return byte != EOF || buffer_size(&reader->item) > 0;
}

bool item_read(struct item_reader *reader) {
    buffer_clear(&reader->item);
    bool knows_quotes = reader->delimiter < 0;
    return (knows_quotes ? read_word(reader) : read_delimited(reader)) && add_byte(reader, '\0') &&
           !(knows_quotes && reader->end_word &&
             strcmp(buffer_data(&reader->item), reader->end_word) == 0);
}
