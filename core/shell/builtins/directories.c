// cd, pwd, pushd, popd and dirs.
#include "shell/builtins/builtins.h"

#include <limits.h>
#include <unistd.h>

static bool is_explicit(const char *path) {
    size_t dots = strspn(path, ".");
    return dots <= 2 && (path[dots] == '/' || !path[dots]);
}

static int change(struct shell *sh, const char *path, bool physical, bool announce) {
    const char *search = is_explicit(path) ? NULL : variable_get(sh, "CDPATH");
    struct strings candidates =
        search && *search ? program_candidates(sh, path, search) : scratch_strings(sh);
    size_t tried = 0;
    while (tried < candidates.count && !directory_change(sh, candidates.items[tried], physical)) {
        tried++;
        search = strchrnul(search, ':') + 1;
    }
    if (tried < candidates.count) {
        announce |= *search && *search != ':';
    } else if (!directory_change(sh, *path ? path : ".", physical)) {
        const char *named =
            sh->options[OPTION_CDABLE_VARS] && is_name(path) ? variable_get(sh, path) : NULL;
        if (!named || !directory_change(sh, pool_copy_text(&sh->scratch, named), physical)) {
            return shell_system_error(sh, path);
        }
        announce = true;
    }
    if (announce) {
        shell_print(sh, "%s\n", directory_current(sh));
    }
    return 0;
}

int builtin_cd(struct shell *sh, struct call *call) {
    if (call->count > 1) {
        return shell_error(sh, "too many arguments");
    }
    const char *variable = call->count == 0              ? "HOME"
                           : same_text(*call->args, "-") ? "OLDPWD"
                                                         : NULL;
    const char *path = variable ? variable_get(sh, variable) : *call->args;
    if (!path) {
        return shell_error(sh, "%s not set", variable);
    }
    return change(sh, pool_copy_text(&sh->scratch, path),
                  flag(call, 'P') || (sh->options[OPTION_PHYSICAL] && !flag(call, 'L')),
                  variable && call->count > 0);
}

int builtin_pwd(struct shell *sh, struct call *call) {
    char buffer[PATH_MAX];
    bool physical = flag(call, 'P') || (sh->options[OPTION_PHYSICAL] && !flag(call, 'L')) ||
                    *directory_current(sh) != '/';
    const char *path = physical ? getcwd(buffer, sizeof buffer) : directory_current(sh);
    if (!path) {
        return shell_system_error(sh, "error retrieving current directory");
    }
    shell_print(sh, "%s\n", path);
    return 0;
}

struct stack_request {
    char letters[8];
    const char *position;
    size_t index;
};

// Takes options, and +N or -N. Returns a status.
static int read_request(struct shell *sh, struct call *call, const char *letters, size_t depth,
                        struct stack_request *request) {
    *request = (struct stack_request){0};
    while (call->count > 0 && is_one_of(**call->args, "-+") && (*call->args)[1]) {
        const char *word = call_shift(call);
        int64_t number;
        if (same_text(word, "--")) {
            break;
        }
        if (*word == '-' && is_one_of(word[1], letters) && !word[2]) {
            if (!strchr(request->letters, word[1])) {
                request->letters[strlen(request->letters)] = word[1];
            }
        } else if (!is_digit(word[1]) || !integer_from_text(word + 1, &number)) {
            shell_error(sh, "%s: invalid number", word);
            return call_usage(sh, call);
        } else if ((size_t)number >= depth) {
            return depth == 1 ? shell_error(sh, "directory stack empty")
                              : shell_error(sh, "%s: directory stack index out of range", word);
        } else {
            request->position = word;
            request->index = *word == '+' ? (size_t)number : depth - 1 - number;
        }
    }
    return 0;
}

static void show_stack(struct shell *sh, const struct stack_request *request) {
    struct strings stack = directory_stack(sh);
    for (size_t i = 0; i < stack.count; i++) {
        if (request->position && i != request->index) {
            continue;
        }
        if (strchr(request->letters, 'v')) {
            shell_print(sh, "%2zu  ", i);
        }
        bool ends_line =
            request->position || strpbrk(request->letters, "pv") || i + 1 == stack.count;
        shell_print(sh, "%s%c",
                    strchr(request->letters, 'l') ? stack.items[i]
                                                  : directory_abbreviate(sh, stack.items[i]),
                    ends_line ? '\n' : ' ');
    }
}

// Makes the first of `stack` the working directory unless `stays`, and saves the others.
static int use_stack(struct shell *sh, const struct strings *stack, bool stays) {
    if (!stays && stack->count > 0 &&
        change(sh, stack->items[0], sh->options[OPTION_PHYSICAL], false) != 0) {
        return 1;
    }
    sh->directory_stack.size = 0;
    for (size_t i = 1; i < stack->count; i++) {
        str_add(&sh->directory_stack, stack->items[i], strlen(stack->items[i]) + 1);
    }
    show_stack(sh, &(struct stack_request){0});
    return 0;
}

int builtin_dirs(struct shell *sh, struct call *call) {
    struct stack_request request;
    int status = read_request(sh, call, "clpv", directory_stack(sh).count, &request);
    if (status != 0) {
        return status;
    }
    if (call->count > 0) {
        shell_error(sh, "%s: invalid option", *call->args);
        return call_usage(sh, call);
    }
    if (strchr(request.letters, 'c')) {
        sh->directory_stack.size = 0;
    } else {
        show_stack(sh, &request);
    }
    return 0;
}

int builtin_pushd(struct shell *sh, struct call *call) {
    struct strings old = directory_stack(sh);
    struct strings stack = scratch_strings(sh);
    struct stack_request request;
    int status = read_request(sh, call, "n", old.count, &request);
    if (status != 0) {
        return status;
    }
    if (call->count > 1) {
        return shell_error(sh, "too many arguments");
    }
    if (call->count == 0 && !request.position && old.count == 1) {
        return shell_error(sh, "no other directory");
    }
    bool stays = *request.letters;
    const char *path =
        call->count > 0 && same_text(*call->args, "-") ? variable_get(sh, "OLDPWD") : *call->args;
    if (call->count > 0 && !path) {
        return shell_error(sh, "OLDPWD not set");
    }
    if (path) {
        strings_add(&stack, pool_copy_text(&sh->scratch, path));
    }
    for (size_t i = 0; i < old.count; i++) {
        strings_add(&stack, old.items[(i + request.index) % old.count]);
    }
    if (!request.position && (stays || !path) && stack.count > 1) {
        const char *first = stack.items[0];
        stack.items[0] = stack.items[1];
        stack.items[1] = first;
    }
    return use_stack(sh, &stack, stays);
}

int builtin_popd(struct shell *sh, struct call *call) {
    struct strings stack = directory_stack(sh);
    struct stack_request request;
    int status = read_request(sh, call, "n", stack.count, &request);
    if (status != 0) {
        return status;
    }
    if (call->count > 0) {
        shell_error(sh, "%s: invalid argument", *call->args);
        return call_usage(sh, call);
    }
    if (stack.count == 1) {
        return shell_error(sh, "directory stack empty");
    }
    size_t index = request.index == 0 && *request.letters ? 1 : request.index;
    memmove(stack.items + index, stack.items + index + 1,
            (stack.count-- - index) * sizeof *stack.items);
    return use_stack(sh, &stack, index > 0);
}
