#include "virtual/descriptors.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/memory.h"
#include "vfs/folder.h"
#include "vfs/table.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>

static int scratch_folder = -1;

int descriptors_limit(void) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur < (rlim_t)vfs_first_private() ? (int)limit.rlim_cur : vfs_first_private();
}

// One poll tells which are open. It takes no more entries than the limit.
void descriptors_list(struct buffer *numbers) {
    int count = vfs_first_private();
    int step = descriptors_limit();
    AUTO_FREE struct pollfd *all = memory_resize(NULL, (size_t)count * sizeof *all);
    for (int fd = 0; fd < count; fd++) {
        all[fd] = (struct pollfd){.fd = fd};
    }
    for (int fd = 0; step > 0 && fd < count; fd += step) {
        TEMP_FAILURE_RETRY(poll(all + fd, (nfds_t)(count - fd < step ? count - fd : step), 0));
    }
    for (int fd = 0; fd < count; fd++) {
        if (!(all[fd].revents & POLLNVAL)) {
            buffer_append(numbers, &fd, sizeof fd);
        }
    }
}

void descriptors_use_scratch_folder(const char *path) {
    scratch_folder = table_place(path).mount->root;
}

int descriptors_open_scratch_folder(int flags) {
    return folder_open(scratch_folder, ".", O_RDONLY | O_DIRECTORY | flags, 0);
}

int descriptors_open_scratch(int flags, int *second, int second_flags) {
    char name[FILE_TEMPORARY_NAME_SIZE];
    AUTO_CLOSE int fd = folder_open(scratch_folder, file_temporary_name(name),
                                    O_RDWR | O_CREAT | O_EXCL | flags, S_IRUSR | S_IWUSR);
    if (fd < 0) {
        return -1;
    }
    if (second) {
        *second = folder_open(scratch_folder, name, second_flags, 0);
    }
    unlinkat(scratch_folder, name, 0);
    return second && *second < 0 ? -1 : fd_take(&fd);
}

// A file in memory would count against no limit, so this one is on the sandbox's disk.
int __wrap_memfd_create(const char *name, unsigned flags) {
    (void)name;
    return descriptors_open_scratch(flags & MFD_CLOEXEC ? O_CLOEXEC : 0, NULL, 0);
}
