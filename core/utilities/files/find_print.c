// -printf and -ls.
#include "base/cleanup.h"
#include "utilities/directive.h"
#include "utilities/files/find.h"
#include "utilities/files/mode.h"
#include "utilities/output.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"

enum { RECENT_SECONDS = 180 * SECONDS_A_DAY };

#define NAME_LETTERS "%pPfhHldyY"
#define STATUS_LETTERS "sbkniDUGugmMactACT"

char find_type_letter(mode_t mode) {
    return S_ISREG(mode) ? 'f' : mode_type_letter(mode);
}

const char *find_check_format(const char *format) {
    while ((format = strpbrk(format, "%\\"))) {
        if (*format++ == '%') {
            struct directive directive;
            format = directive_parse_plain(format, &directive);
            if (!*format || !strchr(NAME_LETTERS STATUS_LETTERS, *format) ||
                (strchr("ACT", *format) && !*++format)) {
                return format;
            }
        }
        format += *format != '\0';
    }
    return NULL;
}

static char target_type_letter(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 ? find_type_letter(status.st_mode) : errno == ELOOP ? 'L' : 'N';
}

static void print_from_name(const struct finder *finder, const struct directive *directive,
                            char letter, const struct walk_entry *entry) {
    const char *path = entry->path;
    const char *below = path + strlen(finder->root);
    char type[2] = {find_type_letter(DTTOIF(entry->type))};
    AUTO_FREE char *made = NULL;
    const char *text = type;
    switch (letter) {
    case '%': text = "%"; break;
    case 'p': text = path; break;
    case 'P': text = below + (*below == '/'); break;
    case 'f': text = path_last(path); break;
    case 'h':
        made = path_folder(path);
        text = strcmp(made, "/") == 0 ? "" : made;
        break;
    case 'H': text = finder->root; break;
    case 'l':
        made = entry->type == DT_LNK ? path_read_link(path) : NULL;
        text = made ? made : "";
        break;
    case 'd': directive_print_number(directive, entry->depth, 10); return;
    case 'Y': *type = entry->type == DT_LNK ? target_type_letter(path) : *type; break;
    default: break;
    }
    directive_print_text(directive, text);
}

static void print_time(const struct directive *directive, const char *at,
                       const struct stat *status) {
    const char single[] = {'%', at[1], '\0'};
    const char *format = single;
    switch (strchr("tac", *at) ? '\0' : at[1]) {
    case '\0': format = "%a %b %e %T.%N0 %Y"; break;
    case '@': format = "%s.%N0"; break;
    case '+': format = "%F+%T.%N0"; break;
    case 'S': format = "%S.%N0"; break;
    case 'T':
    case 'X': format = "%T.%N0"; break;
    default: break;
    }
    AUTO_BUFFER struct buffer text = {0};
    const char *written =
        moment_format(&text, format, describe_time(status, time_kind_of(*at | ('a' - 'A'), "tac")));
    directive_print_text(directive, written ? written : "?");
}

static void print_from_status(const struct directive *directive, const char *at,
                              const struct stat *status) {
    char text[SIZE_TEXT_SIZE];
    const char *name = NULL;
    uintmax_t number = 0;
    switch (*at) {
    case 's': number = status->st_size; break;
    case 'b': number = status->st_blocks; break;
    case 'k': number = (status->st_blocks + 1) / 2; break;
    case 'n': number = status->st_nlink; break;
    case 'i': number = status->st_ino; break;
    case 'D': number = status->st_dev; break;
    case 'u': name = describe_user(status->st_uid); // fall through
    case 'U': number = status->st_uid; break;
    case 'g': name = describe_group(status->st_gid); // fall through
    case 'G': number = status->st_gid; break;
    case 'M': name = mode_text(status->st_mode, text); break;
    case 'm': directive_print_number(directive, status->st_mode & ALLPERMS, 8); return;
    default: print_time(directive, at, status); return;
    }
    if (!name) {
        snprintf(text, sizeof text, "%ju", number);
    }
    directive_print_text(directive, name ? name : text);
}

void find_print(struct finder *finder, const char *format, struct walk_entry *entry) {
    for (const char *at = format; *at && strncmp(at, "\\c", 2) != 0;) {
        if (*at == '\\') {
            at = directive_print_escape(at + 1);
        } else if (*at != '%') {
            output_byte(*at++);
        } else {
            struct directive directive;
            at = directive_parse_plain(at + 1, &directive);
            if (strchr(NAME_LETTERS, *at)) {
                print_from_name(finder, &directive, *at, entry);
            } else if (walk_status(&finder->walk, entry)) {
                print_from_status(&directive, at, &entry->status);
            }
            at += strchr("ACT", *at) ? 2 : 1;
        }
    }
}

void find_list(struct finder *finder, struct walk_entry *entry) {
    time_t age = moment_now().tv_sec - entry->status.st_mtime;
    find_print(finder, "%9i %6k %M %3n %-8u %-8g %8s %Tb %Te ", entry);
    find_print(finder, age < RECENT_SECONDS && age > -3600 ? "%TR " : " %TY ", entry);
    output_text(quote_as(QUOTE_ESCAPE, entry->path));
    find_print(finder, entry->type == DT_LNK ? " -> %l\n" : "\n", entry);
}
