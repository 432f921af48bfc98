// The elementary functions on arrays, so that tests can hold them to their stated accuracy.

#include "vector.h"

EXPORT void elementary_functions(const float *x, int64_t count, float *exps, float *sigmoids, float *tanhs) {
    for (int64_t i = 0; i < count; i += LANES) {
        vec some = load_up_to(x + i, count - i);
        store_up_to(exps + i, vec_exp(some), count - i);
        store_up_to(sigmoids + i, vec_sigmoid(some), count - i);
        store_up_to(tanhs + i, vec_tanh(some), count - i);
    }
}
