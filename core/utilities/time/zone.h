// Local time in the zone that TZ names or describes.
//
// libc cannot open the sandbox's zone files, and would quietly use UTC. So named zones are read
// here.
#pragma once

#include <stdbool.h>
#include <time.h>

bool zone_is_known(void);

// Whether libc alone would get it right.
bool zone_needs_no_file(void);

// As localtime_r and mktime. An unknown zone ends the process.
struct tm *zone_fields(const time_t *moment, struct tm *fields);
time_t zone_seconds(struct tm *fields);

// Sets TZ, and returns what zone_leave needs to put it back.
char *zone_enter(const char *name);
void zone_leave(char *before);
