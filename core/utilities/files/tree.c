#include "base/cleanup.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "search/rules.h"
#include "utilities/count.h"
#include "utilities/files/describe.h"
#include "utilities/files/globs.h"
#include "utilities/files/mode.h"
#include "utilities/options.h"
#include "utilities/output.h"
#include "utilities/path.h"
#include "utilities/time/moment.h"
#include "utilities/utility.h"
#include "utilities/walk.h"

#include <fnmatch.h>

enum {
    CHARSET = OPTION_LONG,
    DIRS_FIRST,
    DISK_USAGE,
    FILE_LIMIT,
    FILES_FIRST,
    GITIGNORE,
    IGNORE_CASE,
    NO_REPORT,
    PRUNE,
    SORT
};
enum { STATUS_UNREADABLE = 2, RECENT_SECONDS = 6 * 31 * SECONDS_A_DAY };

struct node {
    char *path;
    bool is_folder; // or a link to one
    bool is_unreadable;
    size_t excess; // its entries, if those are more than the limit
    struct stat status;
    struct node *children;
    size_t count;
};

// The .gitignore of a folder that is being read.
struct ignore_file {
    struct rules rules;
    size_t prefix; // the length of the folder's path, with its slash
    const struct ignore_file *outer;
};

struct tree {
    struct globs wanted;
    struct globs ignored;
    int match_flags;
    int64_t deepest;
    int64_t most_entries;
    const struct ignore_file *ignore_file;
    char order;      // t v U, S for by size, or none for by name
    char size;       // s h
    int folder_rank; // -1 puts folders first, and 1 last
    bool all, only_folders, whole_paths, flat, marks, modes, reverse, prune, ascii, no_report;
    bool uses_gitignore, sums_sizes, times, users, groups;
    int64_t total_size;
    size_t folders, files;
    int status;
};

static int compare_nodes(const void *left, const void *right, void *context) {
    const struct tree *tree = context;
    const struct node *a = left;
    const struct node *b = right;
    if (tree->folder_rank && a->is_folder != b->is_folder) {
        return a->is_folder ? tree->folder_rank : -tree->folder_rank;
    }
    int order = tree->order == 'v' ? strverscmp(a->path, b->path) : 0;
    if (tree->order == 't') {
        order =
            (a->status.st_mtime > b->status.st_mtime) - (a->status.st_mtime < b->status.st_mtime);
    }
    if (tree->order == 'S') {
        order = (a->status.st_size < b->status.st_size) - (a->status.st_size > b->status.st_size);
    }
    order = order ? order : strcmp(a->path, b->path);
    return tree->reverse ? -order : order;
}

static void read_ignore_file(struct ignore_file *file, const char *folder) {
    AUTO_FREE char *path = path_join(folder, ".gitignore");
    file->prefix = (size_t)(path_last(path) - path);
    struct input input;
    if (input_open(&input, path) == 0) {
        AUTO_BUFFER struct buffer text = {0};
        span_keep(input_rest(&input), &text);
        buffer_append_byte(&text, '\0');
        rules_add_file(&file->rules, buffer_data(&text));
        input_close(&input);
    }
}

static bool is_ignored_by_git(const struct ignore_file *file, const struct node *node) {
    enum verdict verdict = VERDICT_NONE;
    for (; file && verdict == VERDICT_NONE; file = file->outer) {
        verdict = rules_judge(&file->rules, node->path + file->prefix, path_last(node->path),
                              node->is_folder);
    }
    return verdict == VERDICT_MATCHED;
}

static bool has_details(const struct tree *tree) {
    return tree->modes || tree->users || tree->groups || tree->size || tree->times;
}

static bool is_listed(const struct tree *tree, const char *name, const struct node *node) {
    AUTO_FREE char *as_folder = node->is_folder ? path_with_suffix(name, "/") : NULL;
    if ((*name == '.' && !tree->all) || is_ignored_by_git(tree->ignore_file, node) ||
        globs_match(&tree->ignored, name, tree->match_flags) ||
        (as_folder && globs_match(&tree->ignored, as_folder, tree->match_flags | FNM_PATHNAME))) {
        return false;
    }
    if (tree->only_folders) {
        return node->is_folder;
    }
    return S_ISDIR(node->status.st_mode) || !globs_exist(&tree->wanted) ||
           globs_match(&tree->wanted, name, tree->match_flags);
}

static void free_node(struct node *node) {
    for (size_t i = 0; i < node->count; i++) {
        free_node(&node->children[i]);
    }
    free(node->children);
    free(node->path);
}

static void read_children(struct tree *tree, struct node *folder, int64_t depth) {
    AUTO_LISTING struct listing listing = {0};
    folder->is_unreadable = listing_read(&listing, folder->path, false) < 0;
    folder->children = memory_zeroed((listing.count + 1) * sizeof *folder->children);
    struct ignore_file ignore_file = {.outer = tree->ignore_file};
    if (tree->uses_gitignore) {
        read_ignore_file(&ignore_file, folder->path);
        tree->ignore_file = &ignore_file;
    }
    for (size_t i = 0; i < listing.count; i++) {
        const char *name = listing.names[i];
        struct node *node = &folder->children[folder->count];
        *node = (struct node){.path = path_join(folder->path, name),
                              .status.st_mode = DTTOIF(listing_type(name))};
        if (!node->status.st_mode || tree->marks || has_details(tree) || tree->order) {
            lstat(node->path, &node->status);
        }
        mode_t mode = node->status.st_mode;
        node->is_folder = S_ISDIR(mode) || (S_ISLNK(mode) && path_is_folder(node->path));
        bool is_kept = is_listed(tree, name, node);
        if (is_kept && S_ISDIR(mode) && depth < tree->deepest) {
            read_children(tree, node, depth + 1);
        }
        if (is_kept && !(tree->prune && node->is_folder && node->count == 0)) {
            folder->count++;
            folder->status.st_size += tree->sums_sizes ? node->status.st_size : 0;
        } else {
            free_node(node);
        }
    }
    rules_free(&ignore_file.rules);
    tree->ignore_file = ignore_file.outer;
    if ((int64_t)folder->count > tree->most_entries) {
        for (folder->excess = folder->count; folder->count > 0;) {
            free_node(&folder->children[--folder->count]);
        }
    }
    if (tree->order != 'U') {
        qsort_r(folder->children, folder->count, sizeof *folder->children, compare_nodes, tree);
    }
}

static void print_rounded_size(double size) {
    const char *unit = "BKMGTPE";
    for (; size >= 1024; unit++) {
        size /= 1024;
    }
    if (*unit == 'B') {
        printf("%4.0f", size);
    } else {
        printf("%3.*f%c", size < 10, size, *unit);
    }
}

static void print_size(const struct tree *tree, int64_t size) {
    if (tree->size == 'h') {
        print_rounded_size((double)size);
    } else {
        output_number((uint64_t)size, 11);
    }
}

static void print_owner(const char *name, unsigned id) {
    if (name) {
        printf("%-8s", name);
    } else {
        printf("%-8u", id);
    }
}

static void print_details(const struct tree *tree, const struct stat *status) {
    const bool shown[] = {tree->modes, tree->users, tree->groups, tree->size, tree->times};
    time_t age = moment_now().tv_sec - status->st_mtime;
    char mode[MODE_TEXT_SIZE];
    char before = '[';
    for (size_t i = 0; i < COUNT_OF(shown); i++) {
        if (!shown[i]) {
            continue;
        }
        output_byte(before);
        before = ' ';
        switch ("pugsD"[i]) {
        case 'p': output_text(mode_text(status->st_mode, mode)); break;
        case 'u': print_owner(describe_user(status->st_uid), status->st_uid); break;
        case 'g': print_owner(describe_group(status->st_gid), status->st_gid); break;
        case 's': print_size(tree, status->st_size); break;
        default:
            moment_print(age < 0 || age > RECENT_SECONDS ? "%b %e  %Y" : "%b %e %R",
                         status->st_mtim);
        }
    }
    output_text("]  ");
}

static void print_label(struct tree *tree, const struct node *node, const char *name) {
    if (has_details(tree)) {
        print_details(tree, &node->status);
    }
    output_text(name);
    struct stat marked = node->status;
    AUTO_FREE char *target = S_ISLNK(marked.st_mode) ? path_read_link(node->path) : NULL;
    if (target) {
        printf(" -> %s", target);
        marked.st_mode = stat(node->path, &marked) == 0 ? marked.st_mode : 0;
    }
    output_text(tree->marks && !tree->only_folders ? describe_mark(marked.st_mode) : "");
    if (node->excess > 0) {
        printf("  [%zu entries exceeds filelimit, not opening dir]", node->excess);
    }
    output_text(node->is_unreadable ? "  [error opening dir]\n" : "\n");
}

static void print_children(struct tree *tree, const struct node *folder, struct buffer *indent) {
    const char *const lines[2][3] = {{"├── ", "└── ", "│\u00a0\u00a0 "}, {"|-- ", "`-- ", "|   "}};
    for (size_t i = 0; i < folder->count; i++) {
        const struct node *node = &folder->children[i];
        bool is_last = i + 1 == folder->count;
        if (!tree->flat) {
            output_bytes(buffer_data(indent), buffer_size(indent));
            output_text(lines[tree->ascii][is_last]);
        }
        print_label(tree, node, tree->whole_paths ? node->path : path_last(node->path));
        ++*(node->is_folder ? &tree->folders : &tree->files);
        tree->status = node->is_unreadable ? STATUS_UNREADABLE : tree->status;
        const char *step = is_last ? "    " : lines[tree->ascii][2];
        buffer_append_text(indent, step);
        print_children(tree, node, indent);
        indent->end -= strlen(step);
    }
}

static void print_root(struct tree *tree, const char *path) {
    struct node root = {.path = memory_copy_text(path)};
    bool exists = stat(path, &root.status) == 0;
    read_children(tree, &root, 1);
    if (tree->whole_paths) {
        root.path[path_trimmed_size(path)] = '\0';
    }
    print_label(tree, &root, root.path);
    AUTO_BUFFER struct buffer indent = {0};
    print_children(tree, &root, &indent);
    tree->folders += root.count + root.excess > 0;
    tree->total_size += root.status.st_size;
    tree->files += exists && root.is_unreadable;
    tree->status = exists ? tree->status : STATUS_UNREADABLE;
    free_node(&root);
}

static void parse_options(struct tree *tree, int argc, char **argv) {
    static const struct option long_options[] = {
        {"charset", required_argument, NULL, CHARSET},
        {"dirsfirst", no_argument, NULL, DIRS_FIRST},
        {"du", no_argument, NULL, DISK_USAGE},
        {"filelimit", required_argument, NULL, FILE_LIMIT},
        {"filesfirst", no_argument, NULL, FILES_FIRST},
        {"gitignore", no_argument, NULL, GITIGNORE},
        {"ignore-case", no_argument, NULL, IGNORE_CASE},
        {"noreport", no_argument, NULL, NO_REPORT},
        {"prune", no_argument, NULL, PRUNE},
        {"sort", required_argument, NULL, SORT},
        {0},
    };
    static const char *const orders[] = {"mtime", "version", "size", "name", NULL};
    for (int option; (option = option_next(argc, argv, "adDfFghiI:L:nNpP:rstuUv", long_options));) {
        switch (option) {
        case 'a': tree->all = true; break;
        case 'd': tree->only_folders = true; break;
        case 'f': tree->whole_paths = true; break;
        case 'F': tree->marks = true; break;
        case 'h':
        case 's': tree->size = tree->size == 'h' ? 'h' : (char)option; break;
        case 'i': tree->flat = true; break;
        case 'I':
        case 'P':
            for (char *rest = optarg; rest;) {
                globs_add(option == 'I' ? &tree->ignored : &tree->wanted, strsep(&rest, "|"));
            }
            break;
        case 'L': tree->deepest = count_require(optarg, 1, "level"); break;
        case 'p': tree->modes = true; break;
        case 'r': tree->reverse = true; break;
        case 't':
        case 'U':
        case 'v': tree->order = (char)option; break;
        case 'D': tree->times = true; break;
        case 'g': tree->groups = true; break;
        case 'u': tree->users = true; break;
        case DISK_USAGE: tree->sums_sizes = true; break;
        case FILE_LIMIT: tree->most_entries = count_require(optarg, 1, "file limit"); break;
        case GITIGNORE: tree->uses_gitignore = true; break;
        case SORT: tree->order = "tvS"[option_choice(orders, EXIT_FAILURE)]; break;
        case CHARSET: tree->ascii = !utf8_is_in_locale(optarg); break;
        case DIRS_FIRST: tree->folder_rank = -1; break;
        case FILES_FIRST: tree->folder_rank = 1; break;
        case IGNORE_CASE: tree->match_flags = FNM_CASEFOLD; break;
        case NO_REPORT: tree->no_report = true; break;
        case PRUNE: tree->prune = true; break;
        default: break; // -n and -N ask for no colours and for names as they are
        }
    }
    tree->size = tree->sums_sizes && !tree->size ? 's' : tree->size;
    tree->prune &= !tree->only_folders;
}

static int tree_main(int argc, char **argv) {
    struct tree tree = {
        .deepest = INT64_MAX, .most_entries = INT64_MAX, .ascii = !utf8_is_enabled()};
    parse_options(&tree, argc, argv);
    for (int i = optind; i < argc || i == optind; i++) {
        print_root(&tree, i < argc ? argv[i] : ".");
    }
    if (!tree.no_report) {
        output_byte('\n');
        if (tree.sums_sizes) {
            output_byte(' ');
            print_size(&tree, tree.total_size);
            output_text(tree.size == 'h' ? " used in " : " bytes used in ");
        }
        printf("%zu director%s", tree.folders, tree.folders == 1 ? "y" : "ies");
        if (!tree.only_folders) {
            printf(", %zu file%s", tree.files, tree.files == 1 ? "" : "s");
        }
        output_byte('\n');
    }
    globs_free(&tree.wanted);
    globs_free(&tree.ignored);
    return tree.status;
}

UTILITY("tree", tree_main);
