#include "utilities/files/patch.h"

#include "base/ascii.h"
#include "base/cleanup.h"
#include "base/file.h"
#include "utilities/count.h"
#include "utilities/files/folders.h"
#include "utilities/files/placement.h"
#include "utilities/options.h"
#include "utilities/path.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <error.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/param.h>

enum { DRY_RUN = OPTION_LONG, NO_BACKUP_IF_INEXACT, BINARY };
enum { USUAL_FUZZ = 2, MOST_FUZZ = 100 };

struct options {
    struct patcher settings;
    int64_t strip; // or -1 for all folders
    const char *file;
    const char *input;
    const char *output;
    const char *rejects;
    char if_reversed; // N skips, t reverses, f goes on, and none answers "no" to both questions
    bool reverse, dry_run, backup, no_backup_if_inexact, removes_empty, keeps_returns;
};

// The files of one patch.
struct target {
    const char *from;
    const char *to;
    bool exists;
    struct stat status;
};

static const struct option LONG_OPTIONS[] = {
    {"backup", no_argument, NULL, 'b'},
    {"batch", no_argument, NULL, 't'},
    {"binary", no_argument, NULL, BINARY},
    {"context", no_argument, NULL, 'c'},
    {"directory", required_argument, NULL, 'd'},
    {"dry-run", no_argument, NULL, DRY_RUN},
    {"force", no_argument, NULL, 'f'},
    {"forward", no_argument, NULL, 'N'},
    {"fuzz", required_argument, NULL, 'F'},
    {"ignore-whitespace", no_argument, NULL, 'l'},
    {"input", required_argument, NULL, 'i'},
    {"no-backup-if-mismatch", no_argument, NULL, NO_BACKUP_IF_INEXACT},
    {"normal", no_argument, NULL, 'n'},
    {"output", required_argument, NULL, 'o'},
    {"quiet", no_argument, NULL, 's'},
    {"reject-file", required_argument, NULL, 'r'},
    {"remove-empty-files", no_argument, NULL, 'E'},
    {"reverse", no_argument, NULL, 'R'},
    {"silent", no_argument, NULL, 's'},
    {"strip", required_argument, NULL, 'p'},
    {"unified", no_argument, NULL, 'u'},
    {0},
};

// NULL if nothing is left, or if the name leads out of the working folder.
static const char *strip(const char *name, int64_t count) {
    for (; name && count > 0; count--) {
        name = strchr(name, '/');
        name = name ? name + strspn(name, "/") : NULL;
    }
    name = name && count < 0 ? path_last(name) : name;
    return name && *name && *name != '/' && !has_prefix(name, "../") && !strstr(name, "/../")
               ? name
               : NULL;
}

static bool find_target(const struct options *options, const struct file_patch *patch,
                        struct target *target) {
    const char *old = options->file ? options->file : strip(patch->names[0], options->strip);
    const char *new = options->file ? options->file : strip(patch->names[1], options->strip);
    bool moves = patch->renames || patch->copies;
    bool has_old = old != NULL && access(old, F_OK) == 0;
    bool has_new = new != NULL &&access(new, F_OK) == 0;
    bool prefers_new = !moves && (has_old ? has_new && strlen(new) < strlen(old) : new != NULL);
    target->from = prefers_new ? new : old;
    target->to = moves ? new : target->from;
    target->exists = target->from && lstat(target->from, &target->status) == 0;
    bool may_be_absent =
        patch->is_absent[0] || patch->is_absent[1] ||
        (patch->count == 1 && patch->hunks->counts[0] + patch->hunks->starts[0] == 0);
    return target->from && target->to && (target->exists || may_be_absent);
}

// Replaces a file in one step. A `mode` of 0 gives the usual one.
static void save(const char *path, struct span text, mode_t mode) {
    AUTO_FREE char *folder = path_folder(path);
    AUTO_FREE char *temporary = path_temporary_beside(path);
    folder_make(folder, &(struct folder_options){.parents = true});
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    if (fd < 0 || file_write_all(fd, text.data, text.size) < 0 ||
        (mode && fchmod(fd, mode & ACCESSPERMS) < 0) || close(fd) < 0 ||
        rename(temporary, path) < 0) {
        int cause = errno;
        unlink(temporary);
        error(PATCH_TROUBLE, cause, "**** cannot write %s", quote_name(path));
    }
}

static void remove_with_empty_folders(const char *path) {
    if (unlink(path) < 0) {
        error(PATCH_TROUBLE, errno, "**** cannot remove %s", quote_name(path));
    }
    AUTO_FREE char *folder = path_folder(path);
    for (char *slash; rmdir(folder) == 0 && (slash = strrchr(folder, '/'));) {
        *slash = '\0';
    }
}

static bool store(const struct options *options, const struct file_patch *patch,
                  const struct target *target, struct span old, const struct patcher *patcher) {
    struct span new = span_of_buffer(&patcher->result);
    bool is_refused = patch->is_absent[1] && new.size > 0;
    mode_t mode = target->exists ? target->status.st_mode : 0;
    if (is_refused) {
        printf("Not deleting file %s as content differs from patch\n", quote_if_needed(target->to));
    }
    if (options->dry_run) {
        return !is_refused;
    }
    if (options->output) {
        save(options->output, new, mode);
        return !is_refused;
    }
    if (options->backup || (patcher->was_inexact && !options->no_backup_if_inexact)) {
        AUTO_FREE char *backup = path_with_suffix(target->to, ".orig");
        save(backup, old, mode);
    }
    bool removes = new.size == 0 && (patch->is_absent[1] || options->removes_empty);
    if (!removes) {
        save(target->to, new, patch->modes[1] ? patch->modes[1] : mode);
    }
    if (target->exists &&
        (removes ? !patch->copies : patch->renames && strcmp(target->from, target->to) != 0)) {
        remove_with_empty_folders(target->from);
    }
    return !is_refused;
}

static void report_rejects(const struct options *options, const struct file_patch *patch,
                           const char *path, const struct patcher *patcher, const char *outcome) {
    printf("%zu out of %zu hunk%s %s", patcher->failures, patch->count,
           patch->count == 1 ? "" : "s", outcome);
    if (!options->dry_run && buffer_size(&patcher->rejects) > 0 &&
        !(options->rejects && strcmp(options->rejects, "-") == 0)) {
        AUTO_FREE char *usual = path_with_suffix(options->output ? options->output : path, ".rej");
        const char *name = options->rejects ? options->rejects : usual;
        FILE *file = fopen(name, options->rejects ? "ae" : "we");
        for (int side = 0; file && side < 2; side++) {
            const char *original = strip(patch->names[side], options->strip);
            fprintf(file, "%s %s%.*s\n", side ? "+++" : "---", original ? original : path,
                    (int)patch->stamps[side].size,
                    patch->stamps[side].size ? patch->stamps[side].data : "");
        }
        if (!file ||
            fwrite(buffer_data(&patcher->rejects), buffer_size(&patcher->rejects), 1, file) != 1 ||
            fclose(file) != 0) {
            error(PATCH_TROUBLE, errno, "**** cannot write %s", quote_name(name));
        }
        printf(" -- saving rejects to file %s", quote_if_needed(name));
    }
    putchar('\n');
}

// Returns whether to go on.
static bool settle_direction(const struct options *options, struct file_patch *patch,
                             const struct patcher *patcher) {
    if (options->if_reversed == 'f' || !patcher_seems_reversed(patcher, patch)) {
        return true;
    }
    const char *answer = options->reverse ? "Ignore -R" : "Assume -R";
    printf("%s patch detected!  ",
           options->reverse ? "Unreversed" : "Reversed (or previously applied)");
    if (options->if_reversed == 't') {
        puts(options->reverse ? "Ignoring -R." : "Assuming -R.");
        patch_reverse(patch);
        return true;
    }
    if (!options->if_reversed) {
        printf("%s? [n] \nApply anyway? [n] \n", answer);
    }
    puts("Skipping patch.");
    return false;
}

static const char *find_obstacle(const struct file_patch *patch, const struct target *target) {
    if (patch->is_binary || (patch->modes[1] && !S_ISREG(patch->modes[1])) ||
        (target->exists && !S_ISREG(target->status.st_mode))) {
        return "only text in regular files can be patched";
    }
    if (patch->is_absent[0] && target->exists && target->status.st_size > 0) {
        return "the patch would create it, but it already exists";
    }
    if (strcmp(target->from, target->to) != 0 && access(target->to, F_OK) == 0) {
        return "its new name is taken";
    }
    if (patch->is_absent[1] && !target->exists) {
        return "the patch would delete it, but it does not exist";
    }
    return NULL;
}

static void announce(const struct options *options, const struct file_patch *patch,
                     const struct target *target) {
    const char *to = options->output ? options->output : target->to;
    if (patch->had_returns) {
        puts("(Stripping trailing CRs from patch; use --binary to disable.)");
    }
    printf("%s file %s", options->dry_run ? "checking" : "patching", quote_if_needed(to));
    if (strcmp(target->from, to) != 0) {
        printf(" (%s from %s)",
               patch->renames  ? "renamed"
               : patch->copies ? "copied"
                               : "read",
               target->from);
    }
    putchar('\n');
}

static bool apply(const struct options *options, struct file_patch *patch) {
    struct target target;
    if (!find_target(options, patch, &target)) {
        const char *name = options->file ? options->file : patch->names[!patch->names[0]];
        printf("can't find file to patch: %s\nPerhaps you used the wrong -p or --strip "
               "option?\nSkipping patch.\n",
               name ? name : "it has no name");
        return false;
    }
    const char *obstacle = find_obstacle(patch, &target);
    if (obstacle) {
        printf("File %s: %s.  Skipping patch.\n", quote_if_needed(target.from), obstacle);
        return false;
    }
    struct input input;
    input_require(&input, target.exists ? target.from : "/dev/null");
    struct span old = input_rest(&input);
    if (input.failure) {
        error(PATCH_TROUBLE, input.failure, "**** cannot read %s", quote_name(target.from));
    }
    struct patcher patcher = options->settings;
    if (!patcher.silent) {
        announce(options, patch, &target);
    }
    patcher_begin(&patcher, old);
    bool goes_on = settle_direction(options, patch, &patcher);
    patcher_apply(&patcher, patch, !goes_on);
    bool ok = goes_on && store(options, patch, &target, old, &patcher) && patcher.failures == 0;
    if (patcher.failures > 0) {
        report_rejects(options, patch, target.to, &patcher, goes_on ? "FAILED" : "ignored");
    }
    patcher_free(&patcher);
    input_close(&input);
    return ok;
}

static void parse_options(struct options *options, int argc, char **argv) {
    for (int option; (option = option_next(argc, argv, "bcd:EfF:i:lNno:p:r:Rstu", LONG_OPTIONS));) {
        switch (option) {
        case 'b': options->backup = true; break;
        case 'd':
            if (chdir(optarg) < 0) {
                error(PATCH_TROUBLE, errno, "**** cannot change to directory %s",
                      quote_name(optarg));
            }
            break;
        case 'E': options->removes_empty = true; break;
        case 'f':
        case 'N':
        case 't':
            options->if_reversed =
                options->if_reversed && option == 't' ? options->if_reversed : (char)option;
            break;
        case 'F': options->settings.most_fuzz = count_require(optarg, 0, "fuzz factor"); break;
        case 'i': options->input = optarg; break;
        case 'l': options->settings.loose = true; break;
        case 'o': options->output = optarg; break;
        case 'p': options->strip = count_require(optarg, 0, "strip count"); break;
        case 'r': options->rejects = optarg; break;
        case 'R': options->reverse = true; break;
        case 's': options->settings.silent = true; break;
        case BINARY: options->keeps_returns = true; break;
        case DRY_RUN: options->dry_run = true; break;
        case NO_BACKUP_IF_INEXACT: options->no_backup_if_inexact = true; break;
        default: break; // -c, -n and -u name formats, which are told from the text
        }
    }
    option_expect_operands(argc, argv, 0, 2);
    options->settings.most_fuzz = MIN(options->settings.most_fuzz, MOST_FUZZ);
    options->file = argv[optind];
    options->input = argc - optind == 2 ? argv[optind + 1] : options->input;
}

static int patch_main(int argc, char **argv) {
    utility_set_trouble_status(PATCH_TROUBLE);
    struct options options = {.settings.most_fuzz = USUAL_FUZZ, .strip = -1, .input = "-"};
    parse_options(&options, argc, argv);
    struct input input;
    input_require(&input, options.input);
    struct patch_reader reader = {.rest = input_rest(&input),
                                  .keeps_returns = options.keeps_returns};
    bool is_empty = reader.rest.size == 0;
    // All is read first, so that a malformed patch changes nothing.
    AUTO_BUFFER struct buffer list = {0};
    for (struct file_patch patch; !is_empty && patch_read(&reader, &patch);) {
        buffer_append(&list, &patch, sizeof patch);
    }
    if (reader.faulty_line_number && reader.faulty_line.size == 0) {
        utility_fail("**** unexpected end of file in patch");
    } else if (reader.faulty_line_number) {
        utility_fail("**** malformed patch at line %zu: %.*s", reader.faulty_line_number,
                     (int)reader.faulty_line.size, reader.faulty_line.data);
    }
    if (!is_empty && buffer_size(&list) == 0) {
        utility_fail("**** Only garbage was found in the patch input.");
    }
    struct file_patch *patches = (void *)list.block;
    if (options.output &&
        (buffer_size(&list) > sizeof *patches || strcmp(options.output, "-") == 0 ||
         has_prefix(options.output, "/dev/"))) {
        utility_fail("**** -o takes a regular file, and a patch for one file");
    }
    bool ok = true;
    for (size_t i = 0; i < buffer_size(&list) / sizeof *patches; i++) {
        if (options.reverse) {
            patch_reverse(&patches[i]);
        }
        ok &= apply(&options, &patches[i]);
        patch_free(&patches[i]);
    }
    return !input_close(&input) ? PATCH_TROUBLE : ok ? EXIT_SUCCESS : PATCH_REJECTED;
}

UTILITY("patch", patch_main);
