#include "base/sanitizer.h"

#ifdef MOONBOX_SANITIZE
#include "base/cleanup.h"

#include <fcntl.h>
#include <sanitizer/lsan_interface.h>
#include <stdbool.h>
#include <sys/syscall.h>

enum { LOG_FD = 711 }; // a fixed number, so that a guest needs no argument to find it

static bool has_log;

void sanitizer_start(void) {
    const char *path = getenv("MOONBOX_SANITIZER_LOG");
    AUTO_CLOSE int fd = path ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (fd >= 0) {
        dup2(fd, LOG_FD);
    }
    has_log = fcntl(LOG_FD, F_SETFD, FD_CLOEXEC) == 0;
}

void sanitizer_pass_on(void) {
    fcntl(LOG_FD, F_SETFD, 0);
}

void sanitizer_check_leaks(void) {
    __lsan_do_leak_check();
}

// The runtimes call this with all that they print. It must not enter them again.
__attribute__((no_sanitize("address", "undefined"))) void __sanitizer_on_print(const char *text) {
    const volatile char *end = text;
    while (*end) {
        end++;
    }
    if (has_log) {
        syscall(SYS_write, LOG_FD, text, end - text);
    }
}

// Compiled in, since a guest has no environment of the caller's. GCC 12 misreads the size of a
// loaded library's thread-local block at some addresses, and its leak check then crashes.
const char *__asan_default_options(void) {
    return "handle_abort=1:quarantine_size_mb=16:intercept_tls_get_addr=0";
}

const char *__ubsan_default_options(void) {
    return "print_stacktrace=1";
}
#endif
