/* Computes a result, keeps it, and checks it against a gold file.
 *
 *     cc main.c $(pkg-config --cflags --libs featio) -lm
 *     ./a.out gold.dat
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <featio.h>

int main(int argc, char **argv) {
    const char *path = argc > 1 ? argv[1] : "gold.dat";
    featio_array *gold = featio_read(path, "--dtype f32 --shape -1");
    if (!gold) {
        fprintf(stderr, "%s\n", featio_message());
        return 2;
    }
    size_t count = gold->count;
    featio_free(gold);

    /* A CUDA program would launch its kernel here, and copy the result to the host. */
    float *result = malloc(count * sizeof *result);
    if (!result) return 2;
    for (size_t i = 0; i < count; i++) result[i] = (float)sin(3.0 * i / (count - 1));

    int status = featio_write("result.npy", result, "f32", 1, &count, "--force");
    if (status == 0) status = featio_compare(result, "f32", count, path, "--shape -1");
    puts(featio_message());
    free(result);
    return status;
}
