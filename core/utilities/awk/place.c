#include "utilities/awk/awk.h"

void awk_refuse_array(struct awk *awk, const struct node *node) {
    awk_fail(awk, "attempt to use array `%s' in a scalar context", node->string->data);
}

static struct view join_subscripts(struct awk *awk, struct node *subscripts) {
    size_t mark = scratch_mark(awk);
    for (; subscripts; subscripts = subscripts->next) {
        scratch_push_node(awk, subscripts, VARIABLE_CONVFMT);
        if (subscripts->next) {
            scratch_push_setting(awk, VARIABLE_SUBSEP);
        }
    }
    return view_of(string_value(scratch_pop_string(awk, mark)));
}

struct view awk_subscript(struct awk *awk, struct node *subscripts, struct key *key) {
    struct view view =
        subscripts->next ? join_subscripts(awk, subscripts) : awk_view(awk, subscripts);
    int64_t integer;
    if (view.type == VALUE_NUMBER && as_integer(view.number, &integer)) {
        *key = integer_key(integer);
        return view;
    }
    if (!has_string(view.type)) {
        view = (struct view){VALUE_STRING, .text = awk_view_to_text(awk, &view)};
    }
    *key = awk_key(view.text.data, view.text.size);
    return view;
}

struct array *awk_array(struct awk *awk, struct node *node) {
    struct value *slot = awk_slot(awk, node);
    if (slot->type == VALUE_UNSET) {
        *slot = (struct value){VALUE_ARRAY, .array = awk_array_new()};
    } else if (slot->type != VALUE_ARRAY) {
        awk_fail(awk, "attempt to use scalar `%s' as an array", node->string->data);
    }
    return slot->array;
}

struct array *awk_emptied_array(struct awk *awk, struct node *node) {
    struct array *array = node ? awk_array(awk, node) : NULL;
    if (array) {
        awk_array_retain(array);
        awk_array_clear(array);
    }
    return array;
}

struct value *awk_element(struct awk *awk, struct node *node) {
    struct key key;
    struct view name = awk_subscript(awk, node->second, &key);
    struct value *slot = awk_array_at(awk_array(awk, node->first), &key);
    view_release(&name);
    return slot;
}

size_t awk_field_number(struct awk *awk, const struct node *field) {
    int64_t number = clamped(awk_number(awk, field->first));
    if (number < 0) {
        awk_fail(awk, "attempt to access field %lld", (long long)number);
    }
    return (size_t)number;
}

struct view awk_variable(struct awk *awk, enum variable variable) {
    return view_of(variable == VARIABLE_NF ? number_value((double)awk_field_count(awk))
                                           : value_retain(awk->program.variables[variable]));
}

// The next record is read with new settings, but this one stays as it was.
static void change_setting(struct awk *awk, enum variable variable, struct value value) {
    struct view view = view_of(value_retain(value));
    double number;
    bool is_true = view_is_numeric(&view, &number) ? number != 0 : view.text.size > 0;
    struct string *setting = awk_string_from_text(awk_view_to_text(awk, &view));
    struct string *old = awk->settings[variable];
    bool is_splitter = variable >= VARIABLE_FS && variable <= VARIABLE_FIELDWIDTHS;
    bool is_same = old->size == setting->size && memcmp(old->data, setting->data, old->size) == 0 &&
                   (!is_splitter || variable == awk->record.splitter_source);
    bool affects_input =
        variable == VARIABLE_IGNORECASE || (!is_same && (is_splitter || variable == VARIABLE_RS));
    if (affects_input || (!is_same && variable == VARIABLE_OFS)) {
        awk_settle_record(awk);
    }
    awk->settings[variable] = setting;
    string_release(old);
    if (affects_input) {
        awk->record.splitter_source = is_splitter ? variable : awk->record.splitter_source;
        awk->ignore_case = variable == VARIABLE_IGNORECASE ? is_true : awk->ignore_case;
        awk_configure_record(awk);
    }
}

void awk_set_variable(struct awk *awk, enum variable variable, struct value value) {
    if (variable == VARIABLE_NF) {
        awk_set_field_count(awk, value_to_number(value));
    } else if ((int)variable < WATCHED_COUNT) {
        change_setting(awk, variable, value);
    }
    value_store(&awk->program.variables[variable], value);
}

struct place awk_place(struct awk *awk, struct node *node) {
    if (has_slot(node)) {
        return (struct place){node, .slot = awk_scalar(awk, node)};
    }
    return (struct place){node,
                          .field = node->kind == NODE_FIELD ? awk_field_number(awk, node) : 0};
}

struct view awk_load(struct awk *awk, const struct place *place) {
    if (place->slot) {
        return view_of(value_retain(*place->slot));
    }
    bool is_watched = place->node && place->node->kind == NODE_SPECIAL;
    return is_watched ? awk_variable(awk, place->node->variable) : awk_field(awk, place->field);
}

void awk_store(struct awk *awk, const struct place *place, struct value value) {
    if (place->slot) {
        value_store(place->slot, value);
    } else if (place->node && place->node->kind == NODE_SPECIAL) {
        awk_set_variable(awk, place->node->variable, value);
    } else {
        awk_set_field(awk, place->field, value);
    }
}
