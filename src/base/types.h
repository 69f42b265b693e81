/* Index and value types that every layer shares. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A row or column number. Entry counts and offsets are int64_t. */
typedef int32_t sp_idx;
#define SP_IDX_MAX INT32_MAX

/* What an array of values holds: double, or (real, imaginary) pairs of double. */
typedef enum { SP_REAL, SP_COMPLEX } sp_field;

static inline size_t sp_field_size(sp_field field)
{
    return (field == SP_COMPLEX ? 2 : 1) * sizeof(double);
}

/* The bytes of one value, in double precision or in single. */
static inline int sp_scalar_size(sp_field field, bool single)
{
    return (int)sp_field_size(field) / (single ? 2 : 1);
}

static inline const char *sp_field_name(sp_field field)
{
    return field == SP_COMPLEX ? "complex" : "real";
}

/* Numeric sources are compiled once for each field, and some for each precision too (see scalar.h). SP_TYPED
 * declares all instances of a function whose signature names no scalar, and the other two pick one. */
#define SP_TYPED(result, name, ...)                                                                          \
    result name##_s(__VA_ARGS__);                                                                            \
    result name##_c(__VA_ARGS__);                                                                            \
    result name##_d(__VA_ARGS__);                                                                            \
    result name##_z(__VA_ARGS__)
#define SP_FOR_FIELD(field, name) ((field) == SP_COMPLEX ? name##_z : name##_d)
#define SP_FOR_TYPE(field, single, name)                                                                     \
    (!(single) ? SP_FOR_FIELD(field, name) : (field) == SP_COMPLEX ? name##_c : name##_s)

/* Indexes a pair of arrays: one for a matrix's rows, and one for its columns. */
typedef enum { SP_ROWS, SP_COLS } sp_axis;

#define SP_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SP_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SP_COUNT(array) (sizeof(array) / sizeof *(array))

static inline int64_t sp_ceil_div(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* A well-mixed function of key: every "random" choice comes from here, so that runs repeat. */
static inline uint64_t sp_hash(uint64_t key)
{
    key += 0x9e3779b97f4a7c15U;
    key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9U;
    key = (key ^ (key >> 27)) * 0x94d049bb133111ebU;
    return key ^ (key >> 31);
}
