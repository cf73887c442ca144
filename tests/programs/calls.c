/* Each case uses the C library as a program would, on files that test_c.py has made. */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <featio.h>

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            printf("line %d: %s\nmessage: %s\n", __LINE__, #condition, featio_message());          \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static int says(const char *words) { return strstr(featio_message(), words) != NULL; }

static void reading(void) {
    CHECK(strcmp(featio_message(), "") == 0);
    featio_array *a = featio_read("gold.dat", "--dtype f32 --shape -1");
    CHECK(a && strcmp(a->dtype, "f32") == 0 && a->count == 3 && a->rank == 1 && a->shape[0] == 3);
    float *values = a->data;
    CHECK(values[0] == 0.1f && values[1] == -2.5f && values[2] == 300.0f);
    values[0] = 7;
    featio_free(a);

    a = featio_read("cube.npy", NULL);
    CHECK(a && strcmp(a->dtype, "i16") == 0 && a->count == 24 && a->rank == 3);
    CHECK(a->shape[0] == 2 && a->shape[1] == 3 && a->shape[2] == 4 && ((int16_t *)a->data)[23] == 23);
    featio_free(a);

    a = featio_read("table.csv", "--columns 'top speed'");
    CHECK(a && a->count == 2 && ((double *)a->data)[0] == 2 && says("warning: table.csv"));
    featio_free(a);

    a = featio_read("empty.dat", "--shape -1");
    CHECK(a && a->count == 0 && a->shape[0] == 0);
    featio_free(a);
    featio_free(NULL);

    CHECK(!featio_read("absent.dat", NULL) && says("absent.dat"));
    CHECK(!featio_read("bad.dat", "--shape -1") && says("bad.dat: line 2, column 3") && says("x4"));
}

static void writing(void) {
    const double values[] = {1, 2, 3, 4, 5, 6.5};
    const size_t shape[] = {2, 3};
    CHECK(featio_write("矩阵 1.npy", values, "f64", 2, shape, NULL) == 0 && !*featio_message());
    CHECK(featio_write("矩阵 1.npy", values, "f64", 1, shape, NULL) == 2 && says("--force"));
    CHECK(featio_write("\xff.npy", values, "f64", 1, shape, "") == 0);
    CHECK(featio_write("out.dat", values, "f64", 1, shape, NULL) == 0);
    CHECK(featio_write("out.dat", values, "f64", 2, shape, "-f --epsilon 0.5 --decimals 1") == 0);
    CHECK(featio_write("narrow.npy", values, "f64", 2, shape, "--dtype f32") == 0);
    CHECK(featio_write("whole.npy", values, "f64", 2, shape, "--dtype i32") == 1 && says("6.5"));
    CHECK(featio_write("scalar.npy", values + 1, "f64", 0, NULL, NULL) == 0);
    CHECK(featio_write("none.npy", NULL, "f64", 1, (size_t[]){0}, NULL) == 0);
}

static void comparing(void) {
    float result[] = {0.1f, -2.5f, 300.004f};
    CHECK(featio_compare(result, "f32", 3, "gold.dat", "--shape -1") == 0 && says("epsilon"));
    CHECK(featio_compare(result, "f32", 3, "gold.dat", "--shape -1 --ulp 4") == 1);
    CHECK(says("1 of 3 values differ") && says("at [2]"));
    CHECK(featio_compare(result, "f32", 2, "gold.dat", "--shape -1") == 1 && says("shapes differ"));
    CHECK(featio_compare(result, "f32", 3, "gold.dat", "--shape -1 --json") == 0 && says("\"ok\""));
    CHECK(featio_compare(result, "f32", 3, "bad.dat", "--shape -1") == 1 && says("line 2"));
    CHECK(featio_compare(result, "f32", 3, "absent.dat", NULL) == 2 && says("absent.dat"));
}

static void bad_arguments(void) {
    const float values[] = {1, 2, 3, 4};
    const size_t three = 3;
    CHECK(!featio_read(NULL, NULL) && says("`path` is NULL"));
    CHECK(!featio_read("", NULL) && *featio_message());
    CHECK(!featio_read("gold.dat", "--dtpye f32") && says("--dtpye") && !says("Usage"));
    CHECK(!featio_read("gold.dat", "--help") && says("--help"));
    CHECK(!featio_read("gold.dat", "--key 'open") && says("quot"));
    CHECK(!featio_read("gold.dat", "--key \xff") && says("`options` is not UTF-8"));

    CHECK(featio_write(NULL, values, "f32", 1, &three, NULL) == 2 && says("`path` is NULL"));
    CHECK(featio_write("no.npy", NULL, "f32", 1, &three, NULL) == 2 && says("`data` is NULL"));
    CHECK(featio_write("no.npy", values, NULL, 1, &three, NULL) == 2 && says("`dtype` is NULL"));
    CHECK(featio_write("no.npy", values, "real", 1, &three, NULL) == 2 && says("\"real\""));
    CHECK(featio_write("no.npy", values, "f32", 1, NULL, NULL) == 2 && says("`shape` is NULL"));
    CHECK(featio_write("no.npy", values, "f32", 4096, &three, NULL) == 2 && says("`rank`"));
    CHECK(featio_write("no.npy", values, "f32", 2, (size_t[]){SIZE_MAX, 2}, NULL) == 2);
    CHECK(featio_write("no.npy", (const char *)values + 1, "f32", 1, &three, NULL) == 2);
    CHECK(says("aligned"));

    CHECK(featio_compare(NULL, "f32", 3, "gold.dat", NULL) == 2 && says("`data` is NULL"));
    CHECK(featio_compare(values, "f32", 3, NULL, NULL) == 2 && says("`expected` is NULL"));
    CHECK(featio_compare(values, "f32", SIZE_MAX, "gold.dat", NULL) == 2);
    CHECK(featio_compare(values, "f32", 3, "gold.dat", "--shape -1 --atol=-1") == 2);
}

static void *one_thread(void *argument) {
    const int id = *(int *)argument;
    char path[32], absent[32];
    snprintf(path, sizeof path, "thread-%d.dat", id);
    snprintf(absent, sizeof absent, "absent-%d.dat", id);
    for (int round = 0; round < 3; round++) {
        const int32_t values[] = {id, round};
        CHECK(featio_write(path, values, "i32", 1, (size_t[]){2}, "--force") == 0);
        CHECK(featio_compare(values, "i32", 2, path, NULL) == 0);
        featio_array *a = featio_read(path, "--dtype i32");
        CHECK(a && memcmp(a->data, values, sizeof values) == 0);
        featio_free(a);
        CHECK(!featio_read(absent, NULL) && says(absent));
    }
    return NULL;
}

/* Their stacks are as small as those of some C libraries. */
static void threads(void) {
    enum { COUNT = 6 };
    pthread_t threads[COUNT];
    int ids[COUNT];
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 128 << 10);
    CHECK(!featio_read("mine.dat", NULL));
    for (int i = 0; i < COUNT; i++) {
        ids[i] = i;
        CHECK(pthread_create(&threads[i], &small, one_thread, &ids[i]) == 0);
    }
    for (int i = 0; i < COUNT; i++) pthread_join(threads[i], NULL);
    pthread_attr_destroy(&small);
    CHECK(says("mine.dat"));
}

static void by_name(void) {
    featio_array *a = featio_read("model.npz", "--key mask");
    CHECK(a && strcmp(a->dtype, "u8") == 0 && a->count == 2 && ((uint8_t *)a->data)[1] == 1);
    featio_free(a);
    a = featio_read("model.npz", "--key z");
    CHECK(a && strcmp(a->dtype, "c128") == 0 && a->count == 1 && ((double *)a->data)[1] == 2);
    CHECK(featio_compare(a->data, "c128", 1, "model.npz", "--key z") == 0);
    featio_free(a);
    CHECK(featio_compare_files("port.npz", "model.npz", NULL) == 1 && says("--rename"));
    CHECK(featio_compare_files("port.npz", "model.npz", "--rename ^net/=") == 0);
    CHECK(featio_compare_files(NULL, "model.npz", NULL) == 2);
}

/* -ffast-math makes the processor flush subnormal numbers to zero, as this does. */
static void fast_math(void) {
#ifdef __x86_64__
    const float tiny[] = {1e-40f}, zero[] = {0};
    const size_t shape[] = {1};
    unsigned before = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(0x9fc0);
    CHECK(featio_write("tiny.dat", tiny, "f32", 1, shape, NULL) == 0);
    CHECK(featio_compare(zero, "f32", 1, "tiny.dat", "--shape -1") == 1);
    CHECK(featio_compare(tiny, "f32", 1, "tiny.dat", "--shape -1") == 0);
    CHECK((__builtin_ia32_stmxcsr() & ~0x3fu) == 0x9fc0);
    __builtin_ia32_ldmxcsr(before);
#endif
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "reading")) reading();
        else if (!strcmp(argv[i], "writing")) writing();
        else if (!strcmp(argv[i], "comparing")) comparing();
        else if (!strcmp(argv[i], "bad_arguments")) bad_arguments();
        else if (!strcmp(argv[i], "by_name")) by_name();
        else if (!strcmp(argv[i], "threads")) threads();
        else if (!strcmp(argv[i], "fast_math")) fast_math();
        else return 2;
    }
    return 0;
}
