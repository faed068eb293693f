// Parents stop before their children and go on after them. So no shell ever sees its job stopped,
// which would make it take the terminal back.
#include "base/process_freeze.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/directory.h"
#include "base/file.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

enum { KERNEL_PATIENCE_MS = 1000, GIVE_UP_AFTER_MS = 20000, LOOK_AGAIN_US = 100 };
enum { STAT_FILE_LIMIT = 4096 };

// Ordered: a process is as active as its most active thread.
enum activity { GONE, STILL, IN_KERNEL, RUNNING };

static enum activity thread_activity(int threads, const char *id) {
    char path[NAME_MAX + sizeof "/stat"];
    snprintf(path, sizeof path, "%s/stat", id);
    AUTO_BUFFER struct buffer text = {0};
    if (file_read_at(threads, path, STAT_FILE_LIMIT, &text) < 0) {
        return GONE;
    }
    buffer_append(&text, "\0\0", 3);
    const char *name_end = strrchr(buffer_data(&text), ')');
    if (!name_end || strchr("ZX", name_end[2])) {
        return GONE;
    }
    if (strchr("Tt", name_end[2])) {
        return STILL;
    }
    return name_end[2] == 'D' ? IN_KERNEL : RUNNING;
}

static enum activity activity_of(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    AUTO_CLOSE int threads = openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    AUTO_BUFFER struct buffer entries = {0};
    directory_read(threads, &entries);
    enum activity most = GONE;
    for (struct directory_entry entry = {0}; most != RUNNING && directory_next(&entries, &entry);) {
        enum activity one = thread_activity(threads, entry.name);
        most = one > most ? one : most;
    }
    return most;
}

// A thread may stay in the kernel for good, as in vfork with a stopped child. With SIGSTOP pending
// it runs no more of its own code, so the wait for it is short.
static bool await_stop(pid_t pid, int64_t began) {
    for (enum activity activity; (activity = activity_of(pid)) > STILL; usleep(LOOK_AGAIN_US)) {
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

struct freezing {
    struct buffer *frozen;
    struct buffer stopped_before;
    int64_t began;
    int passes;
    size_t dead;
};

// Returns whether the process was running.
static bool stop(struct freezing *freezing, const struct process_member *member) {
    if (holds(freezing->frozen, member->parent)) {
        await_stop(member->parent, freezing->began);
    }
    bool known = holds(freezing->frozen, member->pid);
    enum activity activity = activity_of(member->pid);
    if (activity == STILL && freezing->passes == 0 && !known) {
        buffer_append(&freezing->stopped_before, member, sizeof *member);
    }
    if (activity == GONE) {
        return true; // it may have left a child that the listing missed
    }
    bool running = activity == RUNNING || (activity == IN_KERNEL && !known);
    if (running) {
        process_member_signal(member, SIGSTOP);
    }
    if (!known && (running || !holds(&freezing->stopped_before, member->pid))) {
        buffer_append(freezing->frozen, member, sizeof *member);
    }
    return running;
}

// A process that forks and exits over and over is gone before a listing gets to it. But nobody
// reaps what it leaves, and a signal to their group cannot miss it.
static void stop_group(const struct process_member *dead, pid_t *last) {
    pid_t group = getpgid(dead->pid);
    if (group > 1 && group != *last && group != getpgrp()) {
        kill(-group, SIGSTOP);
    }
    *last = group;
}

// Returns whether all was still.
static bool make_pass(const struct process_tree *tree, struct freezing *freezing) {
    AUTO_BUFFER struct buffer listed = {0};
    process_tree_list(tree, &listed);
    struct process_member *members = (struct process_member *)buffer_data(&listed);
    size_t count = buffer_size(&listed) / sizeof *members;
    if (count == 0) {
        return true;
    }
    qsort(members, count, sizeof *members, oldest_first);
    bool moved = freezing->passes == 0;
    size_t dead = 0;
    for (size_t i = 0; i < count; i++) {
        dead += members[i].dead;
        moved |= !members[i].dead && stop(freezing, &members[i]);
    }
    pid_t group = 0;
    for (size_t i = 0; i < count; i++) {
        if (!members[i].dead && holds(freezing->frozen, members[i].pid)) {
            await_stop(members[i].pid, freezing->began);
        } else if (members[i].dead && dead != freezing->dead && freezing->passes > 0) {
            stop_group(&members[i], &group);
        }
    }
    moved |= dead != freezing->dead;
    freezing->dead = dead;
    return !moved;
}

int process_freeze(const struct process_tree *tree, struct buffer *frozen, struct error *error) {
    struct freezing freezing = {.frozen = frozen, .began = clock_ms(CLOCK_MONOTONIC)};
    int result = 0;
    for (; result == 0 && !make_pass(tree, &freezing); freezing.passes++) {
        if (clock_ms(CLOCK_MONOTONIC) - freezing.began > GIVE_UP_AFTER_MS) {
            result = error_set(error, 0, "some of the sandbox's processes do not stop");
        }
    }
    buffer_free(&freezing.stopped_before);
    return result;
}

void process_thaw(struct buffer *frozen) {
    const struct process_member *members = (const struct process_member *)buffer_data(frozen);
    for (size_t i = buffer_size(frozen) / sizeof *members; i-- > 0;) {
        process_member_signal(&members[i], SIGCONT);
    }
    buffer_free(frozen);
}
