// Unpacks a tar file into a folder. Every path resolves as if that folder were the root, so no
// name and no link leads out of it. Devices and extended attributes are left out.
#pragma once

#include "archive/tar.h"

#include <stdbool.h>
#include <sys/types.h>

// How an archive's user or group ids become the host's.
struct id_translation {
    int64_t start;   // of the range; negative leaves every file its maker's
    int64_t special; // the one id that becomes `own`; negative for none
    int64_t own;
};

struct unpacking {
    struct id_translation users;
    struct id_translation groups;
    bool whiteouts; // ".wh." entries become overlayfs's marks
    bool hides_all; // set where a layer hides all that is below it
};

int unpack(struct tar *tar, const char *folder, struct unpacking *how, struct error *error);
