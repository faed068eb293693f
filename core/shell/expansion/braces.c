// Brace expansion, which works on a word's text before anything else does.
#include "shell/expansion/expansion.h"

#include <inttypes.h>
#include <sys/param.h>

// For each { the offset of its }, and for each { and comma that of the next comma or } beside it.
struct braces {
    struct shell *shell;
    const char *text;
    size_t *close;
    size_t *next;
};

static void pair_braces(struct braces *b, size_t size) {
    struct pool *pool = &b->shell->scratch;
    b->close = pool_zeroed(pool, (size + 1) * sizeof(size_t));
    b->next = pool_zeroed(pool, (size + 1) * sizeof(size_t));
    struct opening {
        size_t brace;
        size_t last;
    } *open = pool_take(pool, size * sizeof *open);
    size_t depth = 0;
    for (size_t at = 0; at < size;) {
        char c = b->text[at];
        if (c == '{') {
            open[depth++] = (struct opening){at, at};
        } else if ((c == ',' || c == '}') && depth > 0) {
            struct opening *top = &open[depth - 1];
            b->next[top->last] = at;
            top->last = at;
            if (c == '}') {
                b->close[top->brace] = at;
                depth--;
            }
        }
        bool nests = is_one_of(c, "\\'\"`$") || (is_one_of(c, "<>") && b->text[at + 1] == '(');
        size_t extent = nests ? syntax_extent(b->shell, b->text + at, size - at, false) : 0;
        at += extent ? extent : 1;
    }
}

static bool is_within_limit(struct shell *sh, uint64_t count) {
    if (count > LIMIT_BRACE_WORDS && !sh->unwind) {
        shell_error(sh, "brace expansion: more than %d words", LIMIT_BRACE_WORDS);
        shell_unwind(sh, UNWIND_COMMAND, 1);
    }
    return !sh->unwind;
}

static bool is_padded(const char *number) {
    const char *digits = number + (*number == '-');
    return digits[0] == '0' && digits[1];
}

// Reads FIRST..LAST or FIRST..LAST..STEP. False if the text is neither.
static bool expand_sequence(struct shell *sh, const char *text, size_t size, struct strings *out) {
    enum { LONGEST = 256 };
    char *first = pool_copy(&sh->scratch, text, size < LONGEST ? size : 0);
    char *last = strstr(first, "..");
    if (!last) {
        return false;
    }
    *last = '\0';
    last += 2;
    char *rest = strstr(last, "..");
    int64_t from = (unsigned char)*first;
    int64_t to = (unsigned char)*last;
    int64_t step = 1;
    if (rest) {
        *rest = '\0';
    }
    bool letters = is_letter(*first) && !first[1] && is_letter(*last) && !last[1];
    if ((rest && !integer_from_text(rest + 2, &step)) ||
        !(letters || (integer_from_text(first, &from) && integer_from_text(last, &to)))) {
        return false;
    }
    uint64_t stride = step == 0 ? 1 : step < 0 ? -(uint64_t)step : (uint64_t)step;
    uint64_t steps =
        (from < to ? (uint64_t)to - (uint64_t)from : (uint64_t)from - (uint64_t)to) / stride;
    int width = is_padded(first) || is_padded(last) ? (int)MAX(strlen(first), strlen(last)) : 0;
    for (uint64_t i = 0; i <= steps && is_within_limit(sh, steps + (steps < UINT64_MAX)); i++) {
        int64_t number = (int64_t)((uint64_t)from + (from < to ? i * stride : -(i * stride)));
        if (letters) {
            strings_add(out,
                        number == '\\' ? "''" : pool_copy(&sh->scratch, &(char){(char)number}, 1));
        } else {
            strings_add(out, width ? scratch_format(sh, "%0*" PRId64, width, number)
                                   : scratch_integer(sh, number));
        }
    }
    return true;
}

static uint64_t total_size(const struct strings *texts) {
    uint64_t size = 0;
    for (size_t i = 0; i < texts->count; i++) {
        size += strlen(texts->items[i]);
    }
    return size;
}

// Each of `heads`, then the text between, then each of `tails`.
static struct strings combine(struct shell *sh, const struct strings *heads, const char *between,
                              size_t size, const struct strings *tails) {
    struct strings all = scratch_strings(sh);
    if (heads->count == 1 && !*heads->items[0] && size == 0) {
        return *tails;
    }
    if (size == 0 && tails->count == 1 && !*tails->items[0]) {
        return *heads;
    }
    if (is_within_limit(sh, heads->count * tails->count) &&
        (total_size(heads) + heads->count * size) * tails->count +
                total_size(tails) * heads->count >
            LIMIT_BRACE_BYTES) {
        shell_unwind(sh, UNWIND_COMMAND,
                     shell_error(sh, "brace expansion: more than %d bytes", LIMIT_BRACE_BYTES));
    }
    for (size_t i = 0; i < heads->count && !sh->unwind; i++) {
        for (size_t j = 0; j < tails->count; j++) {
            char *text = pool_take(&sh->scratch,
                                   strlen(heads->items[i]) + size + strlen(tails->items[j]) + 1);
            stpcpy(mempcpy(stpcpy(text, heads->items[i]), between, size), tails->items[j]);
            strings_add(&all, text);
        }
    }
    return all;
}

static struct strings expand_range(const struct braces *b, size_t start, size_t end) {
    struct shell *sh = b->shell;
    struct strings nothing = scratch_strings(sh);
    strings_add(&nothing, "");
    struct strings results = nothing;
    for (size_t at = start; at < end && !sh->unwind && shell_has_stack(sh); at++) {
        size_t close = b->close[at];
        struct strings choices = scratch_strings(sh);
        if (!close || (b->next[at] == close &&
                       !expand_sequence(sh, b->text + at + 1, close - at - 1, &choices))) {
            continue;
        }
        for (size_t comma = at; b->next[at] != close && comma != close; comma = b->next[comma]) {
            struct strings inner = expand_range(b, comma + 1, b->next[comma]);
            for (size_t i = 0;
                 i < inner.count && is_within_limit(sh, choices.count + inner.count - i); i++) {
                strings_add(&choices, inner.items[i]);
            }
        }
        results = combine(sh, &results, b->text + start, at - start, &choices);
        at = close;
        start = close + 1;
    }
    return combine(sh, &results, b->text + start, end - start, &nothing);
}

struct strings brace_expand(struct shell *sh, const char *text) {
    struct braces b = {.shell = sh, .text = text};
    size_t size = strlen(text);
    pair_braces(&b, size);
    return expand_range(&b, 0, size);
}
