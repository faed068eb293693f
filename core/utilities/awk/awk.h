// The interpreter. It walks the program's trees, and asks each expression for just what its user
// needs (a number, a truth or a text), so that most results are never allocated.
#pragma once

#include "utilities/awk/number.h"
#include "utilities/awk/program.h"
#include "utilities/awk/splitter.h"
#include "utilities/input.h"
#include "utilities/rewrite.h"

#include <setjmp.h>
#include <stdio.h>
#include <string.h>

// Rarer cases are kept out of line, so that their frames do not slow the common ones.
#define OUT_OF_LINE __attribute__((noinline))

// $0 and its fields, which are found only as far as they are asked for.
struct record {
    struct string *source; // what `fields` point into
    struct split split;
    struct piece *fields;
    struct value *assigned; // for each field, where it is not VALUE_UNSET
    size_t count;
    size_t capacity;
    bool is_changed;
    struct string *joined; // $0 after a change, once it has been asked for
    struct splitter splitter;
    enum variable splitter_source; // FS, FPAT or FIELDWIDTHS, whichever was set last
    struct regex *separator;       // for an RS that is not one byte
};

// The files that ARGV names.
struct operands {
    struct input input;
    struct string *name; // NULL unless one is open
    int64_t position;
    bool has_found_file;
    bool are_edited;
    struct rewrite rewrite;
    int real_output; // during an edit
};

// Where the last long text was indexed, so that a walk through its characters stays linear.
struct bookmark {
    struct text text;
    size_t length;
    size_t characters;
    size_t bytes;
};

struct frame {
    struct value *locals;
    size_t count;
    struct frame *caller;
};

enum flow { FLOW_ON, FLOW_BREAK, FLOW_CONTINUE, FLOW_RETURN, FLOW_NEXT, FLOW_NEXTFILE, FLOW_EXIT };

struct awk {
    struct program program;
    struct record record;
    struct operands operands;
    struct string *settings[WATCHED_COUNT]; // the watched variables as strings
    bool ignore_case;
    bool is_converting; // a %s in CONVFMT must not use CONVFMT again
    struct string *empty;
    struct buffer scratch; // a stack of the strings that are being built
    struct bookmark bookmark;
    struct array *regexes[2]; // by source, for each value of `ignore_case`
    struct array *inputs;     // streams by name
    struct array *outputs;
    struct value *locals;
    struct frame *frame;
    struct value result; // of the function that is returning
    uintptr_t stack_floor;
    jmp_buf rules; // where next and exit go from within a function
    int line;
    int status;
    int64_t seed;
    uint64_t random_state;
};

enum { FATAL_STATUS = 2 };

// run.c

int awk_run(struct awk *awk);
__attribute__((format(printf, 2, 3))) _Noreturn void awk_fail(struct awk *awk, const char *format,
                                                              ...);

// Carries out "NAME=VALUE", or returns false for any other text.
bool awk_assign_argument(struct awk *awk, const char *argument);

// Reads the next record of the operands, and counts it.
bool awk_next_record(struct awk *awk, struct piece *record);

// in_place.c

void awk_begin_edit(struct awk *awk);
void awk_end_edit(struct awk *awk, bool is_kept);

// execute.c

enum flow awk_execute(struct awk *awk, struct node *statements);
struct value awk_call(struct awk *awk, const struct node *call);
struct value awk_call_with(struct awk *awk, const struct function *function,
                           const struct value *arguments, size_t count);

// Carries out `next` or `exit` from within an expression.
_Noreturn void awk_unwind(struct awk *awk, enum flow flow);

// evaluate.c

double awk_compute(struct awk *awk, struct node *node);
bool awk_test(struct awk *awk, struct node *node);
struct view awk_view(struct awk *awk, struct node *node);
struct text awk_text(struct awk *awk, struct node *node);
struct value awk_value(struct awk *awk, struct node *node);

// Also gives arrays.
struct value awk_any_value(struct awk *awk, struct node *node);

static inline double awk_number(struct awk *awk, struct node *node) {
    if (node->kind == NODE_NUMBER) {
        return node->number;
    }
    if (node->kind == NODE_GLOBAL && node->global->type == VALUE_NUMBER) {
        return node->global->number;
    }
    if (node->kind == NODE_LOCAL && awk->locals[node->local].type == VALUE_NUMBER) {
        return awk->locals[node->local].number;
    }
    return awk_compute(awk, node);
}

// place.c

// Where a value can be stored. It holds until anything else is evaluated. Zeroed, it is $0.
struct place {
    const struct node *node;
    struct value *slot; // NULL for a field or a watched variable
    size_t field;
};

struct place awk_place(struct awk *awk, struct node *node);
struct view awk_load(struct awk *awk, const struct place *place);
void awk_store(struct awk *awk, const struct place *place, struct value value);
struct view awk_variable(struct awk *awk, enum variable variable);
void awk_set_variable(struct awk *awk, enum variable variable, struct value value);

struct value *awk_element(struct awk *awk, struct node *node);
struct array *awk_array(struct awk *awk, struct node *node);         // borrowed
struct array *awk_emptied_array(struct awk *awk, struct node *node); // NULL for NULL
size_t awk_field_number(struct awk *awk, const struct node *field);
_Noreturn void awk_refuse_array(struct awk *awk, const struct node *node);

// The key borrows from the view that is returned.
struct view awk_subscript(struct awk *awk, struct node *subscripts, struct key *key);

static inline struct value *awk_slot(struct awk *awk, struct node *node) {
    return node->kind == NODE_GLOBAL  ? node->global
           : node->kind == NODE_LOCAL ? &awk->locals[node->local]
                                      : awk_element(awk, node);
}

static inline struct value *awk_scalar(struct awk *awk, struct node *node) {
    struct value *slot = awk_slot(awk, node);
    if (slot->type == VALUE_ARRAY) {
        awk_refuse_array(awk, node);
    }
    return slot;
}

// convert.c

// `format` is CONVFMT or OFMT.
void awk_push_number(struct awk *awk, double number, enum variable format);

// These two consume the view.
struct text awk_view_to_text(struct awk *awk, const struct view *view);
struct value awk_view_to_value(const struct view *view);

enum { UNORDERED = 2 };

// These give -1, 0 or 1, or UNORDERED for a NaN.
static inline int compare_numbers(double left, double right) {
    return left < right ? -1 : left > right ? 1 : left == right ? 0 : UNORDERED;
}

int awk_compare(struct awk *awk, const struct view *left, const struct view *right);
int awk_compare_texts(struct awk *awk, const struct text *left, const struct text *right);

struct string *awk_change_case(struct awk *awk, const struct text *text, bool to_upper);

static inline size_t scratch_mark(const struct awk *awk) {
    return awk->scratch.end;
}

static inline void scratch_push(struct awk *awk, const char *data, size_t size) {
    struct buffer *scratch = &awk->scratch;
    if (scratch->capacity - scratch->end < size) {
        buffer_reserve(scratch, size);
    }
    if (size == 1) {
        scratch->block[scratch->end] = *data;
    } else {
        memcpy(scratch->block + scratch->end, data, size);
    }
    scratch->end += size;
}

static inline void scratch_push_setting(struct awk *awk, enum variable variable) {
    scratch_push(awk, awk->settings[variable]->data, awk->settings[variable]->size);
}

static inline void scratch_push_view(struct awk *awk, const struct view *view,
                                     enum variable format) {
    if (has_string(view->type)) {
        scratch_push(awk, view->text.data, view->text.size);
    } else if (view->type == VALUE_NUMBER) {
        awk_push_number(awk, view->number, format);
    }
}

static inline void scratch_push_node(struct awk *awk, struct node *node, enum variable format) {
    AUTO_VIEW struct view view = awk_view(awk, node);
    scratch_push_view(awk, &view, format);
}

// What was pushed since `mark`. It holds until the next push.
static inline struct piece scratch_pop(struct awk *awk, size_t mark) {
    struct piece piece = {awk->scratch.block + mark, awk->scratch.end - mark};
    awk->scratch.end = mark;
    return piece;
}

static inline struct string *scratch_pop_string(struct awk *awk, size_t mark) {
    struct piece piece = scratch_pop(awk, mark);
    return awk_string_new(piece.data, piece.size);
}

// format.c

// Pushes what printf would print for a list of nodes.
void awk_push_printf(struct awk *awk, struct node *arguments);
void awk_push_formatted(struct awk *awk, const struct text *format, const struct view *arguments,
                        size_t count);

// characters.c

size_t awk_length(struct awk *awk, const struct text *text);

// The offset of the character at `position`, counted from 0, or else that of the end.
size_t awk_offset(struct awk *awk, const struct text *text, size_t position);

// matching.c

struct regex *awk_compile_regex(struct awk *awk, const char *source, size_t size);

struct text awk_regex_source(struct awk *awk, struct node *node);

// These are borrowed until anything else is evaluated.
struct regex *awk_regex_from(struct awk *awk, const struct node *node, const struct text *source);
struct regex *awk_cached_regex(struct awk *awk, const struct text *source);
struct regex *awk_regex(struct awk *awk, struct node *node);

bool awk_search(struct awk *awk, struct regex *regex, const struct text *text, size_t start,
                struct regex_group *groups, size_t count);
_Noreturn void awk_refuse_match(struct awk *awk);

// record.c

void awk_set_record(struct awk *awk, const char *data, size_t size);
struct view awk_field(struct awk *awk, size_t number);
struct text awk_field_text(struct awk *awk, size_t number);
void awk_set_field(struct awk *awk, size_t number, struct value value);
size_t awk_field_count(struct awk *awk);
void awk_set_field_count(struct awk *awk, double count);

// Brings the record up to date with the settings, before one of them changes.
void awk_settle_record(struct awk *awk);
void awk_configure_record(struct awk *awk);

// The rule that a value of FS stands for. SPLIT_AT_REGEX is left for the caller to complete.
struct splitter awk_splitter_for(const struct awk *awk, const char *separator, size_t size);

// reader.c

// Reads as RS says, and sets RT. The record holds until the input is next used.
bool awk_read_record(struct awk *awk, struct input *input, struct piece *record);

// streams.c

void awk_print(struct awk *awk, const struct node *statement);
double awk_getline(struct awk *awk, const struct node *node);
void awk_close_streams(struct awk *awk);
void awk_set_errno(struct awk *awk, int number);

// shell.c

// Runs a command with `fd` as its descriptor `target`, unless that is negative.
pid_t awk_spawn(struct awk *awk, const char *command, int fd, int target);

// The exit status, or 256 and the signal.
int awk_wait(pid_t child);

// sort.c

// The keys, as the values of a new array, in the order that PROCINFO["sorted_in"] asks for.
struct array *awk_keys_in_order(struct awk *awk, const struct array *array);
