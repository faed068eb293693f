#include "guest/activity.h"

#include "base/clock.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static int file = -1;
static bool noted_busy;

void activity_open(int directory) {
    file = openat(directory, "activity", O_WRONLY | O_CREAT | O_CLOEXEC | O_NOFOLLOW,
                  S_IRUSR | S_IWUSR);
    fchmod(file, DEFFILEMODE); // the caller may be another user, and the folder is private
    activity_note(true);
}

void activity_note(bool busy) {
    if (file >= 0 && busy != noted_busy) {
        int64_t since = busy ? 0 : clock_ms(CLOCK_REALTIME);
        if (pwrite(file, &since, sizeof since, 0) == sizeof since) {
            noted_busy = busy;
        }
    }
}
