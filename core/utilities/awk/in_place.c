// `-i inplace`: while a file is read, standard output is its new contents.
#include "utilities/awk/awk.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static void check(struct awk *awk, int result, const struct error *error) {
    if (result < 0) {
        awk_fail(awk, "%s", error_text(error, (char[ERROR_TEXT_SIZE]){0}));
    }
}

// Consumes `fd`.
static void redirect_output(struct awk *awk, int fd) {
    if (fflush_unlocked(stdout) != 0 || ferror_unlocked(stdout) || dup2(fd, STDOUT_FILENO) < 0) {
        awk_fail(awk, "cannot write: %s", strerror(errno));
    }
    close(fd);
}

void awk_begin_edit(struct awk *awk) {
    struct operands *operands = &awk->operands;
    if ((operands->real_output = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)) < 0) {
        awk_fail(awk, "cannot edit %s: %s", operands->input.name, strerror(errno));
    }
    struct error error;
    int fd = rewrite_begin(&operands->rewrite, &operands->input, false, &error);
    check(awk, fd, &error);
    redirect_output(awk, fd);
}

void awk_end_edit(struct awk *awk, bool is_kept) {
    static const char name[] = "INPLACE_SUFFIX";
    if (!awk->operands.rewrite.temporary) {
        return;
    }
    redirect_output(awk, awk->operands.real_output);
    if (!is_kept) {
        rewrite_abandon(&awk->operands.rewrite);
        return;
    }
    struct node variable = {.string = awk_string_new(name, strlen(name))};
    awk_program_bind(&awk->program, &variable);
    AUTO_TEXT struct text suffix = awk_text(awk, &variable);
    string_release(variable.string);
    struct error error;
    check(awk, rewrite_commit(&awk->operands.rewrite, suffix.data, &error), &error);
}
