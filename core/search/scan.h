// Searches one file, a window at a time.
#pragma once

#include "search/findings.h"
#include "search/pattern.h"
#include "search/search.h"

enum scan_result {
    SCAN_DONE,
    SCAN_BINARY, // it has a NUL byte
    SCAN_UTF16,
    SCAN_LONG_LINE,
    SCAN_TOO_HARD,
    SCAN_UNREADABLE, // errno says why
};

// One thread's means to scan.
struct scanner {
    const struct search *search;
    struct matcher *matcher;
    struct buffer window;
};

// Adds the file's rows to `finding`. They mean nothing unless the result is SCAN_DONE.
enum scan_result scan_file(struct scanner *scanner, int fd, const char *path,
                           struct finding *finding);

// Why a file was not searched. Call it while errno is fresh.
const char *scan_cause(enum scan_result result);
