#include "utilities/files/question.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

bool user_agrees(const char *format, ...) {
    fflush_unlocked(stdout);
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_name);
    vfprintf(stderr, format, arguments);
    fputs("? ", stderr);
    va_end(arguments);
    int first = getchar_unlocked();
    for (int next = first; next != '\n' && next != EOF;) {
        next = getchar_unlocked();
    }
    return first == 'y' || first == 'Y';
}
