// case and [[ ]].
#include "shell/arithmetic/arithmetic.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"

static const char *expand_operand(struct shell *sh, struct word *word, enum expansion_mode mode) {
    word_compile(sh, word, WORD_PLAIN);
    return expand_parts(sh, word->parts, mode).data;
}

static bool matches(struct shell *sh, const char *text, const char *pattern, unsigned flags) {
    struct wildcard wildcard =
        wildcard_compile(&sh->scratch, pattern, expand_pattern_flags(sh, true) | flags);
    return wildcard_matches(&wildcard, text, strlen(text));
}

static bool matches_any(struct shell *sh, const char *text, struct word *pattern) {
    while (pattern && !sh->unwind &&
           !matches(sh, text, expand_operand(sh, pattern, EXPAND_PATTERN), 0)) {
        pattern = pattern->next;
    }
    return pattern != NULL;
}

int execute_case(struct shell *sh, struct node *node) {
    if (sh->options[OPTION_XTRACE]) {
        trace_line(sh, scratch_format(sh, "case %s in", node->words->text));
    }
    if (!execute_announce(sh, node)) {
        return 0;
    }
    const char *text = expand_string(sh, node->words, WORD_PLAIN).data;
    int status = 0;
    bool falls_through = false;
    for (const struct clause *clause = node->clauses; clause && !sh->unwind;
         clause = clause->next) {
        if (!falls_through && !matches_any(sh, text, clause->patterns)) {
            continue;
        }
        status = clause->body ? execute(sh, clause->body, false) : 0;
        if (clause->ending == CASE_BREAK) {
            break;
        }
        falls_through = clause->ending == CASE_FALL_THROUGH;
    }
    return status;
}

static int compare_integers(struct shell *sh, const char *left, const char *operation,
                            const char *right) {
    int64_t numbers[2];
    sh->builtin_name = "[[";
    bool evaluated =
        arith_evaluate_text(sh, left, &numbers[0]) && arith_evaluate_text(sh, right, &numbers[1]);
    sh->builtin_name = NULL;
    return !evaluated || !test_integers(numbers[0], operation, numbers[1]);
}

static int execute_comparison(struct shell *sh, const struct condition *condition, bool negated) {
    const char *operation = condition->operation;
    bool is_unary = condition->kind == CONDITION_UNARY;
    bool has_subscripts = is_unary ? operation[1] == 'v' && !sh->options[OPTION_ASSOC_EXPAND_ONCE]
                                   : test_compares_integers(operation);
    enum expansion_mode mode = has_subscripts ? EXPAND_ARITHMETIC : EXPAND_STRING;
    const char *left = expand_operand(sh, condition->left, mode);
    mode = operation[1] == '~'                      ? EXPAND_REGEX
           : *operation == '=' || *operation == '!' ? EXPAND_PATTERN
                                                    : mode;
    const char *right = is_unary ? "" : expand_operand(sh, condition->right, mode);
    if (sh->unwind) {
        return 1;
    }
    if (sh->options[OPTION_XTRACE]) {
        const char *shown = *left ? left : "''";
        trace_line(sh, is_unary ? scratch_format(sh, "[[ %s%s %s ]]", negated ? "! " : "",
                                                 operation, shown)
                                : scratch_format(sh, "[[ %s%s %s %s ]]", negated ? "! " : "", shown,
                                                 operation, *right ? right : "''"));
    }
    if (is_unary) {
        return !test_unary(sh, operation[1], left);
    }
    switch (mode) {
    case EXPAND_REGEX: return test_regex(sh, left, right);
    case EXPAND_PATTERN: return matches(sh, left, right, WILDCARD_EXTENDED) == (*operation == '!');
    case EXPAND_ARITHMETIC: return compare_integers(sh, left, operation, right);
    default: return !test_binary(left, operation, right);
    }
}

int execute_condition(struct shell *sh, const struct condition *condition) {
    const struct condition *term = condition->inner;
    int status;
    switch (condition->kind) {
    case CONDITION_GROUP: return execute_condition(sh, term);
    case CONDITION_NOT:
        return !(term->kind >= CONDITION_UNARY ? execute_comparison(sh, term, true)
                                               : execute_condition(sh, term));
    case CONDITION_ANY:
    case CONDITION_ALL: do { status = execute_condition(sh, term);
        } while ((term = term->next) && (status == 0) == (condition->kind == CONDITION_ALL));
        return status;
    default: return execute_comparison(sh, condition, false);
    }
}
