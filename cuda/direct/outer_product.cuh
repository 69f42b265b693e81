/* The matrix product that updates a tile in single precision, as a sum of outer products in registers.
 *
 * It keeps to plain multiply-adds: the tensor cores round their operands to 11 bits, and on a gaming card are
 * no faster. Each sum takes its terms one by one in the order of the columns, so its bits do not depend on
 * how a long product is cut into several. */
#pragma once
#include <algorithm>

#include "cuda/direct/operand.cuh"

namespace sp
{

/* A thread's part of a tile during the product. Fragments would take a load for every five multiplications,
 * so here a warp's lanes form a grid, and a lane's rows and columns come a vector at a time. */
template <class T>
struct OuterSums {
    using Shape = TileShape<T>;
    static constexpr int VECTOR = Shape::VECTOR, LANES_DOWN = 4, LANES_ACROSS = WARP / LANES_DOWN;
    static constexpr int HEIGHT = Shape::WARP_ROWS / LANES_DOWN, WIDTH = STRIP / LANES_ACROSS;

    /* The way back to fragments leads through shared memory, with half of the columns at a time. */
    static constexpr int HALF = STRIP / 2, HALF_LD = Shape::ROWS + VECTOR, SHARED_SCALARS = HALF * HALF_LD;

    T sum[HEIGHT][WIDTH];

    /* Where sum[i][j] lies in the tile. Lanes that differ in bit 1 have the same rows, and those that differ
     * in bit 0 the same columns, which halves the passes through shared memory that a vector's load takes. */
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

    /* A warp has the same rows in both layouts. Neighbouring rows change places on the way: the compiler
     * stores vectors, and would otherwise keep each sum in the same bank of registers as its left operand. */
    __device__ void add_to(T (&tile)[Shape::DOWN][Shape::ACROSS][4], T *shared) const
    {
#pragma unroll
        for (int half = 0; half < 2; half++) {
#pragma unroll
            for (int j = 0; j < WIDTH / 2; j++)
#pragma unroll
                for (int i = 0; i < HEIGHT; i++)
                    shared[col_of(j) * HALF_LD + row_of(i)] = sum[i ^ 1][half * WIDTH / 2 + j];
            __syncwarp();
#pragma unroll
            for (int n = 0; n < HALF / GROUP; n++)
#pragma unroll
                for (int u = 0; u < 4 * Shape::DOWN; u++) {
                    int row = Shape::row_of(u / 4, u % 4) ^ 1, col = n * GROUP + Shape::col_of(u % 4);
                    tile[u / 4][half * HALF / GROUP + n][u % 4] += shared[col * HALF_LD + row];
                }
            __syncthreads();
        }
    }
};

/* As Product, with a ring of stages in shared memory and two columns in registers. */
template <class T>
class OuterProduct
{
    using Shape = TileShape<T>;
    using Sums = OuterSums<T>;
    static constexpr int ROWS = Shape::ROWS, VECTOR = Shape::VECTOR, HEIGHT = Sums::HEIGHT,
                         WIDTH = Sums::WIDTH;

    struct alignas(16) Vector {
        T entry[VECTOR];
    };

    /* A stage has DEPTH columns, each of A and then of B. The threads that share one copy it a swath at a
     * time. */
    static constexpr int STAGES = 2, DEPTH = 64 / sizeof(T), STAGE_LD = ROWS + STRIP,
                         STAGE = DEPTH * STAGE_LD;
    static constexpr int SHARERS = Shape::THREADS / DEPTH, SWATH = SHARERS * VECTOR;

  public:
    static constexpr int shared_scalars(int) { return std::max(STAGES * STAGE, Sums::SHARED_SCALARS); }

    __device__ OuterProduct(Operand<T> first, Operand<T> second, int columns, T *shared,
                            const uint8_t *negated, bool conjugated)
        : ring(shared), a(first.from(my_row(), my_col())), b(second.from(my_row(), my_col())), depth(columns),
          conjugates(conjugated), signs(negated)
    {
    }

    /* Leaves shared memory free for other uses. */
    __device__ void subtract_from(Sums &sums)
    {
#pragma unroll
        for (int stage = 1; stage < STAGES; stage++) {
            if (stage > 1)
                advance_source();
            copy_stage();
            filling += STAGE;
        }
        receive_stage(is_negative(my_col()));
        load_column(0, 0);
#pragma unroll 1
        while (copied < depth + (STAGES - 2) * DEPTH)
            subtract_stage(sums);
        await_copies<0>();
        __syncthreads();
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

    __device__ void advance_source()
    {
        copied += DEPTH;
        a.advance(DEPTH, my_col(), copied);
        b.advance(DEPTH, my_col(), copied);
    }

    /* Whatever lies beyond the operands is copied as zeros. */
    __device__ void copy_stage() const
    {
        T *to = ring + filling + my_col() * STAGE_LD + my_row();
        bool in_range = copied + my_col() < depth;
#pragma unroll
        for (int i = 0; i < STAGE_LD; i += SWATH) {
            const Operand<T> &x = i < ROWS ? a : b;
            copy_async(to + i, x.first + i % ROWS, in_range && i % ROWS < x.rows ? 16 : 0);
        }
        commit_copies();
    }

    __device__ bool is_negative(int col) const
    {
        return signs && col < depth && signs[col / SIGNS_IN_BYTE] >> col % SIGNS_IN_BYTE & 1;
    }

    /* Waits for the stage that is read next. Each thread twists what it has copied of B itself. */
    __device__ void receive_stage(bool negative) const
    {
        await_copies<STAGES - 2>();
        if (negative || (IS_COMPLEX<T> && !conjugates)) {
            T *own = ring + reading + my_col() * STAGE_LD + my_row();
#pragma unroll
            for (int i = ROWS; i < STAGE_LD; i += SWATH) {
                Vector vector = *reinterpret_cast<Vector *>(own + i);
#pragma unroll
                for (int v = 0; v < VECTOR; v++)
                    vector.entry[v] = negate_if(negative, conjugate_if(!conjugates, vector.entry[v]));
                *reinterpret_cast<Vector *>(own + i) = vector;
            }
        }
        __syncthreads();
    }

    /* Column k of the stage, into one of the two sets of registers. */
    __device__ void load_column(int k, int set)
    {
        const T *column = ring + reading + k * STAGE_LD;
#pragma unroll
        for (int i = 0; i < HEIGHT; i += VECTOR)
            left[set][i / VECTOR] = *reinterpret_cast<const Vector *>(column + Sums::row_of(i));
#pragma unroll
        for (int j = 0; j < WIDTH; j += VECTOR)
            right[set][j / VECTOR] = *reinterpret_cast<const Vector *>(column + ROWS + Sums::col_of(j));
    }

    /* To and fro, so that each multiplication shares an operand with the one before. */
    __device__ void subtract_column(Sums &sums, int set) const
    {
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
#pragma unroll
            for (int step = 0; step < HEIGHT; step++) {
                int i = j % 2 ? HEIGHT - 1 - step : step;
                add_product(sums.sum[i][j], -left[set][i / VECTOR].entry[i % VECTOR],
                            conjugate(right[set][j / VECTOR].entry[j % VECTOR]));
            }
    }

    /* Refills the stage that was read before this one, and ends with the first column of the next. */
    __device__ void subtract_stage(Sums &sums)
    {
        advance_source();
        copy_stage();
        bool negative = is_negative(copied - (STAGES - 2) * DEPTH + my_col());
#pragma unroll
        for (int k = 0; k < DEPTH - 2; k += 2) {
            load_column(k + 1, 1);
            subtract_column(sums, 0);
            load_column(k + 2, 0);
            subtract_column(sums, 1);
        }
        load_column(DEPTH - 1, 1);
        subtract_column(sums, 0);
        filling = reading;
        reading = reading == (STAGES - 1) * STAGE ? 0 : reading + STAGE;
        receive_stage(negative);
        load_column(0, 0);
        subtract_column(sums, 1);
    }

    T *ring;
    Operand<T> a, b; /* from this thread's first entry of the stage that is being filled */
    int depth;
    bool conjugates;
    const uint8_t *signs;
    int copied = 0;               /* columns before that stage */
    int filling = 0, reading = 0; /* offsets of stages in the ring */
    Vector left[2][HEIGHT / VECTOR], right[2][WIDTH / VECTOR];
};

} // namespace sp
