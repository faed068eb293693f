#include "utilities/text/sort_key.h"

#include "base/ascii.h"
#include "utilities/text/sort_order.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/random.h>

int sort_parse_separator(const char *text) {
    if (strcmp(text, "\\0") == 0) {
        return '\0';
    }
    if (strlen(text) != 1) {
        utility_fail(*text ? "multi-character tab '%s'" : "empty tab%s", text);
    }
    return (unsigned char)*text;
}

void sort_key_modify(struct sort_key *key, char letter) {
    char old_order = key->order;
    key->has_modifiers = true;
    switch (letter) {
    case 'f': key->folds_case = true; return;
    case 'r': key->reversed = true; return;
    case 'd': key->filter = 'd'; break;
    case 'i': key->filter = key->filter ? key->filter : 'i'; break;
    default: key->order = letter;
    }
    char rival = old_order && old_order != key->order ? old_order
                 : is_one_of(key->order, "ghMn")      ? key->filter
                                                      : '\0';
    if (rival) {
        utility_fail("options '-%c%c' are incompatible", rival, key->order);
    }
}

static _Noreturn void refuse_key(const char *cause, const char *text) {
    utility_fail("%s: invalid field specification '%s'", cause, text);
}

static int64_t parse_number(char **at, const char *text) {
    if (!is_digit(**at)) {
        refuse_key("invalid number", text);
    }
    return strtoll(*at, at, 10);
}

static char *parse_position(struct sort_key *key, struct sort_position *position, char *at,
                            const char *text) {
    if ((position->field = parse_number(&at, text)) == 0) {
        refuse_key("field number is zero", text);
    }
    if (*at == '.') {
        at++;
        position->character = parse_number(&at, text);
    }
    for (; is_one_of(*at, "bdfghiMnRrV"); at++) {
        if (*at == 'b') {
            position->skips_blanks = key->has_modifiers = true;
        } else {
            sort_key_modify(key, *at);
        }
    }
    return at;
}

void sort_keys_add(struct sort_keys *keys, const char *text) {
    struct sort_key key = {.start.character = 1};
    char *at = parse_position(&key, &key.start, (char *)text, text);
    if (key.start.character == 0) {
        refuse_key("character offset is zero", text);
    }
    if (*at == ',') {
        at = parse_position(&key, &key.end, at + 1, text);
    }
    if (*at) {
        refuse_key("stray character in field spec", text);
    }
    buffer_append(&keys->list, &key, sizeof key);
}

static struct sort_key *first_key(const struct sort_keys *keys) {
    return (struct sort_key *)buffer_data(&keys->list);
}

static size_t key_count(const struct sort_keys *keys) {
    return buffer_size(&keys->list) / sizeof(struct sort_key);
}

void sort_keys_finish(struct sort_keys *keys, const struct sort_key *options) {
    if (key_count(keys) == 0 &&
        (options->order || options->filter || options->folds_case || options->start.skips_blanks)) {
        sort_keys_add(keys, "1");
    }
    for (size_t i = 0; i < key_count(keys); i++) {
        struct sort_key *key = first_key(keys) + i;
        if (!key->has_modifiers) {
            struct sort_key own = *key;
            *key = *options;
            key->start = own.start;
            key->end = own.end;
            key->start.skips_blanks = key->end.skips_blanks = options->start.skips_blanks;
        }
        if (key->order == 'R' && getentropy(&keys->salt, sizeof keys->salt) < 0) {
            utility_fail("no source of randomness");
        }
    }
}

static char *field_end(int separator, char *at, char *limit) {
    if (separator != SORT_BLANKS) {
        char *found = memchr(at, separator, (size_t)(limit - at));
        return found ? found : limit;
    }
    at = sort_skip_blanks(at, limit);
    while (at < limit && !sort_is_blank(*at)) {
        at++;
    }
    return at;
}

static char *skip_fields(int separator, char *at, char *limit, int64_t count) {
    for (; count > 0 && at < limit; count--) {
        at = field_end(separator, at, limit);
        at += separator != SORT_BLANKS && at < limit;
    }
    return at;
}

static char *advance(char *at, char *limit, bool skips_blanks, int64_t count) {
    at = skips_blanks ? sort_skip_blanks(at, limit) : at;
    return at + MIN(count, limit - at);
}

static struct span locate(const struct sort_key *key, int separator, struct span line) {
    char *limit = line.data + line.size;
    char *field = skip_fields(separator, line.data, limit, key->start.field - 1);
    char *start = advance(field, limit, key->start.skips_blanks, key->start.character - 1);
    char *end = limit;
    if (key->end.field > 0) {
        end = key->end.field >= key->start.field
                  ? skip_fields(separator, field, limit, key->end.field - key->start.field)
                  : skip_fields(separator, line.data, limit, key->end.field - 1);
        end = key->end.character == 0
                  ? field_end(separator, end, limit)
                  : advance(end, limit, key->end.skips_blanks, key->end.character);
    }
    return (struct span){start, end > start ? (size_t)(end - start) : 0};
}

// A copy that ends in a NUL.
static struct span filter(const struct sort_key *key, struct span text, struct buffer *scratch) {
    struct span kept = {buffer_reserve(scratch, text.size + 1), 0};
    for (size_t i = 0; i < text.size; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (!key->filter ||
            (key->filter == 'i' ? isprint(byte) : isalnum(byte) || sort_is_blank((char)byte))) {
            kept.data[kept.size++] = (char)(key->folds_case ? toupper(byte) : byte);
        }
    }
    kept.data[kept.size] = '\0';
    return kept;
}

void sort_keys_encode(struct sort_keys *keys, struct span line, struct buffer *encoded) {
    for (size_t i = 0; i < key_count(keys); i++) {
        const struct sort_key *key = first_key(keys) + i;
        struct span text = locate(key, keys->separator, line);
        if (key->filter || key->folds_case || key->order == 'g') {
            text = filter(key, text, &keys->scratch);
        }
        char *start = buffer_reserve(encoded, sort_order_room(text.size));
        char *end = sort_order_encode(key->order, text, keys->salt, start);
        if (key->reversed) {
            sort_order_invert(start, end);
        }
        buffer_commit(encoded, (size_t)(end - start));
    }
}
