#include "utilities/system/moment.h"

#include "base/memory.h"
#include "utilities/quote.h"

#include <ctype.h>
#include <error.h>
#include <stdlib.h>
#include <string.h>

enum { SHORTEST_NAME = 3 };

// Whether it starts with a name and an offset, as "EST5EDT" and "<+04>-4" do.
static bool is_rule(const char *zone) {
    const char *end = zone;
    if (*zone == '<' && strchr(zone, '>')) {
        end = strchr(zone, '>') + 1;
    } else {
        while (isalpha((unsigned char)*end)) {
            end++;
        }
    }
    return end - zone >= SHORTEST_NAME && isdigit((unsigned char)end[*end == '+' || *end == '-']);
}

static const char *rule_for_file(const char *zone) {
    static const char *const files[][2] = {
        {"UTC", "UTC0"},  {"UCT", "UTC0"}, {"Universal", "UTC0"},
        {"Zulu", "UTC0"}, {"GMT", "GMT0"}, {"Greenwich", "GMT0"},
    };
    zone += strncmp(zone, "Etc/", 4) == 0 ? 4 : 0;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(zone, files[i][0]) == 0) {
            return files[i][1];
        }
    }
    return NULL;
}

void moment_load_zone(void) {
    const char *zone = getenv("TZ");
    zone = zone && *zone == ':' ? zone + 1 : zone;
    if (zone && *zone && !is_rule(zone) && strcmp(zone, "/etc/localtime") != 0) {
        const char *rule = rule_for_file(zone);
        if (!rule) {
            error(EXIT_FAILURE, 0, "no time zone file for %s here; set TZ to a rule such as %s",
                  quote_name(zone), "'CET-1CEST,M3.5.0,M10.5.0/3'");
            return;
        }
        setenv("TZ", rule, true);
    }
    tzset();
}
