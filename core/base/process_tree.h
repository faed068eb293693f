// Finds and signals the processes of one job, or of one sandbox, with no cgroup and no supervisor.
//
// Each job's first process takes a mark: a number in the soft RLIMIT_LOCKS, which Linux ignores
// but passes on through fork, exec and setsid. A job is then whatever carries its mark, with all
// that descends from those. The mark's high half names the sandbox and its low half the job.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct process_tree {
    uint32_t sandbox;
    uint32_t job; // 0 for every job
    pid_t root;   // a process that also counts, with its descendants; 0 for none
};

// Marks the calling process. Safe after vfork.
int process_tree_join(uint32_t sandbox, uint32_t job);

// Says that no process can shed its mark. A search then need not read every process of the host.
void process_tree_trust_marks(void);

// Whether a process of the caller's own user carries a mark of this sandbox.
bool process_tree_holds(uint32_t sandbox, pid_t pid);

// The job whose mark a process carries.
uint32_t process_tree_job_of(pid_t pid);

// Signals each live process of the tree but the caller, and returns how many there were. Signal 0
// only counts them.
int process_tree_signal(const struct process_tree *tree, int signal);

struct process_usage {
    int64_t cpu_ms; // with that of the children that they have reaped
    int64_t private_bytes;
    int64_t shared_bytes; // pages of files and shared memory, once for each process that maps them
};

// Sums over the processes of the tree, the caller included if it is one.
struct process_usage process_tree_measure(const struct process_tree *tree);

struct process_member {
    pid_t pid;
    pid_t parent;
    unsigned long long started; // tells it from a later process with the same id
    bool dead;                  // and not yet reaped
};

// Appends each process of the tree but the caller.
void process_tree_list(const struct process_tree *tree, struct buffer *members);

// False where the process is gone.
bool process_member_signal(const struct process_member *member, int signal);
