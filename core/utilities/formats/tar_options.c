#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/formats/tar.h"
#include "utilities/input.h"
#include "utilities/options.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"

#include <string.h>
#include <sys/stat.h>

enum {
    OPERAND = 1,
    EXCLUDE = OPTION_LONG,
    EXCLUDE_VCS,
    STRIP,
    NULL_NAMES,
    WILDCARDS,
    NO_RECURSION,
    SKIP_OLD,
    OVERWRITE,
    NO_SAME_PERMISSIONS,
    NUMERIC_OWNER,
    OWNER,
    GROUP,
    MTIME,
    SORT,
    TRANSFORM,
    REMOVE_FILES,
    IGNORE_FAILED_READ,
};

static const char short_options[] = "-crutxf:C:T:X:H:zjJavOpkmhPo";

static const struct option long_options[] = {
    {"create", no_argument, NULL, 'c'},
    {"append", no_argument, NULL, 'r'},
    {"update", no_argument, NULL, 'u'},
    {"list", no_argument, NULL, 't'},
    {"extract", no_argument, NULL, 'x'},
    {"get", no_argument, NULL, 'x'},
    {"file", required_argument, NULL, 'f'},
    {"directory", required_argument, NULL, 'C'},
    {"files-from", required_argument, NULL, 'T'},
    {"exclude-from", required_argument, NULL, 'X'},
    {"format", required_argument, NULL, 'H'},
    {"gzip", no_argument, NULL, 'z'},
    {"gunzip", no_argument, NULL, 'z'},
    {"bzip2", no_argument, NULL, 'j'},
    {"xz", no_argument, NULL, 'J'},
    {"auto-compress", no_argument, NULL, 'a'},
    {"verbose", no_argument, NULL, 'v'},
    {"to-stdout", no_argument, NULL, 'O'},
    {"preserve-permissions", no_argument, NULL, 'p'},
    {"same-permissions", no_argument, NULL, 'p'},
    {"keep-old-files", no_argument, NULL, 'k'},
    {"touch", no_argument, NULL, 'm'},
    {"dereference", no_argument, NULL, 'h'},
    {"absolute-names", no_argument, NULL, 'P'},
    {"no-same-owner", no_argument, NULL, 'o'},
    {"no-same-permissions", no_argument, NULL, NO_SAME_PERMISSIONS},
    {"exclude", required_argument, NULL, EXCLUDE},
    {"exclude-vcs", no_argument, NULL, EXCLUDE_VCS},
    {"strip-components", required_argument, NULL, STRIP},
    {"null", no_argument, NULL, NULL_NAMES},
    {"wildcards", no_argument, NULL, WILDCARDS},
    {"no-recursion", no_argument, NULL, NO_RECURSION},
    {"skip-old-files", no_argument, NULL, SKIP_OLD},
    {"overwrite", no_argument, NULL, OVERWRITE},
    {"numeric-owner", no_argument, NULL, NUMERIC_OWNER},
    {"owner", required_argument, NULL, OWNER},
    {"group", required_argument, NULL, GROUP},
    {"mtime", required_argument, NULL, MTIME},
    {"sort", required_argument, NULL, SORT},
    {"transform", required_argument, NULL, TRANSFORM},
    {"xform", required_argument, NULL, TRANSFORM},
    {"remove-files", no_argument, NULL, REMOVE_FILES},
    {"ignore-failed-read", no_argument, NULL, IGNORE_FAILED_READ},
    {0},
};

static void add_operand(struct tar *tar, char *text, bool is_directory_change) {
    struct tar_operand operand = {.text = text, .is_directory_change = is_directory_change};
    buffer_append(&tar->operands, &operand, sizeof operand);
}

static void add_name(struct tar *tar, char *name) {
    add_operand(tar, name, false);
}

static void exclude_version_control(struct tar *tar) {
    static const char *const names[] = {".git", ".gitattributes", ".gitignore", ".gitmodules",
                                        ".hg",  ".hgignore",      ".hgtags",    ".svn",
                                        ".bzr", ".bzrignore",     ".cvsignore", "CVS",
                                        "RCS",  "SCCS",           "_darcs"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        globs_add(&tar->excluded, names[i]);
    }
}

static void add_names_from(struct tar *tar, const char *file, char delimiter) {
    for (char **name = input_require_list(file, delimiter); *name; name++) {
        add_name(tar, *name);
    }
}

// A date, or the name of a file if it starts like a path.
static time_t parse_time(const char *text) {
    struct stat status;
    struct timespec moment = moment_now();
    if ((*text == '/' || *text == '.') && stat(text, &status) == 0) {
        return status.st_mtime;
    }
    if (!moment_parse(text, &moment)) {
        utility_fail("invalid date '%s'", text);
    }
    return moment.tv_sec;
}

static int parse_format(const char *name) {
    if (strcmp(name, "gnu") == 0) {
        return ARCHIVE_FORMAT_TAR_GNUTAR;
    }
    if (strcmp(name, "ustar") == 0) {
        return ARCHIVE_FORMAT_TAR_USTAR;
    }
    if (strcmp(name, "pax") != 0 && strcmp(name, "posix") != 0) {
        utility_fail("%s: Invalid archive format", name);
    }
    return ARCHIVE_FORMAT_TAR_PAX_INTERCHANGE;
}

static void choose(int *choice, int option, const char *conflict) {
    if (*choice && *choice != option) {
        utility_fail("%s", conflict);
    }
    *choice = option;
}

static int compression_by_name(const char *name) {
    static const struct {
        const char *ending;
        int compression;
    } known[] = {{".gz", 'z'},  {".tgz", 'z'}, {".bz2", 'j'}, {".tbz2", 'j'},
                 {".tbz", 'j'}, {".xz", 'J'},  {".txz", 'J'}, {".tar", 0}};
    const char *ending = strrchr(name, '.');
    for (size_t i = 0; ending && i < COUNT_OF(known); i++) {
        if (strcmp(ending, known[i].ending) == 0) {
            return known[i].compression;
        }
    }
    utility_fail("%s: -a knows only .tar, .gz, .bz2 and .xz", name);
}

// Turns "tar czf FILE" into "tar -c -z -f FILE".
static char **spell_out_old_style(int *argc, char **argv) {
    const char *letters = argv[1];
    if (!letters || letters[0] == '-') {
        return argv;
    }
    char **words = memory_zeroed(((size_t)*argc + strlen(letters) + 1) * sizeof *words);
    char **rest = argv + 2;
    int count = 0;
    words[count++] = argv[0];
    for (; *letters; letters++) {
        const char *known = strchr(short_options, *letters);
        words[count++] = memory_copy_text((char[]){'-', *letters, '\0'});
        if (known && known[1] == ':' && *rest) {
            words[count++] = *rest++;
        }
    }
    while (*rest) {
        words[count++] = *rest++;
    }
    *argc = count;
    return words;
}

static void take_option(struct tar *tar, int option, char name_delimiter) {
    switch (option) {
    case '?': utility_exit(TAR_STATUS_USAGE);
    case OPERAND: add_name(tar, optarg); break;
    case 'c':
    case 'r':
    case 'u':
    case 't':
    case 'x':
        choose(&tar->mode, option, "You may not specify more than one '-crutx' option");
        break;
    case 'z':
    case 'j':
    case 'J': choose(&tar->compression, option, "Conflicting compression options"); break;
    case 'f': tar->file = optarg; break;
    case 'C': add_operand(tar, optarg, true); break;
    case 'T': add_names_from(tar, optarg, name_delimiter); break;
    case 'X': globs_add_file(&tar->excluded, optarg); break;
    case 'H': tar->format = parse_format(optarg); break;
    case 'v': tar->verbosity++; break;
    case 'O': tar->to_stdout = true; break;
    case 'p':
    case NO_SAME_PERMISSIONS: tar->keeps_permissions = option == 'p'; break;
    case 'k': tar->overwrite = TAR_KEEP_OLD; break;
    case SKIP_OLD: tar->overwrite = TAR_SKIP_OLD; break;
    case OVERWRITE: tar->overwrite = TAR_REPLACE; break;
    case 'm': tar->touches = true; break;
    case 'h': tar->follows_links = true; break;
    case 'P': tar->keeps_absolute_names = true; break;
    case 'o': break; // the sandbox has one user, who owns all that is extracted
    case EXCLUDE: globs_add(&tar->excluded, optarg); break;
    case EXCLUDE_VCS: exclude_version_control(tar); break;
    case STRIP: tar->strip_count = (size_t)count_require(optarg, 0, "number of elements"); break;
    case WILDCARDS: tar->wildcards = true; break;
    case NO_RECURSION: tar->no_recursion = true; break;
    case NUMERIC_OWNER: tar->numeric_owner = true; break;
    case OWNER: tar->owner = optarg; break;
    case GROUP: tar->group = optarg; break;
    case TRANSFORM: tar_add_transform(tar, optarg); break;
    case REMOVE_FILES: tar->removes_files = true; break;
    case IGNORE_FAILED_READ: tar->ignores_failed_reads = true; break;
    case MTIME:
        tar->time = parse_time(optarg);
        tar->has_time = true;
        break;
    case SORT:
        tar->sorted = strcmp(optarg, "name") == 0;
        if (!tar->sorted && strcmp(optarg, "none") != 0) {
            utility_fail("--sort takes name or none");
        }
        break;
    }
}

void tar_parse_options(struct tar *tar, int argc, char **argv) {
    char name_delimiter = '\n';
    bool compresses_by_name = false;
    bool has_name_list = false;
    argv = spell_out_old_style(&argc, argv);
    for (int option; (option = getopt_long(argc, argv, short_options, long_options, NULL)) != -1;) {
        has_name_list |= option == 'T';
        if (option == NULL_NAMES) {
            name_delimiter = '\0';
        } else if (option == 'a') {
            compresses_by_name = true;
        } else {
            take_option(tar, option, name_delimiter);
        }
    }
    while (optind < argc) {
        add_name(tar, argv[optind++]);
    }
    if (!tar->mode) {
        utility_fail("You must specify one of the '-crutx' options");
    }
    if (tar->mode == 'c' && buffer_size(&tar->operands) == 0 && !has_name_list) {
        utility_fail("Cowardly refusing to create an empty archive");
    }
    if (compresses_by_name && tar->mode == 'c') {
        tar->compression = compression_by_name(tar->file);
    }
    if ((tar->mode == 'r' || tar->mode == 'u') &&
        (tar->compression || strcmp(tar->file, "-") == 0)) {
        utility_fail("-%c needs an archive that is a file, and not compressed", tar->mode);
    }
}
