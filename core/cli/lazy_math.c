// Lua's `math` needs libm, which has no usable archive. Few runs call it, and loading it would add
// a twentieth to each, so these stand in for its functions and load it on first use.
#include <dlfcn.h>
#include <error.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <stddef.h>

enum { STATUS_FAILED = 125 };

static void *from_libm(const char *name) {
    void *library = dlopen(LIBM_SO, RTLD_NOW);
    void *function = library ? dlsym(library, name) : NULL;
    if (!function) {
        error(STATUS_FAILED, 0, "%s", dlerror());
    }
    return function;
}

// Hidden, so that libraries which are loaded later get the real ones.
#define STAND_IN(name, parameters, arguments)                                                      \
    __attribute__((visibility("hidden"))) double name parameters {                                 \
        static __typeof__(name) *real;                                                             \
        real = real ? real : (__typeof__(name) *)from_libm(#name);                                 \
        return real arguments;                                                                     \
    }
#define UNARY(name) STAND_IN(name, (double x), (x))
#define BINARY(name) STAND_IN(name, (double x, double y), (x, y))

UNARY(acos)
UNARY(asin)
UNARY(cos)
UNARY(cosh)
UNARY(exp)
UNARY(log)
UNARY(log10)
UNARY(log2)
UNARY(sin)
UNARY(sinh)
UNARY(sqrt)
UNARY(tan)
UNARY(tanh)
BINARY(atan2)
BINARY(fmod)
BINARY(pow)
STAND_IN(frexp, (double x, int *exponent), (x, exponent))
STAND_IN(ldexp, (double x, int exponent), (x, exponent))
