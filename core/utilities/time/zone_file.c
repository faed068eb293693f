#include "utilities/time/zone_file.h"

#include "base/bytes.h"
#include "utilities/input.h"

#include <sys/stat.h>

enum { LARGEST_FILE = 1 << 20, COUNTS_AT = 20, HEADER_SIZE = 44, TYPE_SIZE = 6 };
enum count { UT_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, TYPES, NAME_BYTES, COUNTS };

// Takes a header and its data from `text`, and returns where the data start. NULL if it is cut.
static const char *take_block(struct span *text, size_t time_size, size_t counts[COUNTS]) {
    if (text->size < HEADER_SIZE || !span_starts_with(*text, "TZif")) {
        return NULL;
    }
    const size_t sizes[COUNTS] = {1, 1, time_size + 4, time_size + 1, TYPE_SIZE, 1};
    size_t size = HEADER_SIZE;
    for (size_t i = 0; i < COUNTS; i++) {
        counts[i] = bytes_big_endian(text->data + COUNTS_AT + 4 * i, 4);
        size += counts[i] * sizes[i];
    }
    if (size > text->size) {
        return NULL;
    }
    const char *data = text->data + HEADER_SIZE;
    *text = span_after(*text, size);
    return data;
}

static bool parse(struct zone_file *file) {
    struct span text = span_of_buffer(&file->bytes);
    size_t counts[COUNTS];
    if (!take_block(&text, sizeof(int32_t), counts) ||
        !(file->times = take_block(&text, sizeof(int64_t), counts)) || counts[LEAPS] > 0 ||
        counts[TYPES] == 0 || text.size < 2) {
        return false;
    }
    file->change_count = counts[CHANGES];
    file->type_numbers = file->times + counts[CHANGES] * sizeof(int64_t);
    file->types = file->type_numbers + counts[CHANGES];
    file->names = file->types + counts[TYPES] * TYPE_SIZE;
    file->rule = text.data + 1; // it stands between two line breaks
    text.data[text.size - 1] = '\0';
    bool is_whole = true;
    for (size_t i = 0; i < counts[CHANGES]; i++) {
        is_whole &= (unsigned char)file->type_numbers[i] < counts[TYPES];
    }
    for (size_t i = 1; i <= counts[TYPES]; i++) {
        is_whole &= (unsigned char)file->types[i * TYPE_SIZE - 1] < counts[NAME_BYTES];
    }
    return is_whole;
}

bool zone_file_read(struct zone_file *file, const char *path) {
    struct stat status;
    struct input input;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) || status.st_size > LARGEST_FILE ||
        input_open(&input, path) < 0) {
        return false;
    }
    span_keep(input_rest(&input), &file->bytes);
    if (input_close(&input) && parse(file)) {
        return true;
    }
    zone_file_free(file);
    return false;
}

void zone_file_free(struct zone_file *file) {
    buffer_free(&file->bytes);
    *file = (struct zone_file){0};
}

bool zone_file_find(const struct zone_file *file, int64_t moment, struct zone_period *period) {
    size_t passed = 0;
    for (size_t end = file->change_count; passed < end;) {
        size_t middle = (passed + end) / 2;
        if ((int64_t)bytes_big_endian(file->times + middle * sizeof moment, sizeof moment) <=
            moment) {
            passed = middle + 1;
        } else {
            end = middle;
        }
    }
    if (passed == file->change_count) {
        return false;
    }
    size_t number = passed > 0 ? (unsigned char)file->type_numbers[passed - 1] : 0;
    const char *type = file->types + number * TYPE_SIZE;
    *period = (struct zone_period){(int32_t)bytes_big_endian(type, 4), type[4],
                                   file->names + (unsigned char)type[5]};
    return true;
}
