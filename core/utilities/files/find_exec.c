#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/files/find.h"
#include "utilities/files/question.h"
#include "utilities/path.h"
#include "utilities/quote.h"

#include <error.h>
#include <string.h>
#include <sys/wait.h>

static bool run(struct finder *finder, struct words *words, struct command_setting setting) {
    pid_t child = command_start(words, setting, false);
    finder->walk.failed |= child < 0 && (errno == EAGAIN || errno == ENOMEM);
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) > 0 && WIFSIGNALED(status)) {
        error(0, 0, "%s terminated by signal %d", quote_value(buffer_data(&words->text)),
              WTERMSIG(status));
    }
    words_clear(words);
    return child > 0 && status == 0;
}

void find_run_batch(struct finder *finder, struct find_exec *exec) {
    if (exec->batch.count > 0 &&
        !run(finder, &exec->batch, (struct command_setting){.folder = exec->batch_folder})) {
        finder->walk.failed = true;
    }
    free(exec->batch_folder);
    exec->batch_folder = NULL;
}

static void add_to_batch(struct finder *finder, struct find_exec *exec, const char *folder,
                         const char *path) {
    if (buffer_size(&exec->batch.text) + strlen(path) >= COMMAND_USUAL_SIZE ||
        (folder && exec->batch_folder && strcmp(folder, exec->batch_folder) != 0)) {
        find_run_batch(finder, exec);
    }
    if (exec->batch.count == 0) {
        exec->batch_folder = folder ? memory_copy_text(folder) : NULL;
        for (size_t i = 0; i < exec->count; i++) {
            words_add(&exec->batch, exec->words[i]);
        }
    }
    words_add(&exec->batch, path);
}

bool find_execute(struct finder *finder, struct find_exec *exec, const struct walk_entry *entry) {
    AUTO_FREE char *folder = exec->is_in_folder ? path_folder(entry->path) : NULL;
    AUTO_FREE char *local = exec->is_in_folder ? path_join(".", path_last(entry->path)) : NULL;
    const char *path = local ? local : entry->path;
    if (exec->is_batched) {
        add_to_batch(finder, exec, folder, path);
        return true;
    }
    if (exec->asks && !user_agrees("%s ... %s", exec->words[0], entry->path)) {
        return false;
    }
    struct words words = {0};
    for (size_t i = 0; i < exec->count; i++) {
        words_add_filled(&words, exec->words[i], "{}", path);
    }
    return run(finder, &words, (struct command_setting){folder, exec->asks ? "/dev/null" : NULL});
}
