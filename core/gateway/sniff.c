#include "gateway/sniff.h"

#include <arpa/inet.h>
#include <string.h>

enum { FIRST_RECORD_TYPE = 20, RECORD_HANDSHAKE = 22, LAST_RECORD_TYPE = 24 };
enum { TLS_MAJOR_VERSION = 3, CLIENT_HELLO = 1, VERSION_AND_RANDOM_SIZE = 34, SERVER_NAME = 0 };

// Reading past the end gives nothing, and is remembered.
struct reader {
    const uint8_t *bytes;
    size_t size;
    bool overrun;
};

static struct reader take(struct reader *reader, size_t size) {
    reader->overrun |= size > reader->size;
    if (reader->overrun) {
        return (struct reader){.bytes = reader->bytes, .overrun = true};
    }
    struct reader part = {.bytes = reader->bytes, .size = size};
    reader->bytes += size;
    reader->size -= size;
    return part;
}

static size_t take_number(struct reader *reader, size_t width) {
    struct reader digits = take(reader, width);
    size_t number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        number = number << 8 | digits.bytes[i];
    }
    return number;
}

static struct reader take_counted(struct reader *reader, size_t width) {
    return take(reader, take_number(reader, width));
}

// Some clients name an address here, against the rules.
static bool copy_address(struct reader text, char name[HOST_NAME_SIZE]) {
    struct in6_addr address;
    if (text.size >= INET6_ADDRSTRLEN || memchr(text.bytes, '\0', text.size)) {
        return false;
    }
    memcpy(name, text.bytes, text.size);
    name[text.size] = '\0';
    return inet_pton(AF_INET, name, &address) == 1 || inet_pton(AF_INET6, name, &address) == 1;
}

// A second name is refused, since a server might choose the one that was not checked.
static bool read_server_name(struct reader extension, char name[HOST_NAME_SIZE]) {
    struct reader list = take_counted(&extension, 2);
    size_t type = take_number(&list, 1);
    struct reader text = take_counted(&list, 2);
    return !name[0] && !text.overrun && type == 0 && list.size == 0 && extension.size == 0 &&
           (host_name_normalize((const char *)text.bytes, text.size, name) ||
            copy_address(text, name));
}

static bool read_hello(struct reader hello, char name[HOST_NAME_SIZE]) {
    take(&hello, VERSION_AND_RANDOM_SIZE);
    take_counted(&hello, 1); // session
    take_counted(&hello, 2); // ciphers
    take_counted(&hello, 1); // compression
    struct reader extensions = hello.size > 0 ? take_counted(&hello, 2) : hello;
    while (extensions.size > 0 && !extensions.overrun) {
        size_t type = take_number(&extensions, 2);
        struct reader extension = take_counted(&extensions, 2);
        if (type == SERVER_NAME && !read_server_name(extension, name)) {
            return false;
        }
    }
    return !extensions.overrun && hello.size == 0;
}

// The hello may be split over any number of records.
static enum sniffed sniff_tls(struct reader records, char name[HOST_NAME_SIZE]) {
    uint8_t joined[SNIFF_MOST_BYTES];
    size_t size = 0;
    enum sniffed if_short =
        records.size < SNIFF_MOST_BYTES ? SNIFFED_TOO_LITTLE : SNIFFED_MALFORMED_TLS;
    for (;;) {
        size_t type = take_number(&records, 1);
        take(&records, 2);
        struct reader record = take_counted(&records, 2);
        if (record.overrun) {
            return if_short;
        }
        if (type != RECORD_HANDSHAKE || record.size == 0 || record.size > sizeof joined - size) {
            return SNIFFED_MALFORMED_TLS;
        }
        memcpy(joined + size, record.bytes, record.size);
        size += record.size;
        struct reader message = {.bytes = joined, .size = size};
        if (take_number(&message, 1) != CLIENT_HELLO) {
            return SNIFFED_MALFORMED_TLS;
        }
        struct reader hello = take_counted(&message, 3);
        if (!hello.overrun) {
            return read_hello(hello, name) ? SNIFFED_TLS : SNIFFED_MALFORMED_TLS;
        }
    }
}

void first_line_feed(struct first_line *line, const uint8_t *bytes, size_t size) {
    static const uint8_t mark[] = " http/";
    for (size_t i = 0; i < size && line->verdict == LINE_UNFINISHED; i++) {
        uint8_t byte = bytes[i];
        if (byte == '\0' || (byte == '\n' && line->begun)) {
            line->verdict = LINE_IS_OTHER;
        } else if (byte <= ' ') { // lenient servers take any of these for a space
            line->matched = 1;
        } else {
            line->begun = true;
            uint8_t lower = byte >= 'A' && byte <= 'Z' ? byte | ' ' : byte;
            line->matched = lower == mark[line->matched] ? line->matched + 1 : 0;
            line->verdict = line->matched == sizeof mark - 1 ? LINE_IS_HTTP : LINE_UNFINISHED;
        }
    }
}

// A frame's length, then its type, and no flags or stream.
bool starts_with_http2_settings(const uint8_t *bytes, size_t size) {
    return size >= 9 && bytes[0] == 0 && bytes[1] == 0 && memcmp(bytes + 3, "\4\0\0\0\0\0", 6) == 0;
}

static bool starts_like_a_method(const uint8_t *bytes, size_t size) {
    size_t letters = 0;
    while (letters < size && bytes[letters] >= 'A' && bytes[letters] <= 'Z') {
        letters++;
    }
    return letters > 0 && (letters == size || bytes[letters] == ' ');
}

enum sniffed sniff(const uint8_t *bytes, size_t size, char server_name[HOST_NAME_SIZE]) {
    static const char http2_start[] = "PRI * HTTP/";
    server_name[0] = '\0';
    if (size == 0 || (bytes[0] >= FIRST_RECORD_TYPE && bytes[0] <= LAST_RECORD_TYPE &&
                      (size == 1 || bytes[1] == TLS_MAJOR_VERSION))) {
        return sniff_tls((struct reader){.bytes = bytes, .size = size}, server_name);
    }
    struct first_line line = {0};
    first_line_feed(&line, bytes, size);
    if (line.verdict == LINE_IS_HTTP) {
        bool is_http2 =
            size >= strlen(http2_start) && memcmp(bytes, http2_start, strlen(http2_start)) == 0;
        return is_http2 ? SNIFFED_HTTP2 : SNIFFED_HTTP1;
    }
    if (line.verdict == LINE_UNFINISHED && starts_like_a_method(bytes, size)) {
        return size < SNIFF_MOST_BYTES ? SNIFFED_PERHAPS_HTTP : SNIFFED_HTTP1;
    }
    return SNIFFED_OTHER;
}
