#include "shell/arithmetic/arithmetic.h"
#include "shell/expansion/expansion.h"

struct evaluator {
    struct shell *shell;
    const char *text;
    bool failed;
};

static int64_t evaluate(struct evaluator *e, const struct arith_node *node);

static int64_t fail(struct evaluator *e, const char *problem, const struct arith_node *node) {
    if (!e->failed) {
        arith_report(e->shell, e->text, problem, node->position);
    }
    e->failed = true;
    return 0;
}

// The usual value of a variable, which needs no compiling.
static bool read_plain_number(const char *text, int64_t *result) {
    bool negative = *text == '-';
    text += negative;
    if (!is_digit(*text) || (*text == '0' && text[1])) {
        return false;
    }
    uint64_t value = 0;
    for (; is_digit(*text); text++) {
        value = value * 10 + (uint64_t)(*text - '0');
    }
    *result = (int64_t)(negative ? -value : value);
    return !*text;
}

static int64_t load(struct evaluator *e, const struct arith_node *node, const struct place *place) {
    struct shell *sh = e->shell;
    const struct str *value = place->all ? NULL : place_get(sh, place);
    int64_t number = 0;
    if (value) {
        if (!read_plain_number(str_text(value), &number)) {
            if (sh->arithmetic_depth >= LIMIT_ARITHMETIC_DEPTH) {
                return fail(e, "expression recursion level exceeded", node);
            }
            sh->arithmetic_depth++;
            e->failed |= !arith_evaluate_text(sh, str_text(value), &number);
            sh->arithmetic_depth--;
        }
    } else if (place->out_of_range || place->all) {
        shell_error(sh, "%s: bad array subscript", node->name.text);
    } else if (sh->options[OPTION_NOUNSET] &&
               !(place->symbol->variable && place->symbol->variable->has_value)) {
        sh->builtin_name = NULL;
        shell_error(sh, "%s: unbound variable", place->symbol->name);
        shell_fatal(sh);
        e->failed = true;
    }
    return number;
}

static int64_t power(uint64_t base, int64_t exponent) {
    uint64_t result = 1;
    for (; exponent > 0; exponent >>= 1, base *= base) {
        result *= exponent & 1 ? base : 1;
    }
    return (int64_t)result;
}

// Joins `left` with `right`, the value of `node`.
static int64_t apply(struct evaluator *e, int64_t left, int64_t right,
                     const struct arith_node *node) {
    switch (node->joined_by) {
    case ARITH_OR:
    case ARITH_AND: return right != 0;
    case ARITH_BIT_OR: return left | right;
    case ARITH_BIT_XOR: return left ^ right;
    case ARITH_BIT_AND: return left & right;
    case ARITH_EQUAL: return left == right;
    case ARITH_UNEQUAL: return left != right;
    case ARITH_LESS: return left < right;
    case ARITH_LESS_EQUAL: return left <= right;
    case ARITH_GREATER: return left > right;
    case ARITH_GREATER_EQUAL: return left >= right;
    case ARITH_SHIFT_LEFT: return (int64_t)((uint64_t)left << (right & 63));
    case ARITH_SHIFT_RIGHT: return left >> (right & 63);
    case ARITH_ADD: return (int64_t)((uint64_t)left + (uint64_t)right);
    case ARITH_SUBTRACT: return (int64_t)((uint64_t)left - (uint64_t)right);
    case ARITH_MULTIPLY: return (int64_t)((uint64_t)left * (uint64_t)right);
    case ARITH_DIVIDE:
        return right == 0    ? fail(e, "division by 0", node)
               : right == -1 ? (int64_t)(0 - (uint64_t)left)
                             : left / right;
    case ARITH_REMAINDER:
        return right == 0 ? fail(e, "division by 0", node) : right == -1 ? 0 : left % right;
    case ARITH_POWER: return right < 0 ? fail(e, "exponent less than 0", node) : power(left, right);
    default: return right;
    }
}

static int64_t evaluate_chain(struct evaluator *e, const struct arith_node *node) {
    int64_t value = evaluate(e, node);
    while ((node = node->next)) {
        if (node->joined_by == (value ? ARITH_OR : ARITH_AND)) {
            value = value != 0;
        } else {
            value = apply(e, value, evaluate(e, node), node);
        }
    }
    return value;
}

static int64_t evaluate_variable(struct evaluator *e, const struct arith_node *node) {
    bool only_stores = node->operation == ARITH_ASSIGN && node->operand->joined_by == ARITH_COMMA;
    int64_t stored = only_stores ? evaluate(e, node->operand) : 0;
    struct place place;
    if (e->failed || !place_resolve(e->shell, &node->name, &place)) {
        e->failed = true;
        return 0;
    }
    place_take_all_as_key(&place);
    int64_t old = only_stores ? 0 : load(e, node, &place);
    if (node->operation == ARITH_VARIABLE) {
        return old;
    }
    if (node->operation != ARITH_ASSIGN) {
        stored = (int64_t)((uint64_t)old + (uint64_t)node->number);
    } else if (!only_stores) {
        stored = apply(e, old, evaluate(e, node->operand), node->operand);
    }
    e->failed = e->failed || !place_set_integer(e->shell, &place, stored);
    return node->operation == ARITH_POST_INCREMENT ? old : stored;
}

static int64_t evaluate(struct evaluator *e, const struct arith_node *node) {
    if (node->operation == ARITH_NUMBER) {
        return node->number;
    }
    if (!shell_has_stack(e->shell)) {
        e->failed = true;
        return 0;
    }
    switch (node->operation) {
    case ARITH_NEGATE: return (int64_t)(0 - (uint64_t)evaluate(e, node->operand));
    case ARITH_NOT: return !evaluate(e, node->operand);
    case ARITH_COMPLEMENT: return ~evaluate(e, node->operand);
    case ARITH_CHAIN: return evaluate_chain(e, node->operand);
    case ARITH_CHOOSE:
        return evaluate(e, evaluate(e, node->operand) ? node->operand->next
                                                      : node->operand->next->next);
    default: return evaluate_variable(e, node);
    }
}

static bool run(struct shell *sh, const char *text, const struct arith_node *root,
                int64_t *result) {
    struct evaluator e = {sh, text, !root};
    *result = root ? evaluate(&e, root) : 0;
    return !e.failed && !sh->unwind;
}

bool arith_evaluate_text(struct shell *sh, const char *text, int64_t *result) {
    if (read_plain_number(text, result)) {
        return true;
    }
    // The text may be the value of a variable that it assigns to.
    struct pool_mark mark = pool_mark(&sh->scratch);
    variables_load(sh);
    text = pool_copy_text(&sh->scratch, text);
    bool evaluated = run(sh, text, arith_compile(sh, &sh->scratch, text), result);
    pool_release(&sh->scratch, mark);
    return evaluated;
}

static void prepare(struct shell *sh, struct expression *expression) {
    if (!expression->compiled && strpbrk(expression->text, "$`\"\\")) {
        expression->parts = parts_compile(sh, expression->pool, expression->text, WORD_ARITHMETIC);
        expression->text = expression->parts ? expression->text : "";
    }
    expression->compiled = true;
}

const char *arith_expand(struct shell *sh, struct expression *expression) {
    prepare(sh, expression);
    return expression->parts ? expand_parts(sh, expression->parts, EXPAND_ARITHMETIC).data
                             : expression->text;
}

bool arith_evaluate(struct shell *sh, struct expression *expression, int64_t *result) {
    if (!expression->root) {
        const char *text = arith_expand(sh, expression);
        *result = 0;
        if (expression->parts) {
            return !sh->unwind && arith_evaluate_text(sh, text, result);
        }
        expression->root = arith_compile(sh, expression->pool, text);
    }
    return run(sh, expression->text, expression->root, result);
}
