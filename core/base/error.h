// A failure as a fixed-size value: it needs no freeing and fits in one pipe write.
#pragma once

#include <stddef.h>

struct error {
    int number;     // an errno, or 0 where `what` says it all
    char what[508]; // "cannot open /a/b"
};

enum { ERROR_TEXT_SIZE = 640 };

// Both return -1, so that a caller can `return error_set(...)`. Neither allocates.
__attribute__((format(printf, 3, 4))) int error_set(struct error *error, int number,
                                                    const char *format, ...);
__attribute__((format(printf, 2, 3))) int error_from_errno(struct error *error, const char *format,
                                                           ...);

// The public code for a failed system call: "not_found", "io_failed" and so on.
const char *error_code(const struct error *error);

// The errno's name, such as "ENOENT", or NULL.
const char *error_reason(const struct error *error);

// Writes "what: cause" into `text` and returns it.
const char *error_text(const struct error *error, char text[ERROR_TEXT_SIZE]);
