#include "utilities/awk/awk.h"

#include "base/memory.h"
#include "utilities/command.h"

#include <errno.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SIGNAL_BASE = 256 };

// Changes to ENVIRON reach commands.
static char **environment(struct awk *awk) {
    const struct array *array = awk->program.variables[VARIABLE_ENVIRON].array;
    char **variables = memory_zeroed((array->count + 1) * sizeof *variables);
    for (size_t i = 0, count = 0; i < array->used; i++) {
        const struct entry *entry = &array->entries[i];
        if (entry->name && entry->value.type != VALUE_ARRAY) {
            size_t mark = scratch_mark(awk);
            struct view value = view_of(entry->value);
            scratch_push(awk, entry->name->data, entry->name->size);
            scratch_push(awk, "=", 1);
            scratch_push_view(awk, &value, VARIABLE_CONVFMT);
            variables[count++] = scratch_pop_string(awk, mark)->data;
        }
    }
    return variables;
}

pid_t awk_spawn(struct awk *awk, const char *command, int fd, int target) {
    pid_t child = fork();
    if (child < 0) {
        awk_fail(awk, "cannot run `%s': %s", command, strerror(errno));
    }
    if (child == 0) {
        command_become_shell(command, fd, target, environment(awk));
    }
    return child;
}

int awk_wait(pid_t child) {
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) {
        return -1;
    }
    return WIFSIGNALED(status) ? SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
