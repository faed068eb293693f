// Each is encoded as its name, a NUL, the size of its value in four bytes, and the value.
#include "tree/attributes.h"

#include <endian.h>
#include <errno.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/xattr.h>

enum { USUAL_NAMES_SIZE = 256 };

// The host's security modules label new files by themselves.
static bool is_kept(const char *name) {
    return strncmp(name, "security.", strlen("security.")) != 0 ||
           strcmp(name, "security.capability") == 0;
}

void attributes_read(struct node *node, int fd) {
    char names[XATTR_LIST_MAX];
    ssize_t size = flistxattr(fd, names, USUAL_NAMES_SIZE); // the kernel allocates what is offered
    if (size < 0 && errno == ERANGE) {
        size = flistxattr(fd, names, sizeof names);
    }
    if (size < 0 && errno != ENOTSUP) {
        tree_fail("cannot read the attributes of", node);
    }
    struct buffer encoded = {0};
    for (ssize_t at = 0; at < size; at += (ssize_t)strlen(names + at) + 1) {
        if (is_kept(names + at)) {
            char value[XATTR_SIZE_MAX];
            ssize_t length = fgetxattr(fd, names + at, value, sizeof value);
            if (length < 0) {
                tree_fail("cannot read the attributes of", node);
            }
            buffer_append(&encoded, names + at, strlen(names + at) + 1);
            buffer_append(&encoded, &(uint32_t){htole32((uint32_t)length)}, sizeof(uint32_t));
            buffer_append(&encoded, value, (size_t)length);
        }
    }
    node->attributes = (struct bytes){buffer_data(&encoded), buffer_size(&encoded)};
}

// Takes the first attribute off `rest`, and returns its name. NULL at the end.
static const char *take(struct bytes *rest, struct bytes *value) {
    const char *name = rest->data;
    uint32_t length;
    size_t head = rest->size > 0 ? strnlen(name, rest->size) + 1 + sizeof length : 1;
    if (head > rest->size) {
        return NULL;
    }
    memcpy(&length, name + head - sizeof length, sizeof length);
    *value = (struct bytes){name + head, le32toh(length)};
    if (value->size > rest->size - head) {
        return NULL;
    }
    *rest = (struct bytes){value->data + value->size, rest->size - head - value->size};
    return name;
}

void attributes_write(const struct node *node, int fd) {
    struct bytes rest = node->attributes;
    struct bytes value;
    for (const char *name; (name = take(&rest, &value));) {
        if (fsetxattr(fd, name, value.data, value.size, 0) < 0) {
            tree_fail("cannot set the attributes of", node);
        }
    }
}

bool attributes_include(const struct node *node, const char *name) {
    struct bytes rest = node->attributes;
    struct bytes value;
    for (const char *each; (each = take(&rest, &value));) {
        if (strcmp(each, name) == 0) {
            return true;
        }
    }
    return false;
}
