#include "order/scale.h"

#include <stdlib.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "sparse/team.h"

/* Each sweep halves the exponents' distance from their goal, and they span 2^12. */
enum { MAX_SWEEPS = 16 };

sp_status sp_scaling_create(const sp_matrix *a, bool symmetric, sp_scaling *out)
{
    sp_log *exponents = sp_calloc((int64_t)a->rows + (symmetric ? 0 : a->cols), sizeof *exponents);
    if (!exponents)
        return SP_NOMEM;
    *out = (sp_scaling){.row = exponents, .col = exponents + (symmetric ? 0 : a->rows)};
    return SP_OK;
}

void sp_scaling_free(sp_scaling *scaling)
{
    sp_free(scaling->row);
    *scaling = (sp_scaling){0};
}

void sp_scale_by_diagonal(const sp_matrix *a, const sp_scaling *scaling)
{
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        int64_t k = sp_matrix_find(a, i, i);
        scaling->row[i] = k < 0 || sp_magnitude(a, k) == 0 ? 0 : -sp_log_magnitude(a, k) / 2;
    }
    sp_team_share(a, scaling->row, sizeof *scaling->row);
}

static inline void raise_to(sp_log *most, sp_log value)
{
    sp_log seen = __atomic_load_n(most, __ATOMIC_RELAXED);
    while (seen < value &&
           !__atomic_compare_exchange_n(most, &seen, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
}

/* The largest scaled entry of row i. Also raises the columns' maxima, if they are given. */
static inline sp_log scan_row(const sp_matrix *a, const sp_scaling *scaling, sp_idx i, sp_log *col_most)
{
    sp_log most = SP_LOG_OF_ZERO;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        sp_log size = sp_log_magnitude(a, k) + scaling->row[i] + scaling->col[a->index[k]];
        most = SP_MAX(most, size);
        if (col_most)
            raise_to(&col_most[a->index[k]], size);
    }
    return most;
}

static inline bool is_empty(sp_log most)
{
    return most < SP_LOG_OF_ZERO / 2;
}

sp_status sp_scale_by_maxima(const sp_matrix *a, const sp_scaling *scaling)
{
    /* The columns' exponents follow the rows' in one array, and so do their maxima. */
    bool symmetric = scaling->row == scaling->col && a->rows > 0;
    int64_t count = (int64_t)a->rows + (symmetric ? 0 : a->cols);
    sp_log *most = sp_alloc(count, sizeof *most);
    if (!most)
        return SP_NOMEM;
    sp_log worst = INT32_MAX;
    for (int sweep = 0; sweep < MAX_SWEEPS && worst > SP_LOG_ONE_BIT; sweep++) {
        worst = 0;
#pragma omp parallel if (a->rows > SP_PARALLEL_MIN)
        {
#pragma omp for
            for (int64_t j = a->rows; j < count; j++)
                most[j] = SP_LOG_OF_ZERO;
#pragma omp for schedule(dynamic, 8192)
            for (sp_idx i = 0; i < a->rows; i++)
                most[i] = scan_row(a, scaling, i, symmetric ? NULL : most + a->rows);
#pragma omp master
            sp_team_merge(a, most, count, SP_LARGEST_INT32);
#pragma omp barrier
#pragma omp for reduction(max : worst)
            for (int64_t i = 0; i < count; i++)
                if (!is_empty(most[i])) {
                    scaling->row[i] -= most[i] / 2;
                    worst = SP_MAX(worst, abs(most[i]));
                }
        }
    }
    sp_free(most);
    return SP_OK;
}

void sp_scale_rows(const sp_matrix *a, const sp_scaling *scaling)
{
#pragma omp parallel for schedule(dynamic, 8192) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        sp_log most = scan_row(a, scaling, i, NULL);
        if (is_empty(most))
            continue;
        double squares = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            squares += sp_scale_factor(
                2 * (sp_log_magnitude(a, k) + scaling->row[i] + scaling->col[a->index[k]] - most));
        scaling->row[i] -= most + ilogb(squares) * SP_LOG_ONE_BIT / 2;
    }
}

bool sp_diagonal_is_weak(const sp_matrix *a, const sp_scaling *scaling)
{
    sp_idx weak = 0;
    bool absent = false;
#pragma omp parallel for reduction(+ : weak) reduction(|| : absent) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++) {
        int64_t k = sp_matrix_find(a, i, i);
        weak += sp_is_weak(a, scaling, i, k);
        absent = absent || k < 0 || sp_magnitude(a, k) == 0;
    }
    return sp_team_max(a, absent) > 0 || 50 * sp_team_sum(a, weak) > a->rows;
}
