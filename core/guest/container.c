#include "guest/container.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "base/local_socket.h"
#include "base/memory.h"
#include "base/set_ids.h"
#include "guest/account.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

static int drop_network_rights(struct error *error) {
    static const int barred[] = {CAP_NET_ADMIN, CAP_NET_RAW};
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) < 0) {
        return error_from_errno(error, "cannot read its capabilities");
    }
    for (size_t i = 0; i < COUNT_OF(barred); i++) {
        // Root would get it back from the bounding set at its next exec.
        bool is_held = sets[0].permitted & CAP_TO_MASK(barred[i]);
        if (prctl(PR_CAPBSET_DROP, barred[i]) < 0 && is_held) {
            return error_from_errno(error, "cannot give up its capabilities");
        }
        sets[0].permitted &= ~CAP_TO_MASK(barred[i]);
        sets[0].effective &= ~CAP_TO_MASK(barred[i]);
        sets[0].inheritable &= ~CAP_TO_MASK(barred[i]);
    }
    return syscall(SYS_capset, &header, sets) < 0
               ? error_from_errno(error, "cannot give up its capabilities")
               : 0;
}

static int give_folder(const char *path, const char *user, struct error *error) {
    struct account owner;
    struct stat status;
    if (account_find(user, &owner, error) < 0) {
        return -1;
    }
    // A file that the sandbox has put there must not keep it from starting.
    file_make_directories(path, 0755, error);
    // A link, which the sandbox may have put there, gives it nothing else.
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && geteuid() == 0 && owner.uid != 0 && fstat(fd, &status) == 0 &&
        status.st_uid == 0 && fchown(fd, owner.uid, owner.gid) < 0) {
        return error_from_errno(error, "cannot give %s to the user %s", path, user);
    }
    return 0;
}

// Where this fails look-ups fail, which opens nothing.
static void use_own_resolver(void) {
    mkdir("/etc", 0755);
    AUTO_CLOSE int fd =
        open("/etc/resolv.conf", O_WRONLY | O_CREAT | O_TRUNC | O_NONBLOCK | O_CLOEXEC, 0644);
    if (fd >= 0) {
        dprintf(fd, "nameserver 127.0.0.53\n");
    }
}

int container_enter(const struct container_settings *settings, const char *jobs,
                    bool is_name_server, struct error *error) {
    if (drop_network_rights(error) < 0 || (jobs && file_make_directories(jobs, 0700, error) < 0)) {
        return -1;
    }
    if (settings->refuses_set_ids && set_ids_refuse() < 0) {
        return error_from_errno(error, "cannot install the system call filter");
    }
    const char *folders = buffer_data(&settings->folders);
    for (size_t at = 0; at < buffer_size(&settings->folders); at += strlen(folders + at) + 1) {
        if (give_folder(folders + at, settings->owner, error) < 0) {
            return -1;
        }
    }
    if (is_name_server) {
        use_own_resolver();
    }
    int listener = local_socket_listen(settings->address);
    return listener < 0 ? error_from_errno(error, "cannot listen at %s", settings->address)
                        : listener;
}
