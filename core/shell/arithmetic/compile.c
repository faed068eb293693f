// Parses arithmetic by precedence climbing.
#include "base/memory.h"
#include "shell/arithmetic/arithmetic.h"

struct compiler {
    struct shell *shell;
    struct pool *pool;
    const char *text;
    const char *at;
    const char *token; // the last one read
    int depth;
    bool failed;
};

enum { LEVEL_COMMA = 1, LEVEL_OR, LEVEL_POWER = 12 };

// Each comes before its prefixes.
static const struct binary {
    char text[3];
    unsigned char level;
    bool assigns;
    enum arith_operation operation;
} BINARY[] = {
    {"+", 10, true, ARITH_ADD},
    {"-", 10, true, ARITH_SUBTRACT},
    {"**", LEVEL_POWER, false, ARITH_POWER},
    {"*", 11, true, ARITH_MULTIPLY},
    {"/", 11, true, ARITH_DIVIDE},
    {"%", 11, true, ARITH_REMAINDER},
    {"<<", 9, true, ARITH_SHIFT_LEFT},
    {">>", 9, true, ARITH_SHIFT_RIGHT},
    {"<=", 8, false, ARITH_LESS_EQUAL},
    {">=", 8, false, ARITH_GREATER_EQUAL},
    {"<", 8, false, ARITH_LESS},
    {">", 8, false, ARITH_GREATER},
    {"==", 7, false, ARITH_EQUAL},
    {"!=", 7, false, ARITH_UNEQUAL},
    {"&&", 3, false, ARITH_AND},
    {"||", LEVEL_OR, false, ARITH_OR},
    {"&", 6, true, ARITH_BIT_AND},
    {"^", 5, true, ARITH_BIT_XOR},
    {"|", 4, true, ARITH_BIT_OR},
    {",", LEVEL_COMMA, false, ARITH_COMMA},
};

void arith_report(struct shell *sh, const char *text, const char *problem, const char *position) {
    shell_error(sh, "%.300s: %s (error token is \"%.300s\")", text + strspn(text, " \t"), problem,
                position);
}

static void fail(struct compiler *c, const char *problem) {
    if (!c->failed) {
        arith_report(c->shell, c->text, problem, *c->at ? c->at : c->token);
    }
    c->failed = true;
    c->at = "";
}

static const char *after_blanks(const char *text) {
    while (*text == ' ' || *text == '\t' || *text == '\n') {
        text++;
    }
    return text;
}

static void advance(struct compiler *c, size_t size) {
    c->token = c->at;
    c->at = after_blanks(c->at + size);
}

static struct arith_node *new_node(struct compiler *c, enum arith_operation operation,
                                   struct arith_node *operand) {
    struct arith_node *node = pool_take(c->pool, sizeof *node);
    *node = (struct arith_node){.operation = operation, .operand = operand, .position = c->at};
    return node;
}

static bool descend(struct compiler *c) {
    if (++c->depth > LIMIT_ARITHMETIC_DEPTH || shell_stack_is_low(c->shell)) {
        fail(c, "expression is nested too deeply");
    }
    return !c->failed;
}

static unsigned digit_value(char digit, uint64_t base) {
    if (is_digit(digit)) {
        return digit - '0';
    }
    if (!is_letter(digit)) {
        return digit == '@' ? 62 : 63;
    }
    return digit >= 'a' ? digit - 'a' + 10 : digit - 'A' + (base <= 36 ? 10 : 36);
}

static struct arith_node *compile_number(struct compiler *c) {
    struct arith_node *node = new_node(c, ARITH_NUMBER, NULL);
    const char *at = c->at;
    uint64_t base = *at != '0' ? 10 : (at[1] | 0x20) == 'x' ? 16 : 8;
    bool has_base = base != 10;
    uint64_t value = 0;
    const char *problem = NULL;
    for (at += base == 16 ? 2 : 0; !problem && (is_name_part(*at) || *at == '@' || *at == '#');
         at++) {
        if (*at != '#') {
            problem = digit_value(*at, base) < base ? NULL : "value too great for base";
            value = value * base + digit_value(*at, base);
            continue;
        }
        problem = has_base                               ? "invalid number"
                  : value < 2 || value > 64              ? "invalid arithmetic base"
                  : !is_name_part(at[1]) && at[1] != '@' ? "invalid integer constant"
                                                         : NULL;
        base = value;
        value = 0;
        has_base = true;
    }
    if (problem) {
        fail(c, problem);
    } else {
        advance(c, at - c->at);
    }
    node->number = (int64_t)value;
    return node;
}

static struct arith_node *compile_variable(struct compiler *c) {
    struct arith_node *node = new_node(c, ARITH_VARIABLE, NULL);
    size_t size = parameter_name_compile(c->shell, c->pool, c->at, &node->name);
    if (c->at[size] == '[' && !node->name.subscript) {
        fail(c, "bad array subscript");
    } else {
        advance(c, size);
    }
    return node;
}

static bool is_step(const char *text) {
    return (*text == '+' || *text == '-') && text[1] == *text;
}

static struct arith_node *compile_binary(struct compiler *c, int level);

static struct arith_node *compile_primary(struct compiler *c) {
    if (is_digit(*c->at)) {
        return compile_number(c);
    }
    if (is_name_start(*c->at)) {
        struct arith_node *node = compile_variable(c);
        if (is_step(c->at)) {
            node->operation = ARITH_POST_INCREMENT;
            node->number = *c->at == '+' ? 1 : -1;
            advance(c, 2);
        }
        return node;
    }
    if (*c->at != '(') {
        fail(c, "syntax error: operand expected");
        return new_node(c, ARITH_NUMBER, NULL);
    }
    advance(c, 1);
    struct arith_node *group = new_node(c, ARITH_CHAIN, compile_binary(c, LEVEL_COMMA));
    if (*c->at == ')') {
        advance(c, 1);
    } else {
        fail(c, "missing `)'");
    }
    return group;
}

static struct arith_node *compile_unary(struct compiler *c) {
    char sign = *c->at;
    struct arith_node *node;
    if (!descend(c) || !(sign == '+' || sign == '-' || sign == '!' || sign == '~')) {
        node = compile_primary(c);
    } else if (is_step(c->at) && is_name_start(*after_blanks(c->at + 2))) {
        advance(c, 2);
        node = compile_variable(c);
        node->operation = ARITH_PRE_INCREMENT;
        node->number = sign == '+' ? 1 : -1;
    } else {
        advance(c, 1);
        node = new_node(c,
                        sign == '+'   ? ARITH_CHAIN
                        : sign == '-' ? ARITH_NEGATE
                        : sign == '!' ? ARITH_NOT
                                      : ARITH_COMPLEMENT,
                        compile_unary(c));
    }
    c->depth--;
    return node;
}

static const struct binary *find_binary(const char *text) {
    for (const struct binary *binary = BINARY; *text && binary < BINARY + COUNT_OF(BINARY);
         binary++) {
        if (binary->text[0] == text[0] && (!binary->text[1] || binary->text[1] == text[1])) {
            return binary;
        }
    }
    return NULL;
}

static bool is_assigning(const struct binary *binary, const char *text) {
    return binary ? binary->assigns && text[strlen(binary->text)] == '=' : *text == '=';
}

static struct arith_node *compile_choice(struct compiler *c) {
    struct arith_node *test = compile_binary(c, LEVEL_OR);
    if (*c->at != '?') {
        return test;
    }
    advance(c, 1);
    struct arith_node *node = new_node(c, ARITH_CHOOSE, test);
    if (descend(c)) {
        test->next = compile_binary(c, LEVEL_COMMA);
        if (*c->at == ':') {
            advance(c, 1);
        } else {
            fail(c, "`:' expected for conditional expression");
        }
        test->next->next = compile_choice(c);
    }
    c->depth--;
    return node;
}

static struct arith_node *compile_assignment(struct compiler *c) {
    struct arith_node *node = compile_choice(c);
    const struct binary *binary = find_binary(c->at);
    if (!is_assigning(binary, c->at)) {
        return node;
    }
    if (node->operation != ARITH_VARIABLE) {
        fail(c, "attempted assignment to non-variable");
        return node;
    }
    advance(c, binary ? strlen(binary->text) + 1 : 1);
    node->operation = ARITH_ASSIGN;
    if (descend(c)) {
        node->operand = compile_assignment(c);
        node->operand->joined_by = binary ? binary->operation : ARITH_COMMA;
    }
    c->depth--;
    return node;
}

// Reads operands joined by operators of at least this level.
static struct arith_node *compile_binary(struct compiler *c, int level) {
    struct arith_node *first = level == LEVEL_COMMA ? compile_assignment(c) : compile_unary(c);
    struct arith_node *last = first;
    for (const struct binary *binary; (binary = find_binary(c->at)) && binary->level >= level &&
                                      !is_assigning(binary, c->at) && descend(c);
         c->depth--) {
        advance(c, strlen(binary->text));
        const char *position = c->at;
        last = last->next = binary->level == LEVEL_COMMA
                                ? compile_assignment(c)
                                : compile_binary(c, binary->level + (binary->level < LEVEL_POWER));
        last->joined_by = binary->operation;
        last->position = position;
    }
    return first->next ? new_node(c, ARITH_CHAIN, first) : first;
}

struct arith_node *arith_compile(struct shell *sh, struct pool *pool, const char *text) {
    struct compiler c = {
        .shell = sh, .pool = pool, .text = text, .at = after_blanks(text), .token = text};
    struct arith_node *root =
        *c.at ? compile_binary(&c, LEVEL_COMMA) : new_node(&c, ARITH_NUMBER, NULL);
    if (*c.at) {
        fail(&c, is_name_part(*c.at) || is_one_of(*c.at, "():!~")
                     ? "syntax error in expression"
                     : "syntax error: invalid arithmetic operator");
    }
    return c.failed ? NULL : root;
}
