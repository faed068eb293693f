#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static int fill(struct error *error, int number,
                                                      const char *format, va_list arguments) {
    error->number = number;
    vsnprintf(error->what, sizeof error->what, format, arguments);
    return -1;
}

int error_set(struct error *error, int number, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fill(error, number, format, arguments);
    va_end(arguments);
    return -1;
}

int error_from_errno(struct error *error, const char *format, ...) {
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    fill(error, number, format, arguments);
    va_end(arguments);
    return -1;
}

const char *error_code(const struct error *error) {
    switch (error->number) {
    case ENOENT: return "not_found";
    case EEXIST: return "already_exists";
    case ETIMEDOUT: return "timeout";
    default: return "io_failed";
    }
}

const char *error_reason(const struct error *error) {
    return error->number ? strerrorname_np(error->number) : NULL;
}

const char *error_text(const struct error *error, char text[ERROR_TEXT_SIZE]) {
    const char *cause = error->number ? strerrordesc_np(error->number) : NULL;
    snprintf(text, ERROR_TEXT_SIZE, "%s%s%s", error->what, cause ? ": " : "", cause ? cause : "");
    return text;
}
