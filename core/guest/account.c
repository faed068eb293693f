#include "guest/account.h"

#include <pwd.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static int root_namespace = -1;

void account_use_root_namespace(int namespace_fd) {
    root_namespace = namespace_fd;
}

static bool is_named(const struct passwd *entry, const char *user) {
    char *end;
    unsigned long number = strtoul(user, &end, 10);
    return strcmp(entry->pw_name, user) == 0 || (end != user && !*end && number == entry->pw_uid);
}

// A static program cannot load name services, so this reads the file itself.
static bool look_up(const char *user, struct account *account) {
    FILE *file = fopen("/etc/passwd", "re");
    if (!file) {
        return false;
    }
    const struct passwd *entry;
    while ((entry = fgetpwent(file)) && !is_named(entry, user)) {
    }
    if (entry) {
        account->uid = entry->pw_uid;
        account->gid = entry->pw_gid;
        snprintf(account->name, sizeof account->name, "%s", entry->pw_name);
        snprintf(account->home, sizeof account->home, "%s", entry->pw_dir);
    }
    fclose(file);
    return entry != NULL;
}

int account_find(const char *user, struct account *account, struct error *error) {
    uid_t own = geteuid();
    *account = (struct account){.uid = own, .gid = getegid()};
    if (user && !look_up(user, account)) {
        return error_set(error, 0, "the sandbox has no user %s", user);
    }
    if (own != 0 && account->uid != own && !(account->uid == 0 && root_namespace >= 0)) {
        return error_set(error, 0, "this sandbox cannot run anything as the user %s", user);
    }
    return 0;
}

// Entering a user namespace grants every capability there; keep only those that the guest may have.
static int enter_root_namespace(void) {
    uint64_t barred = 0;
    int allowed;
    for (int capability = 0; (allowed = prctl(PR_CAPBSET_READ, capability)) >= 0; capability++) {
        barred |= (uint64_t)!allowed << capability;
    }
    if (setns(root_namespace, CLONE_NEWUSER) < 0) {
        return -1;
    }
    for (int capability = 0; barred != 0; capability++, barred >>= 1) {
        if ((barred & 1) && prctl(PR_CAPBSET_DROP, capability) < 0) {
            return -1;
        }
    }
    return 0;
}

// The C library's own calls would also change every thread of the guest, whose memory a child
// shares after vfork.
int account_become(const struct account *account) {
    uid_t own = geteuid();
    if (account->uid == own) {
        return 0;
    }
    if (own != 0) {
        return enter_root_namespace();
    }
    bool failed = syscall(SYS_setgroups, 1, &account->gid) < 0 ||
                  syscall(SYS_setresgid, account->gid, account->gid, account->gid) < 0 ||
                  syscall(SYS_setresuid, account->uid, account->uid, account->uid) < 0;
    return failed ? -1 : 0;
}

static bool needs_borrowing(const struct account *account) {
    return account->uid != 0 && geteuid() == 0;
}

void account_borrow(const struct account *account) {
    if (needs_borrowing(account)) {
        setfsgid(account->gid);
        setfsuid(account->uid);
    }
}

void account_return(const struct account *account) {
    if (needs_borrowing(account)) {
        setfsuid(0);
        setfsgid(getegid());
    }
}
