#include "guest/limits.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/process_tree.h"
#include "guest/account.h"
#include "guest/jobs.h"
#include "guest/loop.h"
#include "guest/machine.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/shm.h>
#include <sys/statvfs.h>

// The watchdog looks again before a process could have filled what is left at this rate.
enum { FASTEST_GROWTH_PER_MS = 4 << 20, SOONEST_LOOK_MS = 5, LATEST_LOOK_MS = 250 };
enum { PROC_FILE_LIMIT = 16 << 10, KIB = 1024 };

struct census {
    int64_t private_bytes;
    int64_t shared_bytes;
    int64_t tasks;
    pid_t largest;
    int64_t largest_bytes;
};

static struct limit_settings limits;

static const char *read_text(const char *path, struct buffer *contents) {
    buffer_clear(contents);
    if (file_read_at(AT_FDCWD, path, PROC_FILE_LIMIT, contents) < 0) {
        return "";
    }
    buffer_append(contents, "", 1);
    return buffer_data(contents);
}

static int64_t number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? strtoll(found + strlen(label), NULL, 10) : 0;
}

static int64_t read_counter(const char *path, const char *label) {
    AUTO_BUFFER struct buffer contents = {0};
    return number_after(read_text(path, &contents), label);
}

// With `exactly`, pages that forked processes share count once. That is far slower to find out.
static void count_process(pid_t pid, bool exactly, struct census *census) {
    AUTO_BUFFER struct buffer contents = {0};
    char path[48];
    snprintf(path, sizeof path, "/proc/%d/status", pid);
    const char *text = read_text(path, &contents);
    census->tasks += number_after(text, "\nThreads:");
    int64_t private = number_after(text, "\nRssAnon:") + number_after(text, "\nVmSwap:");
    int64_t shared = number_after(text, "\nRssShmem:");
    if (exactly) {
        struct account owner = {.uid = (uid_t)number_after(text, "\nUid:"),
                                .gid = (gid_t)number_after(text, "\nGid:")};
        snprintf(path, sizeof path, "/proc/%d/smaps_rollup", pid);
        account_borrow(&owner);
        text = read_text(path, &contents);
        account_return(&owner);
        if (strstr(text, "\nPss_Anon:")) {
            private = number_after(text, "\nPss_Anon:") + number_after(text, "\nSwapPss:");
            shared = number_after(text, "\nPss_Shmem:");
        }
    }
    census->private_bytes += private * KIB;
    census->shared_bytes += shared * KIB;
    if ((private + shared) * KIB >= census->largest_bytes) {
        census->largest = pid;
        census->largest_bytes = (private + shared) * KIB;
    }
}

static struct census take_census(bool exactly) {
    struct census census = {0};
    AUTO_BUFFER struct buffer pids = {0};
    machine_list_processes(&pids);
    for (size_t i = 0; i < buffer_size(&pids) / sizeof(pid_t); i++) {
        count_process(((const pid_t *)buffer_data(&pids))[i], exactly, &census);
    }
    return census;
}

// Shared memory takes its room whether or not a process maps it.
static int64_t bytes_in_use(const struct census *census) {
    struct statvfs files = {0};
    struct shm_info segments = {0};
    statvfs("/dev/shm", &files);
    shmctl(0, SHM_INFO, (struct shmid_ds *)&segments);
    int64_t stored = (int64_t)((files.f_blocks - files.f_bfree) * files.f_frsize) +
                     (int64_t)segments.shm_rss * getpagesize();
    return census->private_bytes + (stored > census->shared_bytes ? stored : census->shared_bytes);
}

static void watch_memory(struct timer *timer) {
    struct census census = take_census(false);
    if (bytes_in_use(&census) > limits.memory_bytes) {
        census = take_census(true);
    }
    if (census.largest == 0) {
        return; // with no process there is nothing to wake up for
    }
    int64_t room = limits.memory_bytes - bytes_in_use(&census);
    if (room < 0) {
        jobs_hit_limit(process_tree_job_of(census.largest), LIMIT_MEMORY);
        kill(census.largest, SIGKILL);
    }
    int64_t delay = room / FASTEST_GROWTH_PER_MS;
    delay = delay < SOONEST_LOOK_MS ? SOONEST_LOOK_MS : delay;
    timer_start(timer, delay > LATEST_LOOK_MS ? LATEST_LOOK_MS : delay);
}

void limits_init(struct limit_settings settings) {
    limits = settings;
}

static struct limit_counts read_counts(void) {
    if (!limits.cgroup) {
        return (struct limit_counts){0};
    }
    return (struct limit_counts){
        .memory = read_counter("/sys/fs/cgroup/memory.events", "\noom_kill "),
        .processes = read_counter("/sys/fs/cgroup/pids.events", "max "),
    };
}

struct limit_counts limits_job_started(void) {
    static struct timer watchdog = {.fire = watch_memory};
    if (limits.memory_bytes > 0 && !timer_is_set(&watchdog)) {
        timer_start(&watchdog, SOONEST_LOOK_MS);
    }
    return read_counts();
}

enum job_limit limits_blame(struct limit_counts before) {
    struct limit_counts now = read_counts();
    if (now.memory > before.memory) {
        return LIMIT_MEMORY;
    }
    // A resource limit keeps no count. It has struck if the sandbox is full but for the failed one.
    bool full = limits.most_processes > 0 && take_census(false).tasks + 1 >= limits.most_processes;
    return full || now.processes > before.processes ? LIMIT_PROCESSES : LIMIT_NONE;
}
