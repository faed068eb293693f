// Parents stop before their children and go on after them. So no shell ever sees its job stopped,
// which would make it take the terminal back.
#include "base/process_freeze.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { KERNEL_PATIENCE_MS = 1000, GIVE_UP_AFTER_MS = 20000, LOOK_AGAIN_US = 100 };
enum { STAT_FILE_LIMIT = 4096 };

// Ordered: a process is as active as its most active thread.
enum activity { STILL, IN_KERNEL, RUNNING };

static enum activity thread_activity(int threads, const char *id) {
    char path[NAME_MAX + sizeof "/stat"];
    snprintf(path, sizeof path, "%s/stat", id);
    AUTO_BUFFER struct buffer text = {0};
    if (file_read_at(threads, path, STAT_FILE_LIMIT, &text) < 0) {
        return STILL;
    }
    buffer_append(&text, "\0\0", 3);
    const char *name_end = strrchr(buffer_data(&text), ')');
    if (!name_end || strchr("TtZX", name_end[2])) {
        return STILL;
    }
    return name_end[2] == 'D' ? IN_KERNEL : RUNNING;
}

static enum activity activity_of(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    if (!threads) {
        return STILL;
    }
    enum activity most = STILL;
    for (const struct dirent *entry; most != RUNNING && (entry = readdir(threads));) {
        enum activity one =
            entry->d_name[0] == '.' ? STILL : thread_activity(dirfd(threads), entry->d_name);
        most = one > most ? one : most;
    }
    closedir(threads);
    return most;
}

// A thread may stay in the kernel for good, as in vfork with a stopped child. With SIGSTOP pending
// it runs no more of its own code, so the wait for it is short.
static bool await_stop(pid_t pid, int64_t began) {
    for (enum activity activity; (activity = activity_of(pid)) != STILL; usleep(LOOK_AGAIN_US)) {
        int64_t waited = clock_ms(CLOCK_MONOTONIC) - began;
        if (waited > (activity == IN_KERNEL ? KERNEL_PATIENCE_MS : GIVE_UP_AFTER_MS)) {
            return activity == IN_KERNEL;
        }
    }
    return true;
}

static int oldest_first(const void *left, const void *right) {
    const struct process_member *a = left;
    const struct process_member *b = right;
    return a->started == b->started ? a->pid - b->pid : a->started < b->started ? -1 : 1;
}

static bool holds(const struct buffer *frozen, pid_t pid) {
    const struct process_member *members = (const struct process_member *)buffer_data(frozen);
    for (size_t i = buffer_size(frozen) / sizeof *members; i-- > 0;) {
        if (members[i].pid == pid) {
            return true;
        }
    }
    return false;
}

// Returns how many processes it found running.
static size_t stop_running(const struct process_tree *tree, struct buffer *frozen, int64_t began) {
    AUTO_BUFFER struct buffer listed = {0};
    process_tree_list(tree, &listed);
    struct process_member *members = (struct process_member *)buffer_data(&listed);
    size_t count = buffer_size(&listed) / sizeof *members;
    if (count > 1) {
        qsort(members, count, sizeof *members, oldest_first);
    }
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (holds(frozen, members[i].parent)) {
            await_stop(members[i].parent, began);
        }
        bool known = holds(frozen, members[i].pid);
        enum activity activity = activity_of(members[i].pid);
        if (activity == STILL || (known && activity == IN_KERNEL)) {
            continue;
        }
        // One that is gone may have left a child that the listing missed, so it counts too.
        found++;
        if (process_member_signal(&members[i], SIGSTOP) && !known) {
            buffer_append(frozen, &members[i], sizeof members[i]);
        }
    }
    for (size_t i = 0; i < count; i++) {
        if (holds(frozen, members[i].pid)) {
            await_stop(members[i].pid, began);
        } else if (!process_member_signal(&members[i], 0)) {
            found++;
        }
    }
    return found;
}

int process_freeze(const struct process_tree *tree, struct buffer *frozen, struct error *error) {
    int64_t began = clock_ms(CLOCK_MONOTONIC);
    for (size_t running; (running = stop_running(tree, frozen, began)) > 0;) {
        if (clock_ms(CLOCK_MONOTONIC) - began > GIVE_UP_AFTER_MS) {
            return error_set(error, 0, "%zu of the sandbox's processes do not stop", running);
        }
    }
    return 0;
}

void process_thaw(struct buffer *frozen) {
    const struct process_member *members = (const struct process_member *)buffer_data(frozen);
    for (size_t i = buffer_size(frozen) / sizeof *members; i-- > 0;) {
        process_member_signal(&members[i], SIGCONT);
    }
    buffer_free(frozen);
}
