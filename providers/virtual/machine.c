// Sets up the virtual machine from the guest's operands, which are a list of steps:
//
//   own POINT FOLDER               the sandbox's own files
//   ro|rw POINT SOURCE             a file or folder of the host
//   overlay POINT SOURCE STORE
//   lua POINT ro|rw                a filesystem that the host answers for
//   pinned|readOnly|hidden PATH
//   fileBytes SIZE                 the limit on one file
//   walls                          says how commands would be confined, and ends
#include "guest/machine.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "guest/lift.h"
#include "utilities/utility.h"
#include "vfs/vfs.h"
#include "virtual/confine.h"
#include "virtual/descriptors.h"
#include "virtual/host_calls.h"
#include "virtual/lua_mount.h"
#include "virtual/processes.h"
#include "virtual/program_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

enum { USUAL_DESCRIPTORS = 1024 };

static int mount_own(char **words) {
    confine_allow(words[2], true);
    int result = vfs_mount_host((struct mount){.point = words[1], .is_own = true}, words[2]);
    if (result == 0 && strcmp(words[1], "/tmp") == 0) {
        descriptors_use_scratch_folder(words[1]);
    }
    return result;
}

static int mount_host(char **words) {
    bool writable = strcmp(words[0], "rw") == 0;
    confine_allow(words[2], writable);
    return vfs_mount_host((struct mount){.point = words[1], .read_only = !writable}, words[2]);
}

static int mount_overlay(char **words) {
    confine_allow(words[2], false);
    confine_allow(words[3], true);
    return vfs_mount_overlay((struct mount){.point = words[1]}, words[2], words[3]);
}

static int mount_lua(char **words) {
    lua_mount_add(words[1], strcmp(words[2], "rw") != 0);
    return 0;
}

static int protect(char **words) {
    char kind = words[0][0];
    vfs_protect(words[1], kind == 'p'   ? PROTECT_PINNED
                          : kind == 'r' ? PROTECT_READ_ONLY
                                        : PROTECT_HIDDEN);
    return 0;
}

static rlim_t file_bytes = RLIM_INFINITY;

static int limit_files(char **words) {
    file_bytes = strtoull(words[1], NULL, 10);
    return 0;
}

static int report_walls(char **words) {
    (void)words;
    fprintf(stderr, "%s\n", confine_description());
    _exit(EXIT_SUCCESS);
}

static const struct step {
    const char *name;
    int word_count;
    int (*take)(char **words);
} steps[] = {
    {"own", 3, mount_own},         {"ro", 3, mount_host},         {"rw", 3, mount_host},
    {"overlay", 4, mount_overlay}, {"pinned", 2, protect},        {"readOnly", 2, protect},
    {"hidden", 2, protect},        {"fileBytes", 2, limit_files}, {"walls", 1, report_walls},
    {"lua", 3, mount_lua},
};

static const struct step *step_at(char **words) {
    for (const struct step *step = steps; step < steps + COUNT_OF(steps); step++) {
        int count = 0;
        while (count < step->word_count && words[count]) {
            count++;
        }
        if (count == step->word_count && strcmp(words[0], step->name) == 0) {
            return step;
        }
    }
    return NULL;
}

static int take_steps(char **words, struct error *error) {
    while (*words) {
        const struct step *step = step_at(words);
        if (!step) {
            return error_set(error, 0, "unknown step %s", *words);
        }
        if (step->take(words) < 0) {
            return error_from_errno(error, "cannot mount %s", words[1]);
        }
        words += step->word_count;
    }
    return 0;
}

static int mount_system(void) {
    static const char *const devices[] = {"/dev/null",    "/dev/zero", "/dev/full", "/dev/random",
                                          "/dev/urandom", "/dev/tty",  "/dev/ptmx", "/dev/pts"};
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        confine_allow(devices[i], true);
    }
    confine_allow("/proc", false);
    program_files_mount();
    return vfs_mount_devices();
}

int machine_init(const struct machine_settings *settings, struct error *error) {
    struct rlimit descriptors;
    getrlimit(RLIMIT_NOFILE, &descriptors);
    rlim_t half = descriptors.rlim_cur / 2;
    if (vfs_init(half < USUAL_DESCRIPTORS ? (int)half : USUAL_DESCRIPTORS) < 0) {
        return error_from_errno(error, "cannot prepare the filesystem");
    }
    umask(S_IWGRP | S_IWOTH);
    utilities_init();
    confine_allow_descriptor(settings->jobs, true);
    if (host_calls_init() < 0) {
        return error_from_errno(error, "cannot prepare for host calls");
    }
    if (mount_system() < 0) {
        return error_from_errno(error, "cannot open /dev");
    }
    if (take_steps(settings->operands, error) < 0) {
        return -1;
    }
    if (processes_init(settings->sandbox_mark, (size_t)settings->most_processes, file_bytes) < 0) {
        return error_from_errno(error, "cannot track processes while `ulimit -Hx` is limited");
    }
    return confine(error);
}

const char *machine_shell(void) {
    return "/bin/bash";
}

// There is no image here, so no folder lies in one.
int lift_folders(const char *path, struct error *error) {
    (void)path, (void)error;
    return 0;
}
