#include "utilities/time/zone.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/time/zone_file.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_NAME = 3, WEEKS_A_YEAR = 53 };

struct zone {
    char *name;
    bool is_known;
    struct zone_file file;
    const char *rule; // for the time after the file's last change; NULL where TZ itself is a rule
};

// Whether it starts with a name and an offset, as "EST5EDT" and "<+04>-4" do.
static bool is_rule(const char *name) {
    const char *end = name;
    if (*name == '<' && strchr(name, '>')) {
        end = strchr(name, '>') + 1;
    } else {
        while (isalpha((unsigned char)*end)) {
            end++;
        }
    }
    return end - name >= SHORTEST_NAME && is_digit(end[*end == '+' || *end == '-']);
}

static void load(struct zone *zone, const char *name) {
    static const char *const utc_names[] = {"", "UTC", "Etc/UTC", "/etc/localtime"};
    free(zone->name);
    zone_file_free(&zone->file);
    *zone = (struct zone){.name = memory_copy_text(name)};
    for (size_t i = 0; i < COUNT_OF(utc_names); i++) {
        zone->rule = strcmp(name, utc_names[i]) == 0 ? "UTC0" : zone->rule;
    }
    AUTO_FREE char *path =
        *name == '/' ? memory_copy_text(name) : path_join("/usr/share/zoneinfo", name);
    if (!zone->rule && zone_file_read(&zone->file, path)) {
        zone->rule = zone->file.rule;
    }
    zone->is_known = zone->rule || is_rule(name);
}

// The static is only a cache, which another program in this process can share.
static const struct zone *current_zone(void) {
    static struct zone zone;
    const char *name = getenv("TZ");
    name = name ? name + (*name == ':') : "";
    if (!zone.name || strcmp(zone.name, name) != 0) {
        load(&zone, name);
    }
    return &zone;
}

bool zone_is_known(void) {
    return current_zone()->is_known;
}

bool zone_needs_no_file(void) {
    return zone_is_known() && !current_zone()->file.rule;
}

char *zone_enter(const char *name) {
    const char *present = getenv("TZ");
    char *before = present ? memory_copy_text(present) : NULL;
    setenv("TZ", name, true);
    return before;
}

void zone_leave(char *before) {
    if (before) {
        setenv("TZ", before, true);
    } else {
        unsetenv("TZ");
    }
    free(before);
}

static struct tm *fields_in(struct zone_period period, time_t moment, struct tm *fields) {
    if (__builtin_add_overflow(moment, period.offset, &moment) || !gmtime_r(&moment, fields)) {
        return NULL;
    }
    fields->tm_gmtoff = period.offset;
    fields->tm_isdst = period.is_summer;
    fields->tm_zone = period.name;
    return fields;
}

struct tm *zone_fields(const time_t *moment, struct tm *fields) {
    const struct zone *zone = current_zone();
    if (!zone->is_known) {
        utility_fail("TZ names an unknown time zone: %s", quote_name(zone->name));
    }
    struct zone_period period = {.name = "UTC"};
    if (zone_file_find(&zone->file, *moment, &period) ||
        (zone->rule && strcmp(zone->rule, "UTC0") == 0)) {
        return fields_in(period, *moment, fields);
    }
    char *before = zone_enter(zone->rule ? zone->rule : zone->name);
    tzset();
    fields = localtime_r(moment, fields);
    zone_leave(before);
    return fields;
}

static struct tm fields_at(time_t moment) {
    struct tm fields = {0};
    zone_fields(&moment, &fields);
    return fields;
}

// The offset that makes `clock` a local time. Of two that do, libc's is the one in force when UTC
// shows that time.
static long offset_for(time_t clock, int summer) {
    long before = fields_at(clock - SECONDS_A_DAY).tm_gmtoff;
    long after = fields_at(clock + SECONDS_A_DAY).tm_gmtoff;
    bool is_after =
        fields_at(clock - after).tm_gmtoff == after &&
        (fields_at(clock - before).tm_gmtoff != before || fields_at(clock).tm_gmtoff == after);
    long offset = is_after ? after : before;
    // A time that is said to be summer time, or not, takes the nearest offset of that kind.
    for (int step = 0; summer >= 0 && step < 2 * WEEKS_A_YEAR; step++) {
        time_t weeks = step % 2 ? -(step + 1) / 2 : step / 2;
        struct tm near = fields_at(clock - offset + weeks * 7 * SECONDS_A_DAY);
        if ((near.tm_isdst > 0) == (summer > 0)) {
            return near.tm_gmtoff;
        }
    }
    return offset;
}

time_t zone_seconds(struct tm *fields) {
    struct tm copy = *fields;
    copy.tm_wday = -1;
    time_t moment = timegm(&copy);
    if (copy.tm_wday < 0) {
        return -1;
    }
    moment -= offset_for(moment, fields->tm_isdst);
    return zone_fields(&moment, fields) ? moment : -1;
}
