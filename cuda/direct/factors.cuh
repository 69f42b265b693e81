/* A factorization on the device, and the passes over it. */
#pragma once
#include "cuda/direct/conveyor.cuh"
#include "cuda/direct/problem.cuh"
#include "cuda/qr/qr_plan.cuh"
#include "cuda/runtime/device.cuh"
#include "cuda/runtime/graph.cuh"
#include "cuda/runtime/precision.cuh"
#include "cuda/sparse/matrix.cuh"

namespace sp
{

/* A QrPlan on the device, with Q. Empty for the other kinds. */
struct DeviceQr {
    QrPlan plan; /* after the upload, only its levels and sizes remain */
    RowSource *sources;
    Chunk *chunks;
    QrTask *tasks;
    int *order, *counters;
    char *reflections;
    char *lines; /* right-hand sides by line, as Q takes and gives them */
};

} // namespace sp

struct sp_gpu_factors {
    sp_gpu *gpu;
    const sp_tree *tree;
    const sp_matrix *host_a;
    bool host_is_behind; /* its values are older than the device's */
    bool conjugate;      /* see sp_system */
    sp_kind kind;
    sp_field field;
    bool single;
    int nlines;                          /* of E */
    sp::Plan plan;                       /* after the upload, only its levels, order and sizes remain */
    sp::DeviceBlock memory, host_memory; /* the second is empty unless the factors are streamed */
    int64_t resident_bytes;              /* what the first has if they are not */

    /* All in one of those. Arrays of scalars are untyped, as the field is known only at run time. */
    sp::DeviceMatrix a;
    double *scale[2]; /* by A's numbering; may be one array twice */
    double *row_sums; /* [a.rows] for the review of new values */
    sp::Front *fronts;
    int *child, *contribution, *parent_slot, *order;
    int *counters; /* one side's after the other's */
    sp::TileTask *tile_tasks;
    sp::SolveTask *solve_tasks[2];
    sp::Relay relay;
    unsigned *solve_ticket;
    struct {
        int64_t nentries;
        int64_t *entry_start, *entry_source;
        int *entry_slot;
        char *entry_value;
        char *arena;        /* the factor and the update matrices, or two levels of them at a time */
        char *home, *spill; /* of a streamed factor, and of its spilled update matrices */
    } side[2];
    char *narrow_room; /* for narrow passes; after a resident factor, where the update matrices were */
    uint8_t *signs;
    char *pivots;
    sp::Tally *tally;
    sp::DeviceQr qr;

    sp::DeviceBlock wide_memory;
    char *wide_room; /* for wide passes */
    sp::Conveyor conveyor;
    bool has_factored;
    sp::Graph elimination; /* from the second factorization on */

    int scalar_size() const { return sp_scalar_size(field, single); }
    int sides() const { return sp_kind_sides(kind); }
    int eliminated() const { return tree->n - tree->kept; }
    int64_t contribution_total() const { return tree->contribution_start[tree->nfronts]; }

    /* Returns call(T{}), where T is the type of the stored scalars. */
    template <class Call>
    auto with_scalar(Call call) const
    {
        return sp::with_scalar(field, single, call);
    }

    template <class T>
    sp::Problem<T> problem() const
    {
        auto typed = [&](int s) -> sp::Side<T> {
            return {{side[s].entry_start, side[s].entry_slot, reinterpret_cast<T *>(side[s].entry_value)},
                    reinterpret_cast<T *>(side[s].arena),
                    reinterpret_cast<T *>(side[s].spill) + plan.spill_size,
                    counters + s * plan.ncounters};
        };
        sp::DeviceTree on_device = {fronts, child, contribution, parent_slot, counters};
        return {on_device,
                typed(0),
                typed(sides() - 1),
                sides(),
                sp_kind_conjugates(kind),
                signs,
                reinterpret_cast<T *>(pivots),
                tally};
    }

    sp::Result reset_counters() const
    {
        return sp::queue_fill(*gpu, counters, 0, sides() * plan.ncounters * sizeof *counters);
    }
};

namespace sp
{

constexpr int SOLVE_COLUMNS = 4;           /* the most right-hand sides of a narrow sweep */
constexpr int WIDEST_PASS = 2 * RHS_PANEL; /* and of a wide one */

/* A right-hand side enters single precision in this unit, a power of two, so that its range does not matter.
 */
__host__ __device__ inline double unit_for(double largest)
{
    constexpr int MOST = 1000;
    return ldexp(1.0, SP_MAX(-MOST, SP_MIN(ilogb(largest), MOST)));
}

/* Scalars that a solve needs for each right-hand side. */
inline int64_t solve_workspace(const sp_gpu_factors &factors)
{
    return int64_t{2} * factors.tree->n + factors.contribution_total();
}

/* Right-hand sides that share one pass over the factors: 1, 2 or SOLVE_COLUMNS in a narrow pass, and more in
 * a wide one. Their room holds the outer vectors, the middle ones, and the passed values. The forward sweep
 * goes from the outer vectors to the middle ones, and the backward sweep returns. Both are by position. */
struct Pass {
    char *room;
    int columns;
    bool is_on_host; /* the room */

    bool is_wide() const { return columns > SOLVE_COLUMNS; }
    int panel() const { return is_wide() ? RHS_PANEL : 1; }
    int padded() const { return pieces(columns, panel()) * panel(); }
};

/* For as many of these columns as suits. The second is wide if it can be. */
Pass plan_narrow_pass(const sp_gpu_factors &factors, int columns);
Pass plan_pass(sp_gpu_factors &factors, int columns);

template <class T>
T *middle_vectors(const sp_gpu_factors &factors, Pass pass)
{
    return reinterpret_cast<T *>(pass.room) + int64_t{pass.padded()} * factors.tree->n;
}

/* Where a solve takes its right-hand sides from, or leaves its solutions: one panel after the other, each
 * stored by rows. */
struct Block {
    char *data;
    int rows, panel;

    template <class T>
    __device__ T &at(int64_t row, int col) const
    {
        return reinterpret_cast<T *>(data)[(int64_t{col / panel} * rows + row) * panel + col % panel];
    }
};
inline Block solve_block(const sp_gpu_factors &factors, Pass pass, sp_inverse inverse, bool solutions)
{
    if (factors.kind == SP_QR && inverse == (solutions ? SP_ADJOINT_INVERSE : SP_INVERSE))
        return {factors.qr.lines, factors.nlines, 1};
    bool is_middle = inverse == (solutions ? SP_LOWER_INVERSE : SP_UPPER_INVERSE);
    int64_t skipped = is_middle ? int64_t{pass.padded()} * factors.tree->n : 0;
    return {pass.room + skipped * factors.scalar_size(), factors.tree->n, pass.panel()};
}

/* Fills the plans, and allocates every array: on the device if they fit, and else so as to stream the
 * factors. */
sp_status plan_storage(sp_gpu_factors &factors, const sp_system &system, sp_error *error);

/* Queues the copy of A's values, scaled, into each side's entries. */
Result queue_entries(const sp_gpu_factors &factors);
Result upload_scales(const sp_gpu_factors &factors, const sp_scales &scales);

/* Queues the whole factorization, which adds to *factors.tally. */
Result queue_elimination(sp_gpu_factors &factors);
Result queue_qr(const sp_gpu_factors &factors);
size_t qr_shared_bytes(sp_field field, bool single);

/* Queues the sum of the kept front's own entries into its update matrix, which its tiles leave out. */
Result queue_kept_entries(const sp_gpu_factors &factors);

/* Queues a solve, from one solve_block to the other. */
Result queue_solve(const sp_gpu_factors &factors, sp_inverse inverse, Pass pass);

/* Its steps: with F or G^* of problem.cuh, or R^H and R; and with Q or Q^H. */
Result queue_substitution(const sp_gpu_factors &factors, Direction direction, bool adjoint, Pass pass);
Result queue_q(const sp_gpu_factors &factors, bool adjoint, Pass pass);

} // namespace sp
