#include "utilities/formats/file_types.h"

#include "base/ascii.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "regex/regex.h"

#include <ctype.h>
#include <jv.h>
#include <limits.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>
#include <wchar.h>

enum { LONG_LINE = 300 };

#define BYTES(text) text, sizeof(text) - 1

static const struct signature {
    size_t offset;
    const char *bytes;
    size_t size;
    const char *description;
    const char *mime_type;
} signatures[] = {
    {0, BYTES("\x89PNG\r\n\x1a\n"), "PNG image data", "image/png"},
    {0, BYTES("\xff\xd8\xff"), "JPEG image data", "image/jpeg"},
    {0, BYTES("GIF87a"), "GIF image data, version 87a", "image/gif"},
    {0, BYTES("GIF89a"), "GIF image data, version 89a", "image/gif"},
    {8, BYTES("WEBPVP8"), "RIFF (little-endian) data, Web/P image", "image/webp"},
    {8, BYTES("WAVEfmt"), "RIFF (little-endian) data, WAVE audio", "audio/x-wav"},
    {4, BYTES("ftypisom"), "ISO Media, MP4 Base Media v1", "video/mp4"},
    {0, BYTES("%PDF-"), "PDF document", "application/pdf"},
    {0, BYTES("\x1f\x8b"), "gzip compressed data", "application/gzip"},
    {4, BYTES("1AY&SY"), "bzip2 compressed data", "application/x-bzip2"},
    {0, BYTES("\3757zXZ\0"), "XZ compressed data", "application/x-xz"},
    {0, BYTES("\x28\xb5\x2f\xfd"), "Zstandard compressed data", "application/zstd"},
    {0, BYTES("PK\3\4"), "Zip archive data", "application/zip"},
    {257, BYTES("ustar  \0"), "POSIX tar archive (GNU)", "application/x-tar"},
    {257, BYTES("ustar\0"), "POSIX tar archive", "application/x-tar"},
    {0, BYTES("\177ELF\2\1"), "ELF 64-bit LSB", "application/x-executable"},
    {0, BYTES("\177ELF\1\1"), "ELF 32-bit LSB", "application/x-executable"},
    {0, BYTES("\0asm"), "WebAssembly (wasm) binary module", "application/wasm"},
    {0, BYTES("SQLite format 3\0"), "SQLite 3.x database", "application/vnd.sqlite3"},
};

// The last row of each table of these matches anything.
struct text_kind {
    const char *mark;
    const char *before;
    const char *mime_type;
};

static const struct text_kind interpreters[] = {
    {"bash", "Bourne-Again shell script, ", "text/x-shellscript"},
    {"sh", "POSIX shell script, ", "text/x-shellscript"},
    {"python", "Python script, ", "text/x-script.python"},
    {"perl", "Perl script, ", "text/x-perl"},
    {"ruby", "Ruby script, ", "text/x-ruby"},
    {"node", "Node.js script, ", "application/javascript"},
    {"", "a script, ", "text/plain"},
};

static const struct text_kind openings[] = {
    {"<?xml version=\"1.0\"", "XML 1.0 document, ", "text/xml"},
    {"<!doctype html", "HTML document, ", "text/html"},
    {"<html", "HTML document, ", "text/html"},
    {"<?php", "PHP script, ", "text/x-php"},
    {"#include", "C source, ", "text/x-c"},
    {"", "", "text/plain"},
};

struct survey {
    bool is_binary, is_ascii, is_utf8, has_escapes, has_lf, has_crlf, has_cr;
    size_t longest_line;
};

static void append(struct file_type *type, const char *text) {
    size_t used = strlen(type->description);
    snprintf(type->description + used, sizeof type->description - used, "%s", text);
}

static void add_details(struct file_type *type, struct span start) {
    char details[64] = "";
    if (strcmp(type->mime_type, "image/png") == 0 && start.size >= 24) {
        snprintf(details, sizeof details, ", %u x %u",
                 (unsigned)bytes_big_endian(start.data + 16, 4),
                 (unsigned)bytes_big_endian(start.data + 20, 4));
    } else if (strcmp(type->mime_type, "application/pdf") == 0 && start.size >= 8) {
        snprintf(details, sizeof details, ", version %.3s", start.data + 5);
    }
    append(type, details);
}

static struct survey survey_text(struct span text, bool is_whole) {
    struct survey found = {.is_ascii = true, .is_utf8 = true};
    size_t line_size = 0;
    for (size_t i = 0; i < text.size && !found.is_binary; i++) {
        unsigned char byte = (unsigned char)text.data[i];
        if (byte >= 0x80) {
            size_t size = mbrlen(text.data + i, text.size - i, &(mbstate_t){0});
            bool is_cut = size == (size_t)-2 && !is_whole;
            found.is_ascii = false;
            found.is_utf8 &= size <= MB_LEN_MAX || is_cut;
            i += size <= MB_LEN_MAX ? size - 1 : is_cut ? text.size : 0;
        } else if (byte == '\r' && i + 1 < text.size && text.data[i + 1] == '\n') {
            found.has_crlf = true;
            i++;
        } else {
            found.has_lf |= byte == '\n';
            found.has_cr |= byte == '\r';
            found.has_escapes |= byte == '\033';
            found.is_binary = iscntrl(byte) && byte != '\033' && (byte < '\a' || byte > '\r');
        }
        line_size = byte == '\n' || byte == '\r' ? 0 : line_size + 1;
        found.longest_line = MAX(line_size, found.longest_line);
    }
    return found;
}

static void add_line_remarks(struct file_type *type, const struct survey *found) {
    char remark[64];
    if (found->longest_line > LONG_LINE) {
        snprintf(remark, sizeof remark, ", with very long lines (%zu)", found->longest_line);
        append(type, remark);
    }
    if (found->has_crlf || found->has_cr) {
        snprintf(remark, sizeof remark, ", with%s%s%s%s line terminators",
                 found->has_crlf ? " CRLF" : "", found->has_crlf && found->has_cr ? "," : "",
                 found->has_cr ? " CR" : "", found->has_lf ? ", LF" : "");
        append(type, remark);
    } else if (!found->has_lf) {
        append(type, ", with no line terminators");
    }
    append(type, found->has_escapes ? ", with escape sequences" : "");
}

static bool is_json(struct span text) {
    size_t first = 0;
    while (first < text.size && isspace((unsigned char)text.data[first])) {
        first++;
    }
    if (first == text.size || (text.data[first] != '{' && text.data[first] != '[')) {
        return false;
    }
    jv value = jv_parse_sized(text.data, (int)text.size);
    bool is_valid = jv_is_valid(value);
    jv_free(value);
    return is_valid;
}

// Three or more lines with the same count of fields, which is three or more.
static bool is_csv(struct span text) {
    size_t lines = 0;
    size_t first_commas = 0;
    size_t commas = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < text.size && lines < 10; i++) {
        is_quoted ^= text.data[i] == '"';
        commas += !is_quoted && text.data[i] == ',';
        if (!is_quoted && text.data[i] == '\n') {
            first_commas = lines++ == 0 ? commas : first_commas;
            if (commas != first_commas || commas < 2) {
                return false;
            }
            commas = 0;
        }
    }
    return lines >= 3;
}

static const struct text_kind *find_interpreter(struct span text) {
    char line[128];
    snprintf(line, sizeof line, "%.*s", (int)text.size, text.data);
    line[strcspn(line, "\r\n")] = '\0';
    const char *program = strrchr(line, '/') ? strrchr(line, '/') + 1 : line;
    program += has_prefix(program, "env ") ? 4 : 0;
    const struct text_kind *kind = interpreters;
    while (!has_prefix(program, kind->mark)) {
        kind++;
    }
    return kind;
}

static bool starts_with(struct span text, const char *mark) {
    return text.size >= strlen(mark) && strncasecmp(text.data, mark, strlen(mark)) == 0;
}

// By a first line that is a docstring, or any that defines or imports as only Python does.
static bool is_python(struct span text) {
    static const char expression[] =
        "\\`\"\"\"|^from [[:alnum:]_.]+ import |^[ \t]*(def \\w+\\(.*\\)|class \\w+(\\(.*\\))?):$";
    struct regex *regex = regex_compile(expression, strlen(expression),
                                        (struct regex_options){REGEX_EXTENDED, .multiline = true},
                                        &(struct error){0});
    bool is_found = regex && regex_search(regex, text.data, text.size, 0, NULL, 0) == REGEX_MATCH;
    regex_free(regex);
    return is_found;
}

static struct file_type describe_text(struct span text, bool is_whole, const struct survey *found) {
    const char *encoding = found->is_ascii ? "us-ascii" : found->is_utf8 ? "utf-8" : "iso-8859-1";
    if (is_whole && is_json(text)) {
        return (struct file_type){"JSON text data", "application/json", encoding};
    }
    if (is_csv(text)) {
        return (struct file_type){"CSV text", "text/csv", encoding};
    }
    bool is_script = starts_with(text, "#!");
    const struct text_kind *kind = is_script ? find_interpreter(text) : openings;
    while (!is_script && !starts_with(text, kind->mark)) {
        kind++;
    }
    if (!is_script && !*kind->mark && is_python(text)) {
        kind = find_interpreter(span_of_text("python"));
        is_script = true;
    }
    struct file_type type = {.mime_type = kind->mime_type, .encoding = encoding};
    append(&type, kind->before);
    append(&type, found->is_ascii ? "ASCII" : found->is_utf8 ? "Unicode text, UTF-8" : "ISO-8859");
    append(&type, starts_with(text, UTF8_BYTE_ORDER_MARK) ? " (with BOM) text" : " text");
    append(&type, is_script ? " executable" : "");
    add_line_remarks(&type, found);
    return type;
}

struct file_type file_type_of(struct span start, bool is_whole) {
    for (const struct signature *each = signatures; each < signatures + COUNT_OF(signatures);
         each++) {
        if (start.size >= each->offset + each->size &&
            memcmp(start.data + each->offset, each->bytes, each->size) == 0) {
            struct file_type type = {.mime_type = each->mime_type, .encoding = "binary"};
            append(&type, each->description);
            add_details(&type, start);
            return type;
        }
    }
    if (starts_with(start, "\xff\xfe")) {
        return (struct file_type){"Unicode text, UTF-16, little-endian text", "text/plain",
                                  "utf-16le"};
    }
    if (start.size == 1) {
        return (struct file_type){"very short file (no magic)", "application/octet-stream",
                                  "binary"};
    }
    struct survey found = survey_text(start, is_whole);
    return found.is_binary ? (struct file_type){"data", "application/octet-stream", "binary"}
                           : describe_text(start, is_whole, &found);
}
