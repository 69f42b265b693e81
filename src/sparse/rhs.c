#include "sparse/rhs.h"

#include "base/parallel.h"

/* Sets entry `at` of the block to entry k of values in the given field, or to zero if there are none. */
static inline void set_entry(const sp_dense *block, int64_t at, const double *values, sp_field field,
                             int64_t k)
{
    double *to = block->value;
    bool has_pairs = field == SP_COMPLEX;
    double real = values ? values[has_pairs ? 2 * k : k] : 0;
    if (block->field == SP_COMPLEX) {
        to[2 * at] = real;
        to[2 * at + 1] = values && has_pairs ? values[2 * k + 1] : 0;
    } else {
        to[at] = real;
    }
}

/* The first entry of the row that is not left of the column. */
static int64_t first_entry_from(const sp_matrix *a, sp_idx row, sp_idx col)
{
    int64_t low = a->start[row], high = a->start[row + 1];
    while (low < high) {
        int64_t middle = low + (high - low) / 2;
        if (a->index[middle] < col)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void sp_rhs_expand(const sp_rhs *b, sp_idx first, const sp_dense *block)
{
    int64_t rows = b->rows, count = rows * block->cols;
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++)
        set_entry(block, k, b->dense.value, b->field, first * rows + k);
    const sp_matrix *a = &b->sparse;
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        for (int64_t k = first_entry_from(a, i, first);
             k < a->start[i + 1] && a->index[k] - first < block->cols; k++)
            set_entry(block, (a->index[k] - first) * rows + i, a->value, a->field, k);
}

sp_status sp_rhs_densify(sp_rhs *b)
{
    if (b->dense.value)
        return SP_OK;
    sp_dense all = {0};
    if (sp_dense_zeros(b->rows, b->cols, b->field, &all) != SP_OK)
        return SP_NOMEM;
    sp_rhs_expand(b, 0, &all);
    sp_rhs_free(b);
    *b = sp_rhs_of_dense(all);
    return SP_OK;
}

void sp_rhs_free(sp_rhs *b)
{
    sp_dense_free(&b->dense);
    sp_matrix_free(&b->sparse);
    *b = (sp_rhs){0};
}
