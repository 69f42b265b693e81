/* The sweep for a panel of right-hand sides, which is stored by rows. Each lane has one column, and a warp
 * holds a few rows at a time in its registers. A tiled front's blocks are applied by fragments. */
#pragma once
#include "cuda/direct/fragment.cuh"
#include "cuda/direct/sweep.cuh"

namespace sp
{

template <class T, Direction DIRECTION>
struct WideSweep : Sweep<T, DIRECTION> {
    using Base = Sweep<T, DIRECTION>;
    using Base::from, Base::to, Base::passed, Base::inverses;
    static_assert(RHS_PANEL == WARP);

    static constexpr int HELD = STRIP / BUNDLE; /* rows that a warp holds */
    using Rows = T[HELD];

    /* A strip's rows in shared memory. The padding puts the four rows of a fragment in different banks. */
    using Strip = T[STRIP][RHS_PANEL + 32 / sizeof(T)];

    /* The couplings between two sets of held rows. Every lane needs them all, so each fetches a pair, and
     * they meet in the warp's own shared memory. */
    using Pair = T[HELD * HELD / WARP];
    using Square = T[HELD][HELD];

    /* In a product, a warp has 16 of the rows and half of the inner dimension. */
    static constexpr int DOWN = STRIP / 16, DEPTH = STRIP / 2;
    static_assert(2 * DOWN == BUNDLE);
    using Couplings = T[DEPTH / GROUP][4];
    using Sums = T[RHS_PANEL / GROUP][4];

    __device__ static Span held_from(int begin, int end) { return {begin, min(begin + HELD, end)}; }

    __device__ static T *entry(T *panel, int64_t row) { return panel + row * RHS_PANEL + lane(); }

    /* Waits for the values at place(u) of the first `count` rows. The others become zero. */
    template <class Place>
    __device__ static void wait_for_rows(int count, Place place, Rows &into)
    {
        const T *places[HELD];
        T value[HELD][1];
#pragma unroll
        for (int u = 0; u < HELD; u++)
            places[u] = u < count ? place(u) : nullptr;
        wait_for_all(places, 0, value);
#pragma unroll
        for (int u = 0; u < HELD; u++)
            into[u] = value[u][0];
    }

    __device__ void take_unknowns(const Front &front, Span rows, Rows &known) const
    {
        auto place = [&](int u) { return entry(to, Base::position_of(front, rows.begin + u)); };
        wait_for_rows(rows.size(), place, known);
    }

    /* Adds what the children have passed to the rows. */
    __device__ void add_arrivals(const Front &front, Span rows, Rows &v) const
    {
        const int *arrivals = Base::relay.arrivals + front.slots_before() + rows.begin;
        int begin[HELD + 1], most = 0;
#pragma unroll
        for (int u = 0; u <= HELD; u++) {
            begin[u] = arrivals[min(u, rows.size())];
            most = u > 0 ? max(most, begin[u] - begin[u - 1]) : 0;
        }
        for (int done = 0; done < most; done++) {
            Rows value;
            auto place = [&](int u) {
                return done < begin[u + 1] - begin[u] ? entry(passed, begin[u] + done) : nullptr;
            };
            wait_for_rows(HELD, place, value);
#pragma unroll
            for (int u = 0; u < HELD; u++)
                v[u] += value[u];
        }
    }

    /* The right-hand sides of some rows, which are all pivots or all not. */
    __device__ void gather(const Front &front, Span rows, Rows &v) const
    {
#pragma unroll
        for (int u = 0; u < HELD; u++) {
            int slot = rows.begin + u;
            v[u] = slot < min(rows.end, front.pivots)
                       ? negate_if(Base::is_negated(front, slot), *entry(from, front.first + slot))
                       : T{};
        }
        if (DIRECTION == FORWARD && rows.size() > 0)
            add_arrivals(front, rows, v);
    }

    /* Posts the rows, or their negatives. */
    __device__ void deliver(const Front &front, Span rows, const Rows &v, bool negated = false) const
    {
        bool is_passed = DIRECTION == FORWARD && rows.begin >= front.pivots;
        int64_t at[HELD];
#pragma unroll
        for (int u = 0; u < HELD; u++)
            if (int slot = rows.begin + u; slot < rows.end)
                at[u] = is_passed ? Base::destination_of(front, slot) : front.first + slot;
#pragma unroll
        for (int u = 0; u < HELD; u++)
            if (u < rows.size())
                post(entry(is_passed ? passed : to, at[u]), negate_if(negated, v[u]));
    }

    /* With `triangle`, the rows' couplings among themselves. */
    template <bool INVERSE, class At>
    __device__ static void fetch_pair(At at, Span rows, Span others, Pair &pair, bool triangle = false)
    {
#pragma unroll
        for (int k = 0; k < 2; k++) {
            int u = lane() % HELD, b = lane() / HELD + k * WARP / HELD;
            bool is_stored = !triangle || (DIRECTION == FORWARD ? u >= b : u <= b);
            pair[k] = is_stored && u < rows.size() && b < others.size()
                          ? Base::template coupling<INVERSE>(at, rows.begin + u, others.begin + b)
                          : T{};
        }
    }

    /* square[b][u] becomes what unknown b contributes to row u, for each unit. */
    template <bool INVERSE>
    __device__ void spread(const Pair &pair, Square &square) const
    {
        __syncwarp();
#pragma unroll
        for (int k = 0; k < 2; k++)
            square[lane() / HELD + k * WARP / HELD][lane() % HELD] = Base::template applied<INVERSE>(pair[k]);
        __syncwarp();
    }

    __device__ static void subtract(const Square &square, const Rows &known, Rows &v)
    {
#pragma unroll
        for (int b = 0; b < HELD; b++)
#pragma unroll
            for (int u = 0; u < HELD; u++)
                v[u] -= square[b][u] * known[b];
    }

    /* With the reciprocals on its diagonal. */
    template <class At>
    __device__ static void fetch_triangle(At at, Span rows, Pair &pair)
    {
        fetch_pair<false>(at, rows, rows, pair, true);
#pragma unroll
        for (int k = 0; k < 2; k++)
            if (int u = lane() % HELD; u == lane() / HELD + k * WARP / HELD && u < rows.size())
                pair[k] = T{1 / real_part(pair[k])};
    }

    __device__ static void substitute(const Square &triangle, Rows &v)
    {
#pragma unroll
        for (int step = 0; step < HELD; step++) {
            int j = DIRECTION == FORWARD ? step : HELD - 1 - step;
            v[j] = real_part(triangle[j][j]) * v[j];
#pragma unroll
            for (int i = 0; i < HELD; i++)
                if (DIRECTION == FORWARD ? i > j : i < j)
                    v[i] -= triangle[j][i] * v[j];
        }
    }

    /* The right-hand sides of some rows of a small front, less what the unknowns `others` contribute. */
    template <class At>
    __device__ void reduce(const Front &front, At at, Span rows, Span others, Square &square, Rows &v) const
    {
        gather(front, rows, v);
        for (int first = others.begin; first < others.end; first += HELD) {
            Pair pair;
            Rows known;
            fetch_pair<false>(at, rows, held_from(first, others.end), pair);
            take_unknowns(front, held_from(first, others.end), known);
            spread<false>(pair, square);
            subtract(square, known, v);
        }
    }

    /* A small front's unknowns are its inverse times the reduced right-hand sides, which wait in `from`. */
    template <class At>
    __device__ void apply_small_inverse(const Front &front, At at, Square &square) const
    {
        for (int row = 0; row < front.pivots; row += HELD) {
            Rows v = {};
            for (int first = 0; first < front.pivots; first += HELD) {
                Pair pair;
                Rows reduced;
                fetch_pair<true>(at, held_from(row, front.pivots), held_from(first, front.pivots), pair);
#pragma unroll
                for (int b = 0; b < HELD; b++)
                    reduced[b] = first + b < front.pivots ? *entry(from, front.first + first + b) : T{};
                spread<true>(pair, square);
                subtract(square, reduced, v);
            }
            deliver(front, held_from(row, front.pivots), v, true);
        }
    }

    __device__ void prefetch_small_front(const Front &front) const
    {
        auto ask = [](const auto *array, int count) {
            prefetch(array, count * static_cast<int>(sizeof *array), lane(), WARP);
        };
        ask(Base::arena + front.factor, front.pivots * front.ld);
        ask((DIRECTION == FORWARD ? Base::relay.destination : Base::tree.contribution) +
                front.contribution_start,
            front.contribution());
        if (DIRECTION == FORWARD)
            ask(Base::relay.arrivals + front.slots_before(), front.size + 1);
    }

    /* By one warp, left-looking. A lane reads back only what it has written itself. */
    __device__ void solve_small_front(const Front &front, Square &square) const
    {
        const T *factor = Base::arena + front.factor;
        auto at = [&](int i, int j) { return factor[j * front.ld + i]; };
        prefetch_small_front(front);
        Rows v;
        for (int step = 0, steps = pieces(front.pivots, HELD); step < steps; step++) {
            Span rows = held_from((DIRECTION == FORWARD ? step : steps - 1 - step) * HELD, front.pivots);
            reduce(front, at, rows,
                   DIRECTION == FORWARD ? Span{0, inverses ? 0 : rows.begin}
                                        : Span{inverses ? front.pivots : rows.end, front.size},
                   square, v);
            if (inverses) {
#pragma unroll
                for (int u = 0; u < HELD; u++)
                    if (u < rows.size())
                        *entry(from, front.first + rows.begin + u) = v[u];
            } else {
                Pair triangle;
                fetch_triangle(at, rows, triangle);
                spread<false>(triangle, square);
                substitute(square, v);
                deliver(front, rows, v);
            }
        }
        if (inverses)
            apply_small_inverse(front, at, square);
        for (int row = front.pivots; DIRECTION == FORWARD && row < front.size; row += HELD) {
            reduce(front, at, held_from(row, front.size), {0, front.pivots}, square, v);
            deliver(front, held_from(row, front.size), v);
        }
    }

    __device__ static void store_rows(const Rows &v, Strip &shared)
    {
#pragma unroll
        for (int u = 0; u < HELD; u++)
            shared[warp() * HELD + u][lane()] = v[u];
    }

    __device__ static void load_rows(const Strip &shared, int first, Rows &v)
    {
#pragma unroll
        for (int u = 0; u < HELD; u++)
            v[u] = shared[first + u][lane()];
    }

    /* The whole block puts its rows in shared memory, once nobody reads what is there. */
    __device__ static void share_rows(const Rows &v, Strip &shared)
    {
        __syncthreads();
        store_rows(v, shared);
        __syncthreads();
    }

    /* Calls visit(one of this thread's sums, its place in a strip). See multiply_add. */
    template <class Visit>
    __device__ static void for_each_sum(Sums &sums, Strip &shared, Visit visit)
    {
#pragma unroll
        for (int n = 0; n < RHS_PANEL / GROUP; n++)
#pragma unroll
            for (int i = 0; i < 4; i++)
                visit(
                    sums[n][i],
                    shared[warp() % DOWN * 16 + lane() / 4 + i / 2 * 8][n * GROUP + lane() % 4 * 2 + i % 2]);
    }

    /* Adds up the two halves of the sums, in shared memory. */
    __device__ static void collect(Sums &sums, Strip &shared)
    {
        __syncthreads();
        if (warp() < DOWN)
            for_each_sum(sums, shared, [](T sum, T &place) { place = sum; });
        __syncthreads();
        if (warp() >= DOWN)
            for_each_sum(sums, shared, [](T sum, T &place) { place += sum; });
        __syncthreads();
    }

    /* This thread's share of the couplings of `others` to `rows`. */
    template <bool INVERSE>
    __device__ void fetch(const Front &front, Span rows, Span others, Couplings &l) const
    {
        auto at = Base::block_between(front, rows, others);
#pragma unroll
        for (int k = 0; k < DEPTH / GROUP; k++)
#pragma unroll
            for (int u = 0; u < 4; u++) {
                int i = warp() % DOWN * 16 + lane() / 4 + u % 2 * 8;
                int j = warp() / DOWN * DEPTH + k * GROUP + lane() % 4 + u / 2 * 4;
                l[k][u] =
                    i < rows.size() && j < others.size() ? Base::template coupling<INVERSE>(at, i, j) : T{};
            }
    }

    template <bool INVERSE>
    __device__ void subtract_products(const Couplings &l, Span rows, Span others, const Strip &known,
                                      Sums &sums) const
    {
#pragma unroll
        for (int k = 0; k < DEPTH / GROUP; k++) {
            int first = warp() / DOWN * DEPTH + k * GROUP;
            if (first >= others.size() || warp() % DOWN * 16 >= rows.size())
                break;
            T share[4];
#pragma unroll
            for (int u = 0; u < 4; u++)
                share[u] = Base::template applied<INVERSE>(l[k][u]);
            LeftFragment<T> left = left_from_shares(share);
#pragma unroll
            for (int n = 0; n < RHS_PANEL / GROUP; n++) {
                auto right = [&](int col, int j) { return conjugate(known[j][col]); };
                subtract_product(sums[n], left, read_right<T>(right, n * GROUP, first));
            }
        }
    }

    /* Solves with the strip's triangle. The warps take turns, and hand on their unknowns in `shared`. */
    __device__ void substitute_in_turns(const Front &front, Span rows, Strip &shared, Square &square) const
    {
        auto at = Base::block_between(front, rows, rows);
        Span own = held_from(warp() * HELD, rows.size());
        Pair triangle, pair;
        Rows v, known;
        fetch_triangle(at, own, triangle);
        load_rows(shared, own.begin, v);
        for (int step = 0, steps = pieces(rows.size(), HELD); step < steps; step++) {
            int turn = DIRECTION == FORWARD ? step : steps - 1 - step;
            bool is_later = DIRECTION == FORWARD ? warp() > turn : warp() < turn;
            if (warp() == turn) {
                spread<false>(triangle, square);
                substitute(square, v);
                store_rows(v, shared);
            } else if (is_later) {
                fetch_pair<false>(at, own, held_from(turn * HELD, rows.size()), pair);
                spread<false>(pair, square);
            }
            __syncthreads();
            if (is_later) {
                load_rows(shared, turn * HELD, known);
                subtract(square, known, v);
            }
        }
        deliver(front, held_from(rows.begin + own.begin, rows.end), v);
    }

    /* The whole block solves for up to STRIP rows of a tiled front. */
    __device__ void solve_rows(const Front &front, int row, Strip &shared, Square &square) const
    {
        bool has_pivots = row < front.pivots;
        Span rows = Base::strip_of(row, has_pivots ? front.pivots : front.size);
        Span own = held_from(row + warp() * HELD, rows.end);
        int earlier = Base::strips_before(front, row);
        Rows v;
        Sums sums;
        Couplings l;
        if (has_pivots && earlier == 0)
            Base::prefetch_diagonal(front, rows);
        gather(front, own, v);
        share_rows(v, shared);
        for_each_sum(sums, shared, [](T &sum, T given) { sum = warp() < DOWN ? given : T{}; });
        for (int k = 0; k < earlier; k++) {
            Span others = Base::strip_before(front, k);
            fetch<false>(front, rows, others, l);
            if (has_pivots && k == earlier - 1)
                Base::prefetch_diagonal(front, rows);
            take_unknowns(front, held_from(others.begin + warp() * HELD, others.end), v);
            share_rows(v, shared);
            subtract_products<false>(l, rows, others, shared, sums);
        }
        if (has_pivots && inverses)
            fetch<true>(front, rows, rows, l);
        collect(sums, shared);
        if (has_pivots && !inverses) {
            substitute_in_turns(front, rows, shared, square);
            return;
        }
        if (has_pivots) {
            Sums product = {};
            subtract_products<true>(l, rows, rows, shared, product);
            collect(product, shared);
        }
        load_rows(shared, warp() * HELD, v);
        deliver(front, own, v, has_pivots);
    }
};

} // namespace sp
