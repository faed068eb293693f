#include "base/cleanup.h"
#include "base/utf8.h"
#include "utilities/formats/file_types.h"
#include "utilities/options.h"
#include "utilities/utility.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { MOST_BYTES = 1 << 20, MIME_TYPE = CHAR_MAX + 1, MIME_ENCODING };

struct settings {
    bool brief, follows_links, shows_type, shows_encoding;
    int name_width;
};

static struct file_type special(const char *description, const char *mime_type) {
    struct file_type type = {.mime_type = mime_type, .encoding = "binary"};
    snprintf(type.description, sizeof type.description, "%s", description);
    return type;
}

// It has no MIME type, so this is shown in any case.
static struct file_type unreadable(const char *name) {
    struct file_type type = {0};
    snprintf(type.description, sizeof type.description, "cannot open `%.180s' (%s)", name,
             strerror(errno));
    return type;
}

static struct file_type examine_contents(int fd, const char *name) {
    AUTO_BUFFER struct buffer buffer = {0};
    struct span start = {.data = buffer_reserve(&buffer, MOST_BYTES)};
    ssize_t count = 0;
    while (start.size < MOST_BYTES &&
           (count = read(fd, start.data + start.size, MOST_BYTES - start.size)) > 0) {
        start.size += (size_t)count;
    }
    if (count < 0) {
        return unreadable(name);
    }
    return start.size == 0 ? special("empty", "inode/x-empty") : file_type_of(start, count == 0);
}

static struct file_type examine_link(const char *name) {
    char target[200] = "";
    struct file_type type = special("", "inode/symlink");
    if (readlink(name, target, sizeof target - 1) < 0) {
        return unreadable(name);
    }
    snprintf(type.description, sizeof type.description, "%ssymbolic link to %s",
             access(name, F_OK) == 0 ? "" : "broken ", target);
    return type;
}

static struct file_type examine(const struct settings *settings, const char *name) {
    struct stat status;
    if (strcmp(name, "-") == 0) {
        return examine_contents(STDIN_FILENO, name);
    }
    if ((settings->follows_links ? stat(name, &status) : lstat(name, &status)) < 0) {
        return unreadable(name);
    }
    switch (status.st_mode & S_IFMT) {
    case S_IFDIR:
        return special(status.st_mode & S_ISVTX ? "sticky, directory" : "directory",
                       "inode/directory");
    case S_IFLNK: return examine_link(name);
    case S_IFIFO: return special("fifo (named pipe)", "inode/fifo");
    case S_IFSOCK: return special("socket", "inode/socket");
    case S_IFCHR: return special("character special", "inode/chardevice");
    case S_IFBLK: return special("block special", "inode/blockdevice");
    default: break;
    }
    AUTO_CLOSE int fd = open(name, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? unreadable(name) : examine_contents(fd, name);
}

static const char *shown_name(const char *name) {
    return strcmp(name, "-") == 0 ? "/dev/stdin" : name;
}

static int width_of(const char *name) {
    return (int)utf8_width(shown_name(name), strlen(shown_name(name)));
}

static void show(const struct settings *settings, const char *name) {
    struct file_type type = examine(settings, name);
    if (!settings->brief) {
        printf("%s: %*s", shown_name(name), settings->name_width - width_of(name), "");
    }
    if (!type.mime_type || !(settings->shows_type || settings->shows_encoding)) {
        puts(type.description);
    } else if (settings->shows_type && settings->shows_encoding) {
        printf("%s; charset=%s\n", type.mime_type, type.encoding);
    } else {
        puts(settings->shows_type ? type.mime_type : type.encoding);
    }
}

static int file_main(int argc, char **argv) {
    static const struct option options[] = {
        {"brief", no_argument, NULL, 'b'},
        {"dereference", no_argument, NULL, 'L'},
        {"no-dereference", no_argument, NULL, 'h'},
        {"mime", no_argument, NULL, 'i'},
        {"mime-type", no_argument, NULL, MIME_TYPE},
        {"mime-encoding", no_argument, NULL, MIME_ENCODING},
        {0},
    };
    struct settings settings = {0};
    for (int option; (option = option_next(argc, argv, "bLhi", options));) {
        switch (option) {
        case 'b': settings.brief = true; break;
        case 'L':
        case 'h': settings.follows_links = option == 'L'; break;
        case 'i': settings.shows_type = settings.shows_encoding = true; break;
        case MIME_TYPE: settings.shows_type = true; break;
        case MIME_ENCODING: settings.shows_encoding = true; break;
        }
    }
    if (optind == argc) {
        utility_fail("usage: file [-bhiL] [--mime-type] [--mime-encoding] FILE...");
    }
    for (int i = optind; i < argc; i++) {
        int width = width_of(argv[i]);
        settings.name_width = MAX(width, settings.name_width);
    }
    for (int i = optind; i < argc; i++) {
        show(&settings, argv[i]);
    }
    return EXIT_SUCCESS;
}

UTILITY("file", file_main);
