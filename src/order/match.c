/* The order in which the ways to solve the assignment problem take their turns. Each has a budget that is
 * linear in A's entries, and the last needs only a few passes. */
#include "order/match.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "order/assignment.h"

/* Budgets, in passes over A. Any matrix counts as LEAST_ENTRIES, which are read in about a millisecond. */
enum { AUCTION_PASSES = 4, FINISHING_PASSES = 12, OPTIMAL_PASSES = 64, LEAST_ENTRIES = 1 << 18 };

static int64_t budget(const sp_assignment *work, int passes)
{
    return passes * SP_MAX(sp_matrix_nnz(work->a), LEAST_ENTRIES);
}

static bool is_complete(const sp_assignment *work)
{
    for (sp_idx i = 0; i < work->a->rows; i++)
        if (work->col_of_row[i] < 0)
            return false;
    return true;
}

static void start_from(const sp_assignment *work, const sp_scaling *scaling)
{
#pragma omp parallel for if (work->a->rows > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < work->a->rows; j++) {
        work->cols[j] = (sp_assigned_column){.dual = scaling->col[j], .row = -1};
        work->col_of_row[j] = -1;
    }
}

/* Stops short if the budget runs out. */
static sp_status match_optimally(const sp_assignment *work, const sp_scaling *scaling, sp_idx *unmatched)
{
    const sp_matrix *a = work->a;
    start_from(work, scaling);
#pragma omp parallel for schedule(dynamic, 2048) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        int64_t diagonal = sp_matrix_find(a, i, i);
        if (diagonal >= 0 && sp_cost(work, diagonal) == sp_least_cost(work, i))
            sp_assign(work, i, i);
    }
    return sp_assign_by_shortest_paths(work, budget(work, OPTIMAL_PASSES), unmatched);
}

static sp_status match_quickly(const sp_assignment *work, const sp_scaling *scaling, sp_idx *unmatched)
{
    const sp_matrix *a = work->a;
    start_from(work, scaling);
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        if (!sp_has_weak_diagonal(a, scaling, i))
            sp_assign(work, i, i);
    sp_status status = sp_assign_by_auction(work, budget(work, AUCTION_PASSES));
    if (!status && !is_complete(work))
        status = sp_assign_by_shortest_paths(work, budget(work, FINISHING_PASSES), unmatched);
    if (!status && !is_complete(work))
        status = sp_assign_by_breadth(work, unmatched);
    return status;
}

static sp_status adopt_duals(const sp_assignment *work, const sp_scaling *scaling)
{
    sp_idx n = work->a->rows;
    int64_t *row_dual = sp_alloc(n, sizeof *row_dual);
    if (!row_dual)
        return SP_NOMEM;
    int64_t widest = 0;
#pragma omp parallel if (n > SP_PARALLEL_MIN)
    {
#pragma omp for schedule(dynamic, 2048) reduction(max : widest)
        for (sp_idx i = 0; i < n; i++) {
            row_dual[i] = sp_least_cost(work, i);
            widest = SP_MAX(widest, SP_MAX(llabs(row_dual[i]), llabs(work->cols[i].dual)));
        }
#pragma omp for
        for (sp_idx i = 0; i < (widest > 900 * SP_LOG_ONE_BIT ? 0 : n); i++) {
            scaling->col[i] = (sp_log)work->cols[i].dual;
            scaling->row[i] =
                (sp_log)(scaling->row == scaling->col ? (row_dual[i] + work->cols[i].dual) / 2 : row_dual[i]);
        }
    }
    sp_free(row_dual);
    return SP_OK;
}

sp_status sp_match(const sp_matrix *a, sp_match_effort effort, const sp_scaling *scaling, sp_idx *col_of_row,
                   sp_idx *unmatched)
{
    sp_assignment work = {.a = a, .col_of_row = col_of_row, .cols = sp_alloc(a->rows, sizeof *work.cols)};
    sp_status status = work.cols ? SP_OK : SP_NOMEM;
    if (!status && effort == SP_MATCH_OPTIMALLY)
        status = match_optimally(&work, scaling, unmatched);
    if (!status && (effort == SP_MATCH_QUICKLY || !is_complete(&work)))
        status = match_quickly(&work, scaling, unmatched);
    if (!status)
        status = adopt_duals(&work, scaling);
    sp_free(work.cols);
    return status;
}
