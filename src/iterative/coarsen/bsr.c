#include "iterative/coarsen/bsr.h"

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/lines.h"

typedef struct {
    const sp_matrix *a;
    int size;
} blocking;

static sp_idx gather_blocks(const void *context, sp_idx i, sp_line *line, sp_line *spare)
{
    (void)spare;
    const sp_matrix *a = ((const blocking *)context)->a;
    int size = ((const blocking *)context)->size;
    for (int r = 0; r < size; r++) {
        int64_t k = a->start[i * size + r], end = a->start[i * size + r + 1];
        if (!sp_line_reserve(line, end - k, sizeof(scalar) * size * size))
            return -1;
        while (k < end) {
            sp_idx column = a->index[k] / size, first = column * size;
            scalar *row = (scalar *)line->value + ((int64_t)sp_line_place(line, column) * size + r) * size;
            for (; k < end && a->index[k] < first + size; k++)
                row[a->index[k] - first] = ((const scalar *)a->value)[k];
        }
    }
    return line->count;
}

sp_status TYPED(sp_bsr_of_matrix)(const sp_matrix *a, int size, sp_bsr *out)
{
    if (size == 1) {
        *out = (sp_bsr){a->rows, a->cols, 1, 1, a->field, a->start, a->index, a->value, .is_view = true};
        return SP_OK;
    }
    sp_bsr blocked = {a->rows / size, a->cols / size, size, size, .field = a->field};
    sp_status status = sp_build_lines(gather_blocks, &(blocking){a, size}, sp_matrix_nnz(a), &blocked);
    if (!status)
        *out = blocked;
    return status;
}

/* The pattern is transposed with the number of each block as its value, and the blocks then follow. */
static sp_status adjoint_of_blocks(const sp_bsr *a, sp_matrix *out)
{
    int64_t count = sp_bsr_blocks(a);
    int height = a->height, width = a->width;
    double *number = sp_alloc(count, sizeof *number);
    if (!number)
        return SP_NOMEM;
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++)
        number[k] = (double)k;
    sp_matrix numbered = {a->lines,          a->columns,        SP_REAL,
                          .start = a->start, .index = a->index, .value = number};
    sp_status status = sp_matrix_transpose(&numbered, false, out);
    sp_free(number);
    scalar *value = status ? NULL : sp_alloc(count, sp_block_bytes(a));
    if (!value)
        return SP_NOMEM;
#pragma omp parallel for if (sp_bsr_entries(a) > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++) {
        const scalar *block =
            (const scalar *)a->value + (int64_t)((const double *)out->value)[k] * height * width;
        for (int r = 0; r < height; r++)
            for (int c = 0; c < width; c++)
                value[(k * width + c) * height + r] = scalar_conj(block[r * width + c]);
    }
    sp_free(out->value);
    out->value = value;
    return SP_OK;
}

sp_status TYPED(sp_bsr_adjoint)(const sp_bsr *a, sp_bsr *out)
{
    sp_matrix scalars = {a->lines,          a->columns,        a->field,
                         .start = a->start, .index = a->index, .value = a->value};
    sp_matrix to = {0};
    sp_status status =
        a->height * a->width == 1 ? sp_matrix_transpose(&scalars, true, &to) : adjoint_of_blocks(a, &to);
    if (status)
        sp_matrix_free(&to);
    else
        *out =
            (sp_bsr){to.rows, to.cols, a->width, a->height, a->field, to.start, to.index, .value = to.value};
    return status;
}
