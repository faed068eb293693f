#pragma once

#include "utilities/awk/value.h"

struct awk;
struct node;

struct builtin {
    const char *name;
    size_t least;
    // A letter for each argument: 'a' for an array, 't' for a target and '.' for any other. A last
    // '*' stands for any number more.
    const char *arguments;
    struct view (*call)(struct awk *awk, const struct node *call);
};

const struct builtin *awk_builtin_find(const char *name, size_t size);

// The first three members of each. Its function is awk_builtin_NAME.
// clang-format off
#define AWK_BUILTINS(X)                                                                            \
    X(length, 0, ".") X(substr, 2, "...") X(index, 2, "..") X(sprintf, 1, ".*")                    \
    X(tolower, 1, ".") X(toupper, 1, ".") X(split, 2, ".a.a") X(patsplit, 2, ".a.a")               \
    X(sub, 2, "..t") X(gsub, 2, "..t") X(gensub, 3, "....") X(match, 2, "..a") X(int, 1, ".")      \
    X(sqrt, 1, ".") X(exp, 1, ".") X(log, 1, ".") X(sin, 1, ".") X(cos, 1, ".")                    \
    X(atan2, 2, "..") X(rand, 0, "") X(srand, 0, ".") X(strtonum, 1, ".") X(and, 2, "..*")         \
    X(or, 2, "..*") X(xor, 2, "..*") X(compl, 1, ".") X(lshift, 2, "..") X(rshift, 2, "..")        \
    X(systime, 0, "") X(strftime, 0, "...") X(mktime, 1, "..") X(asort, 1, "aa.")                  \
    X(asorti, 1, "aa.") X(isarray, 1, ".") X(typeof, 1, ".") X(close, 1, ".")                      \
    X(fflush, 0, ".") X(system, 1, ".")
// clang-format on

#define AWK_BUILTIN_DECLARATION(name, least, arguments)                                            \
    struct view awk_builtin_##name(struct awk *awk, const struct node *call);
AWK_BUILTINS(AWK_BUILTIN_DECLARATION)

static inline struct view number_view(double number) {
    return (struct view){VALUE_NUMBER, .number = number};
}

static inline struct view string_view(struct string *string) {
    return (struct view){VALUE_STRING, .text = text_of(string)};
}
