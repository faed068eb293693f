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

static void trace_list(struct shell *sh, const struct list_argument *list) {
    struct str text = scratch_str(sh);
    str_add(&text, list->argument, strcspn(list->argument, "(") + 1);
    for (const struct list_item *item = list->items; item; item = item->next) {
        if (item->key) {
            str_add_char(&text, '[');
            str_add_quoted(&text, item->key, QUOTING_SINGLE, sh->utf8);
            str_add_text(&text, "]=");
        }
        str_add_quoted(&text, item->value, QUOTING_SINGLE, sh->utf8);
        str_add_text(&text, item->next ? " " : "");
    }
    str_add_char(&text, ')');
    trace_line(sh, text.data);
}

void trace_call(struct shell *sh, const struct call *call) {
    struct str text = scratch_str(sh);
    str_add_quoted(&text, call->name, QUOTING_TRACE, sh->utf8);
    for (const char **argument = call->args; *argument; argument++) {
        const struct list_argument *list = call_find_list(call, *argument);
        str_add_char(&text, ' ');
        if (list) {
            trace_list(sh, list);
            str_add(&text, *argument, name_length(*argument));
        } else {
            str_add_quoted(&text, *argument, QUOTING_TRACE, sh->utf8);
        }
    }
    trace_line(sh, text.data);
}

void trace_assignment(struct shell *sh, const struct assignment *assignment, const char *value) {
    struct str text = scratch_str(sh);
    str_format(&text, "%s%s=", assignment->name.text, assignment->append ? "+" : "");
    if (*value) {
        str_add_quoted(&text, value, QUOTING_TRACE, sh->utf8);
    }
    trace_line(sh, text.data);
}
