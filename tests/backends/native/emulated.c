// Makes one call to the engine in a process of its own, which an emulator can run. Reads arrays from
// standard input, each after its size in bytes, of which 0 means NULL, and writes them back after the call.
// The arguments are the function's name and how many of the arrays are the model's weights.

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MOST 1000

int processor_runs(const char *);
void *engine_new(void *, void *, void *);
int engine_matmul(void *, void *, void *, void *);
int engine_attention(void *, void *, void *, void *, void *);
int engine_search(void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *, void *);

static int call(const char *function, int weights, void **a) {
    if (!strcmp(function, "engine_matmul")) return engine_matmul(a[0], a[1], a[2], a[3]);
    void *model = engine_new(a[0], a[1], a + 2);
    a += 2 + weights;
    if (!strcmp(function, "engine_attention")) return engine_attention(model, a[0], a[1], a[2], a[3]);
    return engine_search(model, a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10]);
}

int main(int argc, char **argv) {
    static void *arrays[MOST];
    static int64_t sizes[MOST];
    int count = 0;
    if (!processor_runs("neon")) return 2;
    for (; count < MOST && fread(sizes + count, sizeof *sizes, 1, stdin); count++)
        if (sizes[count] > 0 && !fread(arrays[count] = malloc(sizes[count]), sizes[count], 1, stdin)) return 1;
    if (argc != 3 || !call(argv[1], atoi(argv[2]), arrays)) return 1;
    for (int i = 0; i < count; i++)
        if (sizes[i] > 0) fwrite(arrays[i], sizes[i], 1, stdout);
    return 0;
}
