// set -x
#include "base/file.h"
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"
#include "shell/support/quoting.h"

#include <unistd.h>

void trace_line(struct shell *sh, const char *text) {
    const char *prefix = variable_get(sh, "PS4");
    sh->options[OPTION_XTRACE] = false;
    prefix = expand_prompt(sh, prefix ? prefix : "");
    sh->options[OPTION_XTRACE] = true;
    struct str line = scratch_str(sh);
    for (int i = 0; i < sh->trace_depth; i++) {
        str_add(&line, prefix, characters_skip(sh->utf8, prefix, strlen(prefix), 1));
    }
    str_format(&line, "%s%s\n", prefix, text);
    const char *chosen = variable_get(sh, "BASH_XTRACEFD");
    int64_t fd;
    bool is_usable = chosen && integer_from_text(chosen, &fd) && fd == (int)fd &&
                     redirect_fd_is_open(sh, (int)fd);
    file_write_all(is_usable ? (int)fd : STDERR_FILENO, line.data, line.size);
}

void trace_words(struct shell *sh, const struct strings *words) {
    struct str text = scratch_str(sh);
    for (size_t i = 0; i < words->count; i++) {
        str_add_text(&text, i ? " " : "");
        str_add_quoted(&text, words->items[i], QUOTING_TRACE, sh->utf8);
    }
    trace_line(sh, str_text(&text));
}

void trace_assignment(struct shell *sh, const struct assignment *assignment, const char *value) {
    struct str text = scratch_str(sh);
    str_format(&text, "%s%s=", assignment->name.text, assignment->append ? "+" : "");
    if (*value) {
        str_add_quoted(&text, value, QUOTING_TRACE, sh->utf8);
    }
    trace_line(sh, text.data);
}
