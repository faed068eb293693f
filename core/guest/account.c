#include "guest/account.h"

#include "base/memory.h"

#include <grp.h>
#include <pwd.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define USERS_FILE "/etc/passwd"
#define GROUPS_FILE "/etc/group"

static int root_namespace = -1;

// These never change in the guest itself.
static const struct account *own_account(void) {
    static struct account own;
    if (own.group_count == 0) {
        own = (struct account){.uid = geteuid(), .gid = getegid(), .group_count = 1};
    }
    return &own;
}

void account_use_root_namespace(int namespace_fd) {
    root_namespace = namespace_fd;
}

static bool parse_id(const char *text, unsigned *id) {
    size_t digits = strspn(text, "0123456789");
    *id = (unsigned)strtoul(text, NULL, 10);
    return digits > 0 && digits < 10 && !text[digits];
}

// A static program cannot load name services, so these read the files themselves. As in Docker, a
// number needs no entry.
static bool look_up_user(const char *user, struct account *account) {
    bool is_number = parse_id(user, &account->uid);
    FILE *file = fopen(USERS_FILE, "re");
    const struct passwd *entry = NULL;
    while (file && (entry = fgetpwent(file)) && strcmp(entry->pw_name, user) != 0 &&
           !(is_number && account->uid == entry->pw_uid)) {
    }
    account->uid = entry ? entry->pw_uid : account->uid;
    account->gid = entry ? entry->pw_gid : 0;
    snprintf(account->name, sizeof account->name, "%s", entry ? entry->pw_name : user);
    snprintf(account->home, sizeof account->home, "%s", entry ? entry->pw_dir : "/");
    if (file) {
        fclose(file);
    }
    return entry || is_number || strcmp(user, "root") == 0;
}

// Finds the named group, or else those that list the user as a member.
static bool look_up_groups(const char *group, struct account *account) {
    bool found = !group || parse_id(group, &account->gid);
    FILE *file = fopen(GROUPS_FILE, "re");
    for (const struct group *entry; file && (entry = fgetgrent(file));) {
        if (group && strcmp(entry->gr_name, group) == 0) {
            account->gid = entry->gr_gid;
            found = true;
        }
        for (char **member = entry->gr_mem; !group && *member; member++) {
            if (strcmp(*member, account->name) == 0 && account->group_count < MOST_GROUPS) {
                account->groups[account->group_count++] = entry->gr_gid;
            }
        }
    }
    if (file) {
        fclose(file);
    }
    account->groups[0] = account->gid;
    return found;
}

static bool look_up(const char *user, struct account *account) {
    char name[sizeof account->name];
    const char *colon = strchr(user, ':');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(user, ":"), user);
    // With one id there are no other groups to take.
    return look_up_user(name, account) &&
           (own_account()->uid != 0 || look_up_groups(colon ? colon + 1 : NULL, account));
}

// Tells one state of a file from the next. All zero for a missing file.
struct version {
    int64_t device;
    int64_t inode;
    int64_t changed_at;
};

static struct version version_of(const char *path) {
    struct stat status = {0};
    stat(path, &status);
    return (struct version){(int64_t)status.st_dev, (int64_t)status.st_ino, status.st_ctime};
}

// Requests come in runs for one user, and reading both files costs more than most of them do.
static bool recall_or_look_up(const char *user, struct account *account) {
    static struct {
        char *user;
        struct version versions[2];
        struct account account;
    } last;
    time_t now = time(NULL);
    struct version versions[] = {version_of(USERS_FILE), version_of(GROUPS_FILE)};
    if (last.user && strcmp(user, last.user) == 0 &&
        memcmp(versions, last.versions, sizeof versions) == 0) {
        *account = last.account;
        return true;
    }
    if (!look_up(user, account)) {
        return false;
    }
    // A file that changed in this very second could change again and look the same.
    if (versions[0].changed_at < now && versions[1].changed_at < now) {
        free(last.user);
        last.user = memory_copy_text(user);
        memcpy(last.versions, versions, sizeof versions);
        last.account = *account;
    }
    return true;
}

int account_find(const char *user, struct account *account, struct error *error) {
    *account = *own_account();
    uid_t own = account->uid;
    if (user && !recall_or_look_up(user, account)) {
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
    if (account->uid == own && (own != 0 || account->gid == getegid())) {
        return 0;
    }
    if (own != 0) {
        return enter_root_namespace();
    }
    bool failed = syscall(SYS_setgroups, account->group_count, account->groups) < 0 ||
                  syscall(SYS_setresgid, account->gid, account->gid, account->gid) < 0 ||
                  syscall(SYS_setresuid, account->uid, account->uid, account->uid) < 0;
    return failed ? -1 : 0;
}

static bool needs_borrowing(const struct account *account) {
    return account->uid != 0 && own_account()->uid == 0;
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
        setfsgid(own_account()->gid);
    }
}
