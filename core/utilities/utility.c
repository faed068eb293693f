#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <locale.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OUTPUT_BUFFER_SIZE = 64 << 10 };

extern const struct utility *const __start_utilities[];
extern const struct utility *const __stop_utilities[];

size_t utility_count(void) {
    return (size_t)(__stop_utilities - __start_utilities);
}

const struct utility *utility_at(size_t index) {
    return __start_utilities[index];
}

const struct utility *utility_find(const char *name) {
    for (size_t i = 0; i < utility_count(); i++) {
        if (strcmp(utility_at(i)->name, name) == 0) {
            return utility_at(i);
        }
    }
    return NULL;
}

static int trouble_status = EXIT_FAILURE;

void utility_set_trouble_status(int status) {
    trouble_status = status;
}

int utility_trouble_status(void) {
    return trouble_status;
}

static int flush_output(int status) {
    if (fflush_unlocked(stdout) == 0 && !ferror_unlocked(stdout)) {
        return status;
    }
    int cause = errno;
    __fpurge(stdout);
    clearerr_unlocked(stdout);
    error(0, cause, "write error");
    return status >= 0 && status < trouble_status ? trouble_status : status;
}

// No leak check may follow: an exec leaves the memory of the program before it behind.
static void flush_on_exit(int status, void *unused) {
    (void)unused;
    status = flush_output(status);
    fflush(NULL);
    _exit(status);
}

void utilities_init(void) {
    static char output_buffer[OUTPUT_BUFFER_SIZE];
    setlocale(LC_CTYPE, "C.UTF-8");
    setvbuf(stdout, output_buffer, _IOFBF, sizeof output_buffer);
    on_exit(flush_on_exit, NULL);
}

// These answer for themselves, or take such a word as data.
static bool has_own_answers(const char *name) {
    static const char *const names[] = {"[",      "awk", "bash", "echo", "gawk", "jq",
                                        "printf", "sed", "sh",   "test", NULL};
    const char *const *other = names;
    while (*other && strcmp(*other, name) != 0) {
        other++;
    }
    return *other != NULL;
}

// Scripts and agents ask these to learn whether a program is there, and whether it is GNU's or
// BSD's.
static bool answer_question(const char *name, const char *word) {
    bool wants_help = strcmp(word, "--help") == 0;
    if ((!wants_help && strcmp(word, "--version") != 0) || has_own_answers(name)) {
        return false;
    }
    printf("%s (moonbox, with GNU-style options) %s\n", name, MOONBOX_VERSION);
    if (wants_help) {
        printf("It takes the common options of the usual %s on Linux, and refuses the others.\n",
               name);
    }
    return true;
}

int utility_run(const struct utility *utility, int argc, char **argv) {
    optind = 0;
    opterr = 1;
    trouble_status = EXIT_FAILURE;
    __fpurge(stdin);
    __fpurge(stdout);
    clearerr_unlocked(stdin);
    clearerr_unlocked(stdout);
    program_invocation_name = argv[0];
    if (argc == 2 && answer_question(utility->name, argv[1])) {
        return flush_output(EXIT_SUCCESS);
    }
    return flush_output(utility->main(argc, argv));
}

void utility_exit(int status) {
    _exit(flush_output(status));
}

void utility_refuse(int status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    utility_exit(status);
}
