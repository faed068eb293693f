// A virtual sandbox has one user, whoever runs it on the host. This stands in for the guest's
// accounts and for the C library's calls about users and the machine.
#include "guest/account.h"
#include "vfs/vfs.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

#define HOST_NAME "sandbox"

static struct passwd users[] = {
    {"user", "x", VFS_USER_ID, VFS_USER_ID, "user", "/home/user", "/bin/bash"},
    {"root", "x", 0, 0, "root", "/root", "/bin/bash"},
};

static char *no_members[] = {NULL};
static struct group groups[] = {{"user", "x", VFS_USER_ID, no_members},
                                {"root", "x", 0, no_members}};

void account_use_root_namespace(int namespace_fd) {
    (void)namespace_fd;
}

int account_find(const char *user, struct account *account, struct error *error) {
    *account = (struct account){VFS_USER_ID, VFS_USER_ID, .name = "user", .home = "/home/user"};
    return user && strcmp(user, account->name) != 0 && strcmp(user, "1000:1000") != 0
               ? error_set(error, 0, "this sandbox cannot run anything as the user %s", user)
               : 0;
}

int account_become(const struct account *account) {
    (void)account;
    return 0;
}

void account_borrow(const struct account *account) {
    (void)account;
}

void account_return(const struct account *account) {
    (void)account;
}

uid_t __wrap_getuid(void) {
    return VFS_USER_ID;
}

uid_t __wrap_geteuid(void) {
    return VFS_USER_ID;
}

gid_t __wrap_getgid(void) {
    return VFS_USER_ID;
}

gid_t __wrap_getegid(void) {
    return VFS_USER_ID;
}

int __wrap_getgroups(int count, gid_t list[]) {
    if (count > 0) {
        list[0] = VFS_USER_ID;
    }
    return 1;
}

int __wrap___getgroups_chk(int count, gid_t list[], size_t room) {
    return __wrap_getgroups(room < sizeof *list ? 0 : count, list);
}

// Both tables have the same names and numbers.
static int index_of(const char *name, unsigned id) {
    for (int i = 0; i < 2; i++) {
        if (name ? strcmp(name, users[i].pw_name) == 0 : id == users[i].pw_uid) {
            return i;
        }
    }
    return -1;
}

struct passwd *__wrap_getpwuid(uid_t uid) {
    int index = index_of(NULL, uid);
    return index < 0 ? NULL : &users[index];
}

struct passwd *__wrap_getpwnam(const char *name) {
    int index = index_of(name, 0);
    return index < 0 ? NULL : &users[index];
}

struct group *__wrap_getgrgid(gid_t gid) {
    int index = index_of(NULL, gid);
    return index < 0 ? NULL : &groups[index];
}

struct group *__wrap_getgrnam(const char *name) {
    int index = index_of(name, 0);
    return index < 0 ? NULL : &groups[index];
}

int __real_uname(struct utsname *names);

int __wrap_uname(struct utsname *names) {
    int result = __real_uname(names);
    snprintf(names->nodename, sizeof names->nodename, HOST_NAME);
    return result;
}

int __wrap_gethostname(char *name, size_t size) {
    errno = ENAMETOOLONG;
    return (size_t)snprintf(name, size, HOST_NAME) < size ? 0 : -1;
}

int __wrap___gethostname_chk(char *name, size_t size, size_t room) {
    return __wrap_gethostname(name, size < room ? size : room);
}
