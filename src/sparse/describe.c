#include "sparse/describe.h"

#include <math.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "sparse/symmetry.h"

/* What one thread has seen of the rows. */
typedef struct {
    sp_description facts;
    int64_t off_diagonal, mirrored;
} tally;

static double magnitude_at(const sp_matrix *a, int64_t k)
{
    const double *value = a->value;
    return a->field == SP_COMPLEX ? hypot(value[2 * k], value[2 * k + 1]) : fabs(value[k]);
}

/* On the diagonal of a Hermitian matrix, an imaginary part is dust. */
static bool is_positive_at(const sp_matrix *a, bool hermitian, int64_t k)
{
    const double *value = a->value;
    return a->field == SP_COMPLEX ? value[2 * k] > 0 && (hermitian || value[2 * k + 1] == 0) : value[k] > 0;
}

static bool has_mirror(const sp_matrix *a, sp_idx row, sp_idx col)
{
    if (a->known_symmetry)
        return true;
    int64_t mirror = a->rows == a->cols ? sp_matrix_find(a, col, row) : -1;
    return mirror >= 0 && magnitude_at(a, mirror) > 0;
}

static void tally_row(const sp_matrix *a, sp_idx i, atomic_bool *col_used, tally *seen)
{
    sp_description *facts = &seen->facts;
    sp_idx length = 0;
    double diagonal = 0, others = 0;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
        sp_idx j = a->index[k];
        double magnitude = magnitude_at(a, k);
        if (magnitude == 0)
            continue;
        length++;
        if (!atomic_load_explicit(&col_used[j], memory_order_relaxed))
            atomic_store_explicit(&col_used[j], true, memory_order_relaxed);
        facts->min_magnitude = SP_MIN(facts->min_magnitude, magnitude);
        facts->max_magnitude = SP_MAX(facts->max_magnitude, magnitude);
        facts->lower_bandwidth = SP_MAX(facts->lower_bandwidth, i - j);
        facts->upper_bandwidth = SP_MAX(facts->upper_bandwidth, j - i);
        if (j == i) {
            diagonal = magnitude;
            facts->positive_diagonal += is_positive_at(a, facts->symmetry & SP_HERMITIAN, k);
        } else {
            others += magnitude;
            seen->off_diagonal++;
            seen->mirrored += has_mirror(a, i, j);
        }
    }
    facts->stored_zeros += a->start[i + 1] - a->start[i] - length;
    facts->zero_diagonal += i < a->cols && diagonal == 0;
    facts->dominant_rows += diagonal > 0 && diagonal >= others;
    facts->empty_rows += length == 0;
    facts->dense_rows += (int64_t)length * length > 100 * (int64_t)a->cols;
    facts->longest_row = SP_MAX(facts->longest_row, length);
}

static void merge(tally *total, const tally *part)
{
    sp_description *to = &total->facts;
    const sp_description *from = &part->facts;
    total->off_diagonal += part->off_diagonal;
    total->mirrored += part->mirrored;
    to->stored_zeros += from->stored_zeros;
    to->zero_diagonal += from->zero_diagonal;
    to->positive_diagonal += from->positive_diagonal;
    to->dominant_rows += from->dominant_rows;
    to->empty_rows += from->empty_rows;
    to->empty_cols += from->empty_cols;
    to->dense_rows += from->dense_rows;
    to->longest_row = SP_MAX(to->longest_row, from->longest_row);
    to->lower_bandwidth = SP_MAX(to->lower_bandwidth, from->lower_bandwidth);
    to->upper_bandwidth = SP_MAX(to->upper_bandwidth, from->upper_bandwidth);
    to->min_magnitude = SP_MIN(to->min_magnitude, from->min_magnitude);
    to->max_magnitude = SP_MAX(to->max_magnitude, from->max_magnitude);
}

static sp_status find_symmetry(const sp_matrix *a, unsigned *symmetry)
{
    sp_idx at[2];
    bool symmetric = false;
    sp_status status = sp_matrix_has_symmetry(a, SP_SYMMETRIC, &symmetric, at);
    bool hermitian = symmetric;
    if (!status && a->field == SP_COMPLEX)
        status = sp_matrix_has_symmetry(a, SP_HERMITIAN, &hermitian, at);
    *symmetry = (symmetric ? SP_SYMMETRIC : 0) | (hermitian ? SP_HERMITIAN : 0);
    return status;
}

sp_status sp_describe(const sp_matrix *a, sp_description *out)
{
    tally blank = {.facts.min_magnitude = INFINITY};
    if (a->rows == a->cols && find_symmetry(a, &blank.facts.symmetry) != SP_OK)
        return SP_NOMEM;
    atomic_bool *col_used = sp_calloc(a->cols, sizeof *col_used);
    if (!col_used)
        return SP_NOMEM;
    tally total = blank;
#pragma omp parallel if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    {
        tally seen = blank;
#pragma omp for schedule(dynamic, 512)
        for (sp_idx i = 0; i < a->rows; i++)
            tally_row(a, i, col_used, &seen);
#pragma omp for nowait
        for (sp_idx j = 0; j < a->cols; j++)
            seen.facts.empty_cols += !atomic_load_explicit(&col_used[j], memory_order_relaxed);
#pragma omp critical(sp_describe)
        merge(&total, &seen);
    }
    sp_free(col_used);

    *out = total.facts;
    out->min_magnitude = SP_MIN(out->min_magnitude, out->max_magnitude);
    if (a->rows == a->cols)
        out->pattern_symmetry = total.off_diagonal ? (double)total.mirrored / (double)total.off_diagonal : 1;
    return SP_OK;
}
