// Compiles what stands between ${ and }.
#include "shell/syntax/tree.h"
#include "shell/variables/variables.h"

size_t parameter_name_compile(struct shell *sh, struct pool *pool, const char *text,
                              struct parameter_name *name) {
    *name = (struct parameter_name){0};
    size_t size = name_length(text);
    if (size > 0) {
        name->symbol = variable_symbol(sh, text, size);
        size_t extent =
            text[size] == '[' ? syntax_extent(sh, text + size, strlen(text + size), false) : 0;
        if (extent > 0) {
            name->subscript = subscript_of_text(pool, pool_copy(pool, text + size + 1, extent - 2));
        }
        size += extent;
    } else {
        size = is_one_of(*text, "@*#?-$!") ? 1 : strspn(text, "0123456789");
    }
    name->text =
        name->symbol && !name->subscript ? name->symbol->name : pool_copy(pool, text, size);
    return size;
}

// The first `separator` that is not quoted, nested or the colon of a ?:, or else the end.
static const char *find_separator(struct shell *sh, const char *text, char separator) {
    const char *end = text + strlen(text);
    for (size_t questions = 0; *text && (*text != separator || questions-- > 0);) {
        questions += separator == ':' && *text == '?';
        size_t extent = is_one_of(*text, separator == ':' ? "\\'\"`$([" : "\\'\"`$")
                            ? syntax_extent(sh, text, end - text, false)
                            : 0;
        text += extent ? extent : 1;
    }
    return text;
}

static struct expression *new_expression(struct pool *pool, const char *text, const char *end) {
    struct expression *expression = POOL_NEW(pool, struct expression);
    *expression = (struct expression){.text = pool_copy(pool, text, end - text), .pool = pool};
    return expression;
}

static void compile_slice(struct shell *sh, struct pool *pool, const char *text,
                          struct parameter *parameter) {
    const char *colon = find_separator(sh, text, ':');
    parameter->operation = PARAMETER_SLICE;
    parameter->offset = new_expression(pool, text, colon);
    if (*colon) {
        parameter->length = new_expression(pool, colon + 1, colon + strlen(colon));
    }
}

static void compile_replacement(struct shell *sh, struct pool *pool, const char *text,
                                struct parameter *parameter) {
    const char *slash = find_separator(sh, text + (parameter->doubled && *text == '/'), '/');
    parameter->operation = PARAMETER_REPLACE;
    parameter->operand = parts_compile(sh, pool, pool_copy(pool, text, slash - text), WORD_PLAIN);
    if (*slash) {
        parameter->replacement = parts_compile(sh, pool, slash + 1, WORD_PLAIN);
    }
}

static bool compile_operator(struct shell *sh, struct pool *pool, const char *text,
                             enum word_context context, struct parameter *parameter) {
    static const char TESTS[] = "-=?+";
    parameter->colon = *text == ':' && is_one_of(text[1], TESTS);
    text += parameter->colon;
    char sign = parameter->variant = *text++;
    if (is_one_of(sign, TESTS)) {
        parameter->operation =
            (enum parameter_operator)(PARAMETER_DEFAULT + (strchr(TESTS, sign) - TESTS));
        parameter->operand =
            parts_compile(sh, pool, text, context <= WORD_VALUE ? context : WORD_QUOTED_OPERAND);
        return true;
    }
    if (sign == ':') {
        compile_slice(sh, pool, text, parameter);
        return *text;
    }
    if (sign == '@') {
        parameter->operation = PARAMETER_TRANSFORM;
        parameter->variant = (char)(*text && !text[1] ? *text : '?');
        return true;
    }
    parameter->doubled = *text == sign;
    text += parameter->doubled;
    if (sign == '/') {
        compile_replacement(sh, pool, text, parameter);
        return true;
    }
    parameter->operation = sign == '#' || sign == '%' ? PARAMETER_TRIM : PARAMETER_CASE;
    parameter->operand = parts_compile(sh, pool, text, WORD_PLAIN);
    return is_one_of(sign, "#%^,~");
}

static bool is_all(const char *text) {
    return (*text == '@' || *text == '*') && !text[1];
}

struct parameter *parameter_compile(struct shell *sh, struct pool *pool, const char *text,
                                    enum word_context context) {
    struct parameter *parameter = POOL_NEW(pool, struct parameter);
    struct parameter_name *name = &parameter->name;
    if (*text == '#' && text[1]) {
        if (!text[1 + parameter_name_compile(sh, pool, text + 1, name)]) {
            parameter->operation = PARAMETER_LENGTH;
            return parameter;
        }
        if (!text[2]) {
            return NULL;
        }
    }
    parameter->indirect = *text == '!' && (is_name_part(text[1]) || is_one_of(text[1], "#?@*"));
    text += parameter->indirect;
    size_t size = parameter_name_compile(sh, pool, text, name);
    if (size == 0 || (name->subscript && name->subscript->key.size == 0)) {
        return NULL;
    }
    text += size;
    if (parameter->indirect && name->symbol &&
        (name->subscript ? !*text && is_all(name->subscript->key.text) : is_all(text))) {
        parameter->operation = name->subscript ? PARAMETER_KEYS : PARAMETER_NAMES;
        parameter->variant = *(name->subscript ? name->subscript->key.text : text);
        parameter->indirect = false;
        return parameter;
    }
    return !*text || compile_operator(sh, pool, text, context, parameter) ? parameter : NULL;
}
