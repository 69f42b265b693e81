/* A chunk's rows in up to PANEL columns, held in shared memory, and the Householder steps on them. The whole
 * block must make each call.
 *
 * A panel's reflections I - V T V^H act on the chunk and on the panel's "head", the rows of the front that
 * cross its diagonal. If the head lies above the chunk, V is the identity there, and that part is not stored.
 * A Head gives those rows by the front's row and the tile's column: holds(i, j), load(i, j), store(i, j, v).
 */
#pragma once
#include "cuda/direct/fragment.cuh"
#include "cuda/qr/qr_plan.cuh"

namespace sp
{

template <class T>
class QrTile
{
  public:
    static constexpr int WARPS = 8, THREADS = WARPS * WARP, ROWS = chunk_rows(sizeof(Wide<T>));
    static_assert(PANEL == WARP && WARPS * 16 * GROUP == PANEL * PANEL,
                  "a lane has a column of the panel, and a warp has a fragment of its head");

    /* Column-major. With this padding, fragments of a matrix and of its transpose both avoid bank conflicts.
     */
    struct Memory {
        T tile[PANEL][ROWS + 4];
        T square[PANEL][PANEL + 4];
        union {
            struct {
                T v[PANEL][ROWS + 4];
                T t_adjoint[PANEL * (PANEL + 1) / 2];
            } staged;
            struct {
                T partial[2][WARPS][PANEL];
                T outcome[PANEL][PANEL]; /* by rows: R from the diagonal on, and V^H V before it */
                T tau[PANEL];
            } reducing;
        };
    };

    /* Begins as zeros. */
    __device__ QrTile(const Chunk &of, int ncols) : memory(*dynamic_shared<Memory>()), chunk(of), cols(ncols)
    {
        for (int k = threadIdx.x; k < PANEL * ROWS; k += THREADS)
            at(k % ROWS, k / ROWS) = T{};
        __syncthreads();
    }

    __device__ T &at(int i, int j) const { return memory.tile[j][i]; }

    /* Fetches a panel's reflections, which can overlap the wait for its head. */
    __device__ void stage(int panel, const T *reflections) const
    {
        const T *v = reflections + chunk.reflections_of(panel);
        int rows = chunk.rows.size(), width = chunk.width(panel);
#pragma unroll
        for (int j = warp(); j < PANEL; j += WARPS) {
            Span stored = {chunk.v_top(panel, j), j < width ? rows : 0};
            const T *column = v + chunk.v_column(panel, j);
#pragma unroll
            for (int i = lane(); i < ROWS; i += WARP)
                memory.staged.v[j][i] = stored.holds(i) ? column[i] : T{};
        }
        const T *t_adjoint = v + chunk.v_size(panel);
        for (int k = threadIdx.x, size = chunk.t_size(panel); k < size; k += THREADS)
            memory.staged.t_adjoint[k] = t_adjoint[k];
    }

    /* Multiplies by the staged reflections or their adjoint. A head within the chunk leaves it after the
     * adjoint, and enters it before the other. */
    template <bool ADJOINT, class Head>
    __device__ void reflect(int panel, Head head) const
    {
        bool within = chunk.has_diagonal(panel);
        int top = panel * PANEL - chunk.rows.begin;
        if (within && !ADJOINT)
            for_head(panel, head, [&](int i, int j) { at(top + i, j) = head.load(panel * PANEL + i, j); });
        __syncthreads();
        weigh<ADJOINT>(panel, head);
        int col = warp() % (PANEL / GROUP) * GROUP;
        for (int row = max(top, 0) + warp() / (PANEL / GROUP) * 16; row < chunk.rows.size() && col < cols;
             row += PANEL) {
            T c[4];
            for_fragment(row, col, [&](int k, int i, int j) { c[k] = at(i, j); });
            subtract(
                c, row, col, {0, PANEL}, [&](int i, int l) { return memory.staged.v[l][i]; },
                [&](int l, int j) { return memory.square[j][l]; });
            for_fragment(row, col, [&](int k, int i, int j) { at(i, j) = c[k]; });
        }
        __syncthreads();
        if (within && ADJOINT)
            for_head(panel, head, [&](int i, int j) { head.store(panel * PANEL + i, j, at(top + i, j)); });
    }

    /* The tile is the panel: finds its reflections, and leaves a triangle in the head. */
    template <class Head>
    __device__ void reduce(int panel, Head head, T *reflections) const
    {
        int rows = chunk.rows.size(), width = chunk.width(panel), first = panel * PANEL;
        bool within = chunk.has_diagonal(panel);
        for (int i = warp(); !within && i < width; i += WARPS)
            memory.square[i][lane()] = head.holds(first + i, lane()) ? head.load(first + i, lane()) : T{};
        T column[OWN_ROWS];
#pragma unroll
        for (int u = 0; u < OWN_ROWS; u++)
            column[u] = at(own_row(u), lane());
        for (int k = 0; k < width; k++)
            reduce_column(column, k, within ? first - chunk.rows.begin + k : -1);
#pragma unroll
        for (int u = 0; u < OWN_ROWS; u++)
            at(own_row(u), lane()) = column[u];
        __syncthreads();

        T *v = reflections + chunk.reflections_of(panel);
        for_head(panel, head, [&](int i, int j) { head.store(first + i, j, memory.reducing.outcome[i][j]); });
        for (int j = warp(); j < width; j += WARPS)
            for (int i = chunk.v_top(panel, j) + lane(); i < rows; i += WARP)
                v[chunk.v_column(panel, j) + i] = at(i, j);
        form_t(width, v + chunk.v_size(panel));
    }

  private:
    static constexpr int OWN_ROWS = ROWS / WARPS;
    __device__ static int own_row(int u)
    {
        return warp() * OWN_ROWS + u;
    }

    template <class Head, class Visit>
    __device__ static void for_head(int panel, Head head, Visit visit)
    {
        for (int i = warp(); i < PANEL; i += WARPS)
            if (head.holds(panel * PANEL + i, lane()))
                visit(i, lane());
    }

    /* Calls visit(k, i, j) for this lane's four entries of the 16 x 8 fragment at (row, col). */
    template <class Visit>
    __device__ static void for_fragment(int row, int col, Visit visit)
    {
#pragma unroll
        for (int k = 0; k < 4; k++)
            visit(k, row + lane() / 4 + k / 2 * 8, col + lane() % 4 * 2 + k % 2);
    }

    /* That fragment -= the sum over l of a(i, l) b(l, j). */
    template <class A, class B>
    __device__ static void subtract(T (&c)[4], int row, int col, Span depth, A a, B b)
    {
        constexpr int UNROLL = IS_SINGLE<T> ? 1 : 4;
#pragma unroll UNROLL
        for (int first = depth.begin; first < depth.end; first += GROUP) {
            auto left = read_left<T>(a, row, first);
            auto right = read_right<T>([=](int j, int l) { return conjugate(b(l, j)); }, col, first);
            subtract_product(c, left, right);
        }
    }

    /* Leaves T V^H C, or T^H V^H C, in the square, and takes it from a head that lies above. */
    template <bool ADJOINT, class Head>
    __device__ void weigh(int panel, Head head) const
    {
        int row = warp() / (PANEL / GROUP) * 16, col = warp() % (PANEL / GROUP) * GROUP;
        int first = panel * PANEL, width = chunk.width(panel);
        auto is_above = [&](int i, int j) { return !chunk.has_diagonal(panel) && head.holds(first + i, j); };
        auto t_adjoint = [&](int i, int j) {
            return j <= i && i < width ? memory.staged.t_adjoint[packed_column(width, j) + i] : T{};
        };
        T above[4], negated[4] = {}, weight[4] = {};
        for_fragment(row, col,
                     [&](int k, int i, int j) { above[k] = is_above(i, j) ? head.load(first + i, j) : T{}; });
        if (col < cols)
            subtract(
                negated, row, col, {max(first - chunk.rows.begin, 0), chunk.rows.size()},
                [&](int i, int l) { return conjugate(memory.staged.v[i][l]); },
                [&](int l, int j) { return at(l, j); });
        for_fragment(row, col, [&](int k, int i, int j) { memory.square[j][i] = negated[k] - above[k]; });
        __syncthreads();
        if (col < cols)
            subtract(
                weight, row, col, ADJOINT ? Span{0, row + 16} : Span{row, PANEL},
                [&](int i, int l) { return ADJOINT ? t_adjoint(i, l) : conjugate(t_adjoint(l, i)); },
                [&](int l, int j) { return memory.square[j][l]; });
        __syncthreads();
        for_fragment(row, col, [&](int k, int i, int j) {
            memory.square[j][i] = weight[k];
            if (is_above(i, j))
                head.store(first + i, j, above[k] - weight[k]);
        });
        __syncthreads();
    }

    /* One sum over the rows gives column k's norm, its products with the later columns, and those with the
     * earlier reflections. `diagonal` is the chunk's row that belongs to the head, or -1. */
    __device__ void reduce_column(T (&column)[OWN_ROWS], int k, int diagonal) const
    {
        /* A smaller sum of squares may have underflowed. */
        constexpr RealOf<T> NEGLIGIBLE = IS_SINGLE<T> ? 1e-30 : 1e-280;
        auto &work = memory.reducing;
        T x[OWN_ROWS], sum = {};
#pragma unroll
        for (int u = 0; u < OWN_ROWS; u++) {
            x[u] = shuffle(own_row(u) > diagonal ? column[u] : T{}, k);
            sum += conjugate(x[u]) * column[u];
            if (own_row(u) == diagonal)
                memory.square[k][lane()] = column[u];
        }
        work.partial[k % 2][warp()][lane()] = sum;
        __syncthreads();
        sum = T{};
#pragma unroll
        for (int w = 0; w < WARPS; w++)
            sum += work.partial[k % 2][w][lane()];
        T top = memory.square[k][lane()], alpha = shuffle(top, k), beta = alpha, tau = {}, scale = {};
        RealOf<T> square = real_part(shuffle(sum, k) + conjugate(alpha) * alpha);
        if (square > NEGLIGIBLE) {
            RealOf<T> inverse = -copysign(inverse_root(square), real_part(alpha));
            beta = T{square * inverse};
            tau = inverse * (beta - alpha);
            scale = reciprocal(alpha - beta);
        }
        T product = top + conjugate(scale) * sum, weight = lane() > k ? conjugate(tau) * product : T{};
#pragma unroll
        for (int u = 0; u < OWN_ROWS; u++) {
            T v = own_row(u) == diagonal ? T{1} : x[u] * scale;
            column[u] = lane() == k ? v : column[u] - v * weight;
        }
        if (warp() == k % WARPS)
            work.outcome[k][lane()] = lane() < k ? product : lane() == k ? beta : top - weight;
        if (threadIdx.x == 0)
            work.tau[k] = tau;
    }

    /* Column j of T^H depends on no other, and is shared by PARTS lanes. */
    __device__ void form_t(int width, T *t_adjoint) const
    {
        constexpr int PARTS = THREADS / PANEL;
        int j = threadIdx.x / PARTS, part = threadIdx.x % PARTS;
        T own[PANEL / PARTS] = {};
        for (int i = warp() * (WARP / PARTS); i < width; i++) {
            T sum = {};
#pragma unroll
            for (int u = 0; u < PANEL / PARTS; u++)
                sum += memory.reducing.outcome[i][part + u * PARTS] * own[u];
            for (int distance = 1; distance < PARTS; distance *= 2)
                sum += shuffle(sum, lane() ^ distance);
            T entry = conjugate(memory.reducing.tau[i]) * (i == j ? T{1} : -sum);
#pragma unroll
            for (int u = 0; u < PANEL / PARTS; u++)
                own[u] = part + u * PARTS == i ? entry : own[u];
            if (part == 0 && i >= j)
                t_adjoint[packed_column(width, j) + i] = entry;
        }
    }

    Memory &memory;
    const Chunk &chunk;
    int cols;
};

} // namespace sp
