// tar --transform, whose expressions are sed's.
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/formats/tar.h"
#include "utilities/path.h"
#include "utilities/sed/sed.h"
#include "utilities/utility.h"

#include <ctype.h>

struct transform {
    struct script script;
    bool skips[TAR_NAME_KINDS];
};

// Removes the flags that only tar has from the end of an expression. True if there were any.
static bool take_own_flags(char *text, struct transform *transform, struct dialect *dialect) {
    static const char kinds[] = "rsh"; // as in enum tar_name_kind; a capital means "not"
    char *flags = text[0] && text[1] ? strrchr(text, text[1]) + 1 : text;
    char *kept = flags;
    for (; *flags; flags++) {
        const char *kind = strchr(kinds, tolower((unsigned char)*flags));
        if (kind) {
            transform->skips[kind - kinds] = *kind != *flags;
        } else if (*flags == 'x') {
            dialect->is_extended = true;
        } else {
            *kept++ = *flags;
        }
    }
    *kept = '\0';
    return kept != flags;
}

static bool only_substitutes(const struct script *script) {
    for (size_t i = 0; i < script->count; i++) {
        const struct command *command = &script->commands[i];
        if (command->name != 's' || command->first.kind || command->substitution.prints) {
            return false;
        }
    }
    return true;
}

void tar_add_transform(struct tar *tar, const char *expression) {
    AUTO_FREE char *text = memory_copy_text(expression);
    struct dialect dialect = {.is_sandboxed = true, .utf8 = utf8_is_enabled()};
    struct transform transform = {0};
    bool has_own_flags = take_own_flags(text, &transform, &dialect);
    struct error error;
    if (sed_parse(&transform.script, text, strlen(text), dialect, &error, &(size_t){0}) < 0 ||
        !only_substitutes(&transform.script)) {
        utility_fail("Invalid transform expression: %s", expression);
    }
    if (has_own_flags && transform.script.count > 1) {
        utility_fail("An expression with x, r, s or h needs a --transform of its own");
    }
    buffer_append(&tar->transforms, &transform, sizeof transform);
}

char *tar_transform(const struct tar *tar, const char *name, enum tar_name_kind kind) {
    const struct transform *transforms = (const void *)buffer_data(&tar->transforms);
    size_t count = buffer_size(&tar->transforms) / sizeof *transforms;
    if (count == 0) {
        return memory_copy_text(name);
    }
    struct sed sed = {.settings.dialect.utf8 = utf8_is_enabled()};
    span_keep(
        (struct span){(char *)name, kind == TAR_MEMBER ? path_trimmed_size(name) : strlen(name)},
        &sed.pattern.text);
    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < transforms[i].script.count && !transforms[i].skips[kind]; j++) {
            sed_substitute(&sed, &transforms[i].script.commands[j]);
        }
    }
    buffer_free(&sed.scratch);
    buffer_append_byte(&sed.pattern.text, '\0');
    return sed.pattern.text.block;
}
