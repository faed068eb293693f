#include "base/ascii.h"
#include "base/file.h"
#include "base/memory.h"
#include "utilities/count.h"
#include "utilities/input.h"
#include "utilities/quote.h"
#include "utilities/utility.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

enum { DEFAULT_BLOCK = 512 };

enum setting { IF, OF, BS, IBS, OBS, COUNT, SKIP, SEEK, CONV, IFLAG, OFLAG, STATUS, SETTINGS };
static const char *const setting_names[] = {"if",   "of",   "bs",   "ibs",   "obs",   "count",
                                            "skip", "seek", "conv", "iflag", "oflag", "status"};

// Full blocks, and partial ones.
struct records {
    int64_t full;
    int64_t partial;
};

struct dd {
    char *settings[SETTINGS];
    int64_t input_size, output_size;
    bool keeps_output, pads, fills_blocks, appends, syncs;
    bool counts_bytes, skips_bytes, seeks_bytes;
    bool to_lower, to_upper;
    bool is_silent, hides_total;

    struct input input;
    int output;
    struct records in, out;
    int64_t written;
};

static void take_setting(struct dd *dd, char *operand) {
    size_t size = strcspn(operand, "=");
    for (int i = 0; i < SETTINGS && operand[size]; i++) {
        if (is_word(operand, size, setting_names[i])) {
            dd->settings[i] = operand + size + 1;
            return;
        }
    }
    utility_fail("unrecognized operand %s", quote_value(operand));
}

static void take_flags(struct dd *dd) {
    const struct {
        enum setting setting;
        const char *name;
        bool *flag;
    } flags[] = {
        {CONV, "notrunc", &dd->keeps_output},
        {CONV, "sync", &dd->pads},
        {CONV, "fsync", &dd->syncs},
        {CONV, "fdatasync", &dd->syncs},
        {CONV, "lcase", &dd->to_lower},
        {CONV, "ucase", &dd->to_upper},
        {IFLAG, "fullblock", &dd->fills_blocks},
        {IFLAG, "count_bytes", &dd->counts_bytes},
        {IFLAG, "skip_bytes", &dd->skips_bytes},
        {OFLAG, "seek_bytes", &dd->seeks_bytes},
        {OFLAG, "append", &dd->appends},
        {STATUS, "none", &dd->is_silent},
        {STATUS, "noxfer", &dd->hides_total},
        {STATUS, "progress", &(bool){0}},
    };
    for (enum setting setting = CONV; setting <= STATUS; setting++) {
        for (char *name; (name = strsep(&dd->settings[setting], ","));) {
            size_t i = 0;
            while (flags[i].setting != setting || strcmp(flags[i].name, name) != 0) {
                if (++i == COUNT_OF(flags)) {
                    utility_fail("invalid %s: %s", setting_names[setting], quote_value(name));
                }
            }
            *flags[i].flag = true;
        }
    }
}

static int64_t number_of(const struct dd *dd, enum setting setting, int64_t otherwise,
                         int64_t unit) {
    const char *text = dd->settings[setting];
    int64_t number = text ? count_require_size(text, setting <= OBS, "number") : otherwise;
    return __builtin_mul_overflow(number, unit, &number) ? INT64_MAX : number;
}

static void open_files(struct dd *dd) {
    const char *from = dd->settings[IF];
    const char *to = dd->settings[OF];
    if (input_open(&dd->input, !from ? "-" : strcmp(from, "-") == 0 ? "./-" : from) < 0) {
        utility_fail("failed to open %s: %s", quote_name(from), strerror(errno));
    }
    int64_t start = number_of(dd, SEEK, 0, dd->seeks_bytes ? 1 : dd->output_size);
    int mode = (dd->appends ? O_APPEND : 0) | (dd->keeps_output || start > 0 ? 0 : O_TRUNC);
    dd->output = to ? open(to, O_WRONLY | O_CREAT | mode, 0666) : STDOUT_FILENO;
    if (dd->output < 0) {
        utility_fail("failed to open %s: %s", quote_name(to), strerror(errno));
    }
    if (start > 0 &&
        (lseek(dd->output, start, SEEK_CUR) < 0 ||
         (to && !dd->keeps_output && ftruncate(dd->output, start) && errno != EINVAL))) {
        utility_fail("cannot seek: %s", strerror(errno));
    }
    input_skip(&dd->input, number_of(dd, SKIP, 0, dd->skips_bytes ? 1 : dd->input_size));
}

static size_t read_block(struct dd *dd, char *block, size_t most) {
    size_t size = 0;
    ssize_t count;
    do {
        count = TEMP_FAILURE_RETRY(read(dd->input.fd, block + size, most - size));
        dd->input.failure = count < 0 ? errno : 0;
        size += count > 0 ? (size_t)count : 0;
    } while (dd->fills_blocks && count > 0 && size < most);
    if (size > 0) {
        ++*(size == (size_t)dd->input_size ? &dd->in.full : &dd->in.partial);
    }
    if (dd->pads && size > 0) {
        memset(block + size, 0, (size_t)dd->input_size - size);
        size = (size_t)dd->input_size;
    }
    for (size_t i = 0; (dd->to_lower || dd->to_upper) && i < size; i++) {
        block[i] = (char)(dd->to_lower ? tolower : toupper)((unsigned char)block[i]);
    }
    return size;
}

static void write_blocks(struct dd *dd, struct buffer *pending, bool takes_partial) {
    size_t block = (size_t)dd->output_size;
    size_t size = buffer_size(pending) - (takes_partial ? 0 : buffer_size(pending) % block);
    if (file_write_all(dd->output, buffer_data(pending), size) < 0) {
        utility_fail("error writing: %s", strerror(errno));
    }
    buffer_consume(pending, size);
    dd->out.full += (int64_t)(size / block);
    dd->out.partial += size % block > 0;
    dd->written += (int64_t)size;
}

static int dd_main(int argc, char **argv) {
    struct dd dd = {0};
    for (int i = 1; i < argc; i++) {
        take_setting(&dd, argv[i]);
    }
    take_flags(&dd);
    dd.input_size = number_of(&dd, BS, number_of(&dd, IBS, DEFAULT_BLOCK, 1), 1);
    dd.output_size = number_of(&dd, BS, number_of(&dd, OBS, DEFAULT_BLOCK, 1), 1);
    int64_t left = number_of(&dd, COUNT, INT64_MAX, 1);
    open_files(&dd);
    AUTO_BUFFER struct buffer pending = {0};
    for (size_t size = 1; left > 0 && size > 0; left -= dd.counts_bytes ? (int64_t)size : 1) {
        size = read_block(&dd, buffer_reserve(&pending, (size_t)dd.input_size),
                          (size_t)(dd.counts_bytes ? MIN(left, dd.input_size) : dd.input_size));
        buffer_commit(&pending, size);
        write_blocks(&dd, &pending, dd.settings[BS] != NULL);
    }
    write_blocks(&dd, &pending, true);
    if (dd.syncs && fsync(dd.output) < 0) {
        utility_fail("fsync failed: %s", strerror(errno));
    }
    bool is_whole = input_close(&dd.input);
    if (!dd.is_silent) {
        fprintf(stderr, "%" PRId64 "+%" PRId64 " records in\n%" PRId64 "+%" PRId64 " records out\n",
                dd.in.full, dd.in.partial, dd.out.full, dd.out.partial);
    }
    if (!dd.is_silent && !dd.hides_total) {
        fprintf(stderr, "%" PRId64 " bytes copied\n", dd.written);
    }
    return !is_whole;
}

UTILITY("dd", dd_main);
