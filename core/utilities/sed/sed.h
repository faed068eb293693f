// The state of a run.
#pragma once

#include "utilities/input.h"
#include "utilities/rewrite.h"
#include "utilities/sed/script.h"

#include <stdio.h>

enum { BAD_USAGE = 1, BAD_INPUT = 2, PANIC = 4 };

struct output {
    FILE *file;
    const char *name;
    bool owes_terminator; // the last line had none, and gets one only if more follows
};

// A file of w, W or R, which all the commands that name it share.
struct named_file {
    const char *name;
    bool is_input;
    struct output output;
    struct input input;
    struct named_file *next;
};

struct space {
    struct buffer text;
    bool is_terminated;
};

struct edit {
    struct rewrite rewrite;
    struct output output;
    char buffer[64 << 10];
};

struct settings {
    struct dialect dialect;
    bool is_quiet;
    bool is_separate;
    bool is_unbuffered;
    bool follows_links;
    const char *backup; // NULL unless editing in place, and empty for no backup
    char terminator;
    int line_length;
};

struct sed {
    struct settings settings;
    struct script script;
    char **operands; // those that are left
    struct input input;
    bool is_open;
    const char *file_name; // of the current line
    uint64_t line;
    struct space pattern;
    struct space hold;
    struct buffer scratch;
    struct buffer appended; // pointers to the commands whose output waits for the cycle's end
    struct regex *last_regex;
    bool has_replaced;
    struct output standard;
    struct output *output;
    struct edit edit;
    struct named_file *files;
    int status;
};

// run.c

int sed_run(struct sed *sed);

// Abandons an edit, and ends the process. `cause` is an errno, or 0.
__attribute__((format(printf, 4, 5))) _Noreturn void sed_fail(struct sed *sed, int status,
                                                              int cause, const char *format, ...);

// Sets every range and every file of R back to its start.
void sed_rewind(struct sed *sed);

// source.c

// Adds the next line to the pattern space. False after the last.
bool sed_read_line(struct sed *sed);
bool sed_is_at_last_line(struct sed *sed);
void sed_close_file(struct sed *sed);

// output.c

void sed_write(struct sed *sed, struct output *output, struct span bytes);
void sed_write_line(struct sed *sed, struct output *output, struct span line, bool is_terminated);
void sed_flush(struct sed *sed, struct output *output);
void sed_list(struct sed *sed, int width);
void sed_copy_file(struct sed *sed, const char *name);
void sed_write_appended(struct sed *sed);
void sed_open_named_files(struct sed *sed);

// Replaces the contents of `scratch` with the output of a shell command.
void sed_capture(struct sed *sed, const char *command);

// edit.c

// Searches the pattern space.
bool sed_search(struct sed *sed, struct regex *regex, size_t start, struct regex_group *groups,
                size_t count);
void sed_substitute(struct sed *sed, const struct command *command);
void sed_transliterate(struct sed *sed, struct command *command);
void sed_evaluate_pattern(struct sed *sed);

// The pattern space always has a block.
static inline struct span pattern_of(const struct sed *sed) {
    const struct buffer *text = &sed->pattern.text;
    return (struct span){text->block + text->start, buffer_size(text)};
}

static inline void sed_write_pattern(struct sed *sed, struct output *output) {
    sed_write_line(sed, output, pattern_of(sed), sed->pattern.is_terminated);
}
