// Orders of traversal, asort and asorti.
#include "utilities/awk/awk.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/awk/builtins.h"

// Keys are strings, but as in gawk a loop over a list of numbered elements gets numbers.
enum part { PART_VALUES, PART_KEYS, PART_LOOP_KEYS };

struct item {
    struct value key;
    struct value value;
};

struct order {
    struct awk *awk;
    int (*compare)(const struct order *order, const struct item *left, const struct item *right);
    bool is_descending;
    const struct function *function;
};

static int as_strings(struct awk *awk, struct value left, struct value right) {
    struct view views[] = {view_of(value_retain(left)), view_of(value_retain(right))};
    AUTO_TEXT struct text first = awk_view_to_text(awk, &views[0]);
    AUTO_TEXT struct text second = awk_view_to_text(awk, &views[1]);
    return awk_compare_texts(awk, &first, &second);
}

static int as_numbers(struct awk *awk, struct value left, struct value right) {
    int order = compare_numbers(value_to_number(left), value_to_number(right));
    if (order == 0 && left.type == VALUE_NUMBER && right.type == VALUE_NUMBER) {
        return 0;
    }
    return order == 0 || order == UNORDERED ? as_strings(awk, left, right) : order;
}

// Numbers come before strings.
static int by_type(struct awk *awk, struct value left, struct value right) {
    struct view views[] = {view_of(left), view_of(right)};
    double numbers[2];
    bool is_left_number = view_is_numeric(&views[0], &numbers[0]);
    if (is_left_number != view_is_numeric(&views[1], &numbers[1])) {
        return is_left_number ? -1 : 1;
    }
    return is_left_number ? compare_numbers(numbers[0], numbers[1]) : as_strings(awk, left, right);
}

static int by_key_string(const struct order *order, const struct item *left,
                         const struct item *right) {
    return as_strings(order->awk, left->key, right->key);
}

static int by_key_number(const struct order *order, const struct item *left,
                         const struct item *right) {
    return as_numbers(order->awk, left->key, right->key);
}

// Arrays come last, and keys settle ties.
static int by_value(const struct order *order, const struct item *left, const struct item *right,
                    int (*compare)(struct awk *, struct value, struct value)) {
    int result = (left->value.type == VALUE_ARRAY) - (right->value.type == VALUE_ARRAY);
    if (result == 0 && left->value.type != VALUE_ARRAY) {
        result = compare(order->awk, left->value, right->value);
    }
    return result ? result : by_key_string(order, left, right);
}

static int by_value_string(const struct order *order, const struct item *left,
                           const struct item *right) {
    return by_value(order, left, right, as_strings);
}

static int by_value_number(const struct order *order, const struct item *left,
                           const struct item *right) {
    return by_value(order, left, right, as_numbers);
}

static int by_value_type(const struct order *order, const struct item *left,
                         const struct item *right) {
    return by_value(order, left, right, by_type);
}

static int by_function(const struct order *order, const struct item *left,
                       const struct item *right) {
    const struct value arguments[] = {left->key, left->value, right->key, right->value};
    struct value result =
        awk_call_with(order->awk, order->function, arguments, COUNT_OF(arguments));
    double number = value_to_number(result);
    value_release(result);
    return (number > 0) - (number < 0);
}

static struct order order_named(struct awk *awk, const char *name) {
    static const struct {
        const char *prefix;
        int (*compare)(const struct order *, const struct item *, const struct item *);
    } orders[] = {
        {"@ind_str_", by_key_string},   {"@ind_num_", by_key_number},
        {"@val_str_", by_value_string}, {"@val_num_", by_value_number},
        {"@val_type_", by_value_type},
    };
    if (*name == '\0' || strcmp(name, "@unsorted") == 0) {
        return (struct order){0};
    }
    for (size_t i = 0; i < COUNT_OF(orders); i++) {
        size_t length = strlen(orders[i].prefix);
        if (strncmp(name, orders[i].prefix, length) == 0 &&
            (strcmp(name + length, "asc") == 0 || strcmp(name + length, "desc") == 0)) {
            return (struct order){awk, orders[i].compare, .is_descending = name[length] == 'd'};
        }
    }
    const struct function *function = awk_program_function(&awk->program, name, strlen(name));
    if (!function) {
        awk_fail(awk, "sort comparison function `%s' is not defined", name);
    }
    return (struct order){awk, by_function, .function = function};
}

static int compare_items(const void *left, const void *right, void *context) {
    const struct order *order = context;
    return order->is_descending ? order->compare(order, right, left)
                                : order->compare(order, left, right);
}

static bool starts_with_integer(const struct array *array) {
    size_t i = 0;
    while (i < array->used && array->entries[i].value.type == VALUE_DELETED) {
        i++;
    }
    return i < array->used && !array->entries[i].name;
}

// A new array, numbered from 1, of the keys or the values.
static struct array *sorted(const struct array *array, struct order order, enum part part) {
    size_t count = array->count;
    AUTO_FREE const struct entry **entries = awk_array_list(array);
    AUTO_FREE struct item *items = memory_resize(NULL, count * sizeof *items);
    bool is_numbered = part == PART_LOOP_KEYS && starts_with_integer(array);
    for (size_t i = 0; i < count; i++) {
        const struct entry *entry = entries[i];
        bool is_number = is_numbered && !entry->name && entry->code == (int32_t)entry->code;
        items[i].key =
            is_number ? number_value((double)entry->code) : string_value(awk_entry_name(entry));
        items[i].value = value_retain(entry->value);
    }
    if (order.compare) {
        qsort_r(items, count, sizeof *items, compare_items, &order);
    }
    struct array *result = awk_array_new();
    bool wants_keys = part != PART_VALUES;
    for (size_t i = 0; i < count; i++) {
        awk_array_set(result, integer_key((int64_t)i + 1),
                      wants_keys ? items[i].key : items[i].value);
        value_release(wants_keys ? items[i].value : items[i].key);
    }
    return result;
}

struct array *awk_keys_in_order(struct awk *awk, const struct array *array) {
    struct key key = awk_key("sorted_in", strlen("sorted_in"));
    const struct value *name =
        awk_array_find(awk->program.variables[VARIABLE_PROCINFO].array, &key);
    return sorted(array, order_named(awk, name && has_string(name->type) ? name->string->data : ""),
                  PART_LOOP_KEYS);
}

// Arrays within are copied too, so that none comes to hold itself.
static void copy_into(struct array *target, const struct array *source) {
    for (size_t i = 0; i < source->used; i++) {
        const struct entry *entry = &source->entries[i];
        struct value value = entry->value;
        if (value.type == VALUE_DELETED) {
            continue;
        }
        if (value.type == VALUE_ARRAY) {
            copy_into(value.array = awk_array_new(), entry->value.array);
        } else {
            value_retain(value);
        }
        const struct string *name = entry->name;
        awk_array_set(target, name ? awk_key(name->data, name->size) : integer_key(entry->code),
                      value);
    }
}

static struct view sort_call(struct awk *awk, const struct node *call, const char *standard,
                             enum part part) {
    struct node *how = argument_at(call, 2);
    struct string *name =
        how ? awk_string_from_text(awk_text(awk, how)) : string_retain(awk->empty);
    struct order order = order_named(awk, name->size > 0 ? name->data : standard);
    string_release(name);
    AUTO_ARRAY struct array *result = sorted(awk_array(awk, call->first), order, part);
    AUTO_ARRAY struct array *copy = awk_array_new(); // the target may lie within the source
    copy_into(copy, result);
    AUTO_ARRAY struct array *target =
        awk_emptied_array(awk, argument_at(call, call->first->next ? 1 : 0));
    for (size_t i = 0; i < copy->used; i++) {
        awk_array_set(target, integer_key((int64_t)i + 1), value_retain(copy->entries[i].value));
    }
    return number_view((double)target->count);
}

struct view awk_builtin_asort(struct awk *awk, const struct node *call) {
    return sort_call(awk, call, "@val_type_asc", PART_VALUES);
}

struct view awk_builtin_asorti(struct awk *awk, const struct node *call) {
    return sort_call(awk, call, "@ind_str_asc", PART_KEYS);
}
