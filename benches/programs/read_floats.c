/* Answers each line of input: "featio" and "peer" read a file, and "sum" adds up the bits read. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <featio.h>

/* The way of the CUDA samples' helper: fscanf into an array that doubles. */
static float *by_fscanf(const char *path, size_t *count) {
    FILE *file = fopen(path, "r");
    size_t room = 1024;
    float *values = malloc(room * sizeof *values);
    for (*count = 0; fscanf(file, "%f", &values[*count]) == 1;)
        if (++*count == room) values = realloc(values, (room *= 2) * sizeof *values);
    fclose(file);
    return values;
}

int main(int argc, char **argv) {
    featio_array *ours = NULL;
    float *theirs = NULL;
    const float *values = NULL;
    size_t count = 0;
    char request[16];
    while (argc > 1 && scanf("%15s", request) == 1) {
        long long sum = 0;
        if (!strcmp(request, "featio")) {
            featio_free(ours);
            if (!(ours = featio_read(argv[1], "--dtype f32 --shape -1"))) return 1;
            values = ours->data;
            count = ours->count;
        } else if (!strcmp(request, "peer")) {
            free(theirs);
            values = theirs = by_fscanf(argv[1], &count);
        } else {
            for (size_t i = 0; i < count; i++) {
                int32_t bits;
                memcpy(&bits, &values[i], sizeof bits);
                sum += bits;
            }
        }
        printf("%zu %lld\n", count, sum);
        fflush(stdout);
    }
}
