/* Elimination with complete pivoting, in a square of at most STRIP rows in shared memory.
 *
 * Nothing is interchanged. Gauss-Jordan steps build the inverse of each side's diagonal block as they go, and
 * that is stored in place of the block: with P = F^-* there, the rows below are a product with P, and so is a
 * solve. The order of the pivots and their pairs are then hidden in P. Complete pivoting keeps the block well
 * conditioned but for the scale of its columns, which is what makes an explicit inverse safe. */
#pragma once
#include "cuda/direct/problem.cuh"
#include "cuda/runtime/hardware.cuh"

namespace sp
{

/* The entries of E are at most about 1, so a pivot below NEGLIGIBLE is rounding error. Its replacement
 * balances the change in E against the growth that follows. */
template <class T>
constexpr RealOf<T> NEGLIGIBLE = IS_SINGLE<T> ? 0x1p-20 : 0x1p-48;
template <class T>
constexpr RealOf<T> REPLACEMENT = IS_SINGLE<T> ? 0x1p-12 : 0x1p-26;

template <class T>
struct Square {
    static constexpr int LD = STRIP + 1, VECTORS = 4 * STRIP;
    static constexpr int scalars(int cols) { return VECTORS + cols * LD; }
    static constexpr int SCALARS = VECTORS + STRIP * LD;
    T *data;

    /* Row STRIP is spare. */
    __device__ T &operator()(int i, int j) const { return data[VECTORS + j * LD + i]; }

    /* A step subtracts column(q) row(q)^T for each of its one or two pivots q. */
    __device__ T *column(int q) const { return data + STRIP * q; }
    __device__ T *row(int q) const { return column(2 + q); }
};

/* The first STRIP threads each look after one row and one column. */
template <class T, int THREADS>
class SquareElimination
{
  public:
    /* The square holds `size` rows and columns of the front, from those of the strip at `first` on. */
    __device__ SquareElimination(const Problem<T> &of, const Front &in, int first, int size, Square<T> square)
        : problem(of), front(in), a(square), left(first), order(size), pivots(min(in.pivots - first, STRIP)),
          ld(in.strip_ld(first)), my_row(in.factor + in.column(first) + first + me()),
          open_columns(~0ULL >> (STRIP - pivots)), open_rows(open_columns)
    {
        row_pivot = column_pivot = me() < pivots ? OPEN : me();
    }

    /* Stores those rows of the strip, and leaves the Schur complement. The whole block calls, and sees it. */
    __device__ void run()
    {
        if (problem.sides == 1)
            mirror_lower_triangle();
        unsigned best = best_of_block(subtract<0>());
        while (done < pivots) {
            int r = best / STRIP % STRIP, c = best % STRIP, rank = 1;
            if (problem.sides == 2) {
                take_entry(r, c);
            } else if (r == c || best < size_bits(T{NEGLIGIBLE<T>})) {
                take_diagonal(r);
            } else {
                take_pair(r, c);
                rank = 2;
            }
            __syncthreads();
            for (int q = 0; q < rank; q++)
                store_column(q);
            done += rank;
            best = best_of_block(rank == 1 ? subtract<1>() : subtract<2>());
        }
        store_signs();
    }

  private:
    static constexpr int OPEN = -1;

    __device__ static int me() { return threadIdx.x % STRIP; }
    __device__ bool leads() const { return threadIdx.x < order; }
    __device__ T mirror(T x) const { return conjugate_if(problem.conjugates, x); }
    __device__ T diagonal(int i) const { return problem.conjugates ? T{real_part(a(i, i))} : a(i, i); }

    __device__ void mirror_lower_triangle() const
    {
        for (int j = threadIdx.x / STRIP; j < me() && me() < order; j += THREADS / STRIP)
            a(j, me()) = mirror(a(me(), j));
        __syncthreads();
    }

    /* An entry's merit has the leading bits of its size, and in the others its place, i * STRIP + j. */
    __device__ static unsigned size_bits(T entry)
    {
        constexpr int LEADING = INT32_MAX & -(STRIP * STRIP);
        if constexpr (IS_SINGLE<T>)
            return __float_as_int(magnitude(entry)) & LEADING;
        else
            return __double2hiint(magnitude(entry)) & LEADING;
    }

    __device__ static unsigned best_of_block(unsigned best)
    {
        __shared__ unsigned of_warp[THREADS / WARP];
        best = max_over_warp(best);
        if (lane() == 0)
            of_warp[warp()] = best;
        __syncthreads();
        for (unsigned other : of_warp)
            best = max(best, other);
        return best;
    }

    /* Updates the whole square, and returns the best merit among this thread's candidates for a pivot. The
     * diagonal counts double, so a pair is taken only where it is far from singular (Bunch and Parlett). */
    template <int RANK>
    __device__ unsigned subtract() const
    {
        constexpr int SHARERS = THREADS / STRIP;
        /* Columns whose loads are started together. */
        constexpr int UNROLL = (SHARERS == 2 ? 128 : 64) / sizeof(Wide<T>);
        constexpr unsigned DOUBLED = 1 << (IS_SINGLE<T> ? 23 : 20); /* one in the exponent */
        int i = me(), share = threadIdx.x / STRIP;
        if (i >= order)
            return 0;
        T factor[2] = {RANK > 0 ? a.column(0)[i] : T{}, RANK > 1 ? a.column(1)[i] : T{}};
        unsigned best = 0;
        for (int first = share * UNROLL; first < order; first += SHARERS * UNROLL) {
            T entry[UNROLL];
#pragma unroll
            for (int b = 0; b < UNROLL; b++) {
                entry[b] = a(i, first + b);
                if (RANK > 0)
                    entry[b] -= factor[0] * a.row(0)[first + b];
                if (RANK > 1)
                    entry[b] -= factor[1] * a.row(1)[first + b];
            }
            auto open = static_cast<unsigned>(open_columns >> first) & ((1 << UNROLL) - 1);
            unsigned of_batch = 0;
#pragma unroll
            for (int b = 0; b < UNROLL; b++) {
                a(i, first + b) = entry[b];
                if (open >> b & 1)
                    of_batch = max(of_batch, size_bits(entry[b]) | b);
            }
            if (open)
                best = max(best, of_batch + i * STRIP + first);
        }
        if (i / UNROLL % SHARERS == share && open_columns >> i & 1)
            best = max(best, size_bits(a(i, i)) + DOUBLED + i * STRIP + i);
        return row_pivot == OPEN ? best : 0;
    }

    __device__ T usable(T pivot)
    {
        if (magnitude(pivot) >= NEGLIGIBLE<T>)
            return pivot;
        perturbed++;
        return T{real_part(pivot) < 0 ? -REPLACEMENT<T> : REPLACEMENT<T>};
    }

    __device__ void close(int r, int c)
    {
        open_columns &= ~(1ULL << c);
        row_pivot = me() == r ? c : row_pivot;
        column_pivot = me() == c ? r : column_pivot;
    }

    __device__ void record_pivot(int q, T pivot) const
    {
        if (threadIdx.x == THREADS - 1)
            problem.pivots[front.first + left + done + q] = pivot;
    }

    /* LU. The pivot's row and column start afresh as those of the inverses. The pivot is recorded with the
     * sign of its cofactor among the open rows and columns. */
    __device__ void take_entry(int r, int c)
    {
        T pivot = usable(a(r, c)), inverse = reciprocal(pivot);
        record_pivot(
            0, negate_if(__popcll((open_rows & ((1ULL << r) - 1)) ^ (open_columns & ((1ULL << c) - 1))) & 1,
                         pivot));
        open_rows &= ~(1ULL << r);
        close(r, c);
        if (!leads())
            return;
        a.column(0)[me()] = me() == r ? inverse : take(a(me(), c)) * inverse;
        a.row(0)[me()] = me() == c ? T{1} : take(a(r, me()));
    }

    __device__ static T take(T &entry)
    {
        T value = entry;
        entry = T{};
        return value;
    }

    /* LDL: sets the step's vectors q from a combination of columns whose own entry would be `pivot`. */
    __device__ void normalize(int q, T combination, T pivot)
    {
        bool negative = problem.conjugates && real_part(pivot) < 0;
        negatives |= uint64_t{negative} << (done + q);
        record_pivot(q, real_if(problem.conjugates, pivot));
        if (!leads())
            return;
        T scaled = problem.conjugates ? inverse_root(fabs(real_part(pivot))) * combination
                                      : inverse_root(pivot) * combination;
        a.column(q)[me()] = scaled;
        a.row(q)[me()] = negate_if(negative, mirror(scaled));
    }

    __device__ void take_diagonal(int r)
    {
        close(r, r);
        normalize(0, leads() && me() != r ? a(me(), r) : T{1}, usable(diagonal(r)));
        if (leads() && me() != r)
            a(r, me()) = T{};
    }

    /* Column r plus a turn of column c has a large diagonal entry, and so has c once that is eliminated. */
    __device__ void take_pair(int r, int c)
    {
        close(r, r);
        close(c, c);
        T across = a(r, c), turn = problem.conjugates ? 1 / modulus(across) * conjugate(across) : T{1};
        T coupling = across + mirror(turn) * diagonal(c);
        T first_pivot = diagonal(r) + turn * across + mirror(turn * coupling);
        T multiplier = coupling * reciprocal(first_pivot);

        T in_r = me() == r ? T{1} : T{}, in_c = me() == c ? T{1} : T{};
        if (leads() && me() != r && me() != c) {
            in_r = a(me(), r);
            in_c = a(me(), c);
            a(r, me()) = a(c, me()) = T{};
        }
        T combined = in_r + turn * in_c;
        normalize(0, combined, first_pivot);
        normalize(1, in_c - multiplier * combined, diagonal(c) - mirror(coupling) * multiplier);
    }

    __device__ void store_column(int q) const
    {
        if (!leads())
            return;
        int64_t at = my_row + (done + q) * ld;
        const T *column = a.column(q), *row = a.row(q);
        if (me() >= pivots) {
            problem.lower.arena[at] = problem.sides == 2 ? column[me()] : mirror(row[me()]);
            if (problem.sides == 2)
                problem.upper.arena[at] = row[me()];
            return;
        }
        problem.upper.arena[at] = column_pivot == OPEN ? T{} : column[column_pivot];
        if (problem.sides == 2)
            problem.lower.arena[at] = row_pivot == OPEN ? T{} : row[row_pivot];
    }

    __device__ void store_signs() const
    {
        if (int col = threadIdx.x * SIGNS_IN_BYTE; col < pivots)
            problem.signs[front.sign_byte(left + col)] = static_cast<uint8_t>(negatives >> col);
        if (threadIdx.x == 0 && negatives)
            atomicAdd(&problem.tally->negative, __popcll(negatives));
        if (threadIdx.x == 0 && perturbed)
            atomicAdd(&problem.tally->perturbed, perturbed);
    }

    const Problem<T> &problem;
    const Front &front;
    Square<T> a;
    int left, order, pivots, ld;
    int64_t my_row; /* where it begins in an arena */
    int done = 0, perturbed = 0;
    uint64_t open_columns, open_rows, negatives = 0;
    int row_pivot;    /* the column that this thread's row was eliminated with, or OPEN */
    int column_pivot; /* the other way round */
};

} // namespace sp
