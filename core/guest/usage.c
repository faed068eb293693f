#include "guest/usage.h"

#include "base/process_tree.h"
#include "guest/job.h"

#include <sys/statvfs.h>
#include <unistd.h>

void request_usage(struct channel *channel, const struct message *request) {
    // The guest counts too: the time of every process that has ended has passed to it.
    struct process_usage usage =
        process_tree_measure(&(struct process_tree){job_sandbox_mark(), 0, getpid()});
    struct frame_writer done = channel_begin(channel, FRAME_DONE);
    frame_put_integer(&done, FIELD_CPU_MS, usage.cpu_ms);
    frame_put_integer(&done, FIELD_PRIVATE_BYTES, usage.private_bytes);
    frame_put_integer(&done, FIELD_SHARED_BYTES, usage.shared_bytes);
    const char *path = message_text(request, FIELD_PATH);
    struct statvfs disk;
    if (path && statvfs(path, &disk) == 0) {
        frame_put_integer(&done, FIELD_SIZE, (int64_t)(disk.f_blocks * disk.f_frsize));
        frame_put_integer(&done, FIELD_FREE_BYTES, (int64_t)(disk.f_bavail * disk.f_frsize));
    }
    channel_finish_with(channel, &done);
}
