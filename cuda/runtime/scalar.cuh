/* The scalars of device code, real and complex in either precision, with one set of operations. T{} is zero
 * and T{1} is one. Nothing here widens a float, as most cards are up to 64 times slower in double. */
#pragma once
#include <cstdint>
#include <cuda_runtime.h>
#include <type_traits>

namespace sp
{

template <class Real>
struct alignas(2 * sizeof(Real)) ComplexOf {
    Real re, im;
};
using Complex = ComplexOf<double>;

template <class T>
constexpr bool IS_COMPLEX = !std::is_floating_point_v<T>;

template <class T>
using RealOf = std::conditional_t<sizeof(T) / (IS_COMPLEX<T> ? 2 : 1) == sizeof(float), float, double>;

template <class T>
constexpr bool IS_SINGLE = std::is_same_v<RealOf<T>, float>;

/* The same field in double precision. */
template <class T>
using Wide = std::conditional_t<IS_COMPLEX<T>, Complex, double>;

template <class T>
constexpr int DOUBLES_IN = sizeof(T) / sizeof(double);

template <class Real>
__device__ ComplexOf<Real> operator-(ComplexOf<Real> a)
{
    return {-a.re, -a.im};
}
template <class Real>
__device__ ComplexOf<Real> operator+(ComplexOf<Real> a, ComplexOf<Real> b)
{
    return {a.re + b.re, a.im + b.im};
}
template <class Real>
__device__ ComplexOf<Real> operator-(ComplexOf<Real> a, ComplexOf<Real> b)
{
    return {a.re - b.re, a.im - b.im};
}
template <class Real>
__device__ ComplexOf<Real> operator*(decltype(ComplexOf<Real>::re) a, ComplexOf<Real> b)
{
    return {a * b.re, a * b.im};
}
template <class Real>
__device__ ComplexOf<Real> operator*(ComplexOf<Real> a, ComplexOf<Real> b)
{
    return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
template <class Real>
__device__ void operator+=(ComplexOf<Real> &a, ComplexOf<Real> b)
{
    a = a + b;
}
template <class Real>
__device__ void operator-=(ComplexOf<Real> &a, ComplexOf<Real> b)
{
    a = a - b;
}

/* sum += a b, with roundings that are not left to the compiler, so that any two kernels agree on them. */
template <class Real>
__device__ void add_product(Real &sum, Real a, Real b)
{
    sum = fma(a, b, sum);
}
template <class Real>
__device__ void add_product(ComplexOf<Real> &sum, ComplexOf<Real> a, ComplexOf<Real> b)
{
    sum = {fma(-a.im, b.im, fma(a.re, b.re, sum.re)), fma(a.im, b.re, fma(a.re, b.im, sum.im))};
}

template <class T>
__device__ T conjugate(T a)
{
    if constexpr (IS_COMPLEX<T>)
        a.im = -a.im;
    return a;
}

/* These work on the sign bit, which leaves the floating-point units free. */
__device__ inline float negate_if(bool wanted, float a)
{
    return __int_as_float(__float_as_int(a) ^ (wanted ? INT32_MIN : 0));
}
__device__ inline double negate_if(bool wanted, double a)
{
    return __hiloint2double(__double2hiint(a) ^ (wanted ? INT32_MIN : 0), __double2loint(a));
}
template <class Real>
__device__ ComplexOf<Real> negate_if(bool wanted, ComplexOf<Real> a)
{
    return {negate_if(wanted, a.re), negate_if(wanted, a.im)};
}

template <class T>
__device__ T conjugate_if([[maybe_unused]] bool wanted, T a)
{
    if constexpr (IS_COMPLEX<T>)
        a.im = negate_if(wanted, a.im);
    return a;
}

/* By a mask: in an unrolled loop, nvcc 13.0 lets a branch that yields zero keep the previous turn's value. */
template <class T>
__device__ T real_if([[maybe_unused]] bool wanted, T a)
{
    if constexpr (IS_COMPLEX<T> && IS_SINGLE<T>)
        a.im = __int_as_float(__float_as_int(a.im) & (int{wanted} - 1));
    else if constexpr (IS_COMPLEX<T>)
        a.im = __longlong_as_double(__double_as_longlong(a.im) & (int64_t{wanted} - 1));
    return a;
}

template <class T>
__device__ RealOf<T> real_part(T a)
{
    if constexpr (IS_COMPLEX<T>)
        return a.re;
    else
        return a;
}

/* NaN if either part is, which hypot alone does not promise. */
template <class T>
__device__ RealOf<T> modulus(T a)
{
    if constexpr (IS_COMPLEX<T>)
        return isnan(a.re) || isnan(a.im) ? a.re + a.im : hypot(a.re, a.im);
    else
        return fabs(a);
}

/* Within a factor of sqrt(2) of the modulus, and cheap. */
template <class T>
__device__ RealOf<T> magnitude(T a)
{
    if constexpr (IS_COMPLEX<T>)
        return fabs(a.re) + fabs(a.im);
    else
        return fabs(a);
}

template <class T>
__device__ T reciprocal(T a)
{
    if constexpr (IS_COMPLEX<T>) {
        RealOf<T> scale = 1 / magnitude(a); /* keeps the squares in range */
        a = scale * a;
        return scale / (a.re * a.re + a.im * a.im) * conjugate(a);
    } else {
        return 1 / a;
    }
}

__device__ inline double quotient(double a, double b)
{
    return a / b;
}
__device__ inline Complex quotient(Complex a, Complex b)
{
    double size = fmax(fabs(b.re), fabs(b.im)); /* whose reciprocal may be out of range */
    return Complex{a.re / size, a.im / size} * reciprocal(Complex{b.re / size, b.im / size});
}

/* A number whose square is 1 / a. */
__device__ inline double inverse_root(double a)
{
    return rsqrt(a);
}
__device__ inline float inverse_root(float a)
{
    float root = rsqrtf(a); /* may be 2 ulps off, which a step of Newton's mends */
    return fmaf(fmaf(-a * root, root, 1), root / 2, root);
}
template <class Real>
__device__ ComplexOf<Real> inverse_root(ComplexOf<Real> a)
{
    Real size = hypot(a.re, a.im), sum = size + fabs(a.re);
    auto direction = a.re < 0 ? ComplexOf<Real>{a.im, -sum} : ComplexOf<Real>{sum, -a.im};
    return inverse_root(2 * sum) / size * direction;
}

/* As on the host: between 1 and 2 in size, of either sign. */
__device__ inline double random_entry(uint64_t seed)
{
    uint64_t bits = seed + 0x9e3779b97f4a7c15U;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    bits ^= bits >> 31;
    return (bits & 1 ? -1 : 1) * (1 + (bits >> 11) * 0x1p-53);
}

constexpr int WARP = 32;
constexpr unsigned ALL_LANES = ~0U;

__device__ inline int lane()
{
    return threadIdx.x % WARP;
}
__device__ inline int warp()
{
    return threadIdx.x / WARP;
}

/* The value that lane `from` holds. The whole warp must call. */
template <class T>
__device__ T shuffle(T value, int from)
{
    return __shfl_sync(ALL_LANES, value, from);
}
template <class Real>
__device__ ComplexOf<Real> shuffle(ComplexOf<Real> value, int from)
{
    return {shuffle(value.re, from), shuffle(value.im, from)};
}

/* A bit for each lane. */
__device__ inline unsigned lanes_where(bool holds)
{
    return __ballot_sync(ALL_LANES, holds);
}

/* A bit for each lane that has the same key as this one. */
__device__ inline unsigned lanes_alike(int key)
{
    return __match_any_sync(ALL_LANES, key);
}

} // namespace sp
