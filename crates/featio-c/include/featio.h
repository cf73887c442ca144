/* featio: read, write and compare arrays of numbers, in any format that the featio command knows.
 *
 *     cc main.c $(pkg-config --cflags --libs featio)
 *
 * Options are one string, spelt and quoted as on the command line: "--dtype f32 --shape -1".
 * NULL is no options.
 *
 * A type is named "u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64", "f16", "f32" or "f64".
 * "c64" and "c128" are pairs of floats or doubles, the real part first. "bool" (a byte each) and
 * "bf16" can be written and compared, and featio_read gives them as "u8" and "f32".
 * Values are in C order: the last axis varies fastest. They must be in host memory.
 *
 * Any number of threads may call at once. No function prints, exits or keeps a pointer that it was
 * given. A NULL or malformed argument is an error like any other.
 */
#ifndef FEATIO_H
#define FEATIO_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Only featio_read makes one, and only featio_free releases it and all that it points to. */
typedef struct featio_array {
    void *data;          /* The values, which the caller may change. */
    const char *dtype;   /* Their type, such as "f32". */
    size_t count;        /* How many there are. */
    size_t rank;         /* The number of axes, at least 1. */
    const size_t *shape; /* The size of each axis. */
} featio_array;

/* Reads a file, a folder or an archive. Returns NULL on failure.
 *
 * Text is read as "f64" and binary data in its own type, so give --dtype before casting `data`.
 * --key names one array of a container, such as "--key fc.weight". */
featio_array *featio_read(const char *path, const char *options);

/* Releases an array. NULL is allowed. */
void featio_free(featio_array *array);

/* Writes an array of `rank` axes, in the format of the extension or of --to. The file appears whole
 * or not at all, and an existing one is replaced only with --force.
 *
 * Returns 0 if it was written, 1 if the format cannot hold the values, and 2 for any other error. */
int featio_write(const char *path, const void *data, const char *dtype, size_t rank,
                 const size_t *shape, const char *options);

/* Compares `count` values with the file `expected`, with the options of `featio compare`. With no
 * tolerance among them, the file's epsilon applies, or else the values must be equal.
 *
 * Returns 0 for a match, 1 for a difference or a bad file, and 2 if it could not compare. */
int featio_compare(const void *data, const char *dtype, size_t count, const char *expected,
                   const char *options);

/* Like featio_compare, for a result in a file or a folder. Two containers of several arrays are
 * compared by name, to which --arrays and --rename apply. */
int featio_compare_files(const char *actual, const char *expected, const char *options);

/* What this thread's last call that reads, writes or compares had to say: its error, or
 * else any report and then any warnings, a line each. It is UTF-8, has no final line end, is never
 * NULL, and lasts until the thread's next such call. */
const char *featio_message(void);

#ifdef __cplusplus
}
#endif

/* For C++11 and later: the same with vectors, types that follow from them, and exceptions. */
#if defined(__cplusplus) && (__cplusplus >= 201103L || defined(_MSC_VER))

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

namespace featio {

/* The name of an integer or floating-point type. */
template <class T> std::string dtype() {
    static_assert(std::is_arithmetic<T>::value && sizeof(T) <= 8, "featio has no such type");
    const char *kind = std::is_floating_point<T>::value ? "f" : std::is_signed<T>::value ? "i" : "u";
    return kind + std::to_string(8 * sizeof(T));
}

/* All values as T. Throws std::runtime_error on failure. */
template <class T> std::vector<T> read(const std::string &path, const std::string &options = "") {
    const std::string typed = "--dtype " + dtype<T>() + " " + options;
    const std::unique_ptr<featio_array, void (*)(featio_array *)> array(
        featio_read(path.c_str(), typed.c_str()), featio_free);
    if (!array) throw std::runtime_error(featio_message());
    const T *values = static_cast<const T *>(array->data);
    return std::vector<T>(values, values + array->count);
}

/* Writes a flat list. Throws std::runtime_error on failure. */
template <class T>
void write(const std::string &path, const std::vector<T> &values, const std::string &options = "") {
    const size_t count = values.size();
    if (featio_write(path.c_str(), values.data(), dtype<T>().c_str(), 1, &count, options.c_str()))
        throw std::runtime_error(featio_message());
}

/* Whether the values match; featio_message() has the report. Throws std::runtime_error if it could
 * not compare. */
template <class T>
bool compare(const std::vector<T> &values, const std::string &expected,
             const std::string &options = "") {
    const int status = featio_compare(values.data(), dtype<T>().c_str(), values.size(),
                                      expected.c_str(), options.c_str());
    if (status > 1) throw std::runtime_error(featio_message());
    return status == 0;
}

} /* namespace featio */

#endif
#endif
