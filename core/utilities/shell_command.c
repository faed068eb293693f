#include "utilities/shell_command.h"

#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <unistd.h>

enum { NOT_FOUND_STATUS = 127 };

void become_shell_command(const char *command, int fd, int target, char **environment) {
    if (fd < 0 || (fd == target ? fcntl(fd, F_SETFD, 0) : dup2(fd, target)) >= 0) {
        execve("/bin/sh", (char *[]){"sh", "-c", (char *)command, NULL}, environment);
    }
    error(0, errno, "/bin/sh");
    _exit(NOT_FOUND_STATUS);
}
