// env and printenv.
#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/escape.h"
#include "base/memory.h"
#include "utilities/command.h"
#include "utilities/options.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_SPLITS = 16, PRINTENV_MISUSED = 2 };

static int print_environment(char end) {
    for (char **variable = environ; variable && *variable; variable++) {
        printf("%s%c", *variable, end);
    }
    return EXIT_SUCCESS;
}

static const char *add_variable(struct buffer *word, const char *at) {
    const char *end = strchr(at, '}');
    if (at[1] != '{' || !end) {
        utility_fail("only ${VARNAME} expansion is supported, error at: %s", at);
    }
    AUTO_FREE char *name = memory_copy_part(at + 2, (size_t)(end - at - 2));
    const char *value = getenv(name);
    if (value) {
        buffer_append_text(word, value);
    }
    return end;
}

static void add_escaped(struct buffer *word, char letter) {
    if (!is_one_of(letter, "fnrtv#$\"'\\")) {
        utility_fail("invalid sequence '\\%c' in -S", letter);
    }
    buffer_append_byte(word, is_letter(letter) ? escape_control(letter) : letter);
}

// The string of -S, which lets a #! line have several arguments.
static void split(struct words *words, const char *at) {
    while (*(at += strspn(at, " \t\n\r\f\v")) && *at != '#') {
        char quote = '\0';
        for (; *at && (quote || !isspace((unsigned char)*at)); at++) {
            if (quote ? *at == quote : *at == '"' || *at == '\'') {
                quote = quote ? '\0' : *at;
            } else if (*at == '\\' && (quote != '\'' || at[1] == '\\' || at[1] == '\'')) {
                add_escaped(&words->text, *++at);
            } else if (*at == '$' && quote != '\'') {
                at = add_variable(&words->text, at);
            } else {
                buffer_append(&words->text, at, 1);
            }
        }
        if (quote) {
            utility_fail("no terminating quote in -S string");
        }
        words_add(words, "");
    }
}

// Starts the command line anew, with the words of -S in place of what has been read.
static char **splice_words(int *argc, char **argv) {
    struct words words = {0};
    words_add(&words, argv[0]);
    split(&words, optarg);
    for (int i = optind; i < *argc; i++) {
        words_add(&words, argv[i]);
    }
    optind = 0;
    *argc = (int)words.count;
    return words_list(&words);
}

static int run_with(char **operands, bool is_empty, const char *folder, char end) {
    static char *const nothing[] = {NULL};
    bool has_dash = *operands && strcmp(*operands, "-") == 0;
    if (is_empty || has_dash) {
        environ = (char **)nothing;
    }
    for (operands += has_dash; *operands && strchr(*operands, '='); operands++) {
        putenv(*operands);
    }
    if (!*operands && !folder) {
        return print_environment(end);
    }
    if (!*operands) {
        utility_fail("must specify command with --chdir (-C)");
    } else if (!end) {
        utility_fail("cannot specify --null (-0) with command");
    } else if (folder && chdir(folder) < 0) {
        error(STATUS_OWN_FAILURE, errno, "cannot change directory to %s", quote_name(folder));
    }
    execvp(*operands, operands);
    int cause = errno;
    error(0, cause, "%s", quote_value(*operands));
    return cause == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static int env_main(int argc, char **argv) {
    static const struct option long_options[] = {
        {"chdir", required_argument, NULL, 'C'}, {"ignore-environment", no_argument, NULL, 'i'},
        {"null", no_argument, NULL, '0'},        {"split-string", required_argument, NULL, 'S'},
        {"unset", required_argument, NULL, 'u'}, {0},
    };
    utility_set_trouble_status(STATUS_OWN_FAILURE);
    bool is_empty = false;
    const char *folder = NULL;
    char end = '\n';
    int splits = 0;
    for (int option; (option = option_next(argc, argv, "+0C:iS:u:", long_options));) {
        switch (option) {
        case '0': end = '\0'; break;
        case 'C': folder = optarg; break;
        case 'i': is_empty = true; break;
        case 'S':
            if (++splits > MOST_SPLITS) {
                utility_fail("-S is nested too deeply");
            }
            argv = splice_words(&argc, argv);
            break;
        case 'u':
            if (unsetenv(optarg) < 0) {
                error(STATUS_OWN_FAILURE, errno, "cannot unset %s", quote_value(optarg));
            }
            break;
        }
    }
    utility_exit(run_with(argv + optind, is_empty, folder, end));
}

static int printenv_main(int argc, char **argv) {
    static const struct option long_options[] = {{"null", no_argument, NULL, '0'}, {0}};
    utility_set_trouble_status(PRINTENV_MISUSED);
    char end = '\n';
    while (option_next(argc, argv, "+0", long_options)) {
        end = '\0';
    }
    int status = EXIT_SUCCESS;
    for (int i = optind; i < argc; i++) {
        const char *value = strchr(argv[i], '=') ? NULL : getenv(argv[i]);
        if (value) {
            printf("%s%c", value, end);
        }
        status |= !value;
    }
    return optind == argc ? print_environment(end) : status;
}

UTILITY("env", env_main);
UTILITY("printenv", printenv_main);
