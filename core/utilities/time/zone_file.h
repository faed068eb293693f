// A time zone file (RFC 8536), of version 2 or later. Zeroed means none.
#pragma once

#include "base/buffer.h"

#include <stdbool.h>
#include <stdint.h>

struct zone_file {
    struct buffer bytes;
    size_t change_count;
    const char *times, *type_numbers, *types, *names;
    const char *rule; // as TZ takes it
};

struct zone_period {
    int32_t offset;
    bool is_summer;
    const char *name;
};

bool zone_file_read(struct zone_file *file, const char *path);
void zone_file_free(struct zone_file *file);

// False from the last change on, when the rule holds.
bool zone_file_find(const struct zone_file *file, int64_t moment, struct zone_period *period);
