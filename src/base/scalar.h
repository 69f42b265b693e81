/* The scalar type of a numeric source. The Makefile compiles every .c file that includes this header directly
 * with and without SP_SCALAR_COMPLEX, and in the folders that serve single precision, with and without
 * SP_SCALAR_SINGLE too. No other file tests those macros. */
#pragma once
#include <complex.h>
#include <math.h>

#include "base/types.h"

#ifdef SP_SCALAR_SINGLE
typedef float real;
#define SCALAR_SINGLE true
#define FOR_PRECISION(in_double, in_single) in_single
#else
typedef double real;
#define SCALAR_SINGLE false
#define FOR_PRECISION(in_double, in_single) in_double
#endif

static inline real real_abs(real x)
{
    return FOR_PRECISION(fabs, fabsf)(x);
}

/* `wide` is the same field in double precision, which is what sp_matrix and sp_dense hold. */
#ifdef SP_SCALAR_COMPLEX
typedef FOR_PRECISION(double, float) complex scalar;
typedef double complex wide;
#define TYPED(name) FOR_PRECISION(name##_z, name##_c)
#define SCALAR_FIELD SP_COMPLEX
#define SCALAR_PARTS 2

static inline scalar scalar_conj(scalar x)
{
    return FOR_PRECISION(conj, conjf)(x);
}
static inline real scalar_real(scalar x)
{
    return FOR_PRECISION(creal, crealf)(x);
}
static inline real scalar_imag(scalar x)
{
    return FOR_PRECISION(cimag, cimagf)(x);
}
static inline scalar scalar_of_parts(real re, real im)
{
    scalar x = re;
    __imag__ x = im;
    return x;
}
static inline scalar scalar_times_i(scalar x)
{
    return -scalar_imag(x) + I * scalar_real(x);
}
/* The modulus. Squaring is several times faster than hypot, and is safe away from the range's ends. */
static inline double scalar_abs(scalar x)
{
    double square = creal(x) * creal(x) + cimag(x) * cimag(x);
    return square > 1e-290 && square < 1e290 ? sqrt(square) : cabs(x);
}
/* Within a factor of sqrt(2) of the modulus, and cheap enough for pivot searches. */
static inline real scalar_abs1(scalar x)
{
    return real_abs(scalar_real(x)) + real_abs(scalar_imag(x));
}
#else
typedef real scalar;
typedef double wide;
#define TYPED(name) FOR_PRECISION(name##_d, name##_s)
#define SCALAR_FIELD SP_REAL
#define SCALAR_PARTS 1

static inline scalar scalar_conj(scalar x)
{
    return x;
}
static inline real scalar_real(scalar x)
{
    return x;
}
static inline real scalar_imag(scalar x)
{
    (void)x;
    return 0;
}
static inline scalar scalar_of_parts(real re, real im)
{
    (void)im;
    return re;
}
static inline scalar scalar_times_i(scalar x) /* as far as that is real */
{
    (void)x;
    return 0;
}
static inline double scalar_abs(scalar x)
{
    return real_abs(x);
}
static inline real scalar_abs1(scalar x)
{
    return real_abs(x);
}
#endif

static inline scalar scalar_conj_if(bool conjugate, scalar x)
{
    return conjugate ? scalar_conj(x) : x;
}

/* The squared modulus, for values known to be far from overflow. */
static inline double scalar_abs2(scalar x)
{
    return (double)scalar_real(x) * scalar_real(x) + (double)scalar_imag(x) * scalar_imag(x);
}
