#include "base/ascii.h"
#include "utilities/time/moment.h"
#include "utilities/time/zone.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { WIDEST = 1 << 20, FRACTION_DIGITS = 9, TEXT_SIZE = 128 };

struct conversion {
    char pad; // '0', '_', '-', or none for the usual
    bool upper_case;
    bool other_case;
    int width; // or -1
    int colons;
    char letter;
    struct buffer *out;
};

static const char *parse_conversion(const char *at, struct conversion *conversion) {
    for (; is_one_of(*at, "_-0+^#"); at++) {
        conversion->upper_case |= *at == '^';
        conversion->other_case |= *at == '#';
        conversion->pad = strchr("^#", *at) ? conversion->pad : *at == '+' ? '0' : *at;
    }
    if (is_digit(*at)) {
        char *end;
        long width = strtol(at, &end, 10);
        conversion->width = width < WIDEST ? (int)width : WIDEST;
        at = end;
    }
    at += *at == 'E' || *at == 'O';
    for (; *at == ':'; at++) {
        conversion->colons++;
    }
    conversion->letter = *at;
    return at + (*at != '\0');
}

static void repeat(struct buffer *out, char byte, int count) {
    while (count-- > 0) {
        buffer_append(out, &byte, 1);
    }
}

static void add_padded(const struct conversion *conversion, const char *sign, const char *text,
                       char usual_pad, int usual_width) {
    char pad = conversion->pad ? conversion->pad : usual_pad;
    int width = conversion->width < 0 ? usual_width : conversion->width;
    int room = width - (int)(strlen(sign) + strlen(text));
    repeat(conversion->out, ' ', pad == '_' ? room : 0);
    buffer_append_text(conversion->out, sign);
    repeat(conversion->out, '0', pad == '0' ? room : 0);
    buffer_append_text(conversion->out, text);
}

static void add_number(const struct conversion *conversion, intmax_t value, char pad, int width) {
    char text[TEXT_SIZE];
    snprintf(text, sizeof text, "%jd", value);
    add_padded(conversion, value < 0 ? "-" : "", text + (value < 0), pad, width);
}

static void add_fraction(const struct conversion *conversion, long nanoseconds) {
    char digits[TEXT_SIZE];
    snprintf(digits, sizeof digits, "%09ld", nanoseconds);
    int width = conversion->width > 0 ? conversion->width : FRACTION_DIGITS;
    int count = MIN(width, FRACTION_DIGITS);
    char pad = conversion->pad == '-' && conversion->width < 0 ? '0' : conversion->pad;
    while (count > 1 && digits[count - 1] == '0') {
        count--;
    }
    buffer_append(conversion->out, digits, (size_t)count);
    repeat(conversion->out, pad == '_' ? ' ' : '0', pad == '-' ? 0 : width - count);
}

static void add_offset(const struct conversion *conversion, long offset) {
    int hours = (int)(labs(offset) / 3600);
    int minutes = (int)(labs(offset) / 60 % 60);
    int seconds = (int)(labs(offset) % 60);
    int colons = conversion->colons;
    char text[TEXT_SIZE];
    int width = 3;
    if (colons == 0) {
        snprintf(text, sizeof text, "%d", hours * 100 + minutes);
        width = 5;
    } else {
        int parts = colons < 3 ? colons : seconds ? 2 : minutes != 0;
        int size = snprintf(text, sizeof text, "%d:%02d:%02d", hours, minutes, seconds);
        text[size - 3 * (2 - parts)] = '\0';
        width += 3 * parts;
    }
    add_padded(conversion, offset < 0 ? "-" : "+", text, '0', width);
}

static void format_plain(char text[TEXT_SIZE], char letter, const struct tm *fields) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral" // one conversion, from a fixed list
    text[strftime(text, TEXT_SIZE, (char[]){'%', letter, '\0'}, fields)] = '\0';
#pragma GCC diagnostic pop
}

static void add_words(const struct conversion *conversion, char *text) {
    char letter = conversion->letter;
    bool lower = letter == 'P' || (conversion->other_case && strchr("pZ", letter));
    bool upper = conversion->upper_case || (conversion->other_case && strchr("aAbBh", letter));
    for (char *at = text; *at; at++) {
        *at = (char)(lower ? tolower(*at) : upper ? toupper(*at) : *at);
    }
    add_padded(conversion, "", text, '_', 0);
}

static bool add_conversion(struct conversion *conversion, const struct tm *fields,
                           struct timespec moment) {
    char letter = conversion->letter;
    char text[TEXT_SIZE];
    if (!letter || conversion->colons > (letter == 'z' ? 3 : 0)) {
        return false;
    }
    if (strchr("CdgHIjmMSuUVwWyGYekl", letter)) {
        format_plain(text, letter, fields);
        int width = strchr("GY", letter) ? 4 : letter == 'C' ? 2 : (int)strlen(text);
        add_number(conversion, strtol(text, NULL, 10), strchr("ekl", letter) ? '_' : '0', width);
    } else if (strchr("aAbBchDnpPrRtTxXZ", letter)) {
        format_plain(text, letter, fields);
        add_words(conversion, text);
    } else if (letter == 'F') {
        conversion->width -= conversion->width > 0 ? (int)strlen("-MM-DD") : 0;
        add_number(conversion, fields->tm_year + INTMAX_C(1900), '0', 4);
        buffer_append(conversion->out, text, strftime(text, sizeof text, "-%m-%d", fields));
    } else if (letter == 's' || letter == 'q') {
        add_number(conversion, letter == 's' ? moment.tv_sec : fields->tm_mon / 3 + 1, '0', 1);
    } else if (letter == 'N') {
        add_fraction(conversion, moment.tv_nsec);
    } else if (letter == 'z') {
        add_offset(conversion, fields->tm_gmtoff);
    } else if (letter == '%') {
        buffer_append(conversion->out, "%", 1);
    } else {
        return false;
    }
    return true;
}

const char *moment_format(struct buffer *out, const char *format, struct timespec moment) {
    struct tm fields;
    if (!zone_fields(&moment.tv_sec, &fields)) {
        return NULL;
    }
    while (*format) {
        struct conversion conversion = {.width = -1, .out = out};
        const char *end =
            *format == '%' ? parse_conversion(format + 1, &conversion) : strchrnul(format, '%');
        if (!add_conversion(&conversion, &fields, moment)) {
            buffer_append(out, format, (size_t)(end - format));
        }
        format = end;
    }
    buffer_append_byte(out, '\0');
    return buffer_data(out);
}

bool moment_print(const char *format, struct timespec moment) {
    AUTO_BUFFER struct buffer out = {0};
    const char *text = moment_format(&out, format, moment);
    if (text) {
        fputs_unlocked(text, stdout);
    }
    return text;
}
