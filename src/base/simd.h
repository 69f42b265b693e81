/* Code for the processor's vector instructions, chosen when the program runs. */
#pragma once

/* Compiles a function for several instruction sets; the loader picks the widest that the processor has. It
 * does so before ThreadSanitizer has started, which the instrumented choice would not survive. The second is
 * for code that names vectors of 256 bits, for which "avx512f" alone has no fused products. The third tells
 * whether the version that was picked has an instruction for fma(). */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define SP_VECTORIZED __attribute__((target_clones("avx512f", "fma", "default")))
#define SP_VECTORIZED_256 __attribute__((target_clones("fma", "default")))
#define SP_VECTORIZED_FUSES __builtin_cpu_supports("fma")
#else
#define SP_VECTORIZED
#define SP_VECTORIZED_256
#define SP_VECTORIZED_FUSES 0
#endif

/* For helpers of such a function, which take its instruction set only when inlined. */
#define SP_INLINE static inline __attribute__((always_inline))

/* For code that names the width of its vectors, and so has a version for each of these. */
typedef enum { SP_VECTORS_128, SP_VECTORS_256, SP_VECTORS_512 } sp_vectors;

sp_vectors sp_widest_vectors(void);
