// The backslash escapes of PS1, PS4 and ${name@P}.
#include "shell/execution/execution.h"
#include "shell/expansion/expansion.h"
#include "shell/support/quoting.h"

#include <pwd.h>
#include <unistd.h>

static const char *variable_or_empty(struct shell *sh, const char *name) {
    const char *text = variable_get(sh, name);
    return text ? text : "";
}

static const char *last_component(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash && slash[1] ? slash + 1 : path;
}

// NULL for a letter that stands for nothing.
static const char *text_of_escape(struct shell *sh, char letter) {
    const struct passwd *user;
    const char *host;
    switch (letter) {
    case 'a': return "\a";
    case 'e': return "\033";
    case 'n': return "\n";
    case 'r': return "\r";
    case '[':
    case ']': return "";
    case '$': return geteuid() == 0 ? "#" : "$";
    case '!':
    case '#': return "1";
    case 'j': return scratch_integer(sh, (int64_t)jobs_count(sh));
    case 'l': return "tty";
    case 's': return last_component(sh->name);
    case 'v': return "5.2";
    case 'V': return "5.2.15";
    case 'u': user = getpwuid(geteuid()); return user ? user->pw_name : "I have no name!";
    case 'h':
    case 'H':
        host = variable_or_empty(sh, "HOSTNAME");
        return pool_copy(&sh->scratch, host, strcspn(host, letter == 'h' ? "." : ""));
    case 'w': return directory_abbreviate(sh, variable_or_empty(sh, "PWD"));
    case 'W': return last_component(directory_abbreviate(sh, variable_or_empty(sh, "PWD")));
    case 'd': return shell_format_time(sh, "%a %b %d", time(NULL));
    case 't': return shell_format_time(sh, "%H:%M:%S", time(NULL));
    case 'T': return shell_format_time(sh, "%I:%M:%S", time(NULL));
    case '@': return shell_format_time(sh, "%I:%M %p", time(NULL));
    case 'A': return shell_format_time(sh, "%H:%M", time(NULL));
    default: return NULL;
    }
}

// Decodes the escape at `at`, and returns what follows it.
static const char *decode_escape(struct shell *sh, const char *at, struct str *out) {
    const char *text = text_of_escape(sh, at[1]);
    const char *next = at + 2;
    if (at[1] == 'D' && at[2] == '{') {
        next = strchrnul(at, '}');
        text = shell_format_time(sh, pool_copy(&sh->scratch, at + 3, next - at - 3), time(NULL));
        next += *next == '}';
    } else if (strspn(at + 1, "01234567") >= 3 || at[1] == '\\') {
        return escape_decode_one(out, at, ESCAPES_ANSI_C, sh->utf8);
    }
    if (!text) {
        str_add_char(out, '\\');
        return at + 1;
    }
    // The name of a folder must not be expanded.
    for (; *text; text++) {
        str_add_text(out, sh->options[OPTION_PROMPTVARS] && is_one_of(*text, "$`\"\\") ? "\\" : "");
        str_add_char(out, *text);
    }
    return next;
}

const char *expand_prompt(struct shell *sh, const char *prompt) {
    struct str decoded = scratch_str(sh);
    while (*prompt) {
        if (*prompt == '\\') {
            prompt = decode_escape(sh, prompt, &decoded);
        } else {
            str_add_char(&decoded, *prompt++);
        }
    }
    if (!sh->options[OPTION_PROMPTVARS] || sh->unwind) {
        return str_text(&decoded);
    }
    int status = sh->status;
    int substitution_status = sh->substitution_status;
    const char *text = expand_text(sh, str_text(&decoded));
    if (sh->unwind) {
        text = str_text(&decoded);
    }
    sh->unwind = UNWIND_NONE;
    sh->status = status;
    sh->substitution_status = substitution_status;
    return text;
}
