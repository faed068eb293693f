#include "base/process_tree.h"

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"

#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/resource.h>

// Columns of /proc/PID/stat, counted from 1 as proc(5) does.
enum {
    STAT_STATE = 3,
    STAT_PARENT = 4,
    STAT_FIRST_TIME = 14,
    STAT_LAST_TIME = 17,
    STAT_THREADS = 20,
    STAT_STARTED = 22
};
enum { PROC_FILE_LIMIT = 8192, MOST_FREEZING_PASSES = 32 };

#define MARK_FLAG ((uint64_t)1 << 62) // keeps a mark clear of limits that anybody would set

enum membership { UNDECIDED, OUTSIDE, INSIDE };

struct process {
    pid_t pid;
    pid_t parent;
    unsigned long long started;
    int64_t ticks;
    bool dead;
    bool stopped;
    enum membership membership;
};

static bool are_marks_kept;

void process_tree_trust_marks(void) {
    are_marks_kept = true;
}

static uint64_t mark_of(uint32_t sandbox, uint32_t job) {
    return MARK_FLAG | (uint64_t)(sandbox & (UINT32_MAX >> 2)) << 32 | job;
}

int process_tree_join(uint32_t sandbox, uint32_t job) {
    struct rlimit limit = {.rlim_cur = mark_of(sandbox, job), .rlim_max = RLIM_INFINITY};
    return prlimit(0, RLIMIT_LOCKS, &limit, NULL);
}

bool process_tree_holds(uint32_t sandbox, pid_t pid) {
    struct rlimit limit;
    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
           limit.rlim_cur == mark_of(sandbox, (uint32_t)limit.rlim_cur);
}

static const char *read_text(int process, const char *name, struct buffer *contents) {
    if (file_read_at(process, name, PROC_FILE_LIMIT, contents) < 0) {
        return NULL;
    }
    buffer_append_byte(contents, '\0');
    return buffer_data(contents);
}

static bool read_status(int directory, struct process *process) {
    AUTO_BUFFER struct buffer contents = {0};
    const char *text = read_text(directory, "stat", &contents);
    const char *column = text ? strrchr(text, ')') : NULL; // the name may hold anything
    char state = 0;
    for (int number = STAT_STATE; column && (column = strchr(column + 1, ' ')); number++) {
        if (number == STAT_STATE) {
            state = column[1];
        } else if (number == STAT_PARENT) {
            process->parent = (pid_t)strtol(column, NULL, 10);
        } else if (number >= STAT_FIRST_TIME && number <= STAT_LAST_TIME) {
            process->ticks += strtoll(column, NULL, 10);
        } else if (number == STAT_THREADS) {
            process->dead = (state == 'Z' || state == 'X') && strtol(column, NULL, 10) <= 1;
            process->stopped = state == 'T' || state == 't';
        } else if (number == STAT_STARTED) {
            process->started = strtoull(column, NULL, 10);
            return true;
        }
    }
    return false;
}

static uint64_t read_mark(int directory) {
    static const char label[] = "Max file locks";
    AUTO_BUFFER struct buffer contents = {0};
    const char *text = read_text(directory, "limits", &contents);
    const char *line = text ? strstr(text, label) : NULL;
    return line ? strtoull(line + sizeof label, NULL, 10) : 0;
}

static bool is_mark_of(const struct process_tree *tree, uint64_t mark) {
    return mark == mark_of(tree->sandbox, tree->job ? tree->job : (uint32_t)mark);
}

// One call rules out most processes. Those of other users concern only root, who can signal them.
static bool may_carry_mark(const struct process_tree *tree, pid_t pid) {
    struct rlimit limit;
    return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 ? is_mark_of(tree, limit.rlim_cur)
                                                         : errno == EPERM && geteuid() == 0;
}

static int open_process(pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", pid);
    return openat(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

uint32_t process_tree_job_of(pid_t pid) {
    AUTO_CLOSE int directory = open_process(pid);
    return directory < 0 ? 0 : (uint32_t)read_mark(directory);
}

static int by_pid(const void *left, const void *right) {
    return ((const struct process *)left)->pid - ((const struct process *)right)->pid;
}

static bool has_members(const struct process_tree *tree, const struct buffer *entries) {
    bool found = tree->root != 0;
    for (struct directory_entry entry = {0}; !found && directory_next(entries, &entry);) {
        pid_t pid = (pid_t)strtol(entry.name, NULL, 10);
        AUTO_CLOSE int directory = pid > 0 && may_carry_mark(tree, pid) ? open_process(pid) : -1;
        found = directory >= 0 && is_mark_of(tree, read_mark(directory));
    }
    return found;
}

// /proc lists processes in the order of their ids, so the table comes out sorted.
static void scan(const struct process_tree *tree, struct buffer *table) {
    AUTO_BUFFER struct buffer entries = {0};
    directory_read_at(AT_FDCWD, "/proc", &entries);
    if (!are_marks_kept && !has_members(tree, &entries)) {
        return;
    }
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        struct process process = {.pid = (pid_t)strtol(entry.name, NULL, 10)};
        if (process.pid <= 0) {
            continue;
        }
        bool is_root = process.pid == tree->root;
        bool may_be_marked = may_carry_mark(tree, process.pid);
        AUTO_CLOSE int directory =
            is_root || may_be_marked || !are_marks_kept ? open_process(process.pid) : -1;
        if (directory >= 0 && read_status(directory, &process)) {
            if (is_root || (may_be_marked && is_mark_of(tree, read_mark(directory)))) {
                process.membership = INSIDE;
            }
            buffer_append(table, &process, sizeof process);
        }
    }
}

static struct process *parent_of(const struct process *child, struct process *all, size_t count) {
    return bsearch(&(struct process){.pid = child->parent}, all, count, sizeof *all, by_pid);
}

static void decide_by_descent(struct process *process, struct process *all, size_t count) {
    struct process *decided = process;
    // The table is no atomic picture, so reused ids could form a circle: bound the climb.
    for (size_t steps = 0; decided && decided->membership == UNDECIDED && steps < count; steps++) {
        decided = parent_of(decided, all, count);
    }
    enum membership verdict = decided && decided->membership == INSIDE ? INSIDE : OUTSIDE;
    for (; process && process->membership == UNDECIDED; process = parent_of(process, all, count)) {
        process->membership = verdict;
    }
}

// Leaves the tree's processes at the start of `table`, and returns their number.
static size_t find_members(const struct process_tree *tree, struct buffer *table) {
    scan(tree, table);
    struct process *all = (struct process *)buffer_data(table);
    size_t count = buffer_size(table) / sizeof *all;
    for (size_t i = 0; i < count; i++) {
        decide_by_descent(&all[i], all, count);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        all[kept] = all[i];
        kept += all[i].membership == INSIDE;
    }
    return kept;
}

// The folder pins the process, so a reused id is never signalled.
static bool deliver(const struct process *process, int signal) {
    AUTO_CLOSE int directory = open_process(process->pid);
    struct process now = {0};
    return directory >= 0 && read_status(directory, &now) && now.started == process->started &&
           pidfd_send_signal(directory, signal, NULL, 0) == 0;
}

static int signal_members(const struct process_tree *tree, int signal, bool only_running) {
    AUTO_BUFFER struct buffer table = {0};
    size_t count = find_members(tree, &table);
    const struct process *all = (const struct process *)buffer_data(&table);
    pid_t self = getpid();
    int signalled = 0;
    for (size_t i = 0; i < count; i++) {
        bool skipped = all[i].dead || all[i].pid == self || (only_running && all[i].stopped);
        if (!skipped && deliver(&all[i], signal)) {
            signalled++;
        }
    }
    return signalled;
}

int process_tree_signal(const struct process_tree *tree, int signal) {
    // Freeze first, or a tree that forks would refill as fast as it is emptied.
    for (int pass = 0; signal == SIGKILL && pass < MOST_FREEZING_PASSES; pass++) {
        if (signal_members(tree, SIGSTOP, true) == 0) {
            break;
        }
    }
    return signal_members(tree, signal, false);
}

static void add_memory(pid_t pid, struct process_usage *usage) {
    AUTO_CLOSE int directory = open_process(pid);
    AUTO_BUFFER struct buffer contents = {0};
    const char *text = directory < 0 ? NULL : read_text(directory, "statm", &contents);
    char *column = text ? strchr(text, ' ') : NULL;
    if (column) {
        int64_t resident = strtoll(column, &column, 10);
        int64_t shared = strtoll(column, NULL, 10);
        usage->private_bytes += (resident - shared) * getpagesize();
        usage->shared_bytes += shared * getpagesize();
    }
}

struct process_usage process_tree_measure(const struct process_tree *tree) {
    AUTO_BUFFER struct buffer table = {0};
    size_t count = find_members(tree, &table);
    const struct process *all = (const struct process *)buffer_data(&table);
    struct process_usage usage = {0};
    for (size_t i = 0; i < count; i++) {
        usage.cpu_ms += all[i].ticks * 1000 / sysconf(_SC_CLK_TCK);
        add_memory(all[i].pid, &usage);
    }
    return usage;
}

void process_tree_list(const struct process_tree *tree, struct buffer *members) {
    AUTO_BUFFER struct buffer table = {0};
    size_t count = find_members(tree, &table);
    const struct process *all = (const struct process *)buffer_data(&table);
    for (size_t i = 0; i < count; i++) {
        if (all[i].pid != getpid()) {
            struct process_member member = {all[i].pid, all[i].parent, all[i].started, all[i].dead};
            buffer_append(members, &member, sizeof member);
        }
    }
}

bool process_member_signal(const struct process_member *member, int signal) {
    return deliver(&(struct process){.pid = member->pid, .started = member->started}, signal);
}
