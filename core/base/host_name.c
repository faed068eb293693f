#include "base/host_name.h"

#include <string.h>

enum { LONGEST_LABEL = 63 };

static bool is_number(const char *label) {
    bool is_hex = label[0] == '0' && label[1] == 'x';
    const char *digits = is_hex ? label + 2 : label;
    return digits[strspn(digits, is_hex ? "0123456789abcdef" : "0123456789")] == '\0';
}

bool host_name_normalize(const char *text, size_t size, char name[HOST_NAME_SIZE]) {
    size -= size > 0 && text[size - 1] == '.';
    if (size >= HOST_NAME_SIZE) {
        return false;
    }
    size_t label = 0;
    for (size_t i = 0; i < size; i++) {
        char c = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
        bool in_label = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
        if (c == '.' && i > label) {
            label = i + 1;
        } else if (!in_label || i - label >= LONGEST_LABEL) {
            return false;
        }
        name[i] = c;
    }
    name[size] = '\0';
    return label < size && !is_number(name + label);
}
