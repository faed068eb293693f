#include "utilities/files/find.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "utilities/files/file_set.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <error.h>
#include <fnmatch.h>
#include <signal.h>

static bool evaluate(struct finder *finder, struct find_node *node, struct walk_entry *entry);

static bool evaluate_list(struct finder *finder, const struct find_node *list,
                          struct walk_entry *entry) {
    bool result = false;
    for (struct find_node *node = list->operands; node && !finder->walk.stopped;
         node = node->next) {
        result = evaluate(finder, node, entry);
        if (list->kind == (result ? FIND_ANY : FIND_ALL)) {
            break;
        }
    }
    return result;
}

static bool matches(const struct find_node *node, const char *text) {
    return fnmatch(node->text, text, node->flags) == 0;
}

static bool matches_made(const struct find_node *node, char *(*make)(const char *),
                         const char *path) {
    AUTO_FREE char *text = make(path);
    return text && matches(node, text);
}

static bool matches_regex(struct finder *finder, const struct find_node *node,
                          const struct walk_entry *entry) {
    struct regex_group whole;
    enum regex_result result =
        regex_search(node->regex, entry->path, entry->path_size, 0, &whole, 1);
    if (result == REGEX_TOO_HARD) {
        error(0, 0, "%s: the regular expression takes too much work", quote_value(entry->path));
        finder->walk.failed = finder->walk.stopped = true;
    }
    return result == REGEX_MATCH && whole.start == 0 && (size_t)whole.end == entry->path_size;
}

static bool has_other_type(const struct finder *finder, const struct find_node *node,
                           const struct walk_entry *entry) {
    struct stat status;
    bool is_known =
        (finder->walk.follow == WALK_FOLLOW_ALL ? lstat : stat)(entry->path, &status) == 0;
    return strchr(node->text,
                  find_type_letter(is_known ? status.st_mode : (mode_t)DTTOIF(entry->type)));
}

static bool compares(const struct find_node *node, int64_t value) {
    return node->comparison == (value > node->number ? '+' : value < node->number ? '-' : '=');
}

static bool has_permissions(const struct find_node *node, mode_t mode) {
    mode_t wanted = node->modes[S_ISDIR(mode)] & ALLPERMS;
    switch (node->comparison) {
    case '-': return (mode & wanted) == wanted;
    case '/': return mode & wanted || !wanted;
    default: return (mode & ALLPERMS) == wanted;
    }
}

static bool test_status(const struct find_node *node, const char *path, const struct stat *status) {
    struct timespec time;
    switch (node->kind) {
    case FIND_EMPTY:
        return S_ISDIR(status->st_mode) ? path_is_empty_folder(path)
                                        : S_ISREG(status->st_mode) && status->st_size == 0;
    case FIND_SIZE:
        return compares(node, status->st_size / node->unit + (status->st_size % node->unit != 0));
    case FIND_LINKS: return compares(node, (int64_t)status->st_nlink);
    case FIND_INODE: return compares(node, (int64_t)status->st_ino);
    case FIND_USER: return compares(node, status->st_uid);
    case FIND_GROUP: return compares(node, status->st_gid);
    case FIND_NO_USER: return !describe_user(status->st_uid);
    case FIND_NO_GROUP: return !describe_group(status->st_gid);
    case FIND_PERMISSIONS: return has_permissions(node, status->st_mode);
    case FIND_SAME_FILE: return is_same_file(status, &node->file);
    default:
        time = describe_time(status, node->time.kind);
        return timespec_compare(time, node->time.after) > 0 &&
               timespec_compare(time, node->time.until) <= 0;
    }
}

static bool delete_entry(struct finder *finder, const struct walk_entry *entry) {
    if (strcmp(entry->path, ".") == 0 || (entry->type == DT_DIR && rmdir(entry->path) == 0) ||
        ((entry->type != DT_DIR || errno == ENOTDIR) && unlink(entry->path) == 0)) {
        return true;
    }
    error(0, errno, "cannot delete %s", quote_value(entry->path));
    finder->walk.failed = true;
    return false;
}

static void print_entry(struct finder *finder, const struct find_node *node,
                        struct walk_entry *entry) {
    FILE *standard = stdout;
    stdout = node->file_stream ? node->file_stream : standard;
    if (node->kind == FIND_PRINT) {
        output_bytes(entry->path, entry->path_size);
        output_byte((char)node->flags);
    } else if (node->kind == FIND_PRINTF) {
        find_print(finder, node->text, entry);
    } else {
        find_list(finder, entry);
    }
    if (node->file_stream && fflush_unlocked(stdout) != 0) { // a command may be started next
        output_fail();
    }
    stdout = standard;
}

static bool evaluate(struct finder *finder, struct find_node *node, struct walk_entry *entry) {
    if (node->kind >= FIND_LIST && !walk_status(&finder->walk, entry)) {
        return false;
    }
    switch (node->kind) {
    case FIND_ALL:
    case FIND_ANY:
    case FIND_SEQUENCE: return evaluate_list(finder, node, entry);
    case FIND_NOT: return !evaluate(finder, node->operands, entry);
    case FIND_TRUE: return true;
    case FIND_FALSE: return false;
    case FIND_NAME:
        return entry->parent ? matches(node, entry->name)
                             : matches_made(node, path_base, entry->path);
    case FIND_PATH: return matches(node, entry->path);
    case FIND_LINK_NAME:
        return entry->type == DT_LNK && matches_made(node, path_read_link, entry->path);
    case FIND_REGEX: return matches_regex(finder, node, entry);
    case FIND_TYPE: return strchr(node->text, find_type_letter(DTTOIF(entry->type)));
    case FIND_OTHER_TYPE: return has_other_type(finder, node, entry);
    case FIND_ACCESS: return access(entry->path, node->flags) == 0;
    case FIND_PRUNE: return finder->is_pruned = true;
    case FIND_QUIT: return finder->walk.stopped = true;
    case FIND_PRINT:
    case FIND_PRINTF:
    case FIND_LIST: print_entry(finder, node, entry); return true;
    case FIND_DELETE: return delete_entry(finder, entry);
    case FIND_EXEC: return find_execute(finder, &node->exec, entry);
    default: return test_status(node, entry->path, &entry->status);
    }
}

static void visit(struct walk *walk, struct walk_entry *entry) {
    struct finder *finder = walk->context;
    if ((int64_t)entry->depth >= finder->shallowest) {
        evaluate(finder, finder->expression, entry);
    }
}

static bool enter(struct walk *walk, struct walk_entry *entry) {
    struct finder *finder = walk->context;
    bool descends = entry->type == DT_DIR && (int64_t)entry->depth < finder->deepest;
    if (descends && finder->contents_first) {
        return walk_status(walk, entry); // deleting the contents would change its times
    }
    finder->is_pruned = false;
    visit(walk, entry);
    return descends && !finder->is_pruned;
}

static void report(struct walk *walk, struct walk_entry *entry, enum walk_problem problem) {
    (void)walk;
    if (problem == WALK_LOOP) {
        error(0, 0,
              "File system loop detected; %s is part of the same file system loop as a folder "
              "above it.",
              quote_value(entry->path));
    } else {
        error(0, errno, "%s", quote_value(entry->path));
    }
}

static char **parse_options(struct walk *walk, char **words) {
    for (; *words && fnmatch("-[-HLP]", *words, 0) == 0; words++) {
        char letter = (*words)[1];
        if (letter == '-') {
            return words + 1;
        }
        walk->follow = letter == 'L'   ? WALK_FOLLOW_ALL
                       : letter == 'H' ? WALK_FOLLOW_ROOT
                                       : WALK_FOLLOW_NONE;
    }
    return words;
}

static bool starts_expression(const char *word) {
    return (*word == '-' && word[1]) || strcmp(word, "(") == 0 || strcmp(word, "!") == 0;
}

static void run_batches(struct finder *finder, struct find_node *node) {
    for (; node; node = node->next) {
        run_batches(finder, node->operands);
        if (node->kind == FIND_EXEC) {
            find_run_batch(finder, &node->exec);
        }
    }
}

// Actions that name the same file share its stream.
static void open_files(const struct finder *finder) {
    for (struct find_node *node = finder->newest; node; node = node->older) {
        if (!node->file_name || node->file_stream || strcmp(node->file_name, "/dev/stdout") == 0) {
            continue;
        }
        FILE *stream = fopen(node->file_name, "we");
        if (!stream) {
            utility_fail("%s: %s", quote_value(node->file_name), strerror(errno));
        }
        for (struct find_node *other = node; other; other = other->older) {
            if (other->file_name && strcmp(other->file_name, node->file_name) == 0) {
                other->file_stream = stream;
            }
        }
    }
}

static bool only_looks(const struct finder *finder) {
    for (const struct find_node *node = finder->newest; node; node = node->older) {
        if (node->kind == FIND_DELETE || node->kind == FIND_EXEC || node->file_name) {
            return false;
        }
    }
    return true;
}

static int find_main(int argc, char **argv) {
    (void)argc;
    struct finder finder = {.walk = {.enter = enter, .report = report, .context = &finder},
                            .deepest = INT64_MAX};
    char **roots = parse_options(&finder.walk, argv + 1);
    size_t count = 0;
    while (roots[count] && !starts_expression(roots[count])) {
        count++;
    }
    struct error problem;
    if (find_parse(&finder, roots + count, &problem) < 0) {
        error(0, problem.number, "%s", problem.what);
        utility_exit(EXIT_FAILURE);
    }
    open_files(&finder);
    signal(SIGCHLD, SIG_DFL);
    finder.walk.changes_nothing = only_looks(&finder);
    finder.walk.leave = finder.contents_first ? visit : NULL;
    for (size_t i = 0; (i < count || i == 0) && !finder.walk.stopped; i++) {
        finder.root = count > 0 ? roots[i] : ".";
        walk_tree(&finder.walk, finder.root);
    }
    run_batches(&finder, finder.expression);
    find_free(&finder);
    return finder.walk.failed;
}

UTILITY("find", find_main);
