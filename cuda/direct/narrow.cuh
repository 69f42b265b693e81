/* The sweep for a few right-hand sides, which are stored by columns. The lanes share out the rows. */
#pragma once
#include "cuda/direct/sweep.cuh"

namespace sp
{

template <class T, int COLUMNS, Direction DIRECTION>
struct NarrowSweep : Sweep<T, DIRECTION> {
    using Base = Sweep<T, DIRECTION>;
    using Base::relay, Base::arena, Base::from, Base::to, Base::passed, Base::n, Base::inverses;

    static constexpr int PARTS = 4; /* lanes that share one entry of a product */
    static constexpr int THREADS = STRIP * PARTS, PER_LANE = STRIP / WARP;
    static_assert(SMALL_FRONT <= STRIP, "a warp solves a small front like a diagonal block");
    static_assert(THREADS == BUNDLE * WARP && COLUMNS <= PARTS);
    using Vectors = T[COLUMNS][STRIP];

    /* A sweep mostly waits for memory, so as many blocks share a multiprocessor as its registers allow. */
    static constexpr bool IS_LIGHT = sizeof(T) == sizeof(float) && COLUMNS <= 2;
    static constexpr int MOST_BLOCKS = SP_ARCH < 800 ? 4 : 5; /* sm_75 has only 1,024 threads */
    static constexpr int BLOCKS = IS_LIGHT                                      ? MOST_BLOCKS
                                  : sizeof(T) <= sizeof(double) && COLUMNS <= 2 ? 3
                                                                                : 2;

    /* Posts value(r) for each column r. */
    template <class Value>
    __device__ void deliver(const Front &front, int slot, Value value) const
    {
        bool is_passed = DIRECTION == FORWARD && slot >= front.pivots;
        int64_t at = is_passed ? Base::destination_of(front, slot) : front.first + slot;
#pragma unroll
        for (int r = 0; r < COLUMNS; r++)
            post(is_passed ? passed + at * COLUMNS + r : to + r * n + at, value(r));
    }

    /* Adds what the children have passed to this lane's rows. */
    __device__ void add_arrivals(const Front &front, Span rows, T (&sum)[PER_LANE][COLUMNS]) const
    {
        constexpr int UNROLL = PARTS / COLUMNS;
        const int *arrivals = relay.arrivals + front.slots_before() + rows.begin;
        Span left[PER_LANE];
        int most = 0;
#pragma unroll
        for (int u = 0; u < PER_LANE; u++) {
            int i = lane() + u * WARP;
            left[u] = i < rows.size() ? Span{arrivals[i], arrivals[i + 1]} : Span{0, 0};
            most = max(most, left[u].size());
        }
        int first_passed = max(rows.begin, front.pivots);
        prefetch(relay.destination + front.contribution_start + first_passed - front.pivots,
                 (rows.end - first_passed) * static_cast<int>(sizeof(int)), lane(), WARP);
        for (int done = 0; done < most; done += UNROLL) {
            const T *place[UNROLL * PER_LANE];
            T value[UNROLL * PER_LANE][COLUMNS];
#pragma unroll
            for (int k = 0; k < UNROLL * PER_LANE; k++) {
                Span own = left[k % PER_LANE];
                int next = done + k / PER_LANE;
                place[k] = next < own.size() ? passed + int64_t{own.begin + next} * COLUMNS : nullptr;
            }
            wait_for_all(place, 1, value);
#pragma unroll
            for (int k = 0; k < UNROLL * PER_LANE; k++)
                for (int r = 0; r < COLUMNS; r++)
                    sum[k % PER_LANE][r] += value[k][r];
        }
    }

    /* Takes the ancestors' unknowns for this lane's contribution rows. */
    __device__ void take_unknowns(const Front &front, Span rows, T (&into)[PER_LANE][COLUMNS]) const
    {
        const T *place[PER_LANE];
        T value[PER_LANE][COLUMNS];
#pragma unroll
        for (int u = 0; u < PER_LANE; u++) {
            int slot = rows.begin + lane() + u * WARP;
            place[u] =
                Span{front.pivots, rows.end}.holds(slot) ? to + Base::position_of(front, slot) : nullptr;
        }
        wait_for_all(place, n, value);
#pragma unroll
        for (int u = 0; u < PER_LANE; u++)
            for (int r = 0; r < COLUMNS; r++)
                into[u][r] = place[u] ? value[u][r] : into[u][r];
    }

    /* A warp collects the right-hand sides for some of a front's rows. */
    __device__ void gather(const Front &front, Span rows, Vectors &v) const
    {
        T own[PER_LANE][COLUMNS];
#pragma unroll
        for (int u = 0; u < PER_LANE; u++) {
            int i = lane() + u * WARP, slot = rows.begin + i;
            bool is_pivot = slot < min(rows.end, front.pivots);
            bool negative = is_pivot && Base::is_negated(front, slot);
            for (int r = 0; r < COLUMNS; r++)
                own[u][r] = is_pivot ? negate_if(negative, from[r * n + front.first + slot]) : T{};
        }
        if (DIRECTION == FORWARD)
            add_arrivals(front, rows, own);
        else
            take_unknowns(front, rows, own);
#pragma unroll
        for (int u = 0; u < PER_LANE; u++)
            for (int r = 0; r < COLUMNS; r++)
                v[r][lane() + u * WARP] = own[u][r];
        __syncwarp();
    }

    /* What an unknown contributes through a coupling. */
    template <bool INVERSE = false>
    __device__ T through(T entry, T unknown) const
    {
        return Base::template applied<INVERSE>(entry) * unknown;
    }

    /* A warp substitutes in v, with the trapezoid at(i, j) of the given rows, whose first `pivots` are on
     * its diagonal, and delivers the outcome. Going backward it must be a triangle. A WHOLE strip is
     * unrolled, so that all its addresses are constants. */
    template <bool WHOLE = false, class At>
    __device__ void substitute(const Front &front, Span rows, int pivots, At at, const Vectors &v) const
    {
        constexpr int UNROLL = 64 / sizeof(Wide<T>); /* steps whose loads are started together */
        constexpr int BATCHES = WHOLE ? STRIP / UNROLL : 1;
        int steps = WHOLE ? STRIP : pivots, results = WHOLE ? STRIP : rows.size();
        auto unknown = [&](int step) { return DIRECTION == FORWARD ? step : steps - 1 - step; };
        T value[PER_LANE][COLUMNS];
        RealOf<T> scale[PER_LANE];
#pragma unroll
        for (int u = 0; u < PER_LANE; u++) {
            int i = lane() + u * WARP;
            scale[u] = i < pivots ? 1 / real_part(at(i, i)) : 1;
            for (int r = 0; r < COLUMNS; r++)
                value[u][r] = v[r][i];
        }
#pragma unroll BATCHES
        for (int first = 0; first < steps; first += UNROLL) {
            T l[UNROLL][PER_LANE];
#pragma unroll
            for (int b = 0; b < UNROLL; b++)
#pragma unroll
                for (int u = 0; u < PER_LANE; u++) {
                    int i = lane() + u * WARP, j = unknown(first + b);
                    bool later = DIRECTION == FORWARD ? i > j : i < j;
                    l[b][u] = first + b < steps && later && i < results ? Base::coupling(at, i, j) : T{};
                }
#pragma unroll
            for (int b = 0; b < UNROLL; b++)
#pragma unroll
                for (int r = 0; r < COLUMNS; r++) {
                    int j = unknown(first + b) & (STRIP - 1);
                    T solved = shuffle(j < WARP ? scale[0] * value[0][r] : scale[1] * value[1][r], j % WARP);
#pragma unroll
                    for (int u = 0; u < PER_LANE; u++)
                        value[u][r] -= through(l[b][u], solved);
                }
        }
#pragma unroll
        for (int u = 0; u < PER_LANE; u++)
            if (int i = lane() + u * WARP; i < results)
                deliver(front, rows.begin + i, [&](int r) { return scale[u] * value[u][r]; });
    }

    /* A warp sets v(rows) to the couplings times v(others) for an inverse, and else subtracts that. */
    template <bool INVERSE, class At>
    __device__ void multiply(At at, Span rows, Span others, Vectors &v) const
    {
        constexpr int UNROLL = 64 / sizeof(Wide<T>); /* columns whose loads are started together */
        T sum[PER_LANE][COLUMNS] = {};
        for (int first = others.begin; first < others.end; first += UNROLL) {
            T l[UNROLL][PER_LANE];
#pragma unroll
            for (int b = 0; b < UNROLL; b++)
#pragma unroll
                for (int u = 0; u < PER_LANE; u++) {
                    int i = rows.begin + lane() + u * WARP;
                    l[b][u] = i < rows.end && first + b < others.end
                                  ? Base::template coupling<INVERSE>(at, i, first + b)
                                  : T{};
                }
#pragma unroll
            for (int b = 0; b < UNROLL; b++)
#pragma unroll
                for (int r = 0; r < COLUMNS; r++) {
                    T known = first + b < others.end ? v[r][first + b] : T{};
#pragma unroll
                    for (int u = 0; u < PER_LANE; u++)
                        sum[u][r] += through<INVERSE>(l[b][u], known);
                }
        }
        __syncwarp();
#pragma unroll
        for (int u = 0; u < PER_LANE; u++)
            for (int r = 0; r < COLUMNS; r++)
                if (int i = rows.begin + lane() + u * WARP; i < rows.end)
                    v[r][i] = INVERSE ? sum[u][r] : v[r][i] - sum[u][r];
        __syncwarp();
    }

    __device__ void solve_small_front(const Front &front, Vectors &v) const
    {
        const T *factor = arena + front.factor;
        auto at = [&](int i, int j) { return factor[j * front.ld + i]; };
        Span pivots = {0, front.pivots}, contribution = {front.pivots, front.size};
        Span results = {0, DIRECTION == FORWARD ? front.size : front.pivots};
        prefetch(factor, front.pivots * front.ld * static_cast<int>(sizeof(T)), lane(), WARP);
        gather(front, {0, front.size}, v);
        if (DIRECTION == BACKWARD)
            multiply<false>(at, pivots, contribution, v);
        if (!inverses) {
            substitute(front, results, front.pivots, at, v);
            return;
        }
        multiply<true>(at, pivots, pivots, v);
        if (DIRECTION == FORWARD)
            multiply<false>(at, contribution, pivots, v);
        for (int i = lane(); i < results.end; i += WARP)
            deliver(front, i, [&](int r) { return v[r][i]; });
    }

    /* This thread's share of the couplings of `others` to `rows`: PARTS threads have each row. */
    template <bool INVERSE>
    __device__ void fetch(const Front &front, Span rows, Span others, T (&l)[STRIP / PARTS]) const
    {
        auto at = Base::block_between(front, rows, others);
        int i = threadIdx.x / PARTS;
#pragma unroll
        for (int u = 0; u < STRIP / PARTS; u++) {
            int j = threadIdx.x % PARTS + u * PARTS;
            l[u] = i < rows.size() && j < others.size() ? Base::template coupling<INVERSE>(at, i, j) : T{};
        }
    }

    template <bool INVERSE>
    __device__ void add_products(const T (&l)[STRIP / PARTS], const Vectors &known, T (&sum)[COLUMNS]) const
    {
#pragma unroll
        for (int u = 0; u < STRIP / PARTS; u++)
#pragma unroll
            for (int r = 0; r < COLUMNS; r++)
                sum[r] += through<INVERSE>(l[u], known[r][threadIdx.x % PARTS + u * PARTS]);
    }

    __device__ static T sum_of_parts(T part)
    {
        for (int distance = 1; distance < PARTS; distance *= 2)
            part += shuffle(part, lane() ^ distance);
        return part;
    }

    /* Adds to `sum` this thread's share of what the unknowns `others` contribute to `rows`. */
    __device__ void accumulate(const Front &front, Span rows, Span others, Vectors &known,
                               T (&sum)[COLUMNS]) const
    {
        T l[STRIP / PARTS];
        fetch<false>(front, rows, others, l);
        if (int r = threadIdx.x / STRIP, j = threadIdx.x % STRIP; r < COLUMNS)
            known[r][j] =
                j < others.size() ? wait_for(to + Base::position_of(front, others.begin + j) + r * n) : T{};
        __syncthreads();
        add_products<false>(l, known, sum);
    }

    /* Takes the sums from v, multiplies by the inverse of the rows' diagonal block, and delivers the outcome.
     */
    __device__ void apply_inverse(const Front &front, Span rows, Vectors &v, const T (&sum)[COLUMNS]) const
    {
        T inverse[STRIP / PARTS], product[COLUMNS] = {};
        fetch<true>(front, rows, rows, inverse);
        subtract_sums(v, sum);
        add_products<true>(inverse, v, product);
        for (int r = 0; r < COLUMNS; r++)
            product[r] = sum_of_parts(product[r]);
        if (int i = threadIdx.x / PARTS; threadIdx.x % PARTS == 0 && i < rows.size())
            deliver(front, rows.begin + i, [&](int r) { return product[r]; });
    }

    __device__ static void subtract_sums(Vectors &v, const T (&sum)[COLUMNS])
    {
        __syncthreads();
        for (int r = 0; r < COLUMNS; r++) {
            T total = sum_of_parts(sum[r]);
            if (threadIdx.x % PARTS == 0)
                v[r][threadIdx.x / PARTS] -= total;
        }
        __syncthreads();
    }

    /* The whole block solves for up to STRIP rows of a tiled front. `room` has three sets of vectors. */
    __device__ void solve_rows(const Front &front, int row, Vectors *room, T *diagonal) const
    {
        auto at = [&](int i, int j) -> T & { return diagonal[packed_column(STRIP, j) + i]; };
        bool has_pivots = row < front.pivots;
        Span rows = Base::strip_of(row, has_pivots ? front.pivots : front.size);
        int pivots = has_pivots ? rows.size() : 0, earlier = Base::strips_before(front, row);
        Vectors &v = room[2];
        if (has_pivots && !inverses) {
            const T *block = arena + front.factor + front.column(row) + row;
            int i = threadIdx.x % STRIP, part = threadIdx.x / STRIP;
            T entry[STRIP / PARTS];
#pragma unroll
            for (int u = 0; u < STRIP / PARTS; u++)
                if (int j = part + u * PARTS; Span{j, pivots}.holds(i))
                    entry[u] = block[j * front.strip_ld(row) + i];
#pragma unroll
            for (int u = 0; u < STRIP / PARTS; u++)
                if (int j = part + u * PARTS; Span{j, pivots}.holds(i))
                    at(i, j) = entry[u];
        }
        if (has_pivots && inverses && earlier == 0)
            Base::prefetch_diagonal(front, rows);
        /* The first warps poll for the unknowns. */
        if (warp() == BUNDLE - 1)
            gather(front, rows, v);

        T sum[COLUMNS] = {};
        for (int k = 0; k < earlier; k++) {
            if (has_pivots && inverses && k == earlier - 1)
                Base::prefetch_diagonal(front, rows);
            accumulate(front, rows, Base::strip_before(front, k), room[k % 2], sum);
        }
        if (has_pivots && inverses) {
            apply_inverse(front, rows, v, sum);
            return;
        }
        subtract_sums(v, sum);
        if (IS_LIGHT && warp() == 0 && pivots == STRIP)
            substitute<IS_LIGHT>(front, rows, pivots, at, v);
        else if (warp() == 0)
            substitute(front, rows, pivots, at, v);
    }
};

} // namespace sp
