#include "utilities/awk/awk.h"

#include "utilities/awk/builtins.h"

#include <math.h>
#include <time.h>

enum { EXACT_BITS = 53 };

#define MATH_BUILTIN(name, function)                                                               \
    struct view awk_builtin_##name(struct awk *awk, const struct node *call) {                     \
        return number_view(function(awk_number(awk, call->first)));                                \
    }

MATH_BUILTIN(int, trunc)
MATH_BUILTIN(sqrt, sqrt)
MATH_BUILTIN(exp, exp)
MATH_BUILTIN(log, log)
MATH_BUILTIN(sin, sin)
MATH_BUILTIN(cos, cos)

struct view awk_builtin_atan2(struct awk *awk, const struct node *call) {
    double y = awk_number(awk, call->first);
    return number_view(atan2(y, awk_number(awk, argument_at(call, 1))));
}

// SplitMix64, whose first numbers differ well even for seeds a second apart.
struct view awk_builtin_rand(struct awk *awk, const struct node *call) {
    (void)call;
    uint64_t bits = awk->random_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return number_view(ldexp((double)((bits ^ bits >> 31) >> (64 - EXACT_BITS)), -EXACT_BITS));
}

struct view awk_builtin_srand(struct awk *awk, const struct node *call) {
    int64_t seed = call->first ? clamped(awk_number(awk, call->first)) : time(NULL);
    struct view previous = number_view((double)awk->seed);
    awk->seed = seed;
    awk->random_state = (uint64_t)seed;
    return previous;
}

struct view awk_builtin_strtonum(struct awk *awk, const struct node *call) {
    AUTO_VIEW struct view view = awk_view(awk, call->first);
    double number;
    if (!view_is_numeric(&view, &number)) {
        awk_scan_constant(view.text.data, view.text.size, &number);
    }
    return number_view(number);
}

static uint64_t bits_of(struct awk *awk, const struct node *call, struct node *argument) {
    double number = awk_number(awk, argument);
    if (number < 0) {
        awk_fail(awk, "%s: negative value %g is not allowed", call->builtin->name, number);
    }
    return number < 0x1p64 ? (uint64_t)number : UINT64_MAX;
}

// Drops the high bits that would make the number inexact.
static struct view bits_view(uint64_t bits) {
    int zeros = bits ? __builtin_ctzll(bits) : 0;
    uint64_t exact = ((uint64_t)1 << EXACT_BITS) - 1;
    return number_view((double)(bits & exact << zeros));
}

#define BITWISE_BUILTIN(name, update)                                                              \
    struct view awk_builtin_##name(struct awk *awk, const struct node *call) {                     \
        uint64_t bits = bits_of(awk, call, call->first);                                           \
        for (struct node *argument = call->first->next; argument; argument = argument->next) {     \
            uint64_t operand = bits_of(awk, call, argument);                                       \
            bits = (update);                                                                       \
        }                                                                                          \
        return bits_view(bits);                                                                    \
    }

BITWISE_BUILTIN(and, (bits & operand))
BITWISE_BUILTIN(or, (bits | operand))
BITWISE_BUILTIN(xor, (bits ^ operand))
BITWISE_BUILTIN(lshift, (operand < 64 ? bits << operand : 0))
BITWISE_BUILTIN(rshift, (operand < 64 ? bits >> operand : 0))

struct view awk_builtin_compl(struct awk *awk, const struct node *call) {
    return bits_view(~bits_of(awk, call, call->first));
}
