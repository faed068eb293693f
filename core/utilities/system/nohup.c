#include "base/cleanup.h"
#include "utilities/command.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

static void redirect(int target, const char *path, int flags) {
    AUTO_CLOSE int fd = open(path, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0 || dup2(fd, target) < 0) {
        error(STATUS_OWN_FAILURE, errno, "failed to open '%s'", path);
    }
}

static int nohup_main(int argc, char **argv) {
    utility_set_trouble_status(STATUS_OWN_FAILURE);
    option_next(argc, argv, "+", NULL);
    option_expect_operands(argc, argv, 1, argc);
    if (isatty(STDIN_FILENO)) {
        redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    }
    if (isatty(STDOUT_FILENO)) {
        redirect(STDOUT_FILENO, "nohup.out", O_WRONLY | O_CREAT | O_APPEND);
        error(0, 0, "appending output to 'nohup.out'");
    }
    if (isatty(STDERR_FILENO)) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
    }
    signal(SIGHUP, SIG_IGN);
    command_become(argv + optind);
}

UTILITY("nohup", nohup_main);
