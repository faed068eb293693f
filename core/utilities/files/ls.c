#include "utilities/files/ls.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/files/file_set.h"
#include "utilities/path.h"
#include "utilities/text/sort_order.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <error.h>
#include <fnmatch.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

struct lister {
    struct ls_options options;
    bool shows_headings;
    bool has_printed;
    int status;
};

struct file_list {
    struct ls_file *files;
    struct ls_file **sorted;
    size_t count;
};

struct ancestor {
    struct stat status;
    const struct ancestor *parent;
};

static const char *extension_of(const char *name) {
    const char *dot = strrchr(name, '.');
    return dot ? dot : "";
}

static struct span encode_version(const char *name) {
    char *key = memory_resize(NULL, sort_order_room(strlen(name)));
    return (struct span){key, (size_t)(sort_order_encode('V', span_of_text(name), 0, key) - key)};
}

static int compare_versions(const char *left, const char *right) {
    struct span a = encode_version(left);
    struct span b = encode_version(right);
    int order = span_compare(a, b);
    free(a.data);
    free(b.data);
    return order;
}

static int compare_by_order(const struct ls_options *options, const struct ls_file *a,
                            const struct ls_file *b) {
    switch (options->order) {
    case 't':
        return timespec_compare(describe_time(&b->status, options->time),
                                describe_time(&a->status, options->time));
    case 'S':
        return (b->status.st_size > a->status.st_size) - (b->status.st_size < a->status.st_size);
    case 'X': return strcmp(extension_of(a->name), extension_of(b->name));
    case 'v': return compare_versions(a->name, b->name);
    default: return 0;
    }
}

static int compare_files(const void *left, const void *right, void *context) {
    const struct ls_options *options = context;
    const struct ls_file *a = *(struct ls_file *const *)left;
    const struct ls_file *b = *(struct ls_file *const *)right;
    if (options->folders_first && a->is_folder != b->is_folder) {
        return b->is_folder - a->is_folder;
    }
    int order = compare_by_order(options, a, b);
    order = order ? order : strcmp(a->name, b->name);
    return options->reverse ? -order : order;
}

static struct file_list new_list(size_t capacity) {
    return (struct file_list){memory_zeroed(capacity * sizeof(struct ls_file)),
                              memory_zeroed(capacity * sizeof(void *)), 0};
}

static void sort_list(struct ls_options *options, struct file_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        list->sorted[i] = &list->files[i];
    }
    if (options->order != 'U') {
        qsort_r(list->sorted, list->count, sizeof(void *), compare_files, options);
    }
}

static void free_list(struct file_list *list) {
    for (size_t i = 0; i < list->count; i++) {
        free(list->files[i].target);
    }
    free(list->files);
    free(list->sorted);
}

static void complain(struct lister *lister, bool is_operand, const char *what, const char *path) {
    error(0, errno, "%s %s", what, quote_name(path));
    lister->status = is_operand ? LS_TROUBLE : lister->status ? lister->status : EXIT_FAILURE;
}

static bool examine(struct lister *lister, struct ls_file *file, const char *path,
                    bool is_operand) {
    const struct ls_options *options = &lister->options;
    bool follows =
        options->links == 'L' ||
        (is_operand && (options->links == 'H' || (options->links == 'D' && path_is_folder(path))));
    if (!file->is_known && (follows ? stat : lstat)(path, &file->status) < 0) {
        complain(lister, is_operand, "cannot access", path);
        return false;
    }
    bool is_link = S_ISLNK(file->status.st_mode);
    struct stat target;
    if (is_link && (options->marks || options->folders_first) && stat(path, &target) == 0) {
        file->target_mode = target.st_mode;
    }
    file->target = is_link && options->format == 'l' ? path_read_link(path) : NULL;
    file->is_folder = S_ISDIR(file->status.st_mode) || S_ISDIR(file->target_mode);
    file->is_known = true;
    return true;
}

static bool needs_status(const struct ls_options *options, unsigned char type) {
    return options->format == 'l' || options->shows_blocks || options->shows_inode ||
           options->order == 't' || options->order == 'S' || type == DT_UNKNOWN ||
           (type == DT_REG && (options->marks == 'F' || options->colours)) ||
           (type == DT_LNK && (options->folders_first ||
                               (options->links == 'L' && (options->recursive || options->marks))));
}

#define NOT_LISTED SIZE_MAX

// `index` is the name's place in the listing, or NOT_LISTED.
static void add_entry(struct lister *lister, struct file_list *list, struct listing *listing,
                      size_t index, const char *name) {
    unsigned char type = index == NOT_LISTED ? DT_DIR : listing_type(name);
    const struct ls_options *options = &lister->options;
    if ((!options->hidden &&
         (*name == '.' || globs_match(&options->hidden_too, name, FNM_PERIOD))) ||
        globs_match(&options->ignored, name, FNM_PERIOD)) {
        return;
    }
    struct ls_file *file = &list->files[list->count++];
    *file =
        (struct ls_file){.name = name, .is_folder = type == DT_DIR, .status.st_mode = DTTOIF(type)};
    if (needs_status(options, type)) {
        AUTO_FREE char *path =
            path_join(strcmp(listing->path, ".") == 0 ? "" : listing->path, name);
        file->is_known = index != NOT_LISTED && listing_status(listing, index, &file->status);
        examine(lister, file, path, false);
    }
}

static bool is_loop(struct lister *lister, const char *path, struct ancestor *self) {
    if (lister->options.links != 'L' || stat(path, &self->status) < 0) {
        return false;
    }
    for (const struct ancestor *above = self->parent; above; above = above->parent) {
        if (is_same_file(&above->status, &self->status)) {
            error(0, 0, "%s: not listing already-listed directory", quote_if_needed(path));
            lister->status = LS_TROUBLE;
            return true;
        }
    }
    return false;
}

static void print_total(const struct ls_options *options, const struct file_list *list) {
    if (options->format == 'l' || options->shows_blocks) {
        int64_t blocks = 0;
        for (size_t i = 0; i < list->count; i++) {
            blocks += list->files[i].status.st_blocks;
        }
        char text[SIZE_TEXT_SIZE];
        printf("total %s%c", describe_size(blocks * STAT_BLOCK_SIZE, &options->blocks, text),
               options->end);
    }
}

static void list_folder(struct lister *lister, const char *path, const struct ancestor *parent) {
    struct ls_options *options = &lister->options;
    struct ancestor self = {.parent = parent};
    AUTO_LISTING struct listing listing = {0};
    if (listing_read(&listing, path, false) < 0) {
        complain(lister, !parent, "cannot open directory", path);
        return;
    }
    if (is_loop(lister, path, &self)) {
        return;
    }
    if (lister->shows_headings) {
        printf("%s%s:\n", lister->has_printed ? "\n" : "", quote_as(options->quoting, path));
        lister->has_printed = true;
    }
    struct file_list list = new_list(listing.count + 2);
    if (options->hidden == 'a') {
        add_entry(lister, &list, &listing, NOT_LISTED, ".");
        add_entry(lister, &list, &listing, NOT_LISTED, "..");
    }
    for (size_t i = 0; i < listing.count; i++) {
        add_entry(lister, &list, &listing, i, listing.names[i]);
    }
    sort_list(options, &list);
    print_total(options, &list);
    ls_print(options, list.sorted, list.count, list.count);
    for (size_t i = 0; i < list.count && options->recursive; i++) {
        const struct ls_file *file = list.sorted[i];
        if (S_ISDIR(file->status.st_mode) && !path_ends_in_dots(file->name)) {
            AUTO_FREE char *child = path_join(path, file->name);
            list_folder(lister, child, &self);
        }
    }
    free_list(&list);
}

static void list_operands(struct lister *lister, char **operands, size_t count) {
    struct file_list list = new_list(count);
    for (size_t i = 0; i < count; i++) {
        list.files[list.count].name = operands[i];
        list.count += examine(lister, &list.files[list.count], operands[i], true);
    }
    sort_list(&lister->options, &list);
    AUTO_FREE struct ls_file **folders = memory_zeroed(count * sizeof(void *));
    size_t folder_count = 0;
    size_t file_count = 0;
    for (size_t i = 0; i < list.count; i++) {
        if (S_ISDIR(list.sorted[i]->status.st_mode) && !lister->options.folders_as_files) {
            folders[folder_count++] = list.sorted[i];
        } else {
            list.sorted[file_count++] = list.sorted[i];
        }
    }
    memcpy(list.sorted + file_count, folders, folder_count * sizeof(void *));
    ls_print(&lister->options, list.sorted, file_count, list.count);
    lister->shows_headings = count > 1 || lister->options.recursive;
    if (file_count > 0 && folder_count > 0) {
        putchar_unlocked('\n');
    }
    for (size_t i = 0; i < folder_count; i++) {
        list_folder(lister, folders[i]->name, NULL);
    }
    free_list(&list);
}

static int ls_main(int argc, char **argv) {
    struct lister lister = {0};
    ls_parse_options(&lister.options, argc, argv);
    if (optind < argc) {
        list_operands(&lister, argv + optind, (size_t)(argc - optind));
    } else {
        list_operands(&lister, (char *[]){"."}, 1);
    }
    globs_free(&lister.options.ignored);
    globs_free(&lister.options.hidden_too);
    return lister.status;
}

UTILITY("ls", ls_main);
