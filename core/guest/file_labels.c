#include "guest/file_labels.h"

#include "base/cleanup.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

#define NAMESPACE "user."

enum { MOST_NAME_BYTES = 8192, MOST_VALUE_BYTES = 4096, MOST_LABEL_BYTES = 64 << 10 };

void file_labels_describe(struct frame_writer *writer, const char *path) {
    char names[MOST_NAME_BYTES];
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    ssize_t size = fd < 0 ? 0 : flistxattr(fd, names, sizeof names);
    size_t sent = 0;
    for (const char *key = names; key - names < size && sent < MOST_LABEL_BYTES;
         key += strlen(key) + 1) {
        char label[XATTR_NAME_MAX + 1 + MOST_VALUE_BYTES];
        if (strncmp(key, NAMESPACE, strlen(NAMESPACE)) != 0 || strchr(key, '=')) {
            continue;
        }
        char *value = stpcpy(stpcpy(label, key + strlen(NAMESPACE)), "=");
        ssize_t value_size = fgetxattr(fd, key, value, MOST_VALUE_BYTES);
        if (value_size >= 0 && !memchr(value, '\0', (size_t)value_size)) {
            size_t label_size = (size_t)(value + value_size - label);
            frame_put_bytes(writer, FIELD_LABELS, label, label_size);
            sent += label_size;
        }
    }
}

int file_labels_set(int fd, const struct message *request) {
    size_t cursor = 0;
    for (const char *label; (label = message_next_item(request, FIELD_LABELS, &cursor));) {
        char key[XATTR_NAME_MAX + 2]; // the kernel refuses one that was cut short here
        const char *equals = strchrnul(label, '=');
        const char *value = *equals ? equals + 1 : equals;
        snprintf(key, sizeof key, NAMESPACE "%.*s", (int)(equals - label), label);
        if (fsetxattr(fd, key, value, strlen(value), 0) < 0) {
            return -1;
        }
    }
    return 0;
}
