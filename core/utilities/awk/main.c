#include "utilities/awk/awk.h"

#include "base/ascii.h"
#include "base/utf8.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <errno.h>
#include <getopt.h>
#include <sys/resource.h>
#include <unistd.h>

enum { MOST_STACK = 64 << 20 };

struct command_line {
    struct buffer source;
    struct buffer assignments; // each with a NUL after it
    bool has_source;
    bool edits_in_place;
    bool utf8;
};

static void add_source(struct command_line *line, const char *text, size_t size) {
    buffer_append(&line->source, text, size);
    buffer_append(&line->source, "\n", 1);
    line->has_source = true;
}

static void add_source_file(struct command_line *line, const char *name) {
    struct input input;
    if (input_open_aliased(&input, name) < 0) {
        utility_refuse(FATAL_STATUS, "fatal: cannot open source file `%s' for reading: %s", name,
                       strerror(errno));
    }
    struct span text = input_rest(&input);
    add_source(line, text.data, text.size);
    if (!input_close(&input)) {
        utility_exit(FATAL_STATUS);
    }
}

static void add_assignment(struct command_line *line, const char *prefix, const char *text) {
    buffer_append_text(&line->assignments, prefix);
    buffer_append(&line->assignments, text, strlen(text) + 1);
}

static void add_variable(struct command_line *line, const char *assignment) {
    static const char suffix[] = "inplace::suffix=";
    bool is_suffix = has_prefix(assignment, suffix);
    add_assignment(line, is_suffix ? "INPLACE_SUFFIX=" : "",
                   assignment + (is_suffix ? strlen(suffix) : 0));
}

static void include_library(struct command_line *line, const char *name) {
    if (strcmp(name, "inplace") != 0) {
        utility_fail("-i takes only `inplace'; use -f for `%s'", name);
    }
    line->edits_in_place = true;
}

static void read_options(struct command_line *line, int argc, char **argv) {
    static const struct option options[] = {
        {"assign", required_argument, NULL, 'v'},
        {"characters-as-bytes", no_argument, NULL, 'b'},
        {"field-separator", required_argument, NULL, 'F'},
        {"file", required_argument, NULL, 'f'},
        {"include", required_argument, NULL, 'i'},
        {"re-interval", no_argument, NULL, 'r'},
        {"source", required_argument, NULL, 'e'},
        {"version", no_argument, NULL, 'V'},
        {0},
    };
    for (int option; (option = option_next(argc, argv, "+F:Vbe:f:i:rv:", options));) {
        switch (option) {
        case 'F': add_assignment(line, "FS=", optarg); break;
        case 'V': puts("awk (moonbox), compatible with GNU Awk 5"); utility_exit(EXIT_SUCCESS);
        case 'b': line->utf8 = false; break;
        case 'e': add_source(line, optarg, strlen(optarg)); break;
        case 'f': add_source_file(line, optarg); break;
        case 'i': include_library(line, optarg); break;
        case 'r': break; // intervals are always understood
        case 'v': add_variable(line, optarg); break;
        }
    }
    if (!line->has_source && optind == argc) {
        utility_fail("usage: awk [-F fs] [-v var=value] {program | -f file} [file...]");
    }
    if (!line->has_source) {
        add_source(line, argv[optind], strlen(argv[optind]));
        optind++;
    }
}

static struct array *define_array(struct awk *awk, enum variable variable) {
    struct array *array = awk_array_new();
    awk->program.variables[variable] = (struct value){VALUE_ARRAY, .array = array};
    return array;
}

static void define_arrays(struct awk *awk, char **operands, int count) {
    struct array *arguments = define_array(awk, VARIABLE_ARGV);
    const char *name = basename(program_invocation_name);
    awk_array_set(arguments, integer_key(0), input_value(name, strlen(name)));
    for (int i = 0; i < count; i++) {
        awk_array_set(arguments, integer_key(i + 1), input_value(operands[i], strlen(operands[i])));
    }
    awk_set_variable(awk, VARIABLE_ARGC, number_value(count + 1));

    struct array *environment = define_array(awk, VARIABLE_ENVIRON);
    for (char **entry = environ; *entry; entry++) {
        const char *equals = strchr(*entry, '=');
        if (equals) {
            awk_array_set(environment, awk_key(*entry, (size_t)(equals - *entry)),
                          input_value(equals + 1, strlen(equals + 1)));
        }
    }
    awk_array_set(define_array(awk, VARIABLE_PROCINFO), awk_key("pid", strlen("pid")),
                  number_value(getpid()));
}

static void define_scalars(struct awk *awk) {
    static const char *const strings[VARIABLE_COUNT] = {
        [VARIABLE_FS] = " ",         [VARIABLE_FPAT] = "[^[:space:]]+",
        [VARIABLE_FIELDWIDTHS] = "", [VARIABLE_RS] = "\n",
        [VARIABLE_OFS] = " ",        [VARIABLE_ORS] = "\n",
        [VARIABLE_SUBSEP] = "\034",  [VARIABLE_CONVFMT] = "%.6g",
        [VARIABLE_OFMT] = "%.6g",    [VARIABLE_RT] = "",
        [VARIABLE_FILENAME] = "",    [VARIABLE_ERRNO] = "",
    };
    for (int i = 0; i < VARIABLE_COUNT; i++) {
        struct value *variable = &awk->program.variables[i];
        *variable = strings[i] ? string_value(awk_string_new(strings[i], strlen(strings[i])))
                               : number_value(0);
        if (i < WATCHED_COUNT) {
            awk->settings[i] = string_retain(strings[i] ? variable->string : awk->empty);
        }
    }
}

// Calls may use three quarters of the stack. The rest is for the deepest expression.
static uintptr_t stack_floor(void) {
    struct rlimit limit;
    bool is_limited = getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur < MOST_STACK;
    return (uintptr_t)__builtin_frame_address(0) -
           (is_limited ? limit.rlim_cur : MOST_STACK) / 4 * 3;
}

static void prepare(struct awk *awk) {
    awk->empty = awk_string_new("", 0);
    awk->bookmark.text = text_of(string_retain(awk->empty));
    awk->regexes[false] = awk_array_new();
    awk->regexes[true] = awk_array_new();
    awk->inputs = awk_array_new();
    awk->outputs = awk_array_new();
    awk->stack_floor = stack_floor();
    awk->random_state = awk->seed = 1;
    awk->record.source = string_retain(awk->empty);
    awk->record.splitter_source = VARIABLE_FS;
    buffer_reserve(&awk->scratch, 1);
    define_scalars(awk);
    awk_configure_record(awk);
    awk_set_record(awk, "", 0);
}

static int awk_main(int argc, char **argv) {
    struct command_line line = {.utf8 = utf8_is_enabled()};
    read_options(&line, argc, argv);
    struct awk awk = {.operands.are_edited = line.edits_in_place};
    struct error error;
    if (awk_parse(&awk.program, buffer_data(&line.source), buffer_size(&line.source), line.utf8,
                  &error) < 0) {
        utility_fail("%s", error.what);
    }
    prepare(&awk);
    define_arrays(&awk, argv + optind, argc - optind);
    for (size_t at = 0; at < buffer_size(&line.assignments);) {
        const char *assignment = buffer_data(&line.assignments) + at;
        if (!awk_assign_argument(&awk, assignment)) {
            utility_fail("`%s' argument to `-v' not in `var=value' form", assignment);
        }
        at += strlen(assignment) + 1;
    }
    utility_exit(awk_run(&awk));
}

UTILITY("awk", awk_main);
UTILITY("gawk", awk_main);
