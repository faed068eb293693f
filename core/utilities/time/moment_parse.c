#include "utilities/time/moment.h"

#include "utilities/time/date_words.h"
#include "utilities/time/zone.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MOST_WORDS = 128, LOOKAHEAD = 4 };

// These keep every sum within its type.
static const int64_t LARGEST_FIELD = 100000000;
static const int64_t LARGEST_SHIFT = INT64_C(1000000000000);

struct parser {
    const struct date_word *at;
    int64_t year, month, day, hour, minute, second;
    long nanoseconds;
    int64_t zone; // minutes east
    int64_t weekday, weekday_ordinal;
    int64_t shift_months, shift_days, shift_seconds;
    int dates, times, zones, weekdays; // how many of each were read
    bool has_year, has_shift;
};

static bool is_mark(const struct date_word *word, char mark) {
    return word->kind == WORD_MARK && word->value == mark;
}

static bool is_whole(const struct date_word *word, enum date_word_kind kind) {
    return word->kind == kind && word->nanoseconds < 0;
}

static bool is_unit(const struct date_word *word) {
    return word->kind >= WORD_MONTHS;
}

static bool take_mark(struct parser *parser, char mark) {
    bool found = is_mark(parser->at, mark);
    parser->at += found;
    return found;
}

static bool take_number(struct parser *parser, int64_t *value) {
    if (!is_whole(parser->at, WORD_NUMBER)) {
        return false;
    }
    *value = parser->at++->value;
    return true;
}

static void set_year(struct parser *parser, const struct date_word *word) {
    parser->year = llabs(word->value);
    parser->year += word->digits != 2 ? 0 : parser->year < 69 ? 2000 : 1900;
    parser->has_year = true;
}

static bool read_offset(struct parser *parser) {
    const struct date_word *word = parser->at++;
    int64_t hours = llabs(word->value);
    int64_t minutes = 0;
    if (take_mark(parser, ':')) {
        if (!take_number(parser, &minutes)) {
            return false;
        }
    } else if (word->digits > 2) {
        minutes = hours % 100;
        hours /= 100;
    }
    if (hours > 24 || minutes > 24 * 60 - hours * 60) {
        return false;
    }
    parser->zone += (hours * 60 + minutes) * (word->is_negative ? -1 : 1);
    return true;
}

static bool read_time(struct parser *parser) {
    parser->times++;
    parser->minute = parser->second = parser->nanoseconds = 0;
    if (!take_number(parser, &parser->hour) ||
        (take_mark(parser, ':') && !take_number(parser, &parser->minute))) {
        return false;
    }
    if (take_mark(parser, ':')) {
        if (parser->at->kind != WORD_NUMBER) {
            return false;
        }
        parser->nanoseconds = MAX(parser->at->nanoseconds, 0);
        parser->second = parser->at++->value;
    }
    if (parser->at->kind == WORD_MERIDIAN) {
        bool is_valid = parser->hour >= 1 && parser->hour <= 12;
        parser->hour = parser->hour % 12 + parser->at++->value;
        return is_valid;
    }
    // As with GNU, the number in "12:00 +1 day" is a zone.
    parser->zones += is_whole(parser->at, WORD_SIGNED);
    return !is_whole(parser->at, WORD_SIGNED) || read_offset(parser);
}

static bool read_shift(struct parser *parser) {
    int64_t count = is_unit(parser->at) ? 1 : parser->at->value;
    if (llabs(count) > LARGEST_SHIFT || parser->at->nanoseconds >= 0) {
        return false;
    }
    parser->at += !is_unit(parser->at);
    const struct date_word *unit = parser->at++;
    count *= unit->value * (parser->at->kind == WORD_DIRECTION ? parser->at++->value : 1);
    switch (unit->kind) {
    case WORD_MONTHS: parser->shift_months += count; break;
    case WORD_DAYS: parser->shift_days += count; break;
    default: parser->shift_seconds += count;
    }
    parser->has_shift = true;
    return true;
}

// 2024-03-05, with an optional T and time.
static bool read_iso_date(struct parser *parser) {
    parser->dates++;
    set_year(parser, parser->at);
    parser->month = -parser->at[1].value;
    parser->day = -parser->at[2].value;
    parser->at += 3;
    return !take_mark(parser, 'T') || read_time(parser);
}

// 3/5, 3/5/2024 or 2024/3/5.
static bool read_slashed_date(struct parser *parser) {
    const struct date_word *first = parser->at;
    parser->dates++;
    if (first->digits >= 4) {
        set_year(parser, first);
        parser->at += 2;
    }
    if (!take_number(parser, &parser->month) || !take_mark(parser, '/') ||
        !take_number(parser, &parser->day)) {
        return false;
    }
    if (first->digits < 4 && is_mark(parser->at, '/') && is_whole(parser->at + 1, WORD_NUMBER)) {
        set_year(parser, parser->at + 1);
        parser->at += 2;
    }
    return true;
}

// 5 March, 5 March 2024 or 5-Mar-2024.
static bool read_day_and_month(struct parser *parser) {
    parser->dates++;
    parser->day = parser->at++->value;
    parser->month = parser->at++->value;
    const struct date_word *next = parser->at;
    if ((is_whole(next, WORD_NUMBER) || next->is_negative) && !is_mark(next + 1, ':') &&
        !is_unit(next + 1)) {
        set_year(parser, parser->at++);
    }
    return true;
}

// March 5, March 5, 2024 or Mar-5-2024.
static bool read_month_and_day(struct parser *parser) {
    parser->dates++;
    parser->month = parser->at++->value;
    if (parser->at[0].is_negative && parser->at[1].is_negative) {
        parser->day = -parser->at++->value;
        set_year(parser, parser->at++);
        return true;
    }
    if (!take_number(parser, &parser->day)) {
        return false;
    }
    if (take_mark(parser, ',') && is_whole(parser->at, WORD_NUMBER) &&
        !is_mark(parser->at + 1, ':')) {
        set_year(parser, parser->at++);
    }
    return true;
}

// A year, YYYYMMDD, hh or hhmm, by its length and by what came before.
static bool read_lone_number(struct parser *parser) {
    const struct date_word *word = parser->at++;
    if (parser->dates && !parser->has_year && !parser->has_shift &&
        (parser->times || word->digits > 2)) {
        set_year(parser, word);
    } else if (word->digits > 4) {
        parser->dates++;
        parser->day = word->value % 100;
        parser->month = word->value / 100 % 100;
        set_year(parser,
                 &(struct date_word){.value = word->value / 10000, .digits = word->digits - 4});
    } else {
        parser->times++;
        parser->hour = word->digits <= 2 ? word->value : word->value / 100;
        parser->minute = word->digits <= 2 ? 0 : word->value % 100;
        parser->second = parser->nanoseconds = 0;
    }
    return true;
}

static bool read_weekday(struct parser *parser) {
    parser->weekdays++;
    parser->weekday_ordinal = parser->at->kind == WORD_WEEKDAY ? 0 : parser->at++->value;
    parser->weekday = parser->at++->value;
    take_mark(parser, ',');
    return parser->weekday_ordinal < LARGEST_FIELD;
}

static bool read_from_number(struct parser *parser) {
    const struct date_word *next = parser->at + 1;
    if (is_mark(next, ':') || next->kind == WORD_MERIDIAN) {
        return read_time(parser);
    }
    if (is_whole(next, WORD_SIGNED) && is_whole(next + 1, WORD_SIGNED)) {
        return read_iso_date(parser);
    }
    if (is_mark(next, '/')) {
        return read_slashed_date(parser);
    }
    return next->kind == WORD_MONTH ? read_day_and_month(parser) : read_lone_number(parser);
}

static bool read_item(struct parser *parser) {
    const struct date_word *word = parser->at;
    bool is_count = word->kind == WORD_ORDINAL || is_whole(word, WORD_NUMBER);
    if (is_unit(word) || ((is_count || word->kind == WORD_SIGNED) && is_unit(word + 1))) {
        return read_shift(parser);
    }
    if (word->kind == WORD_WEEKDAY || (is_count && word[1].kind == WORD_WEEKDAY)) {
        return read_weekday(parser);
    }
    switch (word->kind) {
    case WORD_NUMBER: return is_count && read_from_number(parser);
    case WORD_MONTH: return read_month_and_day(parser);
    case WORD_DAY_SHIFT:
        parser->shift_days += parser->at++->value;
        parser->has_shift = true;
        return true;
    case WORD_ZONE:
        parser->zones++;
        parser->zone = parser->at++->value;
        return !is_whole(parser->at, WORD_SIGNED) || is_unit(parser->at + 1) || read_offset(parser);
    default: return false;
    }
}

// Normalizes `fields` as mktime does.
static bool to_seconds(const struct parser *parser, struct tm *fields, time_t *seconds) {
    fields->tm_wday = -1;
    *seconds = parser->zones ? timegm(fields) - parser->zone * 60 : zone_seconds(fields);
    return fields->tm_wday >= 0;
}

// Fails for a day or an hour that does not exist.
static bool set_fields(const struct parser *parser, struct tm *fields, time_t *seconds) {
    if (parser->year > LARGEST_FIELD || llabs(parser->month) > 12 || llabs(parser->day) > 31 ||
        parser->hour > 23 || parser->minute > 59 || parser->second > 59) {
        return false;
    }
    fields->tm_year = (int)parser->year - 1900;
    fields->tm_mon = (int)parser->month - 1;
    fields->tm_mday = (int)parser->day;
    fields->tm_hour = (int)parser->hour;
    fields->tm_min = (int)parser->minute;
    fields->tm_sec = (int)parser->second;
    return to_seconds(parser, fields, seconds) && fields->tm_mon + 1 == parser->month &&
           fields->tm_mday == parser->day && fields->tm_hour == parser->hour;
}

static bool resolve(struct parser *parser, struct tm *fields, struct timespec *moment) {
    if (parser->dates > 1 || parser->times > 1 || parser->zones > 1 || parser->weekdays > 1 ||
        llabs(parser->shift_months) > LARGEST_FIELD || llabs(parser->shift_days) > LARGEST_FIELD) {
        return false;
    }
    if (parser->dates || parser->times || parser->weekdays || !parser->has_shift) {
        fields->tm_isdst = -1;
        if (!parser->times) {
            parser->hour = parser->minute = parser->second = parser->nanoseconds = 0;
        }
    }
    int summer_time = fields->tm_isdst;
    bool ok = set_fields(parser, fields, &moment->tv_sec);
    if (ok && parser->weekdays && !parser->dates) {
        int ahead = (int)(parser->weekday - fields->tm_wday + 7) % 7;
        fields->tm_mday +=
            ahead + 7 * (int)(parser->weekday_ordinal - (parser->weekday_ordinal > 0 && ahead > 0));
        fields->tm_isdst = -1;
        ok = to_seconds(parser, fields, &moment->tv_sec);
    }
    if (ok && (parser->shift_months || parser->shift_days)) {
        fields->tm_mon += (int)parser->shift_months;
        fields->tm_mday += (int)parser->shift_days;
        fields->tm_isdst = summer_time;
        ok = to_seconds(parser, fields, &moment->tv_sec);
    }
    moment->tv_sec += ok ? parser->shift_seconds : 0;
    moment->tv_nsec = parser->nanoseconds;
    return ok;
}

static bool read_epoch(const struct date_word *word, struct timespec *moment) {
    *moment = (struct timespec){word->value, word->nanoseconds < 0 ? 0 : word->nanoseconds};
    if (word->is_negative && moment->tv_nsec > 0) {
        *moment = (struct timespec){moment->tv_sec - 1, NANOSECONDS - moment->tv_nsec};
    }
    return (word->kind == WORD_NUMBER || word->kind == WORD_SIGNED) && word[1].kind == WORD_END;
}

static bool parse_in_zone(const char *text, struct timespec *moment) {
    struct date_word words[MOST_WORDS + LOOKAHEAD] = {0};
    if (!date_words_split(text, words, MOST_WORDS)) {
        return false;
    }
    if (is_mark(words, '@')) {
        return read_epoch(words + 1, moment);
    }
    struct tm fields;
    if (!zone_fields(&moment->tv_sec, &fields)) {
        return false;
    }
    struct parser parser = {
        .at = words,
        .year = fields.tm_year + INT64_C(1900),
        .month = fields.tm_mon + 1,
        .day = fields.tm_mday,
        .hour = fields.tm_hour,
        .minute = fields.tm_min,
        .second = fields.tm_sec,
        .nanoseconds = moment->tv_nsec,
    };
    while (parser.at->kind != WORD_END) {
        if (!read_item(&parser)) {
            return false;
        }
    }
    return resolve(&parser, &fields, moment);
}

bool moment_parse(const char *text, struct timespec *moment) {
    char zone[NAME_MAX + 1];
    int size = 0;
    if (sscanf(text, " TZ=\"%255[^\"]\"%n", zone, &size) < 1 || size == 0) {
        return parse_in_zone(text, moment);
    }
    char *before = zone_enter(zone);
    bool ok = zone_is_known() && parse_in_zone(text + size, moment);
    zone_leave(before);
    return ok;
}

bool moment_parse_stamp(const char *text, struct timespec *moment) {
    int size = (int)strspn(text, "0123456789");
    const char *rest = text + size;
    bool has_seconds = *rest == '.' && strspn(rest + 1, "0123456789") == 2 && !rest[3];
    if ((size != 8 && size != 10 && size != 12) || (*rest && !has_seconds)) {
        return false;
    }
    char written[sizeof "MM/DD/YYYY hh:mm:ss"];
    snprintf(written, sizeof written, "%.2s/%.2s%s%.*s %.2s:%.2s:%.2s", rest - 8, rest - 6,
             size > 8 ? "/" : "", size - 8, text, rest - 4, rest - 2, has_seconds ? rest + 1 : "0");
    *moment = moment_now();
    return moment_parse(written, moment);
}
