/* Subtracting the products of eliminated columns from later ones: nearly all of a factorization's flops. */
#include <omp.h>
#include <string.h>

#include "base/parallel.h"
#include "base/scalar.h"
#include "base/simd.h"
#include "dense/front.h"
#include "dense/gemm.h"

enum {
    TILE_ROWS = 1024,
    STAIR = 48, /* a tile on the diagonal is cut into steps this wide, to skip most of its upper half */
};

typedef struct {
    const dense_front *front;
    sp_idx first_pivot, end_pivot;
    const trapezoid *target; /* one for each side */
    sp_idx shift;            /* the front's row and column at the target's origin */
    sp_idx first_col;        /* of the target */
    bool overwrite;
    sp_idx tiles_per_strip;
} product;

/* W = L D, for `count` rows from `row` and the pivots [first, end). */
SP_VECTORIZED static void multiply_by_d(const dense_front *front, sp_idx row, sp_idx count, sp_idx first,
                                        sp_idx end, scalar *restrict w)
{
    for (sp_idx p = first; p < end; p++, w += count) {
        const scalar *own = column_of(front->side[0], p) + row;
        const scalar *partner = own;
        scalar diagonal = front->d.on[p];
        scalar coupling = front->d.below[p];
        if (coupling != 0) {
            partner = column_of(front->side[0], p + 1) + row;
        } else if (p > 0 && front->d.below[p - 1] != 0) {
            partner = column_of(front->side[0], p - 1) + row;
            coupling = scalar_conj_if(sp_kind_conjugates(front->kind), front->d.below[p - 1]);
        }
        for (sp_idx i = 0; i < count; i++)
            w[i] = own[i] * diagonal + partner[i] * coupling;
    }
}

/* The right operand of the products of pivots [first, end), for `count` of the front's columns from `left`.
 */
static sp_operand right_operand(const dense_front *front, int side, sp_idx left, sp_idx count, sp_idx first,
                                sp_idx end)
{
    sp_form form = sp_kind_conjugates(front->kind) ? SP_CONJUGATE_TRANSPOSED : SP_TRANSPOSED;
    if (!sp_kind_is_ldl(front->kind))
        return (sp_operand){column_of(front->side[1 - side], first) + left, stride_of(front->side[0], first),
                            form};
    scalar *w = front->scratch + (int64_t)omp_get_thread_num() * SP_STRIP * SP_STRIP;
    multiply_by_d(front, left, count, first, end, w);
    return (sp_operand){w, count, form};
}

/* Rows [top, bottom) and columns [left, right) of one side of the target. */
static void update_tile(const product *job, int side, sp_idx top, sp_idx bottom, sp_idx left, sp_idx right)
{
    const dense_front *front = job->front;
    trapezoid target = job->target[side];
    for (sp_idx p = job->first_pivot, end = 0; p < job->end_pivot; p = end) {
        end = sp_strip_end(p, job->end_pivot);
        int64_t ld = stride_of(front->side[0], p);
        const scalar *own = column_of(front->side[side], p) + job->shift;
        sp_operand other = right_operand(front, side, job->shift + left, right - left, p, end);
        double beta = job->overwrite && p == job->first_pivot ? 0 : 1;
        /* The steps of a wide diagonal tile stop at its last column; one product does the rest. */
        sp_idx stairs_end = top > left ? top : right - left == SP_STRIP ? right : bottom;
        for (sp_idx j = left; top == left && j < right; j += STAIR)
            gemm(stairs_end - j, SP_MIN(STAIR, right - j), end - p, -1, (sp_operand){own + j, ld, SP_AS_IS},
                 (sp_operand){(const scalar *)other.data + (j - left), other.ld, other.form}, beta,
                 column_of(target, j) + j, stride_of(target, j));
        gemm(bottom - stairs_end, right - left, end - p, -1, (sp_operand){own + stairs_end, ld, SP_AS_IS},
             other, beta, column_of(target, left) + stairs_end, stride_of(target, left));
    }
}

static void update_job(void *context, int64_t number)
{
    const product *job = context;
    trapezoid target = job->target[0];
    sp_idx strip = (sp_idx)(number / job->tiles_per_strip);
    sp_idx left = SP_MAX(job->first_col, sp_strip_begin(job->first_col) + strip * SP_STRIP);
    int64_t top = left + number % job->tiles_per_strip * TILE_ROWS;
    for (int side = 0; top < target.rows && side < sp_kind_sides(job->front->kind); side++)
        update_tile(job, side, (sp_idx)top, (sp_idx)SP_MIN(top + TILE_ROWS, target.rows), left,
                    sp_strip_end(left, target.cols));
}

static void subtract(product job)
{
    trapezoid target = job.target[0];
    if (job.first_col == target.cols || job.first_pivot == job.end_pivot)
        return;
    job.tiles_per_strip = (sp_idx)sp_ceil_div(target.rows - job.first_col, TILE_ROWS);
    int64_t strips = sp_ceil_div(target.cols - sp_strip_begin(job.first_col), SP_STRIP);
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
    for (sp_idx p = 0, end = 0; p < eliminated; p = end) {
        end = sp_strip_end(p, eliminated);
        sp_operand own = {column_of(front->side[side], p) + top, stride_of(front->side[0], p), SP_AS_IS};
        gemm(tile.rows, tile.cols, end - p, -1, own, right_operand(front, side, left, tile.cols, p, end),
             p > 0, tile.data, tile.rows);
    }
}
