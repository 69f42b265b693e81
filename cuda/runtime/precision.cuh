/* Between the precisions. Sums over a vector and divisions are done in double, whatever is stored. */
#pragma once
#include <type_traits>

#include "cuda/runtime/device.cuh"
#include "cuda/runtime/scalar.cuh"

namespace sp
{

/* Returns call(T{}), where T is that one of the four scalars. */
template <class Call>
auto with_scalar(sp_field field, bool single, Call call)
{
    if (field == SP_COMPLEX)
        return single ? call(ComplexOf<float>{}) : call(Complex{});
    return single ? call(float{}) : call(double{});
}

/* To any of the four scalars. A real one takes the real part. */
template <class To, class From>
__host__ __device__ To convert(From a)
{
    if constexpr (IS_COMPLEX<To> && IS_COMPLEX<From>)
        return {static_cast<decltype(To::re)>(a.re), static_cast<decltype(To::re)>(a.im)};
    else if constexpr (IS_COMPLEX<To>)
        return {static_cast<decltype(To::re)>(a), 0};
    else if constexpr (IS_COMPLEX<From>)
        return static_cast<To>(a.re);
    else
        return static_cast<To>(a);
}

template <class T>
__device__ Wide<T> widen(T a)
{
    return convert<Wide<T>>(a);
}

template <class T>
__device__ T divide(T a, T b)
{
    return convert<T>(quotient(widen(a), widen(b)));
}

/* What CUDA's loads and stores with cache hints take in place of a complex number. */
template <class Real>
using BuiltInPair = std::conditional_t<IS_SINGLE<Real>, float2, double2>;

/* For data that a kernel reads once: it is the first to leave the caches. */
template <class T>
__device__ T read_once(const T *from)
{
    return __ldcs(from);
}
template <class Real>
__device__ ComplexOf<Real> read_once(const ComplexOf<Real> *from)
{
    auto pair = __ldcs(reinterpret_cast<const BuiltInPair<Real> *>(from));
    return {pair.x, pair.y};
}

/* Likewise for data that it writes and does not read. */
template <class T>
__device__ void write_once(T *to, T value)
{
    __stcs(to, value);
}
template <class Real>
__device__ void write_once(ComplexOf<Real> *to, ComplexOf<Real> value)
{
    __stcs(reinterpret_cast<BuiltInPair<Real> *>(to), BuiltInPair<Real>{value.re, value.im});
}

} // namespace sp
