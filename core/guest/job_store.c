// Jobs on disk: ID.job holds one frame that describes the job, ID.out and ID.err its journals.
#include "base/cleanup.h"
#include "base/directory.h"
#include "base/file.h"
#include "guest/job.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum {
    RECORD_VERSION = 1,
    MOST_KEPT_JOBS = 1000,
    PRUNE_EVERY_JOBS = 64,
    PRUNE_EVERY_BYTES = 16 << 20,
    MOST_COMMAND_BYTES = 4096, // for listings only
    MOST_NOTE_BYTES = 256 << 10,
    NAME_SIZE = 24,
};
#define MOST_KEPT_BYTES ((int64_t)1 << 30)

enum part { PART_STDOUT, PART_STDERR, PART_RECORD, PART_COUNT };

static int directory = -1;

// The lock tells the host which process the guest is. Closing any descriptor of the folder would
// drop it, so this is the only one.
void job_store_open(int directory_fd) {
    directory = directory_fd;
    fcntl(directory, F_SETLK, &(struct flock){.l_type = F_RDLCK});
}

void job_store_show_paused(bool paused) {
    fcntl(directory, F_SETLK, &(struct flock){.l_type = paused ? F_UNLCK : F_RDLCK, .l_len = 1});
}

void job_store_show_gone(void) {
    fcntl(directory, F_SETLK, &(struct flock){.l_type = F_UNLCK});
}

static const char *part_name(char name[NAME_SIZE], uint32_t id, enum part part) {
    static const char *const endings[] = {"out", "err", "job"};
    snprintf(name, NAME_SIZE, "%" PRIu32 ".%s", id, endings[part]);
    return name;
}

static int open_part(uint32_t id, enum part part, int flags) {
    char name[NAME_SIZE];
    return openat(directory, part_name(name, id, part), flags | O_CLOEXEC | O_NOFOLLOW,
                  S_IRUSR | S_IWUSR);
}

void job_store_list(struct buffer *ids) {
    AUTO_BUFFER struct buffer entries = {0};
    if (directory >= 0 && lseek(directory, 0, SEEK_SET) == 0) {
        directory_read(directory, &entries);
    }
    for (struct directory_entry entry = {0}; directory_next(&entries, &entry);) {
        char *ending;
        uint32_t id = (uint32_t)strtoul(entry.name, &ending, 10);
        if (strcmp(ending, ".job") == 0) {
            buffer_append(ids, &id, sizeof id);
        }
    }
}

static int by_id(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left;
    uint32_t b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

void job_sort_ids(struct buffer *ids) {
    if (buffer_size(ids) > 0) {
        qsort(buffer_data(ids), buffer_size(ids) / sizeof(uint32_t), sizeof(uint32_t), by_id);
    }
}

uint32_t job_store_last_id(void) {
    AUTO_BUFFER struct buffer ids = {0};
    job_store_list(&ids);
    job_sort_ids(&ids);
    size_t count = buffer_size(&ids) / sizeof(uint32_t);
    return count ? ((uint32_t *)buffer_data(&ids))[count - 1] : 0;
}

void job_copy_command(struct job *job, const struct message *message) {
    enum field field = message_text(message, FIELD_COMMAND) ? FIELD_COMMAND : FIELD_ARGV;
    struct frame_writer writer = {.buffer = &job->command};
    size_t cursor = 0;
    for (const char *item; buffer_size(&job->command) < MOST_COMMAND_BYTES &&
                           (item = message_next_item(message, field, &cursor));) {
        frame_put_bytes(&writer, field, item, strnlen(item, MOST_COMMAND_BYTES));
    }
    struct field_value note = message->fields[FIELD_NOTE]; // the caller's own, for listings
    if (note.bytes && note.size <= MOST_NOTE_BYTES) {
        frame_put_bytes(&writer, FIELD_NOTE, note.bytes, note.size);
    }
}

// Every field is always there, so a record keeps its size and can be updated on a full disk.
void job_describe(const struct job *job, struct frame_writer *writer, bool with_command) {
    frame_put_integer(writer, FIELD_JOB, job->id);
    frame_put_integer(writer, FIELD_PID, job->pid);
    frame_put_integer(writer, FIELD_STATE, job->state);
    frame_put_integer(writer, FIELD_EXIT_CODE, job->exit_code);
    frame_put_integer(writer, FIELD_SIGNAL, job->signal);
    frame_put_integer(writer, FIELD_TIMED_OUT, job->timed_out);
    frame_put_integer(writer, FIELD_LIMIT, job->limit);
    frame_put_integer(writer, FIELD_STARTED_AT, job->started_at);
    frame_put_integer(writer, FIELD_ENDED_AT, job->ended_at);
    if (with_command) {
        buffer_append(writer->buffer, buffer_data(&job->command), buffer_size(&job->command));
    }
}

void job_store_save_journal(struct job *job, int index) {
    struct journal *journal = &job->output[index].journal;
    if (job->stored && journal->fd < 0) {
        journal_move_to_file(journal, open_part(job->id, index, O_RDWR | O_CREAT | O_TRUNC));
    }
}

void job_store_save(struct job *job) {
    timer_stop(&job->store_timer);
    AUTO_BUFFER struct buffer record = {0};
    struct frame_writer writer = frame_begin(&record, FRAME_ITEM, 0);
    frame_put_integer(&writer, FIELD_VERSION, RECORD_VERSION);
    job_describe(job, &writer, true);
    frame_end(&writer);

    AUTO_CLOSE int fd = open_part(job->id, PART_RECORD, O_WRONLY | O_CREAT);
    if (fd < 0 || file_write_all(fd, buffer_data(&record), buffer_size(&record)) < 0) {
        // The job stays in memory, where it can still be asked for.
        job->stored = true;
        job_store_delete(job);
        return;
    }
    job->stored = true;
    for (int i = 0; i < 2; i++) {
        if (job->output[i].journal.span.end > 0) {
            job_store_save_journal(job, i);
        }
    }
}

static bool read_record(uint32_t id, struct buffer *contents, struct message *record) {
    char name[NAME_SIZE];
    struct frame_header header;
    return file_read_at(directory, part_name(name, id, PART_RECORD), FRAME_MOST_PAYLOAD,
                        contents) == 0 &&
           buffer_size(contents) >= FRAME_HEADER_SIZE &&
           frame_header_decode(buffer_data(contents), &header) &&
           header.size <= buffer_size(contents) - FRAME_HEADER_SIZE &&
           message_parse(record, buffer_data(contents) + FRAME_HEADER_SIZE, header.size);
}

struct job *job_store_load(uint32_t id) {
    char name[NAME_SIZE];
    if (fstatat(directory, part_name(name, id, PART_RECORD), &(struct stat){0}, 0) < 0) {
        return NULL;
    }
    struct job *job = job_new(id);
    job->stored = true;
    // A record that says "running" is from a guest that died; a damaged one tells no more.
    job->state = JOB_LOST;
    AUTO_BUFFER struct buffer contents = {0};
    struct message record;
    if (read_record(id, &contents, &record)) {
        if (message_integer(&record, FIELD_STATE, JOB_LOST) == JOB_EXITED) {
            job->state = JOB_EXITED;
        }
        job->pid = (pid_t)message_integer(&record, FIELD_PID, 0);
        job->exit_code = (int)message_integer(&record, FIELD_EXIT_CODE, -1);
        job->signal = (int)message_integer(&record, FIELD_SIGNAL, 0);
        job->timed_out = message_flag(&record, FIELD_TIMED_OUT);
        job->limit = (enum job_limit)message_integer(&record, FIELD_LIMIT, LIMIT_NONE);
        job->started_at = message_integer(&record, FIELD_STARTED_AT, 0);
        job->ended_at = message_integer(&record, FIELD_ENDED_AT, 0);
        job_copy_command(job, &record);
    }
    for (int i = 0; i < 2; i++) {
        journal_load(&job->output[i].journal, open_part(id, i, O_RDONLY));
    }
    return job;
}

static void delete_parts(uint32_t id) {
    char name[NAME_SIZE];
    for (enum part part = 0; part < PART_COUNT; part++) {
        unlinkat(directory, part_name(name, id, part), 0);
    }
}

void job_store_delete(struct job *job) {
    if (job->stored) {
        delete_parts(job->id);
        job->stored = false;
    }
}

static int64_t journal_bytes(uint32_t id) {
    char name[NAME_SIZE];
    int64_t bytes = 0;
    for (enum part part = 0; part < PART_RECORD; part++) {
        struct stat status;
        if (fstatat(directory, part_name(name, id, part), &status, 0) == 0) {
            bytes += status.st_size;
        }
    }
    return bytes;
}

void job_store_prune(const struct job *finished, bool (*in_use)(uint32_t id)) {
    static int64_t bytes_since;
    bytes_since += finished->output[0].journal.span.end + finished->output[1].journal.span.end;
    if (finished->id % PRUNE_EVERY_JOBS != 0 && bytes_since < PRUNE_EVERY_BYTES) {
        return;
    }
    bytes_since = 0;
    AUTO_BUFFER struct buffer list = {0};
    job_store_list(&list);
    job_sort_ids(&list);
    const uint32_t *ids = (uint32_t *)buffer_data(&list);
    size_t count = buffer_size(&list) / sizeof *ids;
    int64_t bytes = 0;
    for (size_t newer = 0; newer < count; newer++) {
        uint32_t id = ids[count - 1 - newer];
        bytes += journal_bytes(id);
        if ((newer >= MOST_KEPT_JOBS || bytes > MOST_KEPT_BYTES) && !in_use(id)) {
            delete_parts(id);
        }
    }
}
