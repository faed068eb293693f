// md5sum and the like.
#include "base/ascii.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/utility.h"

#include <errno.h>
#include <error.h>
#include <md5.h>
#include <sha1.h>
#include <sha2.h>
#include <unistd.h>

enum { IGNORE_MISSING = OPTION_LONG, QUIET, STATUS, STRICT, TAG };
enum { LONGEST_HEX = SHA512_DIGEST_STRING_LENGTH };

struct algorithm {
    const char *tag;
    size_t hex_size;
    void (*digest)(struct input *input, char *hex);
};

struct digest {
    const struct algorithm *algorithm;
    bool checks, has_tags, marks_binary, ends_with_nul;
    bool ignores_missing, is_strict;
    int verbosity; // QUIET, STATUS, 'w' or 0
};

struct tally {
    size_t malformed, unreadable, wrong, right, well_formed;
};

static bool digest_file(const struct digest *digest, const char *name, char hex[LONGEST_HEX]) {
    struct input input;
    if (!input_try(&input, name)) {
        return false;
    }
    digest->algorithm->digest(&input, hex);
    return input_close(&input);
}

static void show_name(const char *name, bool escapes) {
    for (; *name; name++) {
        if (escapes && strchr("\\\n\r", *name)) {
            output_text(*name == '\n' ? "\\n" : *name == '\r' ? "\\r" : "\\\\");
        } else {
            output_byte(*name);
        }
    }
}

static bool show_digest(const struct digest *digest, const char *name) {
    char hex[LONGEST_HEX];
    if (!digest_file(digest, name, hex)) {
        return false;
    }
    bool escapes = !digest->ends_with_nul && strpbrk(name, "\\\n\r");
    output_text(escapes ? "\\" : "");
    if (digest->has_tags) {
        printf("%s (", digest->algorithm->tag);
        show_name(name, escapes);
        printf(") = %s", hex);
    } else {
        printf("%s %c", hex, digest->marks_binary ? '*' : ' ');
        show_name(name, escapes);
    }
    output_byte(digest->ends_with_nul ? '\0' : '\n');
    return true;
}

static bool unescape(char *name) {
    for (const char *at = name; (*name = *at++); name++) {
        if (*name == '\\') {
            if (!is_one_of(*at, "\\nr")) {
                return false;
            }
            *name = *at == 'n' ? '\n' : *at == 'r' ? '\r' : '\\';
            at++;
        }
    }
    return true;
}

// Takes "HEX  NAME" or "TAG (NAME) = HEX" apart. Returns the name, or NULL.
static char *parse_line(const struct algorithm *algorithm, char *line, char **hex) {
    line += strspn(line, " \t");
    bool is_escaped = *line == '\\';
    line += is_escaped;
    char *name;
    if (has_prefix(line, algorithm->tag)) {
        name = line + strlen(algorithm->tag);
        name += *name == ' ';
        char *end = strrchr(name, ')');
        if (*name++ != '(' || !end) {
            return NULL;
        }
        *end++ = '\0';
        *hex = end + strspn(end, " =");
    } else {
        *hex = strsep(&line, " \t");
        name = line ? line + (*line == ' ' || *line == '*') : "";
    }
    bool is_hex = strlen(*hex) == algorithm->hex_size &&
                  strspn(*hex, "0123456789abcdefABCDEF") == algorithm->hex_size;
    return is_hex && *name && (!is_escaped || unescape(name)) ? name : NULL;
}

static void check_file(const struct digest *digest, const char *name, const char *expected,
                       struct tally *tally) {
    char hex[LONGEST_HEX];
    tally->well_formed++;
    if (digest->ignores_missing && access(name, F_OK) < 0 && errno == ENOENT) {
        return;
    }
    bool is_read = digest_file(digest, name, hex);
    bool is_right = is_read && strcasecmp(hex, expected) == 0;
    ++*(is_right ? &tally->right : is_read ? &tally->wrong : &tally->unreadable);
    if (digest->verbosity != STATUS && !(is_right && digest->verbosity == QUIET)) {
        bool escapes = strchr(name, '\n');
        output_text(escapes ? "\\" : "");
        show_name(name, escapes);
        printf(": %s\n", is_right ? "OK" : is_read ? "FAILED" : "FAILED open or read");
    }
}

static void warn(size_t count, const char *one, const char *many, const char *fault) {
    if (count > 0) {
        error(0, 0, "WARNING: %zu %s %s", count, count == 1 ? one : many, fault);
    }
}

static bool conclude(const struct digest *digest, const char *list, const struct tally *tally) {
    if (tally->well_formed == 0) {
        error(0, 0, "%s: no properly formatted checksum lines found", list);
    } else if (digest->verbosity != STATUS) {
        warn(tally->malformed, "line is", "lines are", "improperly formatted");
        warn(tally->unreadable, "listed file", "listed files", "could not be read");
        warn(tally->wrong, "computed checksum", "computed checksums", "did NOT match");
        if (digest->ignores_missing && tally->right == 0) {
            error(0, 0, "%s: no file was verified", list);
        }
    }
    return tally->right > 0 && tally->wrong + tally->unreadable == 0 &&
           !(digest->is_strict && tally->malformed > 0);
}

static bool check_list(const struct digest *digest, const char *list) {
    struct input input;
    if (!input_try(&input, list)) {
        return false;
    }
    list = strcmp(list, "-") == 0 ? "'standard input'" : list;
    struct tally tally = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct span line;
    for (size_t number = 1; input_bare_line(&input, '\n', &line); number++) {
        line.size -= line.size > 0 && line.data[line.size - 1] == '\r';
        if (line.size == 0 || *line.data == '#') {
            continue;
        }
        span_keep(line, &text);
        buffer_append_byte(&text, '\0');
        char *hex;
        const char *name = parse_line(digest->algorithm, buffer_data(&text), &hex);
        if (name) {
            check_file(digest, name, hex, &tally);
            continue;
        }
        tally.malformed++;
        if (digest->verbosity == 'w') {
            error(0, 0, "%s: %zu: improperly formatted %s checksum line", list, number,
                  digest->algorithm->tag);
        }
    }
    return input_close(&input) && conclude(digest, list, &tally);
}

static int run(const struct algorithm *algorithm, int argc, char **argv) {
    static const struct option words[] = {{"binary", no_argument, NULL, 'b'},
                                          {"check", no_argument, NULL, 'c'},
                                          {"ignore-missing", no_argument, NULL, IGNORE_MISSING},
                                          {"quiet", no_argument, NULL, QUIET},
                                          {"status", no_argument, NULL, STATUS},
                                          {"strict", no_argument, NULL, STRICT},
                                          {"tag", no_argument, NULL, TAG},
                                          {"text", no_argument, NULL, 't'},
                                          {"warn", no_argument, NULL, 'w'},
                                          {"zero", no_argument, NULL, 'z'},
                                          {0}};
    struct digest digest = {.algorithm = algorithm};
    for (int option; (option = option_next(argc, argv, "bctwz", words));) {
        switch (option) {
        case 'b':
        case 't': digest.marks_binary = option == 'b'; break;
        case 'c': digest.checks = true; break;
        case 'z': digest.ends_with_nul = true; break;
        case IGNORE_MISSING: digest.ignores_missing = true; break;
        case STRICT: digest.is_strict = true; break;
        case TAG: digest.has_tags = true; break;
        default: digest.verbosity = option;
        }
    }
    if (digest.checks ? digest.has_tags || digest.marks_binary || digest.ends_with_nul
                      : digest.ignores_missing || digest.is_strict || digest.verbosity) {
        utility_fail("an option is meaningless %s --check", digest.checks ? "with" : "without");
    }
    bool failed = false;
    for (char **name = input_names(argv + optind); *name; name++) {
        failed |= !(digest.checks ? check_list(&digest, *name) : show_digest(&digest, *name));
    }
    return failed;
}

// libmd names the functions of each algorithm after its tag.
#define DIGEST_UTILITY(name, TAG, CONTEXT)                                                         \
    static void name##_digest(struct input *input, char *hex) {                                    \
        CONTEXT context;                                                                           \
        TAG##Init(&context);                                                                       \
        for (struct span block; input_block(input, &block);) {                                     \
            TAG##Update(&context, (const uint8_t *)block.data, block.size);                        \
        }                                                                                          \
        TAG##End(&context, hex);                                                                   \
    }                                                                                              \
    static int name##_main(int argc, char **argv) {                                                \
        return run(&(struct algorithm){#TAG, 2 * TAG##_DIGEST_LENGTH, name##_digest}, argc, argv); \
    }                                                                                              \
    UTILITY(#name, name##_main)

DIGEST_UTILITY(md5sum, MD5, MD5_CTX);
DIGEST_UTILITY(sha1sum, SHA1, SHA1_CTX);
DIGEST_UTILITY(sha256sum, SHA256, SHA2_CTX);
DIGEST_UTILITY(sha384sum, SHA384, SHA2_CTX);
DIGEST_UTILITY(sha512sum, SHA512, SHA2_CTX);
