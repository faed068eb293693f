#pragma once

#include "utilities/formats/jq_input.h"

#include <jq.h>

// libjq does not tell its version, but this function came with 1.7.
// NOLINTNEXTLINE(readability-redundant-declaration): it makes the function optional
extern void jq_set_stderr_cb(jq_state *, jq_msg_cb, void *) __attribute__((weak));

static inline bool jq_is_before_1_7(void) {
    return !jq_set_stderr_cb;
}

enum { JQ_STATUS_USAGE = 2 };

struct jq_options {
    const char *program;
    jv variables; // by name, with ARGS
    struct jq_inputs inputs;
    int print_flags;
    bool null_input;
    bool raw_output;
    bool exit_status;
    bool unbuffered;
    int terminator; // of each output; -1 for none
};

// Exits after wrong usage.
struct jq_options jq_options_parse(int argc, char **argv);
