// awk's strings and values. Whoever holds one owns a reference, unless a comment says "borrowed".
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum alphabet { ALPHABET_UNKNOWN, ALPHABET_ASCII, ALPHABET_WIDER };

struct string {
    size_t references;
    size_t size;
    size_t capacity;
    enum alphabet alphabet;
    char data[]; // with a NUL after it
};

// Part of a string. Fields and substrings are passed on like this, and copied only when stored.
struct text {
    const char *data;
    size_t size;
    struct string *owner;
};

enum value_type {
    VALUE_UNSET,
    VALUE_NUMBER,
    VALUE_HANDLE, // in the interpreter's own tables
    VALUE_DELETED,
    VALUE_ARRAY,
    VALUE_STRING,
    VALUE_INPUT, // a string from outside, which is a number too if it looks like one
};

struct value {
    enum value_type type;
    union {
        double number;
        struct string *string;
        struct array *array;
        void *handle;
    };
};

// A scalar on its way from an expression to its use. A union would keep it out of registers.
struct view {
    enum value_type type;
    double number;
    struct text text;
};

struct string *awk_string_new(const char *data, size_t size);

// Both consume `string`, and reuse it if nothing else holds it.
struct string *awk_string_replace(struct string *string, const char *data, size_t size);
struct string *awk_string_append(struct string *string, const char *data, size_t size);

// Consumes `text`.
struct string *awk_string_from_text(struct text text);

void awk_array_retain(struct array *array);
void awk_array_release(struct array *array);

static inline struct string *string_retain(struct string *string) {
    string->references++;
    return string;
}

static inline void string_release(struct string *string) {
    if (--string->references == 0) {
        free(string);
    }
}

static inline struct text text_of(struct string *string) {
    return (struct text){string->data, string->size, string};
}

static inline void text_release(const struct text *text) {
    string_release(text->owner);
}

#define AUTO_TEXT __attribute__((cleanup(text_release)))

static inline bool has_string(enum value_type type) {
    return type >= VALUE_STRING;
}

static inline struct value number_value(double number) {
    return (struct value){VALUE_NUMBER, .number = number};
}

static inline struct value string_value(struct string *string) {
    return (struct value){VALUE_STRING, .string = string};
}

static inline struct value input_value(const char *data, size_t size) {
    return (struct value){VALUE_INPUT, .string = awk_string_new(data, size)};
}

static inline struct value value_retain(struct value value) {
    if (has_string(value.type)) {
        string_retain(value.string);
    } else if (value.type == VALUE_ARRAY) {
        awk_array_retain(value.array);
    }
    return value;
}

static inline void value_release(struct value value) {
    if (has_string(value.type)) {
        string_release(value.string);
    } else if (value.type == VALUE_ARRAY) {
        awk_array_release(value.array);
    }
}

static inline void value_store(struct value *slot, struct value value) {
    value_release(*slot);
    *slot = value;
}

// Takes over the value's reference.
static inline struct view view_of(struct value value) {
    if (has_string(value.type)) {
        return (struct view){value.type, .text = text_of(value.string)};
    }
    return (struct view){value.type, .number = value.type == VALUE_NUMBER ? value.number : 0};
}

static inline void view_release(const struct view *view) {
    if (has_string(view->type)) {
        text_release(&view->text);
    }
}

#define AUTO_VIEW __attribute__((cleanup(view_release)))
