#include <inttypes.h>
#include <stdio.h>

#include "base/parallel.h"
#include "io/formats/mmio.h"
#include "io/formatter.h"

static bool is_written(const sp_matrix *a, sp_idx row, int64_t k)
{
    return !a->known_symmetry || a->index[k] <= row;
}

static sp_idx row_of_entry(const sp_matrix *a, int64_t k)
{
    sp_idx row = 0;
    for (sp_idx count = a->rows; count > 1; count -= count / 2)
        if (a->start[row + count / 2] <= k)
            row += count / 2;
    return row;
}

static char *format_coordinates(const void *matrix, int64_t first, int64_t end, char *to)
{
    const sp_matrix *a = matrix;
    sp_idx row = row_of_entry(a, first);
    for (int64_t k = first; k < end; k++) {
        while (a->start[row + 1] <= k)
            row++;
        if (!is_written(a, row, k))
            continue;
        to = sp_format_integer(to, row + 1);
        *to++ = ' ';
        to = sp_format_integer(to, a->index[k] + 1);
        *to++ = ' ';
        to = sp_format_entry(to, a->field, a->value, k);
    }
    return to;
}

static int64_t count_written(const sp_matrix *a)
{
    int64_t count = 0;
#pragma omp parallel for reduction(+ : count) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            count += is_written(a, i, k);
    return count;
}

sp_status sp_mm_write_commented(sp_output *output, const sp_matrix *a, const char *comment, sp_error *error)
{
    const char *symmetry = a->known_symmetry & SP_SYMMETRIC ? "symmetric"
                           : a->known_symmetry              ? "hermitian"
                                                            : "general";
    char header[384];
    int length = snprintf(header, sizeof header,
                          "%%%%MatrixMarket matrix coordinate %s %s%s%.250s\n%d %d %" PRId64 "\n",
                          sp_field_name(a->field), symmetry, *comment ? "\n% " : "", comment, a->rows,
                          a->cols, count_written(a));
    sp_status status = sp_output_write(output, header, (size_t)length, error);
    return status == SP_OK ? sp_write_entries(output, format_coordinates, a, sp_matrix_nnz(a), error)
                           : status;
}

sp_status sp_mm_write_matrix(sp_output *output, const sp_matrix *a, sp_error *error)
{
    return sp_mm_write_commented(output, a, "", error);
}

static char *format_indices(const void *indices, int64_t first, int64_t end, char *to)
{
    for (int64_t k = first; k < end; k++) {
        to = sp_format_integer(to, ((const sp_idx *)indices)[k] + 1);
        *to++ = '\n';
    }
    return to;
}

sp_status sp_mm_write_indices(sp_output *output, const sp_idx *indices, sp_idx count, const char *comment,
                              sp_error *error)
{
    char header[384];
    int length = snprintf(header, sizeof header,
                          "%%%%MatrixMarket matrix array integer general\n%% %.250s\n%d 1\n", comment, count);
    sp_status status = sp_output_write(output, header, (size_t)length, error);
    return status == SP_OK ? sp_write_entries(output, format_indices, indices, count, error) : status;
}
