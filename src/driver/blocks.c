#include "driver/blocks.h"

#include <string.h>

#include "base/memory.h"
#include "base/parallel.h"
#include "driver/state.h"
#include "sparse/rhs.h"

_Static_assert((int)SP_BLOCK_COLUMNS == (int)SP_REFINED_AT_ONCE, "a block is one pass over the factors");

static sp_field field_of_x(const sp_solver *solver, sp_field of_b)
{
    const sp_dense *guess = solver->options.krylov.guess;
    return solver->a->field == SP_COMPLEX || (guess && guess->field == SP_COMPLEX) ? SP_COMPLEX : of_b;
}

/* How many columns in A's field each of B's makes. */
static int parts_of(const sp_solver *solver, sp_field of_b)
{
    return field_of_x(solver, of_b) == solver->a->field ? 1 : 2;
}

int64_t sp_blocks_width(const sp_solver *solver, sp_rhs_shape shape)
{
    int parts = parts_of(solver, shape.field);
    int64_t total = (int64_t)parts * shape.cols;
    return shape.block ? SP_MIN(total, SP_MAX(shape.block / parts, 1) * parts) : total;
}

double sp_blocks_bytes(const sp_solver *solver, sp_rhs_shape shape)
{
    const sp_matrix *a = solver->a;
    bool copies_b = shape.block || field_of_x(solver, shape.field) != shape.field;
    double rows = a->cols + (copies_b ? (double)a->rows : 0) +
                  (parts_of(solver, shape.field) > 1 ? (double)a->rows + a->cols : 0);
    return rows * (double)sp_blocks_width(solver, shape) * (double)sp_field_size(a->field);
}

/* Converts between complex columns and twice as many real ones, unless the two are the same. */
static void regroup(const sp_dense *pairs, const sp_dense *parts, bool to_parts)
{
    for (int64_t c = 0; pairs->value != parts->value && c < parts->cols; c++)
#pragma omp parallel for if (parts->rows > SP_PARALLEL_MIN)
        for (int64_t i = 0; i < parts->rows; i++) {
            double *paired = (double *)pairs->value + 2 * (c / 2 * pairs->rows + i) + c % 2;
            double *apart = (double *)parts->value + c * parts->rows + i;
            *(to_parts ? apart : paired) = *(to_parts ? paired : apart);
        }
}

static void clear(const sp_dense *x)
{
    enum { PIECE = 1 << 20 };
    int64_t bytes = (int64_t)sp_dense_bytes(x);
#pragma omp parallel for if (bytes > PIECE)
    for (int64_t at = 0; at < bytes; at += PIECE)
        memset((char *)x->value + at, 0, (size_t)SP_MIN(PIECE, bytes - at));
}

static void expand(const sp_dense *from, sp_idx first, const sp_dense *block)
{
    sp_rhs all = sp_rhs_of_dense(*from);
    sp_rhs_expand(&all, first, block);
}

/* Completes a block whose `given` is set, and whose `answer` is zero. It begins at this column of B. */
static void prepare(const sp_blocks *blocks, sp_idx first)
{
    const sp_dense *guess = blocks->solver->options.krylov.guess;
    if (guess)
        expand(guess, first, &blocks->answer);
    regroup(&blocks->given, &blocks->b, true);
    regroup(&blocks->answer, &blocks->x, true);
}

static sp_status allocate(sp_blocks *blocks, const sp_dense *b, sp_field field, sp_idx width, int parts)
{
    const sp_matrix *a = blocks->solver->a;
    bool copies_b = !b || b->field != field;
    if ((copies_b && sp_dense_zeros(a->rows, width / parts, field, &blocks->widened) != SP_OK) ||
        sp_dense_zeros(a->cols, width / parts, field, &blocks->answer) != SP_OK)
        return SP_NOMEM;
    blocks->given = copies_b ? blocks->widened : *b;
    if (parts > 1) {
        sp_status status = sp_dense_zeros(a->rows, width, SP_REAL, &blocks->b);
        return status ? status : sp_dense_zeros(a->cols, width, SP_REAL, &blocks->x);
    }
    blocks->b = blocks->given;
    blocks->x = blocks->answer;
    return SP_OK;
}

sp_status sp_blocks_open(sp_solver *solver, const sp_dense *b, sp_columns *columns, sp_blocks *out,
                         sp_error *error)
{
    sp_rhs_shape shape = b ? (sp_rhs_shape){.cols = b->cols, .field = b->field} : columns->shape;
    int parts = parts_of(solver, shape.field);
    int64_t width = sp_blocks_width(solver, shape);
    *out = (sp_blocks){
        .total = (int64_t)parts * shape.cols, .is_split = parts > 1, .solver = solver, .columns = columns};
    if (width > SP_IDX_MAX)
        return sp_fail(error, SP_TOO_LARGE, "a real matrix takes fewer than 2^30 complex right-hand sides");
    sp_status status =
        sp_require_room(&solver->context, sp_blocks_bytes(solver, shape), "the solution", error);
    if (!status)
        status = allocate(out, b, field_of_x(solver, shape.field), (sp_idx)width, parts);
    if (status || !b)
        return status;
    if (out->widened.value)
        expand(b, 0, &out->widened);
    prepare(out, 0);
    return SP_OK;
}

void sp_blocks_close(sp_blocks *blocks)
{
    if (blocks->b.value != blocks->given.value) {
        sp_dense_free(&blocks->b);
        sp_dense_free(&blocks->x);
    }
    sp_dense_free(&blocks->widened);
    sp_dense_free(&blocks->answer);
    sp_dense_free(&blocks->best);
}

sp_status sp_blocks_load(sp_blocks *blocks, int64_t first, sp_idx most, sp_error *error)
{
    sp_columns *columns = blocks->columns;
    if (!columns)
        return SP_OK;
    int parts = parts_of(blocks->solver, columns->shape.field);
    sp_idx count = SP_MIN(blocks->widened.cols, (sp_idx)SP_MIN(most, blocks->total - first) / parts);
    blocks->first = first;
    blocks->given.cols = blocks->answer.cols = count;
    blocks->b.cols = blocks->x.cols = parts * count;
    clear(&blocks->answer);
    sp_status status = columns->get(columns, (sp_idx)(first / parts), &blocks->given, error);
    if (!status)
        prepare(blocks, (sp_idx)(first / parts));
    return status;
}

static sp_status check(const sp_blocks *blocks, sp_error *error)
{
    sp_solver *solver = blocks->solver;
    sp_report *report = &solver->report;
    sp_norms earlier = report->norms;
    regroup(&blocks->answer, &blocks->x, false);
    sp_charge(solver, &report->time.solve);
    sp_status status = SP_OK;
    if (solver->options.singular) /* the GPU holds another matrix, and sending A would take longer */
        report->norms = sp_residual_norms(solver->a, &blocks->answer, &blocks->given);
    else
        status = sp_check_residual(solver, &blocks->answer, &blocks->given, error);
    if (blocks->first > 0)
        report->norms = sp_norms_worse(earlier, report->norms);
    sp_charge(solver, &report->time.check);
    return status;
}

sp_status sp_blocks_deliver(sp_blocks *blocks, sp_error *error)
{
    sp_columns *columns = blocks->columns;
    if (!columns)
        return SP_OK;
    sp_idx first = (sp_idx)(blocks->first / parts_of(blocks->solver, columns->shape.field));
    sp_status status = check(blocks, error);
    if (!status)
        status = columns->put(columns, first, &blocks->answer, error);
    blocks->solver->mark = sp_now(); /* that time is the caller's */
    return status;
}

sp_status sp_blocks_keep(sp_blocks *blocks)
{
    const sp_dense *x = &blocks->x;
    if (blocks->columns)
        blocks->columns->draft ^= 1;
    else if (blocks->best.value || sp_dense_zeros(x->rows, x->cols, x->field, &blocks->best) == SP_OK)
        memcpy(blocks->best.value, x->value, sp_dense_bytes(x));
    else
        return SP_NOMEM;
    blocks->has_best = true;
    return SP_OK;
}

bool sp_blocks_recall(sp_blocks *blocks)
{
    if (blocks->has_best && blocks->columns)
        blocks->columns->draft ^= 1;
    else if (blocks->has_best)
        memcpy(blocks->x.value, blocks->best.value, sp_dense_bytes(&blocks->x));
    return blocks->has_best;
}

sp_status sp_blocks_hand_over(sp_blocks *blocks, sp_dense *x, sp_error *error)
{
    sp_status status = check(blocks, error);
    if (!status) {
        *x = blocks->answer;
        blocks->answer = (sp_dense){0};
    }
    return status;
}
