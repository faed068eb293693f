// The course of a run: BEGIN, the rules for each record of each file, and END.
#include "utilities/awk/awk.h"

#include "utilities/awk/lexer.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <stdarg.h>
#include <sys/stat.h>

void awk_fail(struct awk *awk, const char *format, ...) {
    rewrite_abandon(&awk->operands.rewrite);
    fflush_unlocked(stdout);
    fprintf(stderr, "%s: ", program_invocation_name);
    if (awk->line > 0) {
        fprintf(stderr, "line %d: ", awk->line);
    }
    fputs("fatal: ", stderr);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    awk_close_streams(awk);
    utility_exit(FATAL_STATUS);
}

bool awk_assign_argument(struct awk *awk, const char *argument) {
    size_t size = strlen(argument);
    size_t length = awk_name_length(argument, argument + size);
    if (length == 0 || argument[length] != '=') {
        return false;
    }
    struct node node = {.string = awk_string_new(argument, length)};
    awk_program_bind(&awk->program, &node);
    struct place place = awk_place(awk, &node);
    struct string *value = awk_unescape(argument + length + 1, size - length - 1);
    awk_store(awk, &place, (struct value){VALUE_INPUT, .string = value});
    string_release(node.string);
    return true;
}

static enum flow run_file_section(struct awk *awk, enum section section) {
    enum flow flow = awk_execute(awk, awk->program.sections[section]);
    if (flow == FLOW_EXIT) {
        awk_unwind(awk, flow);
    }
    return flow;
}

static void close_file(struct awk *awk) {
    struct operands *operands = &awk->operands;
    if (!operands->name) {
        return;
    }
    if (operands->input.failure) {
        awk_fail(awk, "error reading input file `%s': %s", operands->input.name,
                 strerror(operands->input.failure));
    }
    input_close(&operands->input);
    string_release(operands->name);
    operands->name = NULL;
}

static bool is_directory(int fd) {
    struct stat status;
    return fstat(fd, &status) == 0 && S_ISDIR(status.st_mode);
}

// Consumes the name. BEGINFILE may pass over the file, even one that cannot be read.
static void open_file(struct awk *awk, struct string *name) {
    struct operands *operands = &awk->operands;
    operands->has_found_file = true;
    awk_set_variable(awk, VARIABLE_FILENAME, string_value(string_retain(name)));
    awk_set_variable(awk, VARIABLE_FNR, number_value(0));
    int failure = input_open_aliased(&operands->input, name->data) < 0 ? errno
                  : is_directory(operands->input.fd)                   ? EISDIR
                                                                       : 0;
    operands->name = operands->input.fd < 0 ? NULL : string_retain(name);
    awk_set_errno(awk, failure);
    if (operands->are_edited && !failure && strcmp(operands->input.name, "-") != 0) {
        awk_begin_edit(awk);
    }
    if (run_file_section(awk, SECTION_BEGINFILE) == FLOW_NEXTFILE) {
        close_file(awk);
        awk_end_edit(awk, false);
    } else if (failure == EISDIR) {
        error(0, 0, "warning: command line argument `%s' is a directory: skipped", name->data);
        close_file(awk);
    } else if (failure) {
        awk->line = 0;
        awk_fail(awk, "cannot open file `%s' for reading: %s", name->data, strerror(failure));
    }
    string_release(name);
}

// Moves on by one operand. False after the last.
static bool take_operand(struct awk *awk) {
    struct operands *operands = &awk->operands;
    const struct value *variables = awk->program.variables;
    if ((double)operands->position + 1 >= value_to_number(variables[VARIABLE_ARGC])) {
        if (operands->has_found_file) {
            return false;
        }
        open_file(awk, awk_string_new("-", 1));
        return true;
    }
    struct key key = integer_key(++operands->position);
    const struct value *operand = awk_array_find(variables[VARIABLE_ARGV].array, &key);
    if (operand && operand->type != VALUE_ARRAY) {
        struct view view = view_of(value_retain(*operand));
        AUTO_TEXT struct text text = awk_view_to_text(awk, &view);
        if (text.size > 0 && !awk_assign_argument(awk, text.data)) {
            awk_set_variable(awk, VARIABLE_ARGIND, number_value((double)operands->position));
            open_file(awk, string_retain(text.owner));
        }
    }
    return true;
}

static void finish_file(struct awk *awk) {
    if (awk->operands.name) {
        close_file(awk);
        run_file_section(awk, SECTION_ENDFILE);
        awk_end_edit(awk, true);
    }
}

static inline void increment(struct value *counter) {
    value_store(counter, number_value(value_to_number(*counter) + 1));
}

bool awk_next_record(struct awk *awk, struct piece *record) {
    while (!awk->operands.name || !awk_read_record(awk, &awk->operands.input, record)) {
        finish_file(awk);
        if (!take_operand(awk)) {
            return false;
        }
    }
    increment(&awk->program.variables[VARIABLE_NR]);
    increment(&awk->program.variables[VARIABLE_FNR]);
    return true;
}

// Goes on as if the rules had just given `flow`.
static enum flow run_records(struct awk *awk, enum flow flow) {
    for (struct piece record; flow != FLOW_EXIT;) {
        if (flow == FLOW_NEXTFILE) {
            finish_file(awk);
        }
        if (!awk_next_record(awk, &record)) {
            break;
        }
        awk_set_record(awk, record.data, record.size);
        flow = awk_execute(awk, awk->program.sections[SECTION_MAIN]);
    }
    return flow;
}

static enum flow resume(struct awk *awk, enum section section, enum flow flow) {
    if (section == SECTION_MAIN) {
        return run_records(awk, flow);
    }
    if (flow == FLOW_NEXT || flow == FLOW_NEXTFILE) {
        awk_fail(awk, "`next' and `nextfile' cannot be used in BEGIN or END");
    }
    return flow == FLOW_EXIT ? flow : awk_execute(awk, awk->program.sections[section]);
}

static enum flow run_section(struct awk *awk, enum section section) {
    switch (setjmp(awk->rules)) {
    case FLOW_ON: return resume(awk, section, FLOW_ON);
    case FLOW_NEXT: return resume(awk, section, FLOW_NEXT);
    case FLOW_NEXTFILE: return resume(awk, section, FLOW_NEXTFILE);
    default: return FLOW_EXIT;
    }
}

int awk_run(struct awk *awk) {
    bool wants_input = false;
    for (int section = SECTION_BEGIN + 1; section < SECTION_COUNT; section++) {
        wants_input = wants_input || awk->program.sections[section];
    }
    if (run_section(awk, SECTION_BEGIN) != FLOW_EXIT && wants_input) {
        run_section(awk, SECTION_MAIN);
    }
    awk_end_edit(awk, true);
    run_section(awk, SECTION_END);
    awk_end_edit(awk, true); // getline in END may have started another
    close_file(awk);
    awk_close_streams(awk);
    return awk->status;
}
