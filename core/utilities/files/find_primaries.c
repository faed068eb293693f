// The arguments of find's tests, actions and options.
#include "base/ascii.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "utilities/count.h"
#include "utilities/files/find_parser.h"
#include "utilities/files/mode.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct timespec EARLIEST = {INT64_MIN, 0};
static const struct timespec LATEST = {INT64_MAX, 0};
static const double LONGEST_AGE = 1e15;

// Reads node->text, the one argument of `name`. A failure that sets no error is a bad argument.
typedef bool reader(struct find_parser *parser, struct find_node *node, const char *name);

static const char *read_comparison(struct find_node *node) {
    node->comparison = *node->text == '+' || *node->text == '-' ? *node->text : '=';
    return node->text + (node->comparison != '=');
}

static bool read_text(struct find_parser *parser, struct find_node *node, const char *name) {
    (void)parser, (void)node, (void)name;
    return true;
}

static bool read_number(struct find_parser *parser, struct find_node *node, const char *name) {
    (void)parser, (void)name;
    return count_parse(read_comparison(node), &node->number);
}

static bool read_size(struct find_parser *parser, struct find_node *node, const char *name) {
    static const char letters[] = "cwkMGb";
    static const int64_t units[] = {
        1, 2, 1 << 10, 1 << 20, 1 << 30, STAT_BLOCK_SIZE, STAT_BLOCK_SIZE};
    (void)parser, (void)name;
    const char *digits = read_comparison(node);
    char *end;
    node->number = strtoll(digits, &end, 10);
    const char *letter = strchr(letters, *end);
    node->unit = letter ? units[letter - letters] : 0;
    return is_digit(*digits) && letter && (!*end || !end[1]);
}

static bool read_types(struct find_parser *parser, struct find_node *node, const char *name) {
    (void)parser, (void)name;
    const char *at = node->text;
    while (is_one_of(*at, "bcdpfls") && at[1] == ',') {
        at += 2;
    }
    return is_one_of(*at, "bcdpfls") && !at[1];
}

static bool read_permissions(struct find_parser *parser, struct find_node *node, const char *name) {
    (void)parser, (void)name;
    node->comparison = *node->text == '-' || *node->text == '/' ? *node->text : '=';
    const char *text = node->text + (node->comparison != '=');
    node->modes[true] = S_IFDIR;
    return !(*text == '+' && is_digit(text[1])) && mode_change(text, 0, &node->modes[false]) &&
           mode_change(text, 0, &node->modes[true]);
}

static bool read_owner(struct find_parser *parser, struct find_node *node, const char *name) {
    (void)parser, (void)name;
    node->comparison = '=';
    return describe_find_id(node->text, node->kind == FIND_GROUP, &node->number);
}

static bool read_regex(struct find_parser *parser, struct find_node *node, const char *name) {
    struct regex_options options = {
        .syntax = parser->syntax, .utf8 = utf8_is_enabled(), .ignore_case = name[1] == 'i'};
    node->regex = regex_compile(node->text, strlen(node->text), options, parser->error);
    return node->regex;
}

static bool read_syntax(struct find_parser *parser, struct find_node *node, const char *name) {
    static const struct {
        const char *name;
        enum regex_syntax syntax;
    } types[] = {
        {"awk", REGEX_AWK},
        {"ed", REGEX_BASIC},
        {"egrep", REGEX_EXTENDED},
        {"emacs", REGEX_EMACS},
        {"findutils-default", REGEX_EMACS},
        {"gnu-awk", REGEX_AWK},
        {"grep", REGEX_BASIC},
        {"posix-awk", REGEX_AWK},
        {"posix-basic", REGEX_BASIC},
        {"posix-egrep", REGEX_EXTENDED},
        {"posix-extended", REGEX_EXTENDED},
        {"sed", REGEX_BASIC},
    };
    (void)name;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].name, node->text) == 0) {
            parser->syntax = types[i].syntax;
            return true;
        }
    }
    return false;
}

static bool read_file(struct find_parser *parser, struct find_node *node, const char *name) {
    (void)name;
    bool follows = parser->finder->walk.follow != WALK_FOLLOW_NONE;
    return (follows && stat(node->text, &node->file) == 0) || lstat(node->text, &node->file) == 0 ||
           error_from_errno(parser->error, "%s", quote_value(node->text)) == 0;
}

// -newer, -anewer, -cnewer and -newerXY.
static bool read_newer(struct find_parser *parser, struct find_node *node, const char *name) {
    const char *letters =
        name[1] == 'n' && name[6] ? name + 6 : (char[]){name[1] == 'n' ? 'm' : name[1], 'm', '\0'};
    struct timespec reference = parser->now;
    if (letters[1] == 't' ? !moment_parse(node->text, &reference)
                          : !read_file(parser, node, name)) {
        return false;
    }
    node->time.after =
        letters[1] == 't' ? reference : describe_time(&node->file, time_kind_of(letters[1], "mac"));
    node->time.until = LATEST;
    node->time.kind = time_kind_of(letters[0], "mac");
    return true;
}

static struct timespec time_before(struct timespec time, double seconds) {
    double whole = ceil(seconds);
    long nanoseconds = time.tv_nsec + (long)((whole - seconds) * NANOSECONDS);
    return (struct timespec){time.tv_sec - (time_t)whole + nanoseconds / NANOSECONDS,
                             nanoseconds % NANOSECONDS};
}

// -mtime, -mmin and the like. An age in days is rounded down, and one in minutes up.
static bool read_age(struct find_parser *parser, struct find_node *node, const char *name) {
    bool in_days = name[2] == 't';
    double unit = in_days ? SECONDS_A_DAY : 60;
    const char *digits = read_comparison(node);
    char *end;
    double age = strtod(digits, &end) * unit;
    if (end == digits || *end || !(age >= 0 && age < LONGEST_AGE)) {
        return false;
    }
    struct timespec now = parser->now;
    if (parser->counts_from_midnight) {
        moment_parse("tomorrow 0:00", &now);
    }
    double oldest = in_days && node->comparison != '-' ? age + unit : age;
    node->time.kind = time_kind_of(name[1], "mac");
    node->time.after = node->comparison == '+' ? EARLIEST : time_before(now, oldest);
    node->time.until = node->comparison == '-'
                           ? LATEST
                           : time_before(now, node->comparison == '+' ? oldest : oldest - unit);
    return true;
}

static bool read_depth(struct find_parser *parser, struct find_node *node, const char *name) {
    return count_parse(node->text,
                       name[2] == 'a' ? &parser->finder->deepest : &parser->finder->shallowest);
}

static bool read_format(struct find_parser *parser, struct find_node *node, const char *name) {
    const char *unknown = find_check_format(node->text);
    return !unknown ||
           error_set(parser->error, 0, "%s has no directive '%%%.1s'", name, unknown) == 0;
}

static const struct primary {
    const char *name; // a pattern
    reader *read;     // NULL where there is no argument
    enum find_kind kind;
    int flags;
} PRIMARIES[] = {
    {"-name", read_text, FIND_NAME, 0},
    {"-iname", read_text, FIND_NAME, FNM_CASEFOLD},
    {"-@(path|wholename)", read_text, FIND_PATH, 0},
    {"-i@(path|wholename)", read_text, FIND_PATH, FNM_CASEFOLD},
    {"-lname", read_text, FIND_LINK_NAME, 0},
    {"-ilname", read_text, FIND_LINK_NAME, FNM_CASEFOLD},
    {"-?(i)regex", read_regex, FIND_REGEX, 0},
    {"-regextype", read_syntax, FIND_TRUE, 0},
    {"-type", read_types, FIND_TYPE, 0},
    {"-xtype", read_types, FIND_OTHER_TYPE, 0},
    {"-m@(in|ax)depth", read_depth, FIND_TRUE, 0},
    {"-print", NULL, FIND_PRINT, '\n'},
    {"-print0", NULL, FIND_PRINT, '\0'},
    {"-printf", read_format, FIND_PRINTF, 0},
    {"-ls", NULL, FIND_LIST, 0},
    {"-prune", NULL, FIND_PRUNE, 0},
    {"-quit", NULL, FIND_QUIT, 0},
    {"-true", NULL, FIND_TRUE, 0},
    {"-false", NULL, FIND_FALSE, 0},
    {"-empty", NULL, FIND_EMPTY, 0},
    {"-readable", NULL, FIND_ACCESS, R_OK},
    {"-writable", NULL, FIND_ACCESS, W_OK},
    {"-executable", NULL, FIND_ACCESS, X_OK},
    {"-size", read_size, FIND_SIZE, 0},
    {"-links", read_number, FIND_LINKS, 0},
    {"-inum", read_number, FIND_INODE, 0},
    {"-uid", read_number, FIND_USER, 0},
    {"-gid", read_number, FIND_GROUP, 0},
    {"-user", read_owner, FIND_USER, 0},
    {"-group", read_owner, FIND_GROUP, 0},
    {"-nouser", NULL, FIND_NO_USER, 0},
    {"-nogroup", NULL, FIND_NO_GROUP, 0},
    {"-perm", read_permissions, FIND_PERMISSIONS, 0},
    {"-samefile", read_file, FIND_SAME_FILE, 0},
    {"-[acm]@(time|min)", read_age, FIND_TIME, 0},
    {"-@(?([ac])newer|newer[acm][acmt])", read_newer, FIND_TIME, 0},
    {"-@(noleaf|nowarn)", NULL, FIND_TRUE, 0}, // both are always so
};

static bool is_named(const char *word, const char *pattern) {
    return fnmatch(pattern, word, FNM_EXTMATCH) == 0;
}

static int read_command(struct find_parser *parser, struct find_node *node, const char *name) {
    struct find_exec *exec = &node->exec;
    node->kind = FIND_EXEC;
    *exec = (struct find_exec){
        .words = parser->at, .is_in_folder = strstr(name, "dir"), .asks = name[1] == 'o'};
    size_t marks = 0;
    for (const char *word; (word = *parser->at); exec->count++) {
        parser->at++;
        exec->is_batched = !exec->asks && exec->count > 0 && strcmp(word, "+") == 0 &&
                           strstr(parser->at[-2], "{}");
        if (exec->is_batched &&
            (marks > 1 || exec->count < 2 || strcmp(parser->at[-2], "{}") != 0)) {
            return error_set(parser->error, 0, "in %s ... {} + the {} must appear once, by itself",
                             name);
        }
        if (exec->is_batched || strcmp(word, ";") == 0) {
            exec->count -= exec->is_batched;
            return exec->count > 0
                       ? 0
                       : error_set(parser->error, 0, "invalid argument `;' to `%s'", name);
        }
        marks += strstr(word, "{}") != NULL;
    }
    return error_set(parser->error, 0, "missing argument to `%s'", name);
}

static bool read_setting(struct find_parser *parser, struct find_node *node, const char *name) {
    struct finder *finder = parser->finder;
    if (is_named(name, "-d?(epth)")) {
        finder->contents_first = parser->asked_for_depth = true;
    } else if (is_named(name, "-delete")) {
        finder->contents_first = true;
        node->kind = FIND_DELETE;
    } else if (is_named(name, "-@(xdev|mount)")) {
        finder->walk.one_file_system = true;
    } else if (is_named(name, "-follow")) {
        finder->walk.follow = WALK_FOLLOW_ALL;
    } else if (is_named(name, "-daystart")) {
        parser->counts_from_midnight = true;
    } else {
        return false;
    }
    return true;
}

int find_parse_primary(struct find_parser *parser, struct find_node *node) {
    const char *name = *parser->at++;
    const char *plain = name;
    char without_f[sizeof "-printf"];
    if (is_named(name, "-f@(print?([0f])|ls)")) {
        if (!*parser->at) {
            return error_set(parser->error, 0, "missing argument to `%s'", name);
        }
        node->file_name = *parser->at++;
        snprintf(without_f, sizeof without_f, "-%s", name + strlen("-f"));
        plain = without_f;
    }
    for (const struct primary *primary = PRIMARIES; primary < PRIMARIES + COUNT_OF(PRIMARIES);
         primary++) {
        if (!is_named(plain, primary->name)) {
            continue;
        }
        node->kind = primary->kind;
        node->flags = primary->flags;
        if (!primary->read) {
            return 0;
        }
        if (!*parser->at) {
            return error_set(parser->error, 0, "missing argument to `%s'", name);
        }
        node->text = *parser->at++;
        error_set(parser->error, 0, "invalid argument `%s' to `%s'", node->text, name);
        return primary->read(parser, node, name) ? 0 : -1;
    }
    if (is_named(name, "-@(exec|ok)?(dir)")) {
        return read_command(parser, node, name);
    }
    if (read_setting(parser, node, name)) {
        return 0;
    }
    return error_set(parser->error, 0, "%s `%s'",
                     *name == '-' ? "unknown predicate" : "paths must precede expression:", name);
}
