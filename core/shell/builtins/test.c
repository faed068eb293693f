// test and [. With up to four arguments, their number decides how they are read.
#include "shell/builtins/builtins.h"

struct tester {
    struct shell *shell;
    const char **args;
    size_t count;
    bool failed;
};

static bool fail(struct tester *t, const char *subject, const char *problem) {
    if (!t->failed) {
        shell_error(t->shell, "%s%s%s", subject, *subject ? ": " : "", problem);
    }
    t->failed = true;
    t->count = 0;
    return false;
}

static const char *take(struct tester *t) {
    t->count--;
    return *t->args++;
}

static bool accept(struct tester *t, const char *text) {
    return t->count > 0 && same_text(*t->args, text) && take(t);
}

static bool unary(struct tester *t) {
    char letter = take(t)[1];
    return test_unary(t->shell, letter, take(t));
}

static bool binary(struct tester *t) {
    const char *left = take(t);
    const char *operation = take(t);
    const char *right = take(t);
    if (!test_compares_integers(operation)) {
        return test_binary(left, operation, right);
    }
    int64_t numbers[2];
    const char *invalid = !integer_from_text(left, &numbers[0])    ? left
                          : !integer_from_text(right, &numbers[1]) ? right
                                                                   : NULL;
    return invalid ? fail(t, *invalid ? invalid : " ", "integer expression expected")
                   : test_integers(numbers[0], operation, numbers[1]);
}

static bool any_of(struct tester *t);

static bool term(struct tester *t) {
    if (t->count == 0) {
        return fail(t, "", "argument expected");
    }
    if (shell_stack_is_low(t->shell)) {
        return fail(t, "", "expression is nested too deeply");
    }
    if (accept(t, "!")) {
        return !term(t);
    }
    if (accept(t, "(")) {
        bool value = any_of(t);
        return accept(t, ")") ? value : fail(t, "", "`)' expected");
    }
    if (t->count >= 3 && syntax_is_binary_test(t->args[1])) {
        return binary(t);
    }
    return t->count >= 2 && syntax_is_unary_test(*t->args) ? unary(t) : *take(t);
}

static bool all_of(struct tester *t) {
    bool value = term(t);
    while (accept(t, "-a")) {
        value &= term(t);
    }
    return value;
}

static bool any_of(struct tester *t) {
    bool value = all_of(t);
    while (accept(t, "-o")) {
        value |= all_of(t);
    }
    return value;
}

static bool by_count(struct tester *t) {
    const char **args = t->args;
    size_t count = t->count;
    if (count <= 1) {
        return count == 1 && *take(t);
    }
    if (count == 3 && syntax_is_binary_test(args[1])) {
        return binary(t);
    }
    if (count == 3 && (same_text(args[1], "-a") || same_text(args[1], "-o"))) {
        t->count = 0;
        return args[1][1] == 'a' ? *args[0] && *args[2] : *args[0] || *args[2];
    }
    if (count <= 4 && accept(t, "!")) {
        return !by_count(t);
    }
    if (count == 2) {
        return syntax_is_unary_test(*args) ? unary(t) : fail(t, *args, "unary operator expected");
    }
    if (count <= 4 && same_text(args[count - 1], ")") && accept(t, "(")) {
        t->count--;
        return by_count(t);
    }
    return count == 3 ? fail(t, args[1], "binary operator expected") : any_of(t);
}

int builtin_test(struct shell *sh, struct call *call) {
    struct tester t = {sh, call->args, call->count, false};
    if (*call->name == '[' && (t.count == 0 || !same_text(t.args[--t.count], "]"))) {
        fail(&t, "", "missing `]'");
    }
    bool value = by_count(&t);
    if (t.count > 0) {
        fail(&t, "", "too many arguments");
    }
    return t.failed ? STATUS_USAGE : !value;
}
