/* The matrix product that updates a tile in single precision, as a sum of outer products in registers.
 *
 * It keeps to plain multiply-adds: the tensor cores round their operands to 11 bits, and on a gaming card are
 * no faster. Each entry takes its terms one by one in the order of the columns, so its bits do not depend on
 * how a long product is cut into several. */
#pragma once
#include <algorithm>

#include "cuda/direct/operand.cuh"

namespace sp
{

/* As Product. The operands pass through registers into two stages in shared memory, which is as quick on
 * sm_75 as on cards that copy asynchronously, and lets the signs be applied on the way. */
template <class T>
class OuterProduct
{
    using Shape = TileShape<T>;
    static constexpr int ROWS = Shape::ROWS, VECTOR = Shape::VECTOR;
    using Fragments = T[Shape::DOWN][Shape::ACROSS][4];

    struct alignas(16) Vector {
        T entry[VECTOR];
    };

    /* A stage has DEPTH columns, each of A and then of B. The threads that share one copy it a swath at a
     * time. */
#ifndef XDEPTH
#define XDEPTH 64
#endif
    static constexpr int DEPTH = XDEPTH / sizeof(T), STAGE_LD = ROWS + STRIP, STAGE = DEPTH * STAGE_LD;
    static constexpr int SHARERS = Shape::THREADS / DEPTH, SWATH = SHARERS * VECTOR,
                         SWATHS = STAGE_LD / SWATH;

    /* Fragments would take a load for every five multiplications. So for the product a warp's lanes form a
     * grid, and each has HEIGHT x WIDTH sums, whose rows and columns come a vector at a time. */
    static constexpr int LANES_DOWN = 4, LANES_ACROSS = WARP / LANES_DOWN;
    static constexpr int HEIGHT = Shape::WARP_ROWS / LANES_DOWN, WIDTH = STRIP / LANES_ACROSS;

    /* The tile changes between the two layouts in shared memory, half of its columns at a time. */
    static constexpr int HALF = STRIP / 2, HALF_LD = ROWS + VECTOR;

  public:
    static constexpr int shared_scalars(int)
    {
        return std::max(2 * STAGE, HALF * HALF_LD);
    }

    __device__ OuterProduct(Operand<T> first, Operand<T> second, int columns, T *shared,
                            const uint8_t *negated, bool conjugated)
        : memory(shared), a(first.from(my_row(), my_col())), b(second.from(my_row(), my_col())),
          depth(columns), conjugates(conjugated), signs(negated)
    {
    }

    /* Leaves shared memory free for other uses. */
    __device__ void subtract_from(Fragments &tile)
    {
        fetch_stage();
        rearrange<true>(tile);
        store_stage();
        load_column(0);
#pragma unroll 1
        while (fetched < depth)
            subtract_stage();
        __syncthreads();
        rearrange<false>(tile);
    }

  private:
    /* The first entry of a stage that this thread copies. */
    __device__ static int my_row()
    {
        return threadIdx.x % SHARERS * VECTOR;
    }
    __device__ static int my_col()
    {
        return threadIdx.x / SHARERS;
    }

    /* Where sum[i][j] lies in the tile. Lanes that differ in bit 1 read the same vectors of A, and those that
     * differ in bit 0 the same of B, which halves the passes through shared memory that a load takes. */
    __device__ static int row_of(int i)
    {
        int down = (lane() & 1) | (lane() >> 1 & 2);
        return warp() * Shape::WARP_ROWS + (i / VECTOR * LANES_DOWN + down) * VECTOR + i % VECTOR;
    }
    __device__ static int col_of(int j)
    {
        int across = (lane() >> 1 & 1) | (lane() >> 2 & 6);
        return (j / VECTOR * LANES_ACROSS + across) * VECTOR + j % VECTOR;
    }

    /* From fragments to sums, or back. A warp has the same rows in both. */
    template <bool INWARD>
    __device__ void rearrange(Fragments &tile)
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
            INWARD ? move_fragments<true>(tile, half) : move_sums<true>(half);
            __syncwarp();
            INWARD ? move_sums<false>(half) : move_fragments<false>(tile, half);
            __syncthreads();
        }
    }

    template <bool STORE>
    __device__ void move(T &held, int row, int col) const
    {
        if (STORE)
            memory[col * HALF_LD + row] = held;
        else
            held = memory[col * HALF_LD + row];
    }

    template <bool STORE>
    __device__ void move_fragments(Fragments &tile, int half) const
    {
#pragma unroll
        for (int n = 0; n < HALF / GROUP; n++)
#pragma unroll
            for (int u = 0; u < 4 * Shape::DOWN; u++)
                move<STORE>(tile[u / 4][half * HALF / GROUP + n][u % 4], Shape::row_of(u / 4, u % 4),
                            n * GROUP + Shape::col_of(u % 4));
    }

    template <bool STORE>
    __device__ void move_sums(int half)
    {
#pragma unroll
        for (int j = 0; j < WIDTH / 2; j++)
#pragma unroll
            for (int i = 0; i < HEIGHT; i++)
                move<STORE>(sum[i][half * WIDTH / 2 + j], row_of(i), col_of(j));
    }

    /* Columns beyond the operands are zeros. */
    __device__ void fetch_stage()
    {
        bool in_range = fetched + my_col() < depth;
#pragma unroll
        for (int s = 0; s < SWATHS; s++) {
            const Operand<T> &x = s * SWATH < ROWS ? a : b;
            int row = s * SWATH % ROWS;
            swath[s] = in_range && row < x.rows ? *reinterpret_cast<const Vector *>(x.first + row) : Vector{};
        }
        negatives = signs && in_range ? signs[(fetched + my_col()) / SIGNS_IN_BYTE] : 0;
    }

    /* Into the stage that is not being read, which then is. */
    __device__ void store_stage()
    {
        reading = STAGE - reading;
        bool negative = negatives >> (fetched + my_col()) % SIGNS_IN_BYTE & 1;
#pragma unroll
        for (int s = 0; s < SWATHS; s++) {
            if (s * SWATH >= ROWS)
#pragma unroll
                for (int v = 0; v < VECTOR; v++)
                    swath[s].entry[v] = negate_if(negative, conjugate_if(!conjugates, swath[s].entry[v]));
            *reinterpret_cast<Vector *>(memory + reading + my_col() * STAGE_LD + s * SWATH + my_row()) =
                swath[s];
        }
        __syncthreads();
    }

    __device__ void load_column(int k)
    {
        const T *column = memory + reading + k * STAGE_LD;
#pragma unroll
        for (int i = 0; i < HEIGHT; i += VECTOR)
            left[k % 2][i / VECTOR] = *reinterpret_cast<const Vector *>(column + row_of(i));
#pragma unroll
        for (int j = 0; j < WIDTH; j += VECTOR)
            right[k % 2][j / VECTOR] = *reinterpret_cast<const Vector *>(column + ROWS + col_of(j));
    }

    /* To and fro, so that each multiplication shares an operand with the one before. */
    __device__ void subtract_column(int k)
    {
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
#pragma unroll
            for (int step = 0; step < HEIGHT; step++) {
                int i = j % 2 ? HEIGHT - 1 - step : step;
                add_product(sum[i][j], -left[k % 2][i / VECTOR].entry[i % VECTOR],
                            conjugate(right[k % 2][j / VECTOR].entry[j % VECTOR]));
            }
    }

    /* Fetches the next stage meanwhile, and ends with its first column. */
    __device__ void subtract_stage()
    {
        fetched += DEPTH;
        a.advance(DEPTH, my_col(), fetched);
        b.advance(DEPTH, my_col(), fetched);
        fetch_stage();
#pragma unroll
        for (int k = 0; k < DEPTH; k++) {
            if (k == DEPTH - 1)
                store_stage();
            load_column((k + 1) % DEPTH);
            subtract_column(k);
        }
    }

    T *memory;
    Operand<T> a, b; /* from this thread's first entry of the stage that was fetched last */
    int depth;
    bool conjugates;
    const uint8_t *signs;
    int fetched = 0;    /* columns before that stage */
    int reading = 0;    /* the offset of a stage in shared memory */
    unsigned negatives; /* the byte with the sign of the swaths' column */
    Vector swath[SWATHS], left[2][HEIGHT / VECTOR], right[2][WIDTH / VECTOR];
    T sum[HEIGHT][WIDTH];
};

} // namespace sp
