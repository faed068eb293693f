#include <sys/param.h>

#include "utilities/awk/awk.h"

#include "base/utf8.h"

enum { SHORTEST_BOOKMARKED = 128 };

static bool is_bytes(const struct awk *awk, const struct text *text) {
    struct string *owner = text->owner;
    if (awk->program.utf8 && owner->alphabet == ALPHABET_UNKNOWN) {
        owner->alphabet = utf8_is_ascii(owner->data, owner->size) ? ALPHABET_ASCII : ALPHABET_WIDER;
    }
    return !awk->program.utf8 || owner->alphabet == ALPHABET_ASCII;
}

static struct bookmark *bookmark_for(struct awk *awk, const struct text *text) {
    struct bookmark *bookmark = &awk->bookmark;
    if (bookmark->text.data != text->data || bookmark->text.size != text->size) {
        string_retain(text->owner);
        text_release(&bookmark->text);
        *bookmark = (struct bookmark){*text, .length = utf8_count(text->data, text->size)};
    }
    return bookmark;
}

size_t awk_length(struct awk *awk, const struct text *text) {
    if (is_bytes(awk, text)) {
        return text->size;
    }
    return text->size < SHORTEST_BOOKMARKED ? utf8_count(text->data, text->size)
                                            : bookmark_for(awk, text)->length;
}

size_t awk_offset(struct awk *awk, const struct text *text, size_t position) {
    if (position >= text->size || is_bytes(awk, text)) {
        return MIN(position, text->size);
    }
    if (text->size < SHORTEST_BOOKMARKED) {
        return utf8_offset(text->data, text->size, position);
    }
    struct bookmark *bookmark = bookmark_for(awk, text);
    if (position < bookmark->characters) {
        bookmark->characters = bookmark->bytes = 0;
    }
    bookmark->bytes += utf8_offset(text->data + bookmark->bytes, text->size - bookmark->bytes,
                                   position - bookmark->characters);
    bookmark->characters = position;
    return bookmark->bytes;
}
