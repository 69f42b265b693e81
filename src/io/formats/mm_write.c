#include <inttypes.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "io/formats/mmio.h"
#include "io/number.h"

enum { BLOCK_ENTRIES = 4096, LONGEST_LINE = 4 * (SP_NUMBER_MAX_CHARS + 1) };

/* Formats entries first .. end - 1 of a matrix, and returns the end of the text. */
typedef char *formatter(const void *matrix, int64_t first, int64_t end, char *to);

/* Threads format blocks side by side, and take turns to write them in order. */
static sp_status write_entries(sp_output *output, formatter *format, const void *matrix, int64_t count,
                               sp_error *error)
{
    int nthreads = count > SP_PARALLEL_MIN ? omp_get_max_threads() : 1;
    char *buffers = sp_alloc((int64_t)nthreads * BLOCK_ENTRIES, LONGEST_LINE);
    if (!buffers)
        return SP_NOMEM;
    _Atomic sp_status status = SP_OK;
#pragma omp parallel for ordered schedule(dynamic) num_threads(nthreads)
    for (int64_t first = 0; first < count; first += BLOCK_ENTRIES) {
        if (atomic_load(&status) != SP_OK)
            continue;
        char *text = buffers + (size_t)omp_get_thread_num() * BLOCK_ENTRIES * LONGEST_LINE;
        char *end = format(matrix, first, SP_MIN(first + BLOCK_ENTRIES, count), text);
#pragma omp ordered
        if (atomic_load(&status) == SP_OK)
            atomic_store(&status, sp_output_write(output, text, (size_t)(end - text), error));
    }
    sp_free(buffers);
    return atomic_load(&status);
}

static const char *field_name(sp_field field)
{
    return field == SP_COMPLEX ? "complex" : "real";
}

/* Ends the line. */
static char *format_value(char *to, sp_field field, const double *values, int64_t k)
{
    if (field == SP_COMPLEX) {
        to = sp_format_real(to, values[2 * k]);
        *to++ = ' ';
    }
    to = sp_format_real(to, values[field == SP_COMPLEX ? 2 * k + 1 : k]);
    *to++ = '\n';
    return to;
}

static char *format_array(const void *matrix, int64_t first, int64_t end, char *to)
{
    const sp_dense *x = matrix;
    for (int64_t k = first; k < end; k++)
        to = format_value(to, x->field, x->value, k);
    return to;
}

sp_status sp_mm_begin_array(sp_output *output, sp_idx rows, sp_idx cols, sp_field field, sp_error *error)
{
    char header[128];
    int length = snprintf(header, sizeof header, "%%%%MatrixMarket matrix array %s general\n%d %d\n",
                          field_name(field), rows, cols);
    return sp_output_write(output, header, (size_t)length, error);
}

sp_status sp_mm_write_values(sp_output *output, const sp_dense *piece, sp_error *error)
{
    return write_entries(output, format_array, piece, (int64_t)piece->rows * piece->cols, error);
}

sp_status sp_mm_write_dense(sp_output *output, const sp_dense *x, sp_error *error)
{
    sp_status status = sp_mm_begin_array(output, x->rows, x->cols, x->field, error);
    return status == SP_OK ? sp_mm_write_values(output, x, error) : status;
}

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
        to = format_value(to, a->field, a->value, k);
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

sp_status sp_mm_write_matrix(sp_output *output, const sp_matrix *a, sp_error *error)
{
    const char *symmetry = a->known_symmetry & SP_SYMMETRIC ? "symmetric"
                           : a->known_symmetry              ? "hermitian"
                                                            : "general";
    char header[128];
    int length =
        snprintf(header, sizeof header, "%%%%MatrixMarket matrix coordinate %s %s\n%d %d %" PRId64 "\n",
                 field_name(a->field), symmetry, a->rows, a->cols, count_written(a));
    sp_status status = sp_output_write(output, header, (size_t)length, error);
    return status == SP_OK ? write_entries(output, format_coordinates, a, sp_matrix_nnz(a), error) : status;
}
