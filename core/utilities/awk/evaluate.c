#include "utilities/awk/awk.h"

#include "utilities/awk/builtins.h"

#include <math.h>

static double modulo(double left, double right) {
    int64_t dividend;
    int64_t divisor;
    if (left > 0 && as_integer(left, &dividend) && as_integer(right, &divisor) && divisor > 0) {
        return (double)(dividend % divisor); // many times quicker
    }
    return fmod(left, right);
}

static inline double calculate(struct awk *awk, enum node_kind operation, double left,
                               double right) {
    switch (operation) {
    case NODE_ADD: return left + right;
    case NODE_SUBTRACT: return left - right;
    case NODE_MULTIPLY: return left * right;
    case NODE_POWER: return pow(left, right);
    default:
        if (right == 0) {
            awk_fail(awk, "division by zero attempted%s",
                     operation == NODE_MODULO ? " in `%'" : "");
        }
        return operation == NODE_DIVIDE ? left / right : modulo(left, right);
    }
}

static inline double arithmetic(struct awk *awk, enum node_kind operation,
                                const struct node *node) {
    double left = awk_number(awk, node->first);
    return calculate(awk, operation, left, awk_number(awk, node->second));
}

OUT_OF_LINE static double update_place(struct awk *awk, const struct node *node, double operand) {
    struct place place = awk_place(awk, node->first);
    AUTO_VIEW struct view view = awk_load(awk, &place);
    double before = view_to_number(&view);
    double after = calculate(awk, node->operation, before, operand);
    awk_store(awk, &place, number_value(after));
    return node->kind == NODE_UPDATE ? after : before;
}

static double update(struct awk *awk, const struct node *node) {
    double operand = awk_number(awk, node->second);
    if (!has_slot(node->first)) {
        return update_place(awk, node, operand);
    }
    struct value *slot = awk_scalar(awk, node->first);
    double before = value_to_number(*slot);
    double after = calculate(awk, node->operation, before, operand);
    value_store(slot, number_value(after));
    return node->kind == NODE_UPDATE ? after : before;
}

OUT_OF_LINE static double convert_to_number(struct awk *awk, struct node *node) {
    AUTO_VIEW struct view view = awk_view(awk, node);
    return view_to_number(&view);
}

static double call_for_number(struct awk *awk, const struct node *node) {
    struct value result = awk_call(awk, node);
    double number = value_to_number(result);
    value_release(result);
    return number;
}

double awk_compute(struct awk *awk, struct node *node) {
    switch (node->kind) {
    case NODE_NUMBER: return node->number;
    case NODE_GLOBAL:
    case NODE_LOCAL:
    case NODE_ELEMENT: return value_to_number(*awk_scalar(awk, node));
    case NODE_ADD: return arithmetic(awk, NODE_ADD, node);
    case NODE_SUBTRACT: return arithmetic(awk, NODE_SUBTRACT, node);
    case NODE_MULTIPLY: return arithmetic(awk, NODE_MULTIPLY, node);
    case NODE_DIVIDE:
    case NODE_MODULO:
    case NODE_POWER: return arithmetic(awk, node->kind, node);
    case NODE_NEGATE: return -awk_number(awk, node->first);
    case NODE_PLUS: return awk_number(awk, node->first);
    case NODE_UPDATE:
    case NODE_POST_UPDATE: return update(awk, node);
    case NODE_GETLINE: return awk_getline(awk, node);
    case NODE_CALL: return call_for_number(awk, node);
    default: return gives_number(node) ? awk_test(awk, node) : convert_to_number(awk, node);
    }
}

static inline bool holds_number(const struct awk *awk, const struct node *node) {
    return gives_number(node) ||
           (node->kind == NODE_GLOBAL && node->global->type == VALUE_NUMBER) ||
           (node->kind == NODE_LOCAL && awk->locals[node->local].type == VALUE_NUMBER) ||
           (node->kind == NODE_SPECIAL && node->variable == VARIABLE_NF);
}

OUT_OF_LINE static int compare_views(struct awk *awk, const struct node *node) {
    AUTO_VIEW struct view left = awk_view(awk, node->first);
    AUTO_VIEW struct view right = awk_view(awk, node->second);
    return awk_compare(awk, &left, &right);
}

static inline int compare(struct awk *awk, const struct node *node) {
    if (!holds_number(awk, node->first) || !holds_number(awk, node->second)) {
        return compare_views(awk, node);
    }
    double left = awk_number(awk, node->first);
    return compare_numbers(left, awk_number(awk, node->second));
}

static bool satisfies(enum node_kind comparison, int order) {
    switch (comparison) {
    case NODE_LESS: return order < 0;
    case NODE_LESS_EQUAL: return order <= 0;
    case NODE_EQUAL: return order == 0;
    case NODE_NOT_EQUAL: return order != 0;
    case NODE_GREATER_EQUAL: return order == 0 || order == 1;
    default: return order == 1;
    }
}

OUT_OF_LINE static bool matches(struct awk *awk, struct node *subject, struct node *pattern) {
    AUTO_TEXT struct text text = subject ? awk_text(awk, subject) : awk_field_text(awk, 0);
    return awk_search(awk, awk_regex(awk, pattern), &text, 0, NULL, 0);
}

OUT_OF_LINE static bool contains(struct awk *awk, const struct node *node) {
    struct key key;
    struct view name = awk_subscript(awk, node->second, &key);
    bool is_found = awk_array_find(awk_array(awk, node->first), &key) != NULL;
    view_release(&name);
    return is_found;
}

static bool is_in_range(struct awk *awk, struct node *node) {
    if (!node->is_in_range && !awk_test(awk, node->first)) {
        return false;
    }
    node->is_in_range = !awk_test(awk, node->second);
    return true;
}

OUT_OF_LINE static bool convert_to_truth(struct awk *awk, struct node *node) {
    AUTO_VIEW struct view view = awk_view(awk, node);
    double number;
    return view_is_numeric(&view, &number) ? number != 0 : view.text.size > 0;
}

bool awk_test(struct awk *awk, struct node *node) {
    switch (node->kind) {
    case NODE_LESS:
    case NODE_LESS_EQUAL:
    case NODE_EQUAL:
    case NODE_NOT_EQUAL:
    case NODE_GREATER_EQUAL:
    case NODE_GREATER: return satisfies(node->kind, compare(awk, node));
    case NODE_REGEX: return matches(awk, NULL, node);
    case NODE_MATCH: return matches(awk, node->first, node->second);
    case NODE_NO_MATCH: return !matches(awk, node->first, node->second);
    case NODE_IN: return contains(awk, node);
    case NODE_NOT: return !awk_test(awk, node->first);
    case NODE_AND: return awk_test(awk, node->first) && awk_test(awk, node->second);
    case NODE_OR: return awk_test(awk, node->first) || awk_test(awk, node->second);
    case NODE_RANGE: return is_in_range(awk, node);
    default:
        return holds_number(awk, node) ? awk_number(awk, node) != 0 : convert_to_truth(awk, node);
    }
}

OUT_OF_LINE static struct view assign(struct awk *awk, const struct node *node) {
    struct value value = awk_value(awk, node->second);
    struct place place = awk_place(awk, node->first);
    awk_store(awk, &place, value_retain(value));
    return view_of(value);
}

static size_t push_all(struct awk *awk, struct node *list) {
    size_t mark = scratch_mark(awk);
    for (; list; list = list->next) {
        scratch_push_node(awk, list, VARIABLE_CONVFMT);
    }
    return mark;
}

OUT_OF_LINE static struct view concatenate(struct awk *awk, const struct node *node) {
    return string_view(scratch_pop_string(awk, push_all(awk, node->first)));
}

OUT_OF_LINE static struct view append(struct awk *awk, const struct node *node) {
    size_t mark = push_all(awk, node->second);
    struct value *slot = awk_scalar(awk, node->first);
    if (!has_string(slot->type)) {
        struct view view = view_of(*slot);
        slot->string = awk_view_to_text(awk, &view).owner;
    }
    struct piece more = scratch_pop(awk, mark);
    *slot = string_value(awk_string_append(slot->string, more.data, more.size));
    return string_view(string_retain(slot->string));
}

struct view awk_view(struct awk *awk, struct node *node) {
    switch (node->kind) {
    case NODE_STRING: return string_view(string_retain(node->string));
    case NODE_GLOBAL:
    case NODE_LOCAL:
    case NODE_ELEMENT: return view_of(value_retain(*awk_scalar(awk, node)));
    case NODE_SPECIAL: return awk_variable(awk, node->variable);
    case NODE_FIELD: return awk_field(awk, awk_field_number(awk, node));
    case NODE_ASSIGN: return assign(awk, node);
    case NODE_APPEND: return append(awk, node);
    case NODE_CONDITIONAL:
        return awk_view(awk, awk_test(awk, node->first) ? node->second : node->third);
    case NODE_CONCATENATE: return concatenate(awk, node);
    case NODE_CALL: return view_of(awk_call(awk, node));
    case NODE_BUILTIN: return node->builtin->call(awk, node);
    default: return number_view(awk_number(awk, node));
    }
}

struct text awk_text(struct awk *awk, struct node *node) {
    struct view view = awk_view(awk, node);
    return has_string(view.type) ? view.text : awk_view_to_text(awk, &view);
}

struct value awk_value(struct awk *awk, struct node *node) {
    if (holds_number(awk, node)) {
        return number_value(awk_number(awk, node));
    }
    if (node->kind == NODE_CONDITIONAL) {
        return awk_value(awk, awk_test(awk, node->first) ? node->second : node->third);
    }
    struct view view = awk_view(awk, node);
    return awk_view_to_value(&view);
}

struct value awk_any_value(struct awk *awk, struct node *node) {
    return has_slot(node) ? value_retain(*awk_slot(awk, node)) : awk_value(awk, node);
}
