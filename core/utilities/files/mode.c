#include "utilities/files/mode.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

#include "base/ascii.h"

enum { SET_IDS = S_ISUID | S_ISGID, EXPLICIT_DIGITS = 5 };

static bool read_octal(const char **text, mode_t *bits) {
    char *end;
    unsigned long value = strtoul(*text, &end, 8);
    *text = end;
    *bits = (mode_t)value;
    return value <= ALLPERMS;
}

static mode_t read_classes(const char **text) {
    mode_t classes = 0;
    for (;; ++*text) {
        switch (**text) {
        case 'u': classes |= S_ISUID | S_IRWXU; break;
        case 'g': classes |= S_ISGID | S_IRWXG; break;
        case 'o': classes |= S_ISVTX | S_IRWXO; break;
        case 'a': classes |= ALLPERMS; break;
        default: return classes;
        }
    }
}

static mode_t read_permissions(const char **text, mode_t mode) {
    if (is_one_of(**text, "ugo")) {
        char source = *(*text)++;
        return (mode >> (source == 'u' ? 6 : source == 'g' ? 3 : 0) & 07) * 0111;
    }
    mode_t bits = 0;
    for (;; ++*text) {
        switch (**text) {
        case 'r': bits |= 0444; break;
        case 'w': bits |= 0222; break;
        case 'x': bits |= 0111; break;
        case 'X': bits |= S_ISDIR(mode) || mode & 0111 ? 0111 : 0; break;
        case 's': bits |= SET_IDS; break;
        case 't': bits |= S_ISVTX; break;
        default: return bits;
        }
    }
}

static bool apply_operation(const char **text, mode_t classes, mode_t mask, mode_t *mode) {
    char operation = *(*text)++;
    mode_t affected = classes ? classes : ALLPERMS;
    mode_t bits;
    if (is_one_of(**text, "01234567")) {
        if (classes || !read_octal(text, &bits) || (**text && **text != ',')) {
            return false;
        }
    } else {
        bits = read_permissions(text, *mode) & (classes ? classes : ~mask);
        affected &= S_ISDIR(*mode) ? ~SET_IDS : ~0; // a folder loses those only by name
    }
    *mode =
        operation == '-' ? *mode & ~bits : (operation == '=' ? *mode & ~affected : *mode) | bits;
    return true;
}

bool mode_change(const char *text, mode_t mask, mode_t *mode) {
    if (is_one_of(*text, "01234567")) {
        mode_t kept = S_IFMT | (S_ISDIR(*mode) && strlen(text) < EXPLICIT_DIGITS ? SET_IDS : 0);
        mode_t bits;
        bool is_valid = read_octal(&text, &bits) && !*text;
        *mode = (*mode & kept) | bits;
        return is_valid;
    }
    do {
        mode_t classes = read_classes(&text);
        do {
            if (!is_one_of(*text, "+-=") || !apply_operation(&text, classes, mask, mode)) {
                return false;
            }
        } while (*text && *text != ',');
    } while (*text++);
    return true;
}

char mode_type_letter(mode_t mode) {
    return "?pc?d?b?-?l?s???"[IFTODT(mode)];
}

const char *mode_text(mode_t mode, char text[MODE_TEXT_SIZE]) {
    text[0] = mode_type_letter(mode);
    for (int i = 0; i < 9; i++) {
        text[i + 1] = mode & S_IRUSR >> i ? "rwx"[i % 3] : '-';
    }
    for (int i = 0; i < 3; i++) {
        char *execute = &text[3 * i + 3];
        if (mode & S_ISUID >> i) {
            *execute = (*execute == 'x' ? "sst" : "SST")[i];
        }
    }
    text[MODE_TEXT_SIZE - 1] = '\0';
    return text;
}

mode_t mode_umask(void) {
    mode_t mask = umask(0);
    umask(mask);
    return mask;
}
