/* Subtracting the products of eliminated columns from later ones: nearly all of a factorization's flops. */
#include <omp.h>
#include <string.h>

#include "base/crew.h"
#include "base/scalar.h"
#include "base/simd.h"
#include "dense/front.h"
#include "dense/gemm.h"

enum {
    TILE_STEP = 48, /* whole slivers of sp_gemm's, in every type */
    SHORT_TILE = 3 * TILE_STEP,
    TALLEST_TILE = 40 * TILE_STEP,
    TILES_PER_THREAD = 6,
    FEW_ROWS = 96, /* do not repay packing the other operand */
};

typedef struct {
    const dense_front *front;
    sp_idx first_pivot, end_pivot;
    const trapezoid *target; /* one for each side */
    sp_idx shift;            /* the front's row and column at the target's origin */
    sp_idx first_col;        /* of the target */
    bool overwrite;
    sp_idx tile_rows, tiles_per_strip;
} product;

/* W = F D, or its conjugate, for SP_PACKED_COLS rows of F or fewer. */
SP_INLINE void pack_group(const scalar *own, const scalar *partner, scalar diagonal, scalar coupling,
                          bool conjugate, const int count, scalar *restrict w)
{
#pragma omp simd
    for (int i = 0; i < count; i++)
        w[i] = scalar_conj_if(conjugate, partner ? own[i] * diagonal + partner[i] * coupling : own[i]);
}

/* Packs the right operand: `count` rows from `row` of the columns [first, end) of a factor, times D in LDL.
 */
SP_VECTORIZED static void pack(const dense_front *front, trapezoid factor, sp_idx row, sp_idx count,
                               sp_idx first, sp_idx end, scalar *restrict w)
{
    bool conjugate = sp_kind_conjugates(front->kind);
    int64_t depth = end - first, whole = count / SP_PACKED_COLS * SP_PACKED_COLS;
    for (sp_idx p = first; p < end; p++, w += SP_PACKED_COLS) {
        const scalar *own = column_of(factor, p) + row;
        if (!sp_kind_is_ldl(front->kind)) {
            for (int64_t i = 0; i < whole; i += SP_PACKED_COLS)
                pack_group(own + i, NULL, 1, 0, conjugate, SP_PACKED_COLS, w + i * depth);
            pack_group(own + whole, NULL, 1, 0, conjugate, (int)(count - whole), w + whole * depth);
            continue;
        }
        const scalar *partner = own;
        scalar diagonal = front->d.on[p];
        scalar coupling = front->d.below[p];
        if (coupling != 0) {
            partner = column_of(factor, p + 1) + row;
        } else if (p > 0 && front->d.below[p - 1] != 0) {
            partner = column_of(factor, p - 1) + row;
            coupling = scalar_conj_if(conjugate, front->d.below[p - 1]);
        }
        for (int64_t i = 0; i < whole; i += SP_PACKED_COLS)
            pack_group(own + i, partner + i, diagonal, coupling, conjugate, SP_PACKED_COLS, w + i * depth);
        pack_group(own + whole, partner + whole, diagonal, coupling, conjugate, (int)(count - whole),
                   w + whole * depth);
    }
}

/* Puts into C minus the products of the pivots [first, end), for `rows` of one side of the front from `top`
 * and `cols` from `left`. */
static void multiply(const dense_front *front, int side, sp_idx first, sp_idx end, sp_idx top, sp_idx rows,
                     sp_idx left, sp_idx cols, sp_result c)
{
    trapezoid own = front->side[side], other = front->side[1 - side];
    sp_form form = sp_kind_conjugates(front->kind) ? SP_CONJUGATE_TRANSPOSED : SP_TRANSPOSED;
    scalar *w = front->scratch + (int64_t)omp_get_thread_num() * SP_STRIP * SP_STRIP;
    for (sp_idx p = first, next = 0; p < end; p = next, c.action = SP_SUBTRACT) {
        next = sp_strip_end(p, end);
        sp_operand right = {column_of(other, p) + left, stride_of(other, p), form};
        if (sp_kind_is_ldl(front->kind) || (rows > FEW_ROWS && cols > 2 * SP_PACKED_COLS)) {
            pack(front, other, left, cols, p, next, w);
            right = (sp_operand){w, next - p, SP_PACKED};
        }
        TYPED(sp_gemm)
        (rows, cols, next - p, (sp_operand){column_of(own, p) + top, stride_of(own, p), SP_AS_IS}, right, c);
    }
}

static void update_job(void *context, int64_t number)
{
    const product *job = context;
    sp_idx rows = job->target->rows, strip = (sp_idx)(number / job->tiles_per_strip);
    sp_idx left = SP_MAX(job->first_col, sp_strip_begin(job->first_col) + strip * SP_STRIP);
    sp_idx right = sp_strip_end(left, job->target->cols);
    if (rows > SP_STRIP && sp_progress_poll(job->front->progress))
        return;
    int64_t top = left + number % job->tiles_per_strip * job->tile_rows;
    for (int side = 0; top < rows && side < sp_kind_sides(job->front->kind); side++) {
        trapezoid target = job->target[side];
        sp_result c = {column_of(target, left) + top, stride_of(target, left),
                       job->overwrite ? SP_SET_NEGATED : SP_SUBTRACT, .lower = top == left};
        multiply(job->front, side, job->first_pivot, job->end_pivot, job->shift + (sp_idx)top,
                 (sp_idx)SP_MIN(job->tile_rows, rows - top), job->shift + left, right - left, c);
    }
}

/* `usual` rows, or fewer if some of the threads would then have none. */
static sp_idx rows_to_share(int64_t rows, int threads, sp_idx usual)
{
    return threads == 1 ? usual
                        : (sp_idx)SP_MIN(sp_ceil_div(rows / threads + 1, TILE_STEP) * TILE_STEP, usual);
}

sp_idx TYPED(sp_job_rows)(sp_idx rows)
{
    return rows_to_share(rows, rows > TILE_STEP ? sp_threads_at_hand() : 1, 4 * TILE_STEP);
}

/* Each tile packs its own right operand, so tiles are as tall as leaves several for each thread at hand. */
static void subtract(product job)
{
    trapezoid target = job.target[0];
    if (job.first_col == target.cols || job.first_pivot == job.end_pivot)
        return;
    int64_t strips = sp_ceil_div(target.cols - sp_strip_begin(job.first_col), SP_STRIP);
    int64_t height = target.rows - job.first_col, all_rows = strips * (height - (strips - 1) * SP_STRIP / 2);
    int threads = sp_threads_at_hand();
    int64_t wanted = threads > 1 ? all_rows / (TILES_PER_THREAD * threads) / TILE_STEP * TILE_STEP : height;
    job.tile_rows = (sp_idx)SP_MAX(rows_to_share(SP_MAX(all_rows, height), threads, SHORT_TILE),
                                   SP_MIN(wanted, TALLEST_TILE));
    job.tiles_per_strip = (sp_idx)sp_ceil_div(height, job.tile_rows);
    sp_share_jobs(strips * job.tiles_per_strip, update_job, &job);
}

void TYPED(sp_front_update)(const dense_front *front, sp_idx first, sp_idx end)
{
    subtract((product){front, first, end, .target = front->side, .first_col = end});
}

void TYPED(sp_front_schur)(const dense_front *front, sp_idx eliminated, const trapezoid *update)
{
    sp_idx delayed = front->side[0].cols - eliminated;
    sp_idx size = update->rows;
    for (int side = 0; side < sp_kind_sides(front->kind); side++) {
        if (eliminated == 0)
            memset(update[side].data, 0, (size_t)sp_strips_size(size, update->cols) * sizeof(scalar));
        for (sp_idx j = 0; j < delayed; j++)
            memcpy(column_of(update[side], j) + j,
                   column_of(front->side[side], eliminated + j) + eliminated + j,
                   (size_t)(size - j) * sizeof(scalar));
    }
    subtract((product){front, 0, eliminated, .target = update, .shift = eliminated, .first_col = delayed,
                       .overwrite = true});
}

void TYPED(sp_front_schur_tile)(const dense_front *front, sp_idx eliminated, int side, sp_idx top,
                                sp_idx left, trapezoid tile)
{
    multiply(front, side, 0, eliminated, top, tile.rows, left, tile.cols,
             (sp_result){tile.data, tile.rows, .action = SP_SET_NEGATED});
}
