#include "search/rules.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "search/glob.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

enum { MOST_BYTES = 8 << 20 };

struct rule {
    uint32_t glob; // an offset into `globs`
    char last;     // the byte that a name must end in, or 0; it turns most names away at once
    bool anchored; // matches the whole path, not just the name
    bool negated;
    bool directories_only;
};

int rules_add(struct rules *rules, const char *line, struct error *error) {
    struct rule rule = {.negated = *line == '!'};
    line += rule.negated;
    rule.anchored = *line == '/';
    AUTO_FREE char *glob = memory_copy_text(line + rule.anchored);
    size_t length = strlen(glob);
    rule.directories_only = length > 0 && glob[length - 1] == '/';
    glob[length - rule.directories_only] = '\0';
    size_t skipped = 0;
    if (strncmp(glob, "**/", 3) == 0 && !strpbrk(glob + 3, "/{")) { // the same as a bare name
        skipped = 3;
        rule.anchored = false;
    } else {
        rule.anchored |= strchr(glob, '/') != NULL;
    }
    size_t offset = buffer_size(&rules->globs);
    if (glob_expand(glob + skipped, &rules->globs, error) < 0) {
        return -1;
    }
    for (; offset < buffer_size(&rules->globs); offset += length + 1) {
        const char *alternative = buffer_data(&rules->globs) + offset;
        length = strlen(alternative);
        rule.glob = (uint32_t)offset;
        if (length > 0) {
            rule.last = strchr("*?]", alternative[length - 1]) ? '\0' : alternative[length - 1];
            buffer_append(&rules->list, &rule, sizeof rule);
        }
    }
    return 0;
}

static void trim_end(char *line) {
    char *end = line + strlen(line);
    while (end > line && isspace((unsigned char)end[-1]) &&
           !(end[-1] == ' ' && end - line > 1 && end[-2] == '\\')) {
        *--end = '\0';
    }
}

bool rules_add_file(struct rules *rules, char *text) {
    text += strncmp(text, UTF8_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
    for (char *line; (line = strsep(&text, "\n"));) {
        if (buffer_size(&rules->globs) + buffer_size(&rules->list) > MOST_BYTES) {
            return false;
        }
        trim_end(line);
        if (*line && *line != '#') {
            struct error ignored;
            rules_add(rules, line, &ignored);
        }
    }
    return true;
}

enum verdict rules_judge(const struct rules *rules, const char *path, const char *name,
                         bool is_directory) {
    size_t count = buffer_size(&rules->list) / sizeof(struct rule);
    const struct rule *list = (const struct rule *)buffer_data(&rules->list);
    char last = count > 0 && *name ? name[strlen(name) - 1] : '\0';
    while (count-- > 0) {
        const struct rule *rule = &list[count];
        if ((!rule->last || rule->last == last) && (is_directory || !rule->directories_only) &&
            glob_matches(buffer_data(&rules->globs) + rule->glob, rule->anchored ? path : name)) {
            return rule->negated ? VERDICT_NEGATED : VERDICT_MATCHED;
        }
    }
    return VERDICT_NONE;
}

void rules_drop_catch_alls(struct rules *rules, const char *folder) {
    static const char name[] = "\1\2\3\4\5\6\7"; // only a wildcard matches it
    AUTO_BUFFER struct buffer path = {0};
    buffer_append_text(&path, folder);
    buffer_append(&path, name, sizeof name);
    struct buffer kept = {0};
    const struct rule *list = (const struct rule *)buffer_data(&rules->list);
    for (size_t i = 0; i < buffer_size(&rules->list) / sizeof *list; i++) {
        const char *glob = buffer_data(&rules->globs) + list[i].glob;
        if (list[i].negated || !glob_matches(glob, list[i].anchored ? buffer_data(&path) : name)) {
            buffer_append(&kept, &list[i], sizeof *list);
        }
    }
    buffer_free(&rules->list);
    rules->list = kept;
}

void rules_free(struct rules *rules) {
    buffer_free(&rules->globs);
    buffer_free(&rules->list);
}
