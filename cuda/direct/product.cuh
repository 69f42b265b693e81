/* The matrix product that updates a tile in double precision, on the tensor cores. Nearly all the flops are
 * here. */
#pragma once
#include "cuda/direct/operand.cuh"

namespace sp
{

static_assert(SIGNS_IN_BYTE == GROUP, "a fragment takes its signs from one byte");

/* A B^H or a twist of it, by a whole block. With ADJOINT it is A^H that is stored, without strips. Operands
 * pass through a ring of stages in shared memory, then through a ring of fragments in registers. Copies and
 * loads are spread between the multiplications, in a loop without branches, so that one warp can keep its
 * tensor core busy. */
template <class T, bool ADJOINT = false>
class Product
{
    using Shape = TileShape<T>;
    static constexpr int ROWS = Shape::ROWS, DOWN = Shape::DOWN, ACROSS = Shape::ACROSS;

    /* A stage has DEPTH columns, each of A and then of B. With ADJOINT, the place of one of A's columns holds
     * ROWS_IN_LINE of its rows instead. */
    static constexpr int DEPTH = 128 / sizeof(T), STAGE_LD = ROWS + STRIP, STAGE = DEPTH * STAGE_LD;
    static constexpr int ROWS_IN_LINE = ROWS / DEPTH, ROW_SHARERS = DEPTH / Shape::VECTOR;

    /* sm_75 gives a block only 64 KiB of shared memory. */
    __host__ __device__ static constexpr int stages(int arch) { return arch < 800 ? 2 : 3; }

    /* The threads that share a column copy it a swath at a time. */
    static constexpr int SHARERS = Shape::THREADS / DEPTH, SWATH = SHARERS * Shape::VECTOR;
    static constexpr int SWATHS = (ROWS + STRIP) / SWATH;
    static_assert(ROWS_IN_LINE == 8 && SWATH * ROW_SHARERS == Shape::THREADS);

    /* A step multiplies by one fragment of the right operand, which was loaded AHEAD steps before. */
    static constexpr int STEPS = DEPTH / GROUP * ACROSS, AHEAD = 2;
    static constexpr int SWATHS_PER_STEP = 4;
    static_assert(SWATHS <= SWATHS_PER_STEP * (STEPS - AHEAD), "a stage's copies start before its barrier");

  public:
    static constexpr int shared_scalars(int arch) { return stages(arch) * STAGE; }

    /* `negated` has a bit for each of the columns, set where it counts negatively, and may be read 3 bytes
     * too far. Unless `conjugated`, the product is A B^T. */
    __device__ Product(Operand<T> first, Operand<T> second, int columns, T *shared,
                       const uint8_t *negated = nullptr, bool conjugated = true)
        : ring(shared), a(ADJOINT ? start_in_adjoint(first) : first.from(my_row(), my_col())),
          b(second.from(my_row(), my_col())), depth(columns), conjugates(conjugated), signs(negated),
          negatives(signs ? *signs : 0)
    {
    }

    /* Leaves shared memory free for other uses. */
    __device__ void subtract_from(T (&tile)[DOWN][ACROSS][4])
    {
        constexpr int STAGES = stages(SP_ARCH);
#pragma unroll
        for (int stage = 1; stage < STAGES; stage++) {
            if (stage > 1)
                advance_source();
            copy_swaths(0, SWATHS);
            commit_copies();
            filling += STAGE;
        }
        await_copies<STAGES - 2>();
        __syncthreads();
#pragma unroll
        for (int step = 0; step < AHEAD; step++)
            load_fragments(step);
#pragma unroll 1
        while (copied < depth + (STAGES - 2) * DEPTH)
            subtract_stage(tile);
        await_copies<0>();
        __syncthreads();
    }

  private:
    /* Where a column of a stage keeps a row: the four columns of a fragment fall into different banks. */
    __device__ static int swizzle(int row, int col)
    {
        return row ^ (col % 4 * 2 * Shape::VECTOR);
    }

    /* The same for the stage's rows under ADJOINT. */
    __device__ static int place_in_adjoint(int row, int col)
    {
        return row / ROWS_IN_LINE * STAGE_LD + row % ROWS_IN_LINE * DEPTH + (col ^ row * 4 % DEPTH);
    }

    /* The first entry of a stage that this thread copies. */
    __device__ static int my_row()
    {
        return threadIdx.x % SHARERS * Shape::VECTOR;
    }
    __device__ static int my_col()
    {
        return threadIdx.x / SHARERS;
    }
    __device__ static int my_adjoint_row()
    {
        return threadIdx.x / ROW_SHARERS;
    }
    __device__ static int my_adjoint_col()
    {
        return threadIdx.x % ROW_SHARERS * Shape::VECTOR;
    }

    /* What remains of an operand from that entry on. */
    __device__ static Operand<T> start_in_adjoint(Operand<T> x)
    {
        return {x.first + my_adjoint_row() * x.ld + my_adjoint_col(), x.ld, x.rows - my_adjoint_row()};
    }

    __device__ void advance_source()
    {
        copied += DEPTH;
        b.advance(DEPTH, my_col(), copied);
        if (ADJOINT)
            a.first += DEPTH;
        else
            a.advance(DEPTH, my_col(), copied);
    }

    /* Whatever lies beyond the operands is copied as zeros. */
    __device__ void copy_swaths(int first, int count) const
    {
        T *to = ring + filling + my_col() * STAGE_LD + swizzle(my_row(), my_col());
        T *to_adjoint = ring + filling + place_in_adjoint(my_adjoint_row(), my_adjoint_col());
        bool in_range = copied + my_col() < depth;
        int adjoint_bytes = sizeof(T) * min(max(depth - copied - my_adjoint_col(), 0), Shape::VECTOR);
#pragma unroll
        for (int i = first * SWATH; i < min(first + count, SWATHS) * SWATH; i += SWATH)
            if (i >= ROWS)
                copy_async(to + i, b.first + (i - ROWS), in_range && i - ROWS < b.rows ? 16 : 0);
            else if (ADJOINT)
                copy_async(to_adjoint + i / ROWS_IN_LINE * STAGE_LD, a.first + int64_t{i} * a.ld,
                           i < a.rows ? adjoint_bytes : 0);
            else
                copy_async(to + i, a.first + i, in_range && i < a.rows ? 16 : 0);
    }

    __device__ void load_fragments(int step)
    {
        int col = lane() % 4, n = step % ACROSS, left = step / ACROSS * GROUP;
        const T *column = ring + reading + (left + col) * STAGE_LD;
        auto entry = [&](int fragment, int half, int k) {
            return column[4 * k * STAGE_LD + 16 * fragment + swizzle(8 * half + lane() / 4, col)];
        };
        auto adjoint_entry = [&](int fragment, int half, int k) {
            const T *line = ring + reading + (2 * fragment + half) * STAGE_LD;
            return conjugate(line[place_in_adjoint(lane() / 4, left + 4 * k + col)]);
        };
        if (n == 0)
#pragma unroll
            for (int i = 0; i < 4 * DOWN; i++)
                next_left[i / 4][i % 4] = ADJOINT ? adjoint_entry(warp() * DOWN + i / 4, i % 2, i % 4 / 2)
                                                  : entry(warp() * DOWN + i / 4, i % 2, i % 4 / 2);
#pragma unroll
        for (int k = 0; k < 2; k++)
            right[step % AHEAD][k] = entry(ROWS / 16 + n / 2, n % 2, k);
    }

    /* Signs the fragments of the next group of columns, and fetches the signs of the one after. */
    __device__ void take_left(T (&left)[DOWN][4])
    {
#pragma unroll
        for (int i = 0; i < 4 * DOWN; i++)
            left[i / 4][i % 4] =
                negate_if(negatives >> (lane() % 4 + i % 4 / 2 * 4) & 1, next_left[i / 4][i % 4]);
        if (signs)
            negatives = *++signs;
    }

    /* Refills the stage that was read before this one, and ends with the first fragments of the next. */
    __device__ void subtract_stage(T (&tile)[DOWN][ACROSS][4])
    {
        constexpr int STAGES = stages(SP_ARCH);
        T left[DOWN][4];
        advance_source();
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            if (step % ACROSS == 0)
                take_left(left);
            const T(&pair)[2] = right[step % AHEAD];
#pragma unroll
            for (int m = 0; m < DOWN; m++)
                subtract_product(tile[m][step % ACROSS], left[m],
                                 {conjugate_if(!conjugates, pair[0]), conjugate_if(!conjugates, pair[1])});
            copy_swaths(step * SWATHS_PER_STEP, SWATHS_PER_STEP);
            if (step + AHEAD == STEPS) {
                commit_copies();
                await_copies<STAGES - 2>();
                __syncthreads();
                filling = reading;
                reading = reading == (STAGES - 1) * STAGE ? 0 : reading + STAGE;
            }
            load_fragments((step + AHEAD) % STEPS);
        }
    }

    T *ring;
    Operand<T> a, b; /* from this thread's first entry of the stage that is being filled */
    int depth;
    bool conjugates;
    const uint8_t *signs;
    unsigned negatives;           /* among the columns in next_left */
    int copied = 0;               /* columns before that stage */
    int filling = 0, reading = 0; /* offsets of stages in the ring */
    T next_left[DOWN][4], right[AHEAD][2];
};

} // namespace sp
