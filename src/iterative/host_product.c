/* Up to four vectors share each load of an entry, and their sums hide each other's latency. */
#include "iterative/host_product.h"

#include <math.h>
#include <string.h>

#include "base/scalar.h"
#include "base/simd.h"

enum { AT_ONCE = 4 };

/* Further vectors take their turn on about so many entries, while those are in the first or second cache. */
enum { TILE = 2048 };

/* A scalar's parts, in one register. */
#if SCALAR_PARTS == 2
typedef real parts __attribute__((vector_size(sizeof(scalar))));
#else
typedef real parts;
#endif

/* The real and the imaginary parts of A's entries have sums of their own, which spares the shuffles of a
 * complex product. Real products are fused by name, as the compiler may not fuse any here. */
SP_INLINE void add_product(bool fuses, scalar entry, const scalar *x, parts *of_real, parts *of_imaginary)
{
    parts factor;
    memcpy(&factor, x, sizeof factor);
#if SCALAR_PARTS == 2
    (void)fuses;
    *of_real += scalar_real(entry) * factor;
    *of_imaginary += scalar_imag(entry) * factor;
#else
    (void)of_imaginary;
    *of_real = fuses ? _Generic(entry, float
                                : fmaf, double
                                : fma)(entry, factor, *of_real)
                     : *of_real + entry * factor;
#endif
}

SP_INLINE void put_sum(parts of_real, parts of_imaginary, scalar *y)
{
#if SCALAR_PARTS == 2
    of_real += (parts){-of_imaginary[1], of_imaginary[0]};
#else
    (void)of_imaginary;
#endif
    memcpy(y, &of_real, sizeof *y);
}

/* The count is a constant, so that the sums stay in registers. */
SP_INLINE void multiply_fixed(bool fuses, host_matrix a, int64_t begin, int64_t end, int count,
                              const scalar *const *x, scalar *const *y)
{
    const int64_t *start = a.pattern->start;
    const sp_idx *index = a.pattern->index;
    for (int64_t i = begin; i < end; i++) {
        parts of_real[AT_ONCE] = {0}, of_imaginary[AT_ONCE] = {0};
        for (int64_t k = start[i]; k < start[i + 1]; k++)
            for (int v = 0; v < count; v++)
                add_product(fuses, a.value[k], &x[v][index[k]], &of_real[v], &of_imaginary[v]);
        for (int v = 0; v < count; v++)
            put_sum(of_real[v], of_imaginary[v], &y[v][i]);
    }
}

SP_INLINE void multiply_any(bool fuses, host_matrix a, int64_t begin, int64_t end, int count,
                            const scalar *const *x, scalar *const *y)
{
    for (int v = 0; v < count; v += AT_ONCE)
        switch (count - v) {
        case 1:
            multiply_fixed(fuses, a, begin, end, 1, x + v, y + v);
            break;
        case 2:
            multiply_fixed(fuses, a, begin, end, 2, x + v, y + v);
            break;
        case 3:
            multiply_fixed(fuses, a, begin, end, 3, x + v, y + v);
            break;
        default:
            multiply_fixed(fuses, a, begin, end, AT_ONCE, x + v, y + v);
        }
}

SP_VECTORIZED_256 static void multiply_tile(host_matrix a, int64_t begin, int64_t end, int count,
                                            const scalar *const *x, scalar *const *y)
{
    if (SCALAR_PARTS == 1 && SP_VECTORIZED_FUSES)
        multiply_any(true, a, begin, end, count, x, y);
    else
        multiply_any(false, a, begin, end, count, x, y);
}

void TYPED(sp_multiply_rows)(host_matrix a, int64_t begin, int64_t end, int count, const scalar *const *x,
                             scalar *const *y)
{
    int64_t entries = a.pattern->start[end] - a.pattern->start[begin];
    int64_t rows = count <= AT_ONCE ? end - begin : (end - begin) * TILE / (entries + 1) + 1;
    for (int64_t i = begin; i < end; i += rows)
        multiply_tile(a, i, SP_MIN(i + rows, end), count, x, y);
}
