// Reads the command line, and runs -c, a script or standard input.
#include "shell/main.h"

#include "base/utf8.h"
#include "shell/builtins/builtins.h"
#include "shell/expansion/expansion.h"
#include "utilities/utility.h"

#include <errno.h>
#include <unistd.h>

enum { GO_ON = -1 };

struct invocation {
    char **operands;
    bool has_command;
    bool reads_input;
    bool skips_profile;
    const char *startup_file;
};

static int refuse(struct shell *sh, const char *subject, const char *problem) {
    shell_error(sh, "%s: %s", subject, problem);
    return STATUS_USAGE;
}

static int read_long_option(struct shell *sh, struct invocation *invocation, const char *option) {
    if (same_text(option, "--version") || same_text(option, "--help")) {
        shell_print(sh, "moonbox bash, version %s\n", SHELL_VERSION);
        if (option[2] == 'h') {
            shell_print(sh, "Usage: bash [option]... [-c command | script] [argument]...\n");
        }
        shell_flush(sh);
        return 0;
    }
    if (same_text(option, "--posix")) {
        shell_option_set(sh, OPTION_POSIX, true);
    } else if (same_text(option, "--verbose")) {
        sh->options[OPTION_VERBOSE] = true;
    } else if (same_text(option, "--login")) {
        sh->options[OPTION_LOGIN_SHELL] = true;
    } else if (same_text(option, "--noprofile")) {
        invocation->skips_profile = true;
    } else if (same_text(option, "--norc")) {
        invocation->startup_file = NULL;
    } else if (same_text(option, "--rcfile") || same_text(option, "--init-file")) {
        if (!*invocation->operands) {
            return refuse(sh, option, "option requires an argument");
        }
        invocation->startup_file = *invocation->operands++;
    } else if (!same_text(option, "--noediting")) {
        return refuse(sh, option, "invalid option");
    }
    return GO_ON;
}

static int read_letter(struct shell *sh, struct invocation *invocation, char sign, char letter) {
    const char *name = (char[]){sign, letter, 0};
    int option;
    switch (letter) {
    case 'c': invocation->has_command = true; return GO_ON;
    case 's': invocation->reads_input = true; return GO_ON;
    case 'i': sh->interactive = sign == '-'; return GO_ON;
    case 'l': sh->options[OPTION_LOGIN_SHELL] = true; return GO_ON;
    case 'o':
    case 'O':
        if (!*invocation->operands) {
            return refuse(sh, name, "option requires an argument");
        }
        name = *invocation->operands++;
        option = shell_option_named(name, letter == 'O');
        break;
    default: option = shell_option_of_letter(letter); break;
    }
    if (option < 0) {
        return refuse(sh, name,
                      letter == 'o' || letter == 'O' ? "invalid option name" : "invalid option");
    }
    shell_option_set(sh, option, sign == '-');
    return GO_ON;
}

static int read_options(struct shell *sh, struct invocation *invocation) {
    int status = GO_ON;
    while (status == GO_ON && *invocation->operands && is_one_of(**invocation->operands, "-+")) {
        const char *word = *invocation->operands++;
        if (same_text(word, "-") || same_text(word, "--")) {
            break;
        }
        if (word[0] == '-' && word[1] == '-') {
            status = read_long_option(sh, invocation, word);
            continue;
        }
        for (const char *letter = word + 1; *letter && status == GO_ON; letter++) {
            status = read_letter(sh, invocation, *word, *letter);
        }
    }
    return status;
}

static void import_options(struct shell *sh, const char *variable, bool shopt) {
    const char *names = environment_initial(sh, variable);
    for (char *rest = names ? pool_copy_text(&sh->scratch, names) : NULL; rest;) {
        int option = shell_option_named(strsep(&rest, ":"), shopt);
        if (option >= 0) {
            shell_option_set(sh, option, true);
        }
    }
}

static void import_settings(struct shell *sh) {
    const char *locale = environment_initial(sh, "LC_ALL");
    locale = locale && *locale ? locale : environment_initial(sh, "LC_CTYPE");
    locale = locale && *locale ? locale : environment_initial(sh, "LANG");
    sh->utf8 = !locale || !*locale || utf8_is_in_locale(locale);
    if (environment_initial(sh, "POSIXLY_CORRECT")) {
        shell_option_set(sh, OPTION_POSIX, true);
    }
    import_options(sh, "SHELLOPTS", false);
    import_options(sh, "BASHOPTS", true);
    environment_import_functions(sh);
}

// False if there is no such file.
static bool run_startup_file(struct shell *sh, const char *path) {
    struct str text = scratch_str(sh);
    if (has_prefix(path, "~/")) {
        const char *home = tilde_expand(sh, "~");
        path = scratch_format(sh, "%s%s", home ? home : "", path + 1);
    }
    if (sh->unwind || !run_read_file(path, &text)) {
        return false;
    }
    run_sourced(sh, path, &text, false);
    return true;
}

static void run_startup_files(struct shell *sh, const struct invocation *invocation) {
    bool is_login = sh->options[OPTION_LOGIN_SHELL];
    if (is_login && !invocation->skips_profile) {
        run_startup_file(sh, "/etc/profile");
        if (!run_startup_file(sh, "~/.bash_profile") && !run_startup_file(sh, "~/.bash_login")) {
            run_startup_file(sh, "~/.profile");
        }
    }
    const char *for_scripts =
        sh->interactive || sh->options[OPTION_POSIX] ? NULL : environment_initial(sh, "BASH_ENV");
    if (for_scripts) {
        run_startup_file(sh, expand_text(sh, for_scripts));
    }
    if (sh->interactive && !is_login && invocation->startup_file) {
        run_startup_file(sh, invocation->startup_file);
    }
}

static bool looks_binary(const struct str *text) {
    enum { SAMPLE = 80 };
    size_t first_line = strcspn(str_text(text), "\n");
    return first_line < SAMPLE && first_line < text->size && !text->data[first_line];
}

static int run_script(struct shell *sh, const char *path) {
    struct str text = scratch_str(sh);
    const char *in_path = access(path, F_OK) == 0 ? NULL : program_find(sh, path, NULL, false);
    if (!run_read_file(in_path ? in_path : path, &text)) {
        int status = errno == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
        shell_system_error(sh, path);
        return status;
    }
    if (looks_binary(&text)) {
        shell_error(sh, "%s: cannot execute binary file", path);
        return STATUS_CANNOT_RUN;
    }
    struct frame *frame = POOL_NEW(&sh->permanent, struct frame);
    *frame = (struct frame){.name = "main", .source = in_path ? in_path : path};
    sh->frame = frame;
    sh->name = path;
    struct parser parser;
    parser_open(&parser, sh, str_text(&text), text.size, 1);
    parser_drop_nuls(&parser);
    parser.is_main_input = true;
    int status = run_commands(sh, &parser, false);
    parser_close(&parser);
    return status;
}

static int run(struct shell *sh, char **argv) {
    struct invocation invocation = {.operands = argv + 1, .startup_file = "~/.bashrc"};
    const char *program = strrchr(*argv, '/') ? strrchr(*argv, '/') + 1 : *argv + (**argv == '-');
    sh->options[OPTION_LOGIN_SHELL] = **argv == '-';
    if (same_text(program, "sh")) {
        shell_option_set(sh, OPTION_POSIX, true);
    }
    int status = read_options(sh, &invocation);
    if (status != GO_ON) {
        return status;
    }
    char **operands = invocation.operands;
    const char *script =
        !invocation.has_command && !invocation.reads_input && *operands ? *operands++ : NULL;
    if (invocation.has_command) {
        if (!*operands) {
            return refuse(sh, "-c", "option requires an argument");
        }
        sh->command_text = *operands++;
        sh->name = *operands ? *operands++ : sh->name;
    } else if (!script) {
        sh->interactive |= isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
    }
    sh->input_letter = (char)(sh->command_text ? 'c' : script ? 0 : 's');
    sh->arguments.items = (const char **)operands;
    while (operands[sh->arguments.count]) {
        sh->arguments.count++;
    }
    sh->first_arguments = sh->arguments;
    import_settings(sh);
    if (sh->interactive) {
        sh->options[OPTION_EXPAND_ALIASES] = sh->options[OPTION_HISTORY] =
            sh->options[OPTION_EMACS] = true;
        if (!variable_get(sh, "PS1")) {
            variable_set(sh, "PS1", "\\s-\\v\\$ ");
        }
        if (!variable_get(sh, "PS2")) {
            variable_set(sh, "PS2", "> ");
        }
        traps_become_interactive(sh);
    }
    run_startup_files(sh, &invocation);
    return run_exit(sh, sh->command_text ? run_text(sh, sh->command_text, "-c", true)
                        : script         ? run_script(sh, script)
                                         : shell_run_standard_input(sh));
}

int shell_main(int argc, char **argv, char **environment, const char *stack_base) {
    if (argc < 1) {
        return STATUS_USAGE;
    }
    struct shell sh;
    shell_open(&sh, argv[0], environment);
    sh.stack_base = stack_base ? stack_base : sh.stack_base;
    int status = run(&sh, argv);
    shell_close(&sh);
    return status;
}

static int bash_main(int argc, char **argv) {
    return shell_main(argc, argv, environ, NULL);
}

UTILITY("bash", bash_main);
UTILITY("sh", bash_main);
