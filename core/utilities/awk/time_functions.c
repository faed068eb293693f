#include "utilities/awk/awk.h"

#include "base/memory.h"
#include "utilities/awk/builtins.h"

#include <time.h>

enum { FIRST_YEAR = 1900, MOST_GROWTH = 1024 };

struct view awk_builtin_systime(struct awk *awk, const struct node *call) {
    (void)awk;
    (void)call;
    return number_view((double)time(NULL));
}

static bool is_given_and_true(struct awk *awk, struct node *argument) {
    return argument && awk_test(awk, argument);
}

// strftime gives 0 both for too little room and for an empty result.
static struct string *format_time(struct awk *awk, const char *format, const struct tm *parts) {
    size_t size = 0;
    for (size_t room = 256; size == 0 && room <= MOST_GROWTH * strlen(format); room *= 2) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        size = strftime(buffer_reserve(&awk->scratch, room), room, format, parts);
#pragma GCC diagnostic pop
    }
    return awk_string_new(buffer_reserve(&awk->scratch, size), size);
}

struct view awk_builtin_strftime(struct awk *awk, const struct node *call) {
    static const char usual[] = "%a %b %e %H:%M:%S %Z %Y";
    struct string *format = call->first ? awk_string_from_text(awk_text(awk, call->first))
                                        : awk_string_new(usual, strlen(usual));
    time_t moment =
        argument_at(call, 1) ? clamped(awk_number(awk, argument_at(call, 1))) : time(NULL);
    struct tm parts;
    bool is_valid =
        (is_given_and_true(awk, argument_at(call, 2)) ? gmtime_r : localtime_r)(&moment, &parts);
    struct string *result = format_time(awk, is_valid ? format->data : "", &parts);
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
    return number_view(
        count + 1 < COUNT_OF(fields) ? -1 : (double)(is_utc ? timegm(&parts) : mktime(&parts)));
}
