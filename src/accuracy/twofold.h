/* Sums and dot products as if in twice the working precision (Ogita, Rump and Oishi's Dot2). Every rounding
 * here must happen as it is written, so the Makefile compiles this folder with -ffp-contract=off. */
#pragma once
#include "base/scalar.h"
#include "base/simd.h"

/* The value is high + low. */
typedef struct {
    scalar high, low;
} twofold;

/* Knuth's TwoSum: exact, for the real and the imaginary part each. */
SP_INLINE twofold two_sum(scalar a, scalar b)
{
    scalar sum = a + b;
    scalar b_taken = sum - a;
    return (twofold){sum, (a - (sum - b_taken)) + (b - b_taken)};
}

/* Subtracts a real multiple of x. Only the additions to the low part round. */
SP_INLINE void subtract_multiple(twofold *sum, double factor, scalar x)
{
    scalar product = factor * x;
    scalar lost = scalar_of_parts(fma(factor, scalar_real(x), -scalar_real(product)),
                                  fma(factor, scalar_imag(x), -scalar_imag(product)));
    twofold next = two_sum(sum->high, -product);
    *sum = (twofold){next.high, sum->low + (next.low - lost)};
}

SP_INLINE void subtract_product(twofold *sum, scalar a, scalar x)
{
    subtract_multiple(sum, scalar_real(a), x);
    if (SCALAR_PARTS > 1)
        subtract_multiple(sum, scalar_imag(a), scalar_of_parts(-scalar_imag(x), scalar_real(x)));
}

/* These three take and give values whose low part is within the rounding of the high one. */

SP_INLINE void twofold_subtract_product(twofold *sum, twofold a, twofold x)
{
    subtract_product(sum, a.high, x.high);
    *sum = two_sum(sum->high, sum->low - (a.high * x.low + a.low * x.high));
}

SP_INLINE twofold twofold_product(twofold a, twofold x)
{
    twofold product = {0, 0};
    twofold_subtract_product(&product, (twofold){-a.high, -a.low}, x);
    return product;
}

/* One step of Newton's method from the reciprocal in double. */
SP_INLINE twofold twofold_reciprocal(twofold a)
{
    scalar guess = 1 / a.high;
    twofold left = {1, 0};
    twofold_subtract_product(&left, a, (twofold){guess, 0});
    return two_sum(guess, guess * left.high);
}
