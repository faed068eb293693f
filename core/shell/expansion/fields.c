// Gathers expanded text into fields, splitting it as it arrives.
#include "shell/expansion/expansion.h"

const struct separators *separators_current(struct shell *sh) {
    struct separators *separators = &sh->separators;
    if (separators->current) {
        return separators;
    }
    const char *text = variable_get(sh, "IFS");
    text = text ? text : " \t\n";
    size_t size = strlen(text);
    str_set(&separators->text, text, size);
    memset(separators->classes, NOT_SEPARATOR, sizeof separators->classes);
    separators->multibyte = false;
    for (size_t i = 0; i < size; i++) {
        separators->classes[(unsigned char)text[i]] =
            is_one_of(text[i], " \t\n\r\f\v") ? SEPARATOR_SPACE : SEPARATOR_OTHER;
        separators->multibyte |= sh->utf8 && text[i] & 0x80;
    }
    *(char *)mempcpy(separators->first, text, characters_skip(sh->utf8, text, size, 1)) = '\0';
    separators->current = true;
    return separators;
}

enum separator_class separator_multibyte(const struct separators *separators, const char *text,
                                         size_t size, size_t *length) {
    *length = characters_skip(true, text, size, 1);
    return memmem(separators->text.data, separators->text.size, text, *length) ? SEPARATOR_OTHER
                                                                               : NOT_SEPARATOR;
}

// With NULL for `special`, all punctuation gets a backslash.
static void add_escaped(struct str *out, const char *text, size_t size, const char *special) {
    for (size_t i = 0; i < size; i++) {
        if (special ? is_one_of(text[i], special)
                    : !is_name_part(text[i]) && text[i] != '/' && !(text[i] & 0x80)) {
            str_add_char(out, '\\');
        }
        str_add_char(out, text[i]);
    }
}

static const char *field_as_pattern(const struct expansion *x) {
    struct str pattern = scratch_str(x->shell);
    size_t at = 0;
    for (size_t i = 0; i < x->quoted_spans.size; i += sizeof(struct wildcard_span)) {
        const struct wildcard_span *span = (const struct wildcard_span *)(x->quoted_spans.data + i);
        str_add(&pattern, x->text.data + at, span->start - at);
        add_escaped(&pattern, x->text.data + span->start, span->end - span->start, NULL);
        at = span->end;
    }
    str_add(&pattern, x->text.data + at, x->text.size - at);
    return pattern.data;
}

// False if the field stays as it is.
static bool expand_file_names(struct expansion *x) {
    struct shell *sh = x->shell;
    const char *pattern = field_as_pattern(x);
    if (!wildcard_is_pattern(pattern, expand_pattern_flags(sh, false))) {
        return false;
    }
    if (paths_expand(sh, pattern, x->fields) > 0) {
        return true;
    }
    if (sh->options[OPTION_FAILGLOB]) {
        shell_error(sh, "no match: %s", x->text.data);
        shell_unwind(sh, sh->options[OPTION_ERREXIT] ? UNWIND_EXIT : UNWIND_COMMAND, 1);
    }
    return sh->options[OPTION_NULLGLOB];
}

void field_end(struct expansion *x) {
    if (!x->started) {
        return;
    }
    if (!x->has_wildcards || x->shell->options[OPTION_NOGLOB] || x->shell->unwind ||
        !expand_file_names(x)) {
        strings_add(x->fields, str_text(&x->text));
    }
    x->text = scratch_str(x->shell);
    x->quoted_spans.size = 0;
    x->started = x->has_wildcards = x->after_space = false;
}

static void add_unquoted(struct expansion *x, const char *text, size_t size) {
    if (size == 0) {
        return;
    }
    str_add(&x->text, text, size);
    for (size_t i = 0; i < size; i++) {
        x->has_wildcards |= text[i] == '*' || text[i] == '?' || text[i] == '[' || text[i] == '(';
    }
    x->started = true;
}

static void add_split(struct expansion *x, const char *text, size_t size) {
    const struct separators *separators = separators_current(x->shell);
    size_t start = 0;
    for (size_t at = 0, length; at < size; at += length) {
        enum separator_class class = separator_at(separators, text + at, size - at, &length);
        if (class == NOT_SEPARATOR) {
            continue;
        }
        add_unquoted(x, text + start, at - start);
        start = at + length;
        bool after_space = class == SEPARATOR_SPACE && (x->started || x->after_space);
        x->started |= class == SEPARATOR_OTHER && !x->after_space;
        field_end(x);
        x->after_space = after_space;
    }
    add_unquoted(x, text + start, size - start);
}

// What is expanded within a subscript gets backslashes, as the subscript is expanded again.
static void add_to_arithmetic(struct expansion *x, const char *text, size_t size,
                              enum origin origin) {
    for (size_t i = 0; origin == FROM_SOURCE && i < size; i++) {
        x->open_brackets += (text[i] == '[') - (text[i] == ']');
    }
    if (origin != FROM_SOURCE && x->open_brackets > 0) {
        add_escaped(&x->text, text, size, "[]$`\\'\"~");
    } else {
        str_add(&x->text, text, size);
    }
}

// Within a bracket expression a backslash would be a member.
static void add_to_regex(struct expansion *x, const char *text, size_t size, enum origin origin) {
    if (origin == FROM_QUOTES && x->open_brackets == 0) {
        add_escaped(&x->text, text, size, "\\.[*^$+?(){|");
        return;
    }
    str_add(&x->text, text, size);
    const char *all = x->text.data;
    for (size_t at = x->text.size - size; origin != FROM_QUOTES && at < x->text.size; at++) {
        bool is_first =
            at > 0 && (all[at - 1] == '[' || (at > 1 && all[at - 1] == '^' && all[at - 2] == '['));
        if (all[at] == '\\' && x->open_brackets == 0) {
            at++;
        } else if (all[at] == '[' && (x->open_brackets == 0 || all[at + 1] == ':')) {
            x->open_brackets++;
        } else if (all[at] == ']' && x->open_brackets > 0 && !is_first) {
            x->open_brackets--;
        }
    }
}

void field_add(struct expansion *x, const char *text, size_t size, enum origin origin) {
    if (x->mode == EXPAND_FIELDS) {
        if (origin == FROM_SOURCE) {
            add_unquoted(x, text, size);
        } else if (origin == FROM_EXPANSION) {
            add_split(x, text, size);
        } else if (size > 0) {
            struct wildcard_span span = {x->text.size, x->text.size + size};
            str_add(&x->quoted_spans, (const char *)&span, sizeof span);
            str_add(&x->text, text, size);
            x->started = true;
        }
    } else if (x->mode == EXPAND_ARITHMETIC) {
        add_to_arithmetic(x, text, size, origin);
    } else if (x->mode == EXPAND_REGEX) {
        add_to_regex(x, text, size, origin);
    } else if (x->mode == EXPAND_STRING || origin != FROM_QUOTES) {
        str_add(&x->text, text, size);
    } else {
        add_escaped(&x->text, text, size, x->mode == EXPAND_PATTERN ? NULL : "\\&");
    }
}

void field_add_value(struct expansion *x, const struct value *value, bool quoted) {
    enum origin origin = quoted ? FROM_QUOTES : FROM_EXPANSION;
    if (!value->list) {
        field_add(x, value->text, value->size, origin);
        return;
    }
    const char *between =
        value->list == '*' || x->mode == EXPAND_FIELDS ? separators_current(x->shell)->first : " ";
    bool stay_apart = x->mode == EXPAND_FIELDS && (quoted ? value->list == '@' : !*between);
    x->saw_empty_list |= stay_apart && value->items.count == 0;
    for (size_t i = 0; i < value->items.count; i++) {
        if (i > 0 && stay_apart) {
            field_end(x);
        } else if (i > 0) {
            field_add(x, between, strlen(between), origin);
        }
        field_add(x, value->items.items[i], strlen(value->items.items[i]), origin);
        x->started |= quoted;
    }
}
