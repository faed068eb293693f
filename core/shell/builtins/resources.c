// umask, ulimit and times.
#include "base/memory.h"
#include "shell/builtins/builtins.h"
#include "utilities/files/mode.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>

// Applies clauses such as u=rwx,go-w to the permissions that the mask allows.
static bool apply_symbolic(const char *text, mode_t *allowed) {
    do {
        mode_t who = 0;
        mode_t bits = 0;
        for (; is_one_of(*text, "ugoa"); text++) {
            who |= *text == 'u' ? S_IRWXU : *text == 'g' ? S_IRWXG : *text == 'o' ? S_IRWXO : 0777;
        }
        char operation = *text++;
        if (!is_one_of(operation, "+-=")) {
            return false;
        }
        for (; is_one_of(*text, "rwx"); text++) {
            bits |= *text == 'r' ? 0444 : *text == 'w' ? 0222 : 0111;
        }
        who = who ? who : 0777;
        *allowed = operation == '-' ? *allowed & ~(bits & who)
                                    : (*allowed & ~(operation == '=' ? who : 0)) | (bits & who);
    } while (*text++ == ',');
    return !text[-1];
}

static void show_symbolic(struct shell *sh, mode_t allowed) {
    for (int i = 0; i < 3; i++, allowed <<= 3) {
        shell_print(sh, "%c=%s%s%s%c", "ugo"[i], allowed & S_IRUSR ? "r" : "",
                    allowed & S_IWUSR ? "w" : "", allowed & S_IXUSR ? "x" : "", ",,\n"[i]);
    }
}

int builtin_umask(struct shell *sh, struct call *call) {
    mode_t mask = mode_umask();
    const char *text = call_shift(call);
    if (text && is_digit(*text)) {
        char *end;
        unsigned long number = strtoul(text, &end, 8);
        if (*end || number > 07777) {
            return shell_error(sh, "%s: octal number out of range", text);
        }
        mask = number & 0777;
    } else if (text) {
        mode_t allowed = ~mask & 0777;
        if (!apply_symbolic(text, &allowed)) {
            return shell_error(sh, "`%s': invalid symbolic mode", text);
        }
        mask = ~allowed & 0777;
    }
    umask(mask);
    if (flag(call, 'p') && !text) {
        shell_print(sh, "umask %s", flag(call, 'S') ? "-S " : "");
    }
    if (flag(call, 'S')) {
        show_symbolic(sh, ~mask);
    } else if (!text) {
        shell_print(sh, "%04o\n", mask);
    }
    return 0;
}

enum { PIPE_SIZE = -1 };

static const struct limit {
    char letter;
    int resource;
    rlim_t unit;
    const char *what;
    const char *unit_name;
} LIMITS[] = {
    {'R', RLIMIT_RTTIME, 1, "real-time non-blocking time", "microseconds, "},
    {'c', RLIMIT_CORE, 1024, "core file size", "blocks, "},
    {'d', RLIMIT_DATA, 1024, "data seg size", "kbytes, "},
    {'e', RLIMIT_NICE, 1, "scheduling priority", ""},
    {'f', RLIMIT_FSIZE, 1024, "file size", "blocks, "},
    {'i', RLIMIT_SIGPENDING, 1, "pending signals", ""},
    {'l', RLIMIT_MEMLOCK, 1024, "max locked memory", "kbytes, "},
    {'m', RLIMIT_RSS, 1024, "max memory size", "kbytes, "},
    {'n', RLIMIT_NOFILE, 1, "open files", ""},
    {'p', PIPE_SIZE, 512, "pipe size", "512 bytes, "},
    {'q', RLIMIT_MSGQUEUE, 1, "POSIX message queues", "bytes, "},
    {'r', RLIMIT_RTPRIO, 1, "real-time priority", ""},
    {'s', RLIMIT_STACK, 1024, "stack size", "kbytes, "},
    {'t', RLIMIT_CPU, 1, "cpu time", "seconds, "},
    {'u', RLIMIT_NPROC, 1, "max user processes", ""},
    {'v', RLIMIT_AS, 1024, "virtual memory", "kbytes, "},
    {'x', RLIMIT_LOCKS, 1, "file locks", ""},
};

static struct rlimit current_limit(const struct limit *limit) {
    struct rlimit values = {4096, 4096};
    if (limit->resource != PIPE_SIZE) {
        getrlimit(limit->resource, &values);
    }
    return values;
}

static void show_limit(struct shell *sh, const struct limit *limit, bool hard, bool labelled) {
    struct rlimit values = current_limit(limit);
    rlim_t value = hard ? values.rlim_max : values.rlim_cur;
    if (labelled) {
        shell_print(sh, "%-20s %20s", limit->what,
                    scratch_format(sh, "(%s-%c) ", limit->unit_name, limit->letter));
    }
    if (value == RLIM_INFINITY) {
        shell_print(sh, "unlimited\n");
    } else {
        shell_print(sh, "%ju\n", (uintmax_t)(value / limit->unit));
    }
}

static int set_limit(struct shell *sh, const struct limit *limit, const char *text,
                     const struct call *call) {
    struct rlimit values = current_limit(limit);
    rlim_t value = same_text(text, "hard")   ? values.rlim_max
                   : same_text(text, "soft") ? values.rlim_cur
                                             : RLIM_INFINITY;
    int64_t number;
    if (!same_text(text, "hard") && !same_text(text, "soft") && !same_text(text, "unlimited")) {
        if (!is_digit(*text) || !integer_from_text(text, &number)) {
            return shell_error(sh, "%s: invalid number", text);
        }
        if (__builtin_mul_overflow(number, limit->unit, &value)) {
            return shell_error(sh, "%s: limit out of range", text);
        }
    }
    values.rlim_cur = flag(call, 'S') || !flag(call, 'H') ? value : values.rlim_cur;
    values.rlim_max = flag(call, 'H') || !flag(call, 'S') ? value : values.rlim_max;
    return setrlimit(limit->resource, &values) < 0
               ? shell_system_error(sh, scratch_format(sh, "%s: cannot modify limit", limit->what))
               : 0;
}

// Handles one run of options and the value after it.
static int handle_limits(struct shell *sh, struct call *call) {
    size_t chosen = 0;
    for (const struct limit *limit = LIMITS; limit < LIMITS + COUNT_OF(LIMITS); limit++) {
        chosen += flag(call, 'a') || flag(call, limit->letter);
    }
    const char *text = call_shift(call);
    int status = 0;
    for (const struct limit *limit = LIMITS; limit < LIMITS + COUNT_OF(LIMITS); limit++) {
        if (chosen ? !flag(call, 'a') && !flag(call, limit->letter) : limit->letter != 'f') {
            continue;
        }
        if (text && !flag(call, 'a')) {
            status |= set_limit(sh, limit, text, call);
        } else {
            show_limit(sh, limit, flag(call, 'H') && !flag(call, 'S'), chosen > 1);
        }
    }
    return status;
}

int builtin_ulimit(struct shell *sh, struct call *call) {
    int status = handle_limits(sh, call);
    while (status == 0 && call->count > 0 && **call->args == '-') {
        status = call_options(sh, call, builtin_find(call->name)->letters) ? handle_limits(sh, call)
                                                                           : STATUS_USAGE;
    }
    return status;
}

int builtin_times(struct shell *sh, struct call *call) {
    (void)call;
    for (int i = 0; i < 4; i++) {
        struct rusage usage = {0};
        getrusage(i < 2 ? RUSAGE_SELF : RUSAGE_CHILDREN, &usage);
        struct timeval time = i % 2 ? usage.ru_stime : usage.ru_utime;
        shell_print(sh, "%ldm%ld.%03lds%c", (long)time.tv_sec / 60, (long)time.tv_sec % 60,
                    (long)time.tv_usec / 1000, i % 2 ? '\n' : ' ');
    }
    return 0;
}
