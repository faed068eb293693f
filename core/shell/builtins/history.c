// The list of commands that were typed. It is kept in no file.
#include "shell/builtins/builtins.h"

int builtin_history(struct shell *sh, struct call *call) {
    struct str *history = &sh->history;
    if (flag(call, 'c')) {
        history->size = 0;
        return 0;
    }
    struct strings entries = scratch_strings(sh);
    for (size_t at = 0; at < history->size; at += strlen(history->data + at) + 1) {
        strings_add(&entries, history->data + at);
    }
    int64_t number = (int64_t)entries.count;
    if (flag(call, 's')) {
        struct str entry =
            strings_join(&(struct strings){call->args, call->count, 0, &sh->scratch}, " ");
        str_add(history, entry.data, entry.size + (call->count > 0));
    } else if (flag(call, 'd')) {
        size_t index = !integer_from_text(flag(call, 'd'), &number) ? SIZE_MAX
                       : number < 0                                 ? entries.count + (size_t)number
                                                                    : (size_t)number - 1;
        if (index >= entries.count) {
            return shell_error(sh, "%s: history position out of range", flag(call, 'd'));
        }
        size_t start = entries.items[index] - history->data;
        size_t size = strlen(entries.items[index]) + 1;
        history->size -= size;
        memmove(history->data + start, history->data + start + size, history->size - start);
    } else if (call->count > 0 && !integer_from_text(*call->args, &number)) {
        return shell_error(sh, "%s: numeric argument required", *call->args);
    } else if (call->count > 1) {
        return shell_error(sh, "too many arguments");
    } else {
        for (size_t i = (size_t)number < entries.count ? entries.count - number : 0;
             i < entries.count; i++) {
            shell_print(sh, "%5zu  %s\n", i + 1, entries.items[i]);
        }
    }
    return 0;
}
