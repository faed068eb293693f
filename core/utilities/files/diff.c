#include "utilities/files/diff.h"

#include "base/cleanup.h"
#include "base/file.h"
#include "utilities/files/describe.h"
#include "utilities/files/file_set.h"
#include "utilities/path.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <error.h>
#include <fcntl.h>
#include <getopt.h>
#include <stdio.h>
#include <sys/param.h>

enum { BINARY_PROBE = 4096, STEP = 64 << 10 };

// Two things to compare. One that is absent has a mode of 0.
struct pair {
    struct diff_file files[2];
    int fds[2];
    const struct pair *parent;
};

static int trouble(const char *name) {
    error(0, errno, "%s", name);
    return DIFF_TROUBLE;
}

static bool is_input(const struct pair *pair, int side) {
    return !pair->parent && strcmp(pair->files[side].name, "-") == 0;
}

static const char *shown_name(const struct diff_command *command, const struct pair *pair,
                              int side) {
    return command->lines.labels[side] ? command->lines.labels[side] : pair->files[side].name;
}

// Reads until each text has this size or its file ends. False after a failure, which it reports.
static bool fill(struct pair *pair, size_t size) {
    for (int side = 0; side < 2; side++) {
        struct buffer *text = &pair->files[side].text;
        off_t whole = pair->files[side].status.st_size;
        size_t step = whole > 0 && whole < STEP ? (size_t)whole + 1 : STEP;
        while (pair->fds[side] >= 0 && buffer_size(text) < size) {
            ssize_t count = read(pair->fds[side], buffer_reserve(text, step), step);
            if (count < 0) {
                return !trouble(pair->files[side].name);
            }
            buffer_commit(text, (size_t)count);
            if (count == 0) {
                fd_close(&pair->fds[side]);
            }
        }
    }
    return true;
}

static int compare_bytes(struct pair *pair) {
    struct buffer *old = &pair->files[0].text;
    struct buffer *new = &pair->files[1].text;
    while (fill(pair, 1)) {
        size_t shared = MIN(buffer_size(old), buffer_size(new));
        if (shared == 0 || memcmp(buffer_data(old), buffer_data(new), shared) != 0) {
            return buffer_size(old) + buffer_size(new) > 0;
        }
        buffer_consume(old, shared);
        buffer_consume(new, shared);
    }
    return DIFF_TROUBLE;
}

static bool looks_binary(const struct buffer *text) {
    return buffer_size(text) > 0 &&
           memchr(buffer_data(text), '\0', MIN(buffer_size(text), BINARY_PROBE));
}

static void strip_returns(struct buffer *text) {
    char *data = buffer_data(text);
    size_t size = buffer_size(text);
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] != '\r' || i + 1 == size || data[i + 1] != '\n') {
            data[kept++] = data[i];
        }
    }
    text->end -= size - kept;
}

static int compare_texts(const struct diff_command *command, struct pair *pair) {
    struct diff_file *files = pair->files;
    char format = command->lines.format;
    bool shows_all = format == 'f' || (format == 'y' && !command->lines.hides_common);
    if (!fill(pair, SIZE_MAX)) {
        return DIFF_TROUBLE;
    }
    for (int side = 0; side < 2 && command->strips_returns; side++) {
        strip_returns(&files[side].text);
    }
    if (!shows_all &&
        span_compare(span_of_buffer(&files[0].text), span_of_buffer(&files[1].text)) == 0) {
        return DIFF_SAME;
    }
    diff_compare_lines(files, &command->lines);
    bool differs = diff_has_changes(files, &command->lines);
    if (!command->brief && (differs || shows_all)) {
        if (pair->parent) {
            printf("diff%s %s", buffer_data(&command->switches),
                   diff_quote(shown_name(command, pair, 0)));
            printf(" %s\n", diff_quote(shown_name(command, pair, 1)));
        }
        (format == 'y'   ? diff_print_side_by_side
         : format == 'f' ? diff_print_formatted
                         : diff_print)(files, &command->lines);
    }
    diff_free_lines(&files[0]);
    diff_free_lines(&files[1]);
    return differs;
}

static int compare_opened(const struct diff_command *command, struct pair *pair) {
    const struct diff_options *lines = &command->lines;
    for (int side = 0; side < 2; side++) {
        const struct diff_file *file = &pair->files[side];
        if (file->status.st_mode) {
            pair->fds[side] =
                is_input(pair, side) ? dup(STDIN_FILENO) : open(file->name, O_RDONLY | O_CLOEXEC);
            if (pair->fds[side] < 0) {
                return trouble(file->name);
            }
        }
    }
    if (!fill(pair, BINARY_PROBE)) {
        return DIFF_TROUBLE;
    }
    bool is_binary = !command->as_text &&
                     (looks_binary(&pair->files[0].text) || looks_binary(&pair->files[1].text));
    bool is_lenient = lines->spacing || lines->ignore_case || lines->ignore_blank_lines ||
                      lines->ignored_lines || command->strips_returns;
    int result = is_binary || (command->brief && !is_lenient) ? compare_bytes(pair)
                                                              : compare_texts(command, pair);
    if (result == DIFF_DIFFERENT && (is_binary || command->brief)) {
        printf("%s %s and %s differ\n", command->brief ? "Files" : "Binary files",
               shown_name(command, pair, 0), shown_name(command, pair, 1));
    }
    return result;
}

static int compare_files(const struct diff_command *command, struct pair *pair) {
    pair->fds[0] = pair->fds[1] = -1;
    int result = is_input(pair, 0) && is_input(pair, 1) ? DIFF_SAME : compare_opened(command, pair);
    for (int side = 0; side < 2; side++) {
        fd_close(&pair->fds[side]);
        buffer_free(&pair->files[side].text);
    }
    if (result == DIFF_SAME && command->reports_same) {
        printf("Files %s and %s are identical\n", shown_name(command, pair, 0),
               shown_name(command, pair, 1));
    }
    return result;
}

static int compare_links(const struct diff_file files[2]) {
    AUTO_FREE char *old = path_read_link(files[0].name);
    AUTO_FREE char *new = path_read_link(files[1].name);
    bool differs = !old || !new || strcmp(old, new) != 0;
    if (differs) {
        printf("Symbolic links %s and %s differ\n", files[0].name, files[1].name);
    }
    return differs;
}

static int compare(const struct diff_command *command, struct pair *pair);

static bool is_loop(const struct pair *pair) {
    bool repeats[2] = {!pair->files[0].status.st_mode, !pair->files[1].status.st_mode};
    for (const struct pair *above = pair->parent; above; above = above->parent) {
        for (int side = 0; side < 2; side++) {
            repeats[side] |= is_same_file(&above->files[side].status, &pair->files[side].status);
        }
    }
    return repeats[0] && repeats[1];
}

static int compare_entries(const struct diff_command *command, const struct pair *pair,
                           struct listing *listings[2]) {
    int worst = DIFF_SAME;
    for (size_t at[2] = {0}; at[0] < listings[0]->count || at[1] < listings[1]->count;) {
        int order = at[0] == listings[0]->count ? 1
                    : at[1] == listings[1]->count
                        ? -1
                        : strcmp(listings[0]->names[at[0]], listings[1]->names[at[1]]);
        const char *name = listings[order > 0]->names[at[order > 0]];
        at[0] += order <= 0;
        at[1] += order >= 0;
        if (globs_match(&command->excluded, name, 0)) {
            continue;
        }
        int result = DIFF_DIFFERENT;
        if (order == 0 || command->absent_is_empty) {
            AUTO_FREE char *old = path_join(pair->files[0].name, name);
            AUTO_FREE char *new = path_join(pair->files[1].name, name);
            struct pair child = {.files = {{.name = old}, {.name = new}}, .parent = pair};
            for (int side = 0; side < 2 && order == 0; side++) {
                listing_status(listings[side], at[side] - 1, &child.files[side].status);
            }
            result = compare(command, &child);
        } else {
            printf("Only in %s: %s\n", pair->files[order > 0].name, name);
        }
        worst = MAX(result, worst);
    }
    return worst;
}

static int compare_folders(const struct diff_command *command, const struct pair *pair) {
    const struct diff_file *files = pair->files;
    if (pair->parent && !command->recursive) {
        printf("Common subdirectories: %s and %s\n", files[0].name, files[1].name);
        return DIFF_SAME;
    }
    if (is_loop(pair)) {
        error(0, 0, "%s: recursive directory loop", files[!files[0].status.st_mode].name);
        return DIFF_TROUBLE;
    }
    AUTO_LISTING struct listing old = {0};
    AUTO_LISTING struct listing new = {0};
    for (int side = 0; side < 2; side++) {
        if (files[side].status.st_mode &&
            listing_read(side ? &new : &old, files[side].name, true) < 0) {
            return trouble(files[side].name);
        }
    }
    return compare_entries(command, pair, (struct listing *[]){&old, &new});
}

static bool examine(const struct diff_command *command, struct pair *pair) {
    int causes[2] = {0};
    for (int side = 0; side < 2; side++) {
        struct diff_file *file = &pair->files[side];
        if (is_input(pair, side)) {
            file->status = (struct stat){.st_mode = S_IFIFO, .st_mtim = moment_now()};
        } else if (!file->status.st_mode &&
                   (command->no_follow ? lstat : stat)(file->name, &file->status) < 0) {
            causes[side] = errno;
        }
    }
    bool ok = true;
    for (int side = 0; side < 2; side++) {
        if (causes[side] &&
            !(causes[side] == ENOENT && command->absent_is_empty && !causes[!side])) {
            error(0, causes[side], "%s", pair->files[side].name);
            ok = false;
        }
    }
    return ok;
}

static int compare(const struct diff_command *command, struct pair *pair) {
    const struct diff_file *files = pair->files;
    if (!examine(command, pair)) {
        return DIFF_TROUBLE;
    }
    mode_t first =
        files[!files[0].status.st_mode].status.st_mode; // what is absent is of the other's type
    mode_t second = files[files[1].status.st_mode != 0].status.st_mode;
    if (S_ISDIR(first) && S_ISDIR(second)) {
        return compare_folders(command, pair);
    }
    if (S_ISLNK(first) && S_ISLNK(second)) {
        return compare_links(files);
    }
    if ((S_ISREG(first) && S_ISREG(second)) ||
        (!pair->parent && !S_ISLNK(first) && !S_ISLNK(second))) {
        return compare_files(command, pair);
    }
    printf("File %s is a %s while file %s is a %s\n", files[0].name,
           describe_type(&files[0].status), files[1].name, describe_type(&files[1].status));
    return DIFF_DIFFERENT;
}

static int diff_main(int argc, char **argv) {
    struct diff_command command = {0};
    utility_set_trouble_status(DIFF_TROUBLE);
    diff_parse_command(&command, argc, argv);
    char **names = argv + optind;
    for (int side = 0; side < 2; side++) {
        // A folder beside a file stands for the file of that name in it.
        if (path_is_folder(names[side]) && !path_is_folder(names[!side]) &&
            access(names[!side], F_OK) == 0) {
            names[side] = path_join(names[side], path_last(names[!side]));
        }
    }
    utility_exit(
        compare(&command, &(struct pair){.files = {{.name = names[0]}, {.name = names[1]}}}));
}

UTILITY("diff", diff_main);
