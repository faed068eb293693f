// jq's command line. The language is libjq's.
#include "base/file.h"
#include "utilities/formats/jq_options.h"
#include "utilities/time/zone.h"
#include "utilities/utility.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { STATUS_FALSE = 1, STATUS_COMPILE = 3, STATUS_NO_OUTPUT = 4, STATUS_ERROR = 5 };
enum { STATUS_BAD_INPUT_BEFORE_1_7 = 4 };
enum { SIGNAL_STACK_SIZE = 64 << 10 };

// libjq answers these two only for its own reader, and has no way to add a function. So they ask
// through `debug`, and get the answer through `input`.
#define QUESTION "moonbox asks for the position"
static const char position_functions[] =
    "def _position: \"" QUESTION "\" | debug | input; def input_filename: _position[0]; "
    "def input_line_number: _position[1]; ";

struct run {
    struct jq_options options;
    jq_state *state;
    bool asks_for_position;
    bool has_run;
    bool failed;     // on the last input
    int last_output; // as the status that -e gives
};

static jv on_input(jq_state *state, void *context) {
    (void)state;
    struct run *run = context;
    struct jq_inputs *inputs = &run->options.inputs;
    if (run->asks_for_position) {
        run->asks_for_position = false;
        return JV_ARRAY(jq_inputs_file_name(inputs), jv_number((double)inputs->line));
    }
    return jq_inputs_next(inputs);
}

static void on_debug(void *context, jv value) {
    struct run *run = context;
    run->asks_for_position = jv_equal(jv_copy(value), jv_string(QUESTION));
    if (run->asks_for_position) {
        jv_free(value);
    } else {
        jv_dumpf(JV_ARRAY(jv_string("DEBUG:"), value), stderr, 0);
        fputc('\n', stderr);
    }
}

static void write_text(jv text, FILE *stream) {
    fwrite_unlocked(jv_string_value(text), 1, (size_t)jv_string_length_bytes(jv_copy(text)),
                    stream);
    jv_free(text);
}

static jv as_text(jv value) {
    return jv_get_kind(value) == JV_KIND_STRING ? value : jv_dump_string(value, 0);
}

static void on_stderr(void *context, jv value) {
    (void)context;
    write_text(as_text(value), stderr);
}

static void on_out_of_memory(void *context) {
    (void)context;
    utility_refuse(STATUS_ERROR, "out of memory");
}

static void on_stack_overflow(int signal) {
    static const char message[] = "jq: error: a value or the program nests too deeply\n";
    (void)signal;
    file_write_all(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_ERROR);
}

// libjq recurses without a limit to print, compare and free what a program has built.
static void catch_stack_overflow(void) {
    static char stack[SIGNAL_STACK_SIZE];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = on_stack_overflow, .sa_flags = SA_ONSTACK},
              NULL);
}

static void print_output(struct run *run, jv value) {
    const struct jq_options *options = &run->options;
    jv_kind kind = jv_get_kind(value);
    run->last_output = kind == JV_KIND_NULL || kind == JV_KIND_FALSE ? STATUS_FALSE : EXIT_SUCCESS;
    if (options->raw_output && kind == JV_KIND_STRING && !(options->print_flags & JV_PRINT_ASCII)) {
        write_text(value, stdout);
    } else {
        if (options->inputs.parser_flags & JV_PARSE_SEQ) {
            putchar_unlocked('\036');
        }
        jv_dumpf(value, stdout, options->print_flags);
    }
    if (options->terminator >= 0) {
        putchar_unlocked(options->terminator);
    }
    if (options->unbuffered) {
        fflush_unlocked(stdout);
    }
    if (ferror_unlocked(stdout)) {
        utility_exit(JQ_STATUS_USAGE);
    }
}

static void report(const struct run *run, jv message) {
    const struct jq_inputs *inputs = &run->options.inputs;
    jv name = jq_inputs_file_name(inputs);
    fflush_unlocked(stdout);
    if (jv_get_kind(name) == JV_KIND_STRING) {
        fprintf(stderr, "jq: error (at %s:%zu)", jv_string_value(name), inputs->line);
        jv_free(name);
    } else {
        fputs("jq: error (at <unknown>)", stderr);
    }
    fputs(jv_get_kind(message) == JV_KIND_STRING ? ": " : " (not a string): ", stderr);
    write_text(as_text(message), stderr);
    fputc('\n', stderr);
}

static _Noreturn void halt(const struct run *run) {
    jv code = jq_get_exit_code(run->state);
    jv message = jq_get_error_message(run->state);
    fflush_unlocked(stdout);
    if (jv_get_kind(message) == JV_KIND_STRING) {
        write_text(message, stderr);
    } else if (jv_is_valid(message) && jv_get_kind(message) != JV_KIND_NULL) {
        write_text(as_text(message), stderr);
        fputc('\n', stderr);
    }
    utility_exit(jv_get_kind(code) == JV_KIND_NUMBER ? (int)jv_number_value(code) : EXIT_SUCCESS);
}

static void process(struct run *run, jv input) {
    run->has_run = true;
    jq_start(run->state, input, 0);
    jv result;
    while (jv_is_valid(result = jq_next(run->state))) {
        print_output(run, result);
    }
    if (jq_halted(run->state)) {
        halt(run);
    }
    run->failed = jv_invalid_has_msg(jv_copy(result));
    if (run->failed) {
        report(run, jv_invalid_get_msg(result));
    }
}

static void compile(struct run *run) {
    const char *text = run->options.program;
    if (strstr(text, "localtime") && !zone_needs_no_file()) {
        utility_refuse(STATUS_ERROR, "localtime needs a rule in TZ, such as JST-9, and not a name");
    }
    bool needs_position = strstr(text, "input_filename") || strstr(text, "input_line_number");
    jv program = jv_string_append_str(jv_string(needs_position ? position_functions : ""), text);
    jq_state *state = run->state = jq_init();
    jq_set_nomem_handler(state, on_out_of_memory, NULL);
    jq_set_attr(state, jv_string("JQ_LIBRARY_PATH"), jv_array());
    jq_set_attr(state, jv_string("JQ_ORIGIN"), jv_string("/usr/bin"));
    jq_set_attr(state, jv_string("PROGRAM_ORIGIN"), jv_string("."));
    if (!jq_compile_args(state, jv_string_value(program), run->options.variables)) {
        utility_exit(STATUS_COMPILE);
    }
    jq_set_input_cb(state, on_input, run);
    jq_set_debug_cb(state, on_debug, run);
    if (!jq_is_before_1_7()) {
        jq_set_stderr_cb(state, on_stderr, NULL);
    }
}

static void process_inputs(struct run *run) {
    struct jq_inputs *inputs = &run->options.inputs;
    for (;;) {
        jv input = jq_inputs_next(inputs);
        if (jv_is_valid(input)) {
            process(run, input);
        } else if (!jv_invalid_has_msg(jv_copy(input))) {
            return;
        } else {
            bool goes_on = inputs->parser_flags & JV_PARSE_SEQ;
            fflush_unlocked(stdout);
            fprintf(stderr, "jq: %sparse error: %s\n", goes_on ? "ignoring " : "",
                    jv_string_value(jv_invalid_get_msg(input)));
            if (!goes_on) {
                utility_exit(jq_is_before_1_7() ? STATUS_BAD_INPUT_BEFORE_1_7 : STATUS_ERROR);
            }
        }
    }
}

static int jq_main(int argc, char **argv) {
    utility_set_trouble_status(JQ_STATUS_USAGE);
    struct run run = {.options = jq_options_parse(argc, argv), .last_output = STATUS_NO_OUTPUT};
    catch_stack_overflow();
    compile(&run);
    if (run.options.null_input) {
        process(&run, jv_null());
    } else {
        process_inputs(&run);
    }
    if (run.options.inputs.failed || run.failed) {
        utility_exit(run.options.inputs.failed ? JQ_STATUS_USAGE : STATUS_ERROR);
    }
    bool judges_output = run.options.exit_status && (run.has_run || !jq_is_before_1_7());
    utility_exit(judges_output ? run.last_output : EXIT_SUCCESS);
}

UTILITY("jq", jq_main);
