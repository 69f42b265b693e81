/* Terms that cancel in assembly leave dust where zeros belong. A matching magnifies whatever it must use, so
 * that a singular matrix with dust would factor soundly, and x would be made of nothing but that. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "order/match.h"

/* Dust is this far below the largest entries of its row and of its column, as A is given and under the
 * scaling by means. The second shows that no choice of units explains it. */
static const double FAINT[] = {[SP_AS_GIVEN] = 1e-13, [SP_BY_MEANS] = 1e-8};

typedef struct {
    double largest;
    sp_idx faint; /* entries */
} line;

static bool uses_faint_entry(const sp_matrix *a, const sp_idx *col_of_row)
{
    bool does = false;
#pragma omp parallel for reduction(|| : does) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        double largest = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            largest = SP_MAX(largest, sp_magnitude(a, k));
        does = does || sp_magnitude(a, sp_matrix_find(a, i, col_of_row[i])) < FAINT[SP_AS_GIVEN] * largest;
    }
    return does;
}

/* Dust comes in crowds. A faint entry that is alone in its row or column is meant, like a barrier's term. */
static void clear_dust(const sp_matrix *a, const sp_scaling *scaling, double faint, double *size, line *rows)
{
    line *cols = rows + a->rows;
    for (int pass = 0; pass < 3; pass++)
        for (sp_idx i = 0; i < a->rows; i++)
            for (int64_t k = a->start[i]; k < a->start[i + 1]; k++) {
                line *row = &rows[i], *col = &cols[a->index[k]];
                double entry =
                    sp_magnitude(a, k) * sp_scale_factor(scaling->row[i] + scaling->col[a->index[k]]);
                bool is_faint = entry > 0 && entry < faint * fmin(row->largest, col->largest);
                if (pass == 0) {
                    row->largest = fmax(row->largest, entry);
                    col->largest = fmax(col->largest, entry);
                } else if (pass == 1) {
                    row->faint += is_faint;
                    col->faint += is_faint;
                } else {
                    size[k] = is_faint && row->faint > 1 && col->faint > 1 ? 0 : entry > 0;
                }
            }
}

static sp_status match_without_dust(const sp_matrix *a, sp_balance balance, sp_idx *unmatched)
{
    sp_matrix pattern = *a;
    pattern.field = SP_REAL;
    pattern.value = sp_alloc(sp_matrix_nnz(a), sizeof(double));
    line *lines = sp_calloc(2 * (int64_t)a->rows, sizeof *lines);
    sp_idx *col_of_row = sp_alloc(a->rows, sizeof *col_of_row);
    sp_scaling scaling = {0}, none = {0};
    sp_status status =
        pattern.value && lines && col_of_row ? sp_scaling_create(a, false, &scaling) : SP_NOMEM;
    if (!status)
        status = sp_scaling_create(a, false, &none);
    if (!status)
        status = sp_balance_scaling(a, balance, &scaling);
    if (!status) {
        clear_dust(a, &scaling, FAINT[balance], pattern.value, lines);
        status = sp_match(&pattern, &none, col_of_row, unmatched);
    }
    sp_scaling_free(&scaling);
    sp_scaling_free(&none);
    sp_free(col_of_row);
    sp_free(lines);
    sp_free(pattern.value);
    return status;
}

sp_status sp_match_check_dust(const sp_matrix *a, const sp_idx *col_of_row, sp_idx *unmatched)
{
    sp_status status =
        uses_faint_entry(a, col_of_row) ? match_without_dust(a, SP_AS_GIVEN, unmatched) : SP_OK;
    return status == SP_SINGULAR ? match_without_dust(a, SP_BY_MEANS, unmatched) : status;
}
