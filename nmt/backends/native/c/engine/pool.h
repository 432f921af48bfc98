// Memory that is taken piece by piece and freed at once. A taker checks `failed` before it uses any.

#pragma once

#include <stdbool.h>
#include <stdlib.h>

#define CACHE_LINE 64

#ifdef _WIN32
#include <malloc.h>
#define allocate_aligned(block, bytes) ((*(block) = _aligned_malloc(bytes, CACHE_LINE)) != NULL)
#define free_aligned _aligned_free
#else
#define allocate_aligned(block, bytes) (posix_memalign(block, CACHE_LINE, bytes) == 0)
#define free_aligned free
#endif

typedef struct {
    void *last;  // each block starts with the address of the one before
    bool failed;
} Pool;

static inline void *take_bytes(Pool *pool, uint64_t bytes) {
    void *block;
    if (pool->failed || bytes > SIZE_MAX / 2 || !allocate_aligned(&block, CACHE_LINE + bytes)) {
        pool->failed = true;
        return NULL;
    }
    *(void **)block = pool->last;
    pool->last = block;
    return (char *)block + CACHE_LINE;
}

#define TAKE(pool, type, count) ((type *)take_bytes(pool, sizeof(type) * (uint64_t)(count)))

static inline void free_pool(Pool pool) {
    while (pool.last) {
        void *block = pool.last;
        pool.last = *(void **)block;
        free_aligned(block);
    }
}
