#include "base/ascii.h"
#include "regex/translator.h"

#include <stdio.h>
#include <string.h>

enum { MOST_NESTING = 100, MOST_REPEATS = 32767, UNBOUNDED = -1 };

// What a repetition would apply to.
enum last { LAST_NOTHING, LAST_ANCHOR, LAST_CHARACTER, LAST_GROUP };

struct expression {
    struct translator translator;
    enum last last;
    size_t last_start; // in the translation
    int repetitions;   // that it has already
    struct {
        size_t start;
        unsigned number;
    } open[MOST_NESTING];
    int depth;
    unsigned group_count;
    unsigned closed_groups; // a bit for each that a back-reference can name
};

static int refuse(struct expression *expression, const char *message) {
    return error_set(expression->translator.error, 0, "%s", message);
}

static bool is_extended(const struct expression *expression) {
    enum regex_syntax syntax = expression->translator.options.syntax;
    return syntax == REGEX_EXTENDED || syntax == REGEX_AWK;
}

// Takes the operator `symbol` if it is next, with a backslash where the syntax wants one.
static bool take_operator(struct expression *expression, char symbol) {
    struct translator *translator = &expression->translator;
    bool is_bare = is_extended(expression) || symbol == '*' ||
                   (translator->options.syntax == REGEX_EMACS && (symbol == '+' || symbol == '?'));
    const char *at = translator->at + !is_bare;
    if (at >= translator->end || *at != symbol || (!is_bare && at[-1] != '\\')) {
        return false;
    }
    translator->at = at + 1;
    return true;
}

static void begin(struct expression *expression, enum last kind) {
    expression->last = kind;
    expression->last_start = buffer_size(&expression->translator.out->text);
    expression->repetitions = 0;
}

static int add(struct expression *expression, enum last kind, const char *text) {
    begin(expression, kind);
    expression->translator.out->is_plain = false;
    translator_emit(&expression->translator, text);
    return 0;
}

static int add_unicode(struct expression *expression, enum last kind, const char *text) {
    expression->translator.out->needs_unicode = true;
    return add(expression, kind, text);
}

static int add_character(struct expression *expression, int32_t character) {
    begin(expression, LAST_CHARACTER);
    translator_emit_character(&expression->translator, character);
    return 0;
}

static void enclose_last(struct expression *expression) {
    static const char opener[] = {'(', '?', ':'};
    struct buffer *text = &expression->translator.out->text;
    size_t size = buffer_size(text) - expression->last_start;
    char *start = buffer_reserve(text, sizeof opener) - size;
    memmove(start + sizeof opener, start, size);
    memcpy(start, opener, sizeof opener);
    buffer_commit(text, sizeof opener);
    buffer_append(text, ")", 1);
}

static int repeat_nothing(struct expression *expression, char symbol) {
    const struct regex_options *options = &expression->translator.options;
    if (options->strict && (is_extended(expression) || symbol == '{')) {
        return refuse(expression, "Invalid preceding regular expression");
    }
    return options->syntax == REGEX_EXTENDED && symbol != '{' ? 0
                                                              : add_character(expression, symbol);
}

static bool has_operand(const struct expression *expression) {
    const struct regex_options *options = &expression->translator.options;
    return expression->last > LAST_ANCHOR ||
           (expression->last == LAST_ANCHOR && options->syntax == REGEX_EXTENDED &&
            !options->strict);
}

static int repeat(struct expression *expression, const char *quantifier) {
    if (!has_operand(expression)) {
        return repeat_nothing(expression, quantifier[0]);
    }
    struct regex_translation *out = expression->translator.out;
    if (expression->repetitions == MOST_NESTING) {
        return refuse(expression, "Regular expression nested too deeply");
    }
    // Greedy repetitions of single characters always end as far on as they can.
    if (expression->repetitions++ > 0 || expression->last == LAST_ANCHOR) {
        enclose_last(expression);
        out->is_ambiguous = true;
    }
    out->is_ambiguous |= expression->last == LAST_GROUP;
    out->is_plain = false;
    translator_emit(&expression->translator, quantifier);
    return 0;
}

static int take_count(struct translator *translator) {
    int count = UNBOUNDED;
    while (translator->at < translator->end && is_digit(*translator->at)) {
        int digit = *translator->at++ - '0';
        count = count > MOST_REPEATS ? count : (count < 0 ? 0 : count * 10) + digit;
    }
    return count;
}

static int translate_interval(struct expression *expression) {
    struct translator *translator = &expression->translator;
    if (!has_operand(expression)) {
        return repeat_nothing(expression, '{');
    }
    const char *start = translator->at;
    int least = take_count(translator);
    int most = least;
    if (translator->at < translator->end && *translator->at == ',') {
        translator->at++;
        least = least == UNBOUNDED ? 0 : least;
        most = take_count(translator);
    }
    if (!take_operator(expression, '}') || least < 0) {
        if (is_extended(expression) && !translator->options.strict) {
            translator->at = start;
            return add_character(expression, '{');
        }
        bool is_closed = memchr(start, '}', (size_t)(translator->end - start));
        return refuse(expression, is_closed ? "Invalid content of \\{\\}" : "Unmatched \\{");
    }
    if (most != UNBOUNDED && most < least) {
        return refuse(expression, "Invalid content of \\{\\}");
    }
    if (least > MOST_REPEATS || most > MOST_REPEATS) {
        return refuse(expression, "Regular expression too big");
    }
    char quantifier[32];
    if (most == UNBOUNDED) {
        snprintf(quantifier, sizeof quantifier, "{%d,}", least);
    } else {
        snprintf(quantifier, sizeof quantifier, "{%d,%d}", least, most);
    }
    return repeat(expression, quantifier);
}

static int open_group(struct expression *expression) {
    if (expression->depth == MOST_NESTING) {
        return refuse(expression, "Regular expression nested too deeply");
    }
    add(expression, LAST_NOTHING, "(");
    expression->open[expression->depth].start = expression->last_start;
    expression->open[expression->depth++].number = ++expression->group_count;
    return 0;
}

static int close_group(struct expression *expression) {
    if (expression->depth == 0) {
        return is_extended(expression) && !expression->translator.options.balanced
                   ? add_character(expression, ')')
                   : refuse(expression, "Unmatched ) or \\)");
    }
    add(expression, LAST_GROUP, ")");
    expression->last_start = expression->open[--expression->depth].start;
    unsigned number = expression->open[expression->depth].number;
    expression->closed_groups |= number <= 9 ? 1U << number : 0;
    return 0;
}

static int add_back_reference(struct expression *expression, char digit) {
    if (!(expression->closed_groups & 1U << (digit - '0'))) {
        return refuse(expression, "Invalid back reference");
    }
    expression->translator.out->is_ambiguous = true;
    return add(expression, LAST_GROUP, (char[]){'\\', 'g', '{', digit, '}', '\0'});
}

static int translate_escape(struct expression *expression) {
    struct translator *translator = &expression->translator;
    if (translator->at == translator->end) {
        return refuse(expression, "Trailing backslash");
    }
    bool is_awk = translator->options.syntax == REGEX_AWK;
    char letter = *translator->at++;
    if (letter == (is_awk ? 'y' : 'b')) {
        return add_unicode(expression, LAST_ANCHOR, "\\b");
    }
    if (!is_awk && letter >= '1' && letter <= '9') {
        return add_back_reference(expression, letter);
    }
    switch (letter) {
    case 'w': return add_unicode(expression, LAST_CHARACTER, "\\w");
    case 'W': return add_unicode(expression, LAST_CHARACTER, "[^\\w]");
    case 's': return add_unicode(expression, LAST_CHARACTER, "\\s");
    case 'S': return add_unicode(expression, LAST_CHARACTER, "[^\\s]");
    case 'B': return add_unicode(expression, LAST_ANCHOR, "\\B");
    case '<': return add_unicode(expression, LAST_ANCHOR, "\\b(?=\\w)");
    case '>': return add_unicode(expression, LAST_ANCHOR, "\\b(?<=\\w)");
    case '`': return add(expression, LAST_ANCHOR, "\\A");
    case '\'': return add(expression, LAST_ANCHOR, "\\z");
    default:
        translator->at--;
        return add_character(expression, is_awk ? translator_take_escape(translator)
                                                : translator_take_character(translator));
    }
}

static bool is_at_branch_end(struct expression *expression) {
    const char *at = expression->translator.at;
    bool is_end = at == expression->translator.end || take_operator(expression, ')') ||
                  take_operator(expression, '|');
    expression->translator.at = at;
    return is_end;
}

static int translate_atom(struct expression *expression) {
    struct translator *translator = &expression->translator;
    int32_t character = translator_take_character(translator);
    if (character == '^' && (is_extended(expression) || expression->last == LAST_NOTHING)) {
        return add(expression, LAST_ANCHOR, "^");
    }
    if (character == '$' && (is_extended(expression) || is_at_branch_end(expression))) {
        return add(expression, LAST_ANCHOR, "$");
    }
    switch (character) {
    case '.':
        return add_unicode(expression, LAST_CHARACTER, translator->options.multiline ? "\\N" : ".");
    case '[': add(expression, LAST_CHARACTER, ""); return translate_bracket(translator);
    case '\\': return translate_escape(expression);
    default: return add_character(expression, character);
    }
}

static int translate_token(struct expression *expression) {
    struct translator *translator = &expression->translator;
    if (translator->options.syntax == REGEX_LITERAL) {
        return add_character(expression, translator_take_character(translator));
    }
    for (const char *symbol = "*+?"; *symbol; symbol++) {
        if (take_operator(expression, *symbol)) {
            return repeat(expression, (char[]){*symbol, '\0'});
        }
    }
    if (take_operator(expression, '{')) {
        return translate_interval(expression);
    }
    if (take_operator(expression, '(')) {
        return open_group(expression);
    }
    if (take_operator(expression, ')')) {
        return close_group(expression);
    }
    if (take_operator(expression, '|')) {
        translator->out->is_ambiguous = true;
        return add(expression, LAST_NOTHING, "|");
    }
    return translate_atom(expression);
}

static int translate(const char *text, size_t size, struct regex_options options,
                     struct regex_translation *translation, struct error *error) {
    *translation = (struct regex_translation){.is_utf8 = options.utf8, .is_ascii = true};
    translation->needs_unicode = options.ignore_case;
    buffer_reserve(&translation->text, size);
    if (options.syntax == REGEX_PERL) {
        buffer_append(&translation->text, text, size);
        translation->is_ascii = false;
        translation->needs_unicode = true;
        return 0;
    }
    translation->is_plain = !options.ignore_case;
    struct expression expression = {.translator = {text, text + size, options, translation, error}};
    while (expression.translator.at < expression.translator.end) {
        if (translate_token(&expression) < 0) {
            return -1;
        }
    }
    return expression.depth > 0 ? refuse(&expression, "Unmatched ( or \\(") : 0;
}

static void confine(struct regex_translation *translation, enum regex_extent extent) {
    const char *before = extent == REGEX_WORD ? "(?<!\\w)(?:" : "^(?:";
    const char *after = extent == REGEX_WORD ? ")(?!\\w)" : ")$";
    AUTO_BUFFER struct buffer inside = translation->text;
    translation->text = (struct buffer){0};
    buffer_append_text(&translation->text, before);
    buffer_append(&translation->text, buffer_data(&inside), buffer_size(&inside));
    buffer_append_text(&translation->text, after);
    translation->is_plain = false;
    translation->needs_unicode |= extent == REGEX_WORD;
}

int regex_translate(const char *text, size_t size, struct regex_options options,
                    struct regex_translation *translation, struct error *error) {
    text = size > 0 ? text : "";
    int result = translate(text, size, options, translation, error);
    if (options.utf8 && !translation->is_utf8) {
        regex_translation_free(translation);
        options.utf8 = false;
        result = translate(text, size, options, translation, error);
    }
    if (options.extent != REGEX_ANYWHERE) {
        confine(translation, options.extent);
    }
    return result;
}

void regex_translation_free(struct regex_translation *translation) {
    buffer_free(&translation->text);
    buffer_free(&translation->plain);
}
