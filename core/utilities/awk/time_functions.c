#include "utilities/awk/awk.h"

#include "base/memory.h"
#include "utilities/awk/builtins.h"
#include "utilities/time/moment.h"
#include "utilities/time/zone.h"

#include <time.h>

enum { FIRST_YEAR = 1900 };

struct view awk_builtin_systime(struct awk *awk, const struct node *call) {
    (void)awk;
    (void)call;
    return number_view((double)time(NULL));
}

static bool is_given_and_true(struct awk *awk, struct node *argument) {
    return argument && awk_test(awk, argument);
}

struct view awk_builtin_strftime(struct awk *awk, const struct node *call) {
    static const char usual[] = "%a %b %e %H:%M:%S %Z %Y";
    struct string *format = call->first ? awk_string_from_text(awk_text(awk, call->first))
                                        : awk_string_new(usual, strlen(usual));
    time_t moment =
        argument_at(call, 1) ? clamped(awk_number(awk, argument_at(call, 1))) : time(NULL);
    bool is_utc = is_given_and_true(awk, argument_at(call, 2));
    char *zone = is_utc ? zone_enter("GMT0") : NULL;
    AUTO_BUFFER struct buffer out = {0};
    const char *text = moment_format(&out, format->data, (struct timespec){.tv_sec = moment});
    if (is_utc) {
        zone_leave(zone);
    }
    struct string *result = awk_string_new(text ? text : "", text ? strlen(text) : 0);
    string_release(format);
    return string_view(result);
}

// Reads "YYYY MM DD HH MM SS [DST]".
struct view awk_builtin_mktime(struct awk *awk, const struct node *call) {
    struct string *text = awk_string_from_text(awk_text(awk, call->first));
    struct tm parts = {.tm_isdst = -1};
    int *fields[] = {&parts.tm_year, &parts.tm_mon, &parts.tm_mday, &parts.tm_hour,
                     &parts.tm_min,  &parts.tm_sec, &parts.tm_isdst};
    size_t count = 0;
    for (char *at = text->data, *after; count < COUNT_OF(fields); at = after) {
        long number = strtol(at, &after, 10);
        if (after == at || number < INT32_MIN + FIRST_YEAR || number > INT32_MAX) {
            break;
        }
        *fields[count++] = (int)number;
    }
    string_release(text);
    parts.tm_year -= FIRST_YEAR;
    parts.tm_mon--;
    bool is_utc = is_given_and_true(awk, argument_at(call, 1));
    return number_view(count + 1 < COUNT_OF(fields)
                           ? -1
                           : (double)(is_utc ? timegm(&parts) : zone_seconds(&parts)));
}
