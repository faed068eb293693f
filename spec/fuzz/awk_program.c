// Parses an awk program.
//
// libraries: utility_objects
#include "utilities/awk/program.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct program program;
    struct error error = {0};
    if (awk_parse(&program, (const char *)data, size, size % 2, &error) < 0 && !error.what[0]) {
        abort();
    }
    awk_program_free(&program);
    return 0;
}
