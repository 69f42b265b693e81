/* The instructions that differ between GPU generations, each behind one function. */
#pragma once
#include "cuda/runtime/scalar.cuh"

#ifdef __CUDA_ARCH__
#define SP_ARCH __CUDA_ARCH__
#else
#define SP_ARCH 0
#endif

namespace sp
{

/* C += A B^T, by a whole warp, for A of 16 x 8 and B of 8 x 8. Lane 4 g + t holds
 *     a = A(g, t), A(g + 8, t), A(g, t + 4), A(g + 8, t + 4)
 *     b = B(g, t), B(g, t + 4)
 *     c = C(g, 2 t), C(g, 2 t + 1), C(g + 8, 2 t), C(g + 8, 2 t + 1) */
__device__ inline void multiply_add(double (&c)[4], const double (&a)[4], const double (&b)[2])
{
#if SP_ARCH >= 900
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 "
                 "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
#elif SP_ARCH >= 800
#pragma unroll
    for (int i = 0; i < 4; i++)
        asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                     : "+d"(c[i % 2 * 2]), "+d"(c[i % 2 * 2 + 1])
                     : "d"(a[i]), "d"(b[i / 2]));
#else
    int g = lane() / 4, t = lane() % 4;
#pragma unroll 1
    for (int k = 0; k < 4; k++)
#pragma unroll
        for (int half = 0; half < 2; half++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                c[i] += shuffle(a[2 * half + i / 2], 4 * g + k) * shuffle(b[half], 4 * (2 * t + i % 2) + k);
#endif
}

/* The union of all lanes' bits. */
__device__ inline unsigned or_over_warp(unsigned bits)
{
#if SP_ARCH >= 800
    return __reduce_or_sync(ALL_LANES, bits);
#else
    for (int distance = 1; distance < WARP; distance *= 2)
        bits |= shuffle(bits, lane() ^ distance);
    return bits;
#endif
}

__device__ inline unsigned max_over_warp(unsigned value)
{
#if SP_ARCH >= 800
    return __reduce_max_sync(ALL_LANES, value);
#else
    for (int distance = 1; distance < WARP; distance *= 2)
        value = max(value, shuffle(value, lane() ^ distance));
    return value;
#endif
}

/* A pointer into global memory that the compiler will not work out afresh inside each conditional load. */
template <class T>
__device__ const T *computed_once(const T *pointer)
{
    asm volatile("" : "+l"(pointer));
    __builtin_assume(__isGlobal(pointer));
    return pointer;
}

/* An array of this thread's own, which the compiler will now keep in memory and not in registers. */
template <class T>
__device__ T *kept_in_memory(T *array)
{
    asm volatile("" : "+l"(array));
    __builtin_assume(__isLocal(array));
    return array;
}

/* `threads` threads, of which this is number `me`, ask for some bytes that they will soon read. */
__device__ inline void prefetch(const void *from, int bytes, int me, int threads)
{
    constexpr int SECTOR = 32;
    for (int at = me * SECTOR; at < bytes + SECTOR - 1 && bytes > 0; at += threads * SECTOR)
        asm volatile("prefetch.global.L1 [%0];" ::"l"(static_cast<const char *>(from) + min(at, bytes - 1)));
}

/* Starts to fill 16 aligned bytes of shared memory: the first 0, 8 or 16 from global memory, the rest with
 * zeros. */
__device__ inline void copy_async(void *to, const void *from, int bytes = 16)
{
#if SP_ARCH >= 800
    auto address = static_cast<unsigned>(__cvta_generic_to_shared(to));
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes)
                 : "memory");
#else
    double2 pair = bytes > 0 ? __ldcg(static_cast<const double2 *>(from)) : double2{};
    *static_cast<double2 *>(to) = {pair.x, bytes == 8 ? 0 : pair.y};
#endif
}

/* Closes the group of copies that this thread has started. */
__device__ inline void commit_copies()
{
#if SP_ARCH >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/* Waits for all but this thread's latest PENDING groups. */
template <int PENDING>
__device__ void await_copies()
{
#if SP_ARCH >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(PENDING) : "memory");
#endif
}

__device__ inline int load_acquire(const int *from)
{
    int value;
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
    return value;
}

__device__ inline void store_release(int *to, int value)
{
    asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(to), "r"(value) : "memory");
}

template <class T>
__device__ T *dynamic_shared()
{
    extern __shared__ __align__(128) double2 dynamic_shared_memory[];
    return reinterpret_cast<T *>(dynamic_shared_memory);
}

} // namespace sp
