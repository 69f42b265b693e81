/* A triangular solve with the whole tree. Going forward, a front passes vectors on its contribution rows up
 * to its parent, as the factorization passes an update matrix. Going backward, it reads its contribution
 * rows' part of X. Every value that a sweep writes is its own ready flag, so tasks wait for nothing but the
 * values that they need, and fetch their part of the factor before they do.
 *
 * This is what the sweeps of narrow.cuh and wide.cuh have in common. */
#pragma once
#include "cuda/direct/front.cuh"
#include "cuda/runtime/hardware.cuh"
#include "cuda/runtime/pending.cuh"

namespace sp
{

/* One pass over one side of the factors. Its diagonal blocks are triangles for Cholesky, and otherwise
 * inverses: see square.cuh. */
template <class T, Direction DIRECTION>
struct Sweep {
    DeviceTree tree;
    Relay relay;
    const T *arena;
    T *from;   /* by position; of no use afterwards */
    T *to;     /* likewise; pending at the launch */
    T *passed; /* row-major, by the relay's places; pending too */
    int64_t n;
    bool inverses;
    const uint8_t *signs;     /* applied on the way back, unless null */
    bool conjugate_stored[2]; /* whether entries are conjugated: where used as stored, and where transposed */

    __device__ int64_t position_of(const Front &front, int slot) const
    {
        return slot < front.pivots ? front.first + slot
                                   : tree.contribution[front.contribution_start + slot - front.pivots];
    }

    /* Of a contribution row, among the passed values. */
    __device__ int64_t destination_of(const Front &front, int slot) const
    {
        return relay.destination[front.contribution_start + slot - front.pivots];
    }

    __device__ bool is_negated(const Front &front, int pivot) const
    {
        return DIRECTION == BACKWARD && signs && signs[front.sign_byte(pivot)] >> pivot % SIGNS_IN_BYTE & 1;
    }

    /* The backward sweep reads the factor transposed. An inverse is stored the other way round. */
    template <bool INVERSE>
    static constexpr bool TRANSPOSED = (DIRECTION == BACKWARD) != INVERSE;

    /* The stored entry by which unknown j bears on unknown i. */
    template <bool INVERSE = false, class At>
    __device__ static T coupling(At at, int i, int j)
    {
        return TRANSPOSED<INVERSE> ? at(j, i) : at(i, j);
    }

    /* Such an entry as it is applied. */
    template <bool INVERSE = false>
    __device__ T applied(T entry) const
    {
        return conjugate_if(conjugate_stored[TRANSPOSED<INVERSE>], entry);
    }

    /* The stored block by which the unknowns `others` bear on `rows`. Both lie within one strip. */
    __device__ auto block_between(const Front &front, Span rows, Span others) const
    {
        int left = (DIRECTION == FORWARD ? others : rows).begin, ld = front.strip_ld(left);
        const T *block =
            arena + front.factor + front.column(left) + (DIRECTION == FORWARD ? rows : others).begin;
        return [=](int i, int j) { return block[j * ld + i]; };
    }

    /* The whole block asks for the diagonal block of a strip. */
    __device__ void prefetch_diagonal(const Front &front, Span rows) const
    {
        constexpr int SHARERS = BUNDLE * WARP / STRIP;
        if (int j = threadIdx.x / SHARERS; j < rows.size())
            prefetch(arena + front.factor + front.column(rows.begin + j) + rows.begin,
                     rows.size() * static_cast<int>(sizeof(T)), threadIdx.x % SHARERS, SHARERS);
    }

    __device__ static Span strip_of(int begin, int end) { return {begin, min(begin + STRIP, end)}; }

    /* The rows' unknowns depend on so many strips of others. */
    __device__ static int strips_before(const Front &front, int row)
    {
        if (DIRECTION == FORWARD)
            return row < front.pivots ? row / STRIP : front.strips();
        return pieces(front.contribution(), STRIP) + front.strips() - 1 - row / STRIP;
    }

    /* Those, in the order in which they become known. */
    __device__ static Span strip_before(const Front &front, int k)
    {
        if (DIRECTION == FORWARD)
            return strip_of(k * STRIP, front.pivots);
        int left = pieces(front.contribution(), STRIP) - 1 - k;
        return left >= 0 ? strip_of(front.pivots + left * STRIP, front.size)
                         : strip_of((front.strips() + left) * STRIP, front.pivots);
    }
};

} // namespace sp
