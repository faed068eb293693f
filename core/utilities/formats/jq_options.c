#include "utilities/formats/jq_options.h"

#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    OPERAND = 1,
    TAB = CHAR_MAX + 1,
    INDENT,
    ARG,
    ARGJSON,
    SLURPFILE,
    RAWFILE,
    ARGS,
    JSONARGS,
    SEQ,
    STREAM,
    UNBUFFERED,
    RAW_OUTPUT0,
};

static const struct option long_options[] = {
    {"raw-output", no_argument, NULL, 'r'},
    {"raw-output0", no_argument, NULL, RAW_OUTPUT0},
    {"join-output", no_argument, NULL, 'j'},
    {"compact-output", no_argument, NULL, 'c'},
    {"ascii-output", no_argument, NULL, 'a'},
    {"color-output", no_argument, NULL, 'C'},
    {"monochrome-output", no_argument, NULL, 'M'},
    {"sort-keys", no_argument, NULL, 'S'},
    {"null-input", no_argument, NULL, 'n'},
    {"raw-input", no_argument, NULL, 'R'},
    {"slurp", no_argument, NULL, 's'},
    {"exit-status", no_argument, NULL, 'e'},
    {"from-file", no_argument, NULL, 'f'},
    {"version", no_argument, NULL, 'V'},
    {"tab", no_argument, NULL, TAB},
    {"indent", required_argument, NULL, INDENT},
    {"arg", required_argument, NULL, ARG},
    {"argjson", required_argument, NULL, ARGJSON},
    {"slurpfile", required_argument, NULL, SLURPFILE},
    {"rawfile", required_argument, NULL, RAWFILE},
    {"args", no_argument, NULL, ARGS},
    {"jsonargs", no_argument, NULL, JSONARGS},
    {"seq", no_argument, NULL, SEQ},
    {"stream", no_argument, NULL, STREAM},
    {"unbuffered", no_argument, NULL, UNBUFFERED},
    {0},
};

struct parsing {
    struct jq_options options;
    int operands_are; // ARGS, JSONARGS, or 0 for files
    jv positional;
    size_t file_count;
    int layout;
    bool colored;
    bool program_is_file;
};

static jv parse_json(const char *text, const char *option) {
    jv value = jv_parse(text);
    if (!jv_is_valid(value)) {
        utility_fail("invalid JSON text passed to %s", option);
    }
    return value;
}

static jv load_file(char *name, bool raw) {
    struct jq_inputs file = {.names = (char *[]){name, NULL}, .raw = raw, .slurp = true};
    jv value = jq_inputs_next(&file);
    if (file.failed) {
        utility_exit(JQ_STATUS_USAGE);
    }
    if (!jv_is_valid(value)) {
        utility_fail("Bad JSON in %s: %s", name, jv_string_value(jv_invalid_get_msg(value)));
    }
    return value;
}

static void add_variable(struct jq_options *options, int option, const char *name, char *text) {
    if (!text) {
        utility_fail("the variable %s lacks its value", name);
    }
    jv value = option == ARG       ? jv_string(text)
               : option == ARGJSON ? parse_json(text, "--argjson")
                                   : load_file(text, option == RAWFILE);
    options->variables = jv_object_set(options->variables, jv_string(name), value);
}

static void add_operand(struct parsing *parsing, char *text) {
    if (!parsing->options.program) {
        parsing->options.program = text;
    } else if (parsing->operands_are) {
        jv value = parsing->operands_are == ARGS ? jv_string(text) : parse_json(text, "--jsonargs");
        parsing->positional = jv_array_append(parsing->positional, value);
    } else {
        parsing->options.inputs.names[parsing->file_count++] = text;
    }
}

static int indent_flags(const char *text) {
    int64_t width = count_require_signed(text, "indentation");
    if (width < -1 || width > 7) {
        utility_fail("--indent takes a number between -1 and 7");
    }
    return JV_PRINT_INDENT_FLAGS((int)width);
}

static void take_option(struct parsing *parsing, int option, char **argv) {
    struct jq_options *options = &parsing->options;
    switch (option) {
    case OPERAND: add_operand(parsing, optarg); break;
    case 'r': options->raw_output = true; break;
    case 'j':
    case RAW_OUTPUT0:
        options->raw_output = true;
        options->terminator = option == 'j' ? -1 : '\0';
        break;
    case 'c': parsing->layout = 0; break;
    case TAB: parsing->layout = JV_PRINT_TAB | JV_PRINT_PRETTY; break;
    case INDENT: parsing->layout = indent_flags(optarg); break;
    case 'a': options->print_flags |= JV_PRINT_ASCII; break;
    case 'S': options->print_flags |= JV_PRINT_SORTED; break;
    case 'C':
    case 'M': parsing->colored = option == 'C'; break;
    case 'n': options->null_input = true; break;
    case 'R': options->inputs.raw = true; break;
    case 's': options->inputs.slurp = true; break;
    case 'e': options->exit_status = true; break;
    case 'f': parsing->program_is_file = true; break;
    case SEQ: options->inputs.parser_flags |= JV_PARSE_SEQ; break;
    case STREAM: options->inputs.parser_flags |= JV_PARSE_STREAMING; break;
    case UNBUFFERED: options->unbuffered = true; break;
    case ARGS:
    case JSONARGS: parsing->operands_are = option; break;
    case ARG:
    case ARGJSON:
    case SLURPFILE:
    case RAWFILE: add_variable(options, option, optarg, argv[optind++]); break;
    case 'V': puts(jq_is_before_1_7() ? "jq-1.6" : "jq-1.7"); utility_exit(EXIT_SUCCESS);
    default: utility_exit(JQ_STATUS_USAGE);
    }
}

// Such as the program "-1" or "-.a".
static bool only_looks_like_option(const char *word) {
    return word && word[0] == '-' && word[1] != '-' && !isalpha((unsigned char)word[1]);
}

struct jq_options jq_options_parse(int argc, char **argv) {
    struct parsing parsing = {
        .options = {.variables = jv_object(), .terminator = '\n'},
        .positional = jv_array(),
        .layout = JV_PRINT_INDENT_FLAGS(2),
        .colored = isatty(STDOUT_FILENO) && !getenv("NO_COLOR"),
    };
    struct jq_options *options = &parsing.options;
    options->inputs.names = memory_zeroed(((size_t)argc + 1) * sizeof(char *));
    getopt_long(1, argv, "-", long_options, NULL); // starts getopt, so that optind can be moved
    for (int option = 0; option != -1;) {
        if (only_looks_like_option(argv[optind])) {
            add_operand(&parsing, argv[optind++]);
        } else if ((option = getopt_long(argc, argv, "-rjcaCMSnRsefV", long_options, NULL)) != -1) {
            take_option(&parsing, option, argv);
        }
    }
    while (optind < argc) {
        add_operand(&parsing, argv[optind++]);
    }
    if (!options->program && (parsing.program_is_file || isatty(STDIN_FILENO))) {
        utility_fail("usage: jq [OPTION]... FILTER [FILE]...");
    }
    if (parsing.program_is_file) {
        options->program = jv_string_value(load_file((char *)options->program, true));
    }
    options->program = options->program ? options->program : ".";
    options->inputs.names[0] = parsing.file_count ? options->inputs.names[0] : "-";
    options->print_flags |= parsing.layout | (parsing.colored ? JV_PRINT_COLOR : 0);
    jv all = JV_OBJECT(jv_string("positional"), parsing.positional, jv_string("named"),
                       jv_copy(options->variables));
    options->variables = jv_object_set(options->variables, jv_string("ARGS"), all);
    return *options;
}
