// The operators that trim, replace, recase and slice a value. Their operands may assign to the
// parameter, so its value is fetched only after they have been expanded.
#include "shell/arithmetic/arithmetic.h"
#include "shell/expansion/expansion.h"

struct edit {
    struct shell *shell;
    const struct parameter *parameter;
    struct wildcard pattern;
    bool has_pattern;
    enum wildcard_search search;
    const char *replacement;
};

static void add_replacement(const struct edit *edit, struct str *out, const char *match,
                            size_t size) {
    if (!edit->shell->options[OPTION_PATSUB_REPLACEMENT]) {
        str_add_text(out, edit->replacement);
        return;
    }
    for (const char *at = edit->replacement; *at; at++) {
        if (*at == '&') {
            str_add(out, match, size);
            continue;
        }
        at += *at == '\\' && (at[1] == '&' || at[1] == '\\');
        str_add_char(out, *at);
    }
}

static struct str replace(const struct edit *edit, const char *text, size_t size) {
    struct str out = scratch_str(edit->shell);
    size_t at = 0;
    struct wildcard_span found;
    while ((edit->has_pattern || edit->search != LEFTMOST_LONGEST) &&
           wildcard_find(&edit->pattern, text + at, size - at, edit->search, &found)) {
        str_add(&out, text + at, found.start);
        add_replacement(edit, &out, text + at + found.start, found.end - found.start);
        at += found.end;
        if (!edit->parameter->doubled) {
            break;
        }
        size_t skipped = found.end > found.start
                             ? 0
                             : characters_skip(edit->shell->utf8, text + at, size - at, 1);
        str_add(&out, text + at, skipped);
        at += skipped;
        if (at == size) {
            break;
        }
    }
    str_add(&out, text + at, size - at);
    return out;
}

static struct str recase(const struct edit *edit, const char *text, size_t size) {
    struct str out = scratch_str(edit->shell);
    char sign = edit->parameter->variant;
    size_t at = 0;
    while (at < size && (at == 0 || edit->parameter->doubled)) {
        size_t length = characters_skip(edit->shell->utf8, text + at, size - at, 1);
        if (edit->parameter->operand && !wildcard_matches(&edit->pattern, text + at, length)) {
            str_add(&out, text + at, length);
        } else {
            str_add_in_case(&out, edit->shell->utf8, text + at, length,
                            sign == '^'   ? CASE_UPPER
                            : sign == ',' ? CASE_LOWER
                                          : CASE_TOGGLE);
        }
        at += length;
    }
    str_add(&out, text + at, size - at);
    return out;
}

static void apply(const struct edit *edit, const char **text, size_t *size) {
    struct wildcard_span found;
    if (edit->parameter->operation != PARAMETER_TRIM) {
        struct str out = (edit->parameter->operation == PARAMETER_REPLACE ? replace : recase)(
            edit, *text, *size);
        *text = out.data;
        *size = out.size;
    } else if (wildcard_find(&edit->pattern, *text, *size, edit->search, &found)) {
        *text += edit->search <= LONGEST_PREFIX ? found.end : 0;
        *size -= found.end - found.start;
    }
}

static struct edit prepare(struct shell *sh, const struct parameter *parameter) {
    struct edit edit = {
        .shell = sh, .parameter = parameter, .search = LEFTMOST_LONGEST, .replacement = ""};
    const char *pattern = expand_parts(sh, parameter->operand, EXPAND_PATTERN).data;
    if (parameter->operation == PARAMETER_TRIM) {
        edit.search =
            (parameter->variant == '#' ? SHORTEST_PREFIX : SHORTEST_SUFFIX) + parameter->doubled;
    } else if (parameter->operation == PARAMETER_REPLACE) {
        if (!parameter->doubled && (*pattern == '#' || *pattern == '%')) {
            edit.search = *pattern++ == '#' ? LONGEST_PREFIX : LONGEST_SUFFIX;
        }
        edit.replacement = expand_parts(sh, parameter->replacement,
                                        sh->options[OPTION_PATSUB_REPLACEMENT] ? EXPAND_REPLACEMENT
                                                                               : EXPAND_STRING)
                               .data;
    }
    edit.has_pattern = *pattern;
    edit.pattern = wildcard_compile(
        &sh->scratch, pattern, expand_pattern_flags(sh, parameter->operation == PARAMETER_REPLACE));
    return edit;
}

static bool is_undeclared(const struct target *target) {
    return target->place.symbol && !target->place.symbol->variable;
}

struct value parameter_edit(struct shell *sh, const struct parameter *parameter,
                            const struct target *target) {
    if (is_undeclared(target)) {
        return parameter_fetch(sh, target);
    }
    struct edit edit = prepare(sh, parameter);
    struct value value = parameter_fetch(sh, target);
    if (value.is_set && !value.list) {
        apply(&edit, &value.text, &value.size);
    }
    struct strings edited = scratch_strings(sh);
    for (size_t i = 0; i < value.items.count; i++) {
        const char *text = value.items.items[i];
        size_t size = strlen(text);
        apply(&edit, &text, &size);
        strings_add(&edited, pool_copy(&sh->scratch, text, size));
    }
    value.items = edited;
    return value;
}

static void refuse_length(struct shell *sh, const struct parameter *parameter) {
    shell_error(sh, "%s: substring expression < 0", parameter->length->text);
    shell_abandon(sh);
}

static void slice_text(struct shell *sh, const struct parameter *parameter, struct value *value,
                       int64_t offset, int64_t length) {
    int64_t count = offset < 0 || length < 0
                        ? (int64_t)characters_count(sh->utf8, value->text, value->size)
                        : INT64_MAX;
    offset += offset < 0 ? count : 0;
    if (offset < 0 || offset > count) {
        value->size = 0;
        return;
    }
    length += length < 0 ? count - offset : 0;
    if (length < 0) {
        refuse_length(sh, parameter);
        return;
    }
    size_t start = characters_skip(sh->utf8, value->text, value->size, offset);
    value->text += start;
    value->size -= start;
    if (parameter->length) {
        value->size = characters_skip(sh->utf8, value->text, value->size, length);
    }
}

static struct strings slice_array(struct shell *sh, const struct array *array, int64_t offset,
                                  int64_t length) {
    struct strings items = scratch_strings(sh);
    struct array_cursor cursor = {0};
    if (offset < 0) {
        offset = (int64_t)((uint64_t)offset +
                           (array->associative ? array->count + 1 : (uint64_t)array_end(array)));
    }
    if (offset < 0) {
        return items;
    }
    if (!array->associative) {
        cursor = array_seek(array, offset);
    }
    // In an associative array, both 0 and 1 mean the first element.
    while (array->associative && --offset > 0 && array_next(array, &cursor)) {
    }
    for (const struct element *element; length-- > 0 && (element = array_next(array, &cursor));) {
        strings_add(&items, str_text(&element->value));
    }
    return items;
}

static struct strings slice_arguments(struct shell *sh, int64_t offset, int64_t length) {
    struct strings items = scratch_strings(sh);
    int64_t count = (int64_t)sh->arguments.count;
    offset += offset < 0 ? count + 1 : 0;
    for (; offset >= 0 && offset <= count && length-- > 0; offset++) {
        strings_add(&items, offset ? sh->arguments.items[offset - 1] : sh->name);
    }
    return items;
}

struct value parameter_slice(struct shell *sh, const struct parameter *parameter,
                             const struct target *target) {
    if (is_undeclared(target)) {
        return parameter_fetch(sh, target);
    }
    int64_t offset;
    int64_t length = INT64_MAX;
    sh->builtin_name = target->name;
    bool evaluated = arith_evaluate(sh, parameter->offset, &offset) &&
                     (!parameter->length || arith_evaluate(sh, parameter->length, &length));
    sh->builtin_name = NULL;
    if (!evaluated) {
        shell_abandon_arithmetic(sh);
        return value_of_text(NULL);
    }
    const struct variable *variable = target->place.symbol && target->place.all
                                          ? variable_current(sh, target->place.symbol)
                                          : NULL;
    if ((variable && variable->array) ||
        (!target->place.symbol && is_one_of(*target->name, "@*"))) {
        int64_t most = length < 0 ? 1 : length;
        struct value value = {.list = (char)(variable ? target->place.all : *target->name),
                              .items = variable ? slice_array(sh, variable->array, offset, most)
                                                : slice_arguments(sh, offset, most)};
        if (length < 0 && (value.items.count > 0 || offset == (int64_t)sh->arguments.count + 1)) {
            refuse_length(sh, parameter);
        }
        return value;
    }
    struct value value = parameter_fetch(sh, target);
    if (value.items.count > 0) {
        value = value_of_text(value.items.items[0]);
    }
    if (value.is_set) {
        slice_text(sh, parameter, &value, offset, length);
    }
    return value;
}
