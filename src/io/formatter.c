#include "io/formatter.h"

#include <omp.h>
#include <stdatomic.h>

#include "base/alloc.h"
#include "base/parallel.h"

enum { BLOCK_ENTRIES = 4096, LONGEST_LINE = 4 * (SP_NUMBER_MAX_CHARS + 1) };

sp_status sp_write_entries(sp_output *output, sp_formatter *format, const void *matrix, int64_t count,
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

char *sp_format_entry(char *to, sp_field field, const double *values, int64_t k)
{
    if (field == SP_COMPLEX) {
        to = sp_format_real(to, values[2 * k]);
        *to++ = ' ';
    }
    to = sp_format_real(to, values[field == SP_COMPLEX ? 2 * k + 1 : k]);
    *to++ = '\n';
    return to;
}
