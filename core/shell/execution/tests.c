// The operators that `test` and [[ ]] share.
#include "base/clock.h"
#include "base/file.h"
#include "shell/execution/execution.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

static bool test_file(char letter, const char *path) {
    struct stat status;
    if (letter == 'h' || letter == 'L') {
        return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    }
    if (stat(path, &status) < 0) {
        return false;
    }
    switch (letter) {
    case 'f': return S_ISREG(status.st_mode);
    case 'd': return S_ISDIR(status.st_mode);
    case 'b': return S_ISBLK(status.st_mode);
    case 'c': return S_ISCHR(status.st_mode);
    case 'p': return S_ISFIFO(status.st_mode);
    case 'S': return S_ISSOCK(status.st_mode);
    case 's': return status.st_size > 0;
    case 'u': return status.st_mode & S_ISUID;
    case 'g': return status.st_mode & S_ISGID;
    case 'k': return status.st_mode & S_ISVTX;
    case 'O': return status.st_uid == geteuid();
    case 'G': return status.st_gid == getegid();
    case 'N': return timespec_compare(status.st_mtim, status.st_atim) > 0;
    default: return true;
    }
}

static bool is_set(struct shell *sh, const char *text) {
    int64_t position;
    struct parameter_name name;
    struct place place;
    if (integer_from_text(text, &position)) {
        return position >= 0 && (size_t)position <= sh->arguments.count;
    }
    if (!place_parse_name(sh, text, &name) || !place_resolve(sh, &name, &place)) {
        return false;
    }
    const struct variable *variable = variable_current(sh, place.symbol);
    place_take_all_as_key(&place);
    if (place.all && variable && variable->array) {
        return variable->array->count > 0;
    }
    if (place.out_of_range) {
        shell_error(sh, "%s: bad array subscript", place.symbol->name);
    }
    return place_get(sh, &place) != NULL;
}

bool test_unary(struct shell *sh, char letter, const char *operand) {
    int64_t number;
    const struct variable *variable;
    switch (letter) {
    case 'n': return *operand;
    case 'z': return !*operand;
    case 'r': return access(operand, R_OK) == 0;
    case 'w': return access(operand, W_OK) == 0;
    case 'x': return access(operand, X_OK) == 0;
    case 't':
        return integer_from_text(operand, &number) && number >= 0 && number <= INT_MAX &&
               isatty((int)number);
    case 'o':
        number = shell_option_named(operand, false);
        return number >= 0 && sh->options[number];
    case 'v': return is_set(sh, operand);
    case 'R':
        variable = variable_named(sh, operand)->variable;
        return variable && variable->has_value && variable->attributes & ATTRIBUTE_NAMEREF;
    default: return test_file(letter, operand);
    }
}

bool test_binary(const char *left, const char *operation, const char *right) {
    switch (*operation) {
    case '=': return same_text(left, right);
    case '!': return !same_text(left, right);
    case '<': return strcmp(left, right) < 0;
    case '>': return strcmp(left, right) > 0;
    default: break;
    }
    struct stat first;
    struct stat second;
    bool has_first = stat(left, &first) == 0;
    bool has_second = stat(right, &second) == 0;
    if (operation[1] == 'e') {
        return has_first && has_second && is_same_file(&first, &second);
    }
    int order = has_first && has_second ? timespec_compare(first.st_mtim, second.st_mtim)
                                        : has_first - has_second;
    return operation[1] == 'n' ? order > 0 : order < 0;
}

bool test_compares_integers(const char *operation) {
    return *operation == '-' && (operation[1] == 'l' || operation[1] == 'g' ||
                                 operation[2] == 'q' || operation[2] == 'e');
}

bool test_integers(int64_t left, const char *operation, int64_t right) {
    switch (operation[1]) {
    case 'e': return left == right;
    case 'n': return left != right;
    case 'l': return operation[2] == 't' ? left < right : left <= right;
    default: return operation[2] == 't' ? left > right : left >= right;
    }
}
