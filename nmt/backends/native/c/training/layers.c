// Layer norm and dropout.

#include "norm.h"

typedef struct {
    int64_t parts, bf16, rows, width;
    const void *x;      // (rows, width)
    const float *gain;  // (width)
    const float *bias;  // (width)
    void *y;            // (rows, width)
    float *moments;     // (rows, 2)
} NormForward;

EXPORT void norm_forward(int64_t begin, int64_t end, const NormForward *arguments) {
    const NormForward a = *arguments;
    for (int64_t row = share(a.rows, begin, a.parts); row < share(a.rows, end, a.parts); row++) {
        Norm norm = norm_at(a.gain, a.bias, 0);
        int64_t at = row * a.width;
        normalise(&norm, row_at(a.x, at, a.width, a.bf16), row_at(a.y, at, a.width, a.bf16));
        a.moments[2 * row] = norm.mean, a.moments[2 * row + 1] = norm.scale;
    }
}

typedef struct {
    int64_t parts, bf16, rows, width;
    const void *x;         // (rows, width)
    const float *gain;     // (width)
    const float *moments;  // (rows, 2)
    const void *dy;        // (rows, width)
    void *dx;              // (rows, width)
    float *daffine;        // (parts, 2, width)
} NormBackward;

EXPORT void norm_backward(int64_t begin, int64_t end, const NormBackward *arguments) {
    const NormBackward a = *arguments;
    for (int64_t row = share(a.rows, begin, a.parts); row < share(a.rows, end, a.parts); row++) {
        Norm norm = {a.gain, 0, a.moments[2 * row], a.moments[2 * row + 1]};
        int64_t at = row * a.width;
        Row x = row_at(a.x, at, a.width, a.bf16), dy = row_at(a.dy, at, a.width, a.bf16);
        normalise_back(norm, x, dy, row_at(a.dx, at, a.width, a.bf16), a.daffine + begin * 2 * a.width);
    }
}

typedef struct {
    int64_t parts, bf16, size;
    int64_t least;  // the smallest draw that keeps its entry
    float scale;
    const int16_t *draws;  // (size)
    const void *x;         // (size)
    void *y;               // (size)
} Dropout;

// The way back is the same, on the gradient.
EXPORT void drop_out(int64_t begin, int64_t end, const Dropout *arguments) {
    const Dropout a = *arguments;
    int64_t first = share(a.size, begin, a.parts), size = share(a.size, end, a.parts) - first;
    Row x = row_at(a.x, first, size, a.bf16), y = row_at(a.y, first, size, a.bf16);
    EACH_VECTOR(j, size) {
        ivec draws = (ivec)get_shorts(a.draws + first, size, j) >> 16;
        put(y, j, get(x, j) * where(draws >= (int32_t)a.least, splat(a.scale), splat(0)));
    }
}
