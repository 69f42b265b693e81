#include "iterative/coarsen/bsr.h"

#include <omp.h>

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

/* The adjoint is a counting sort in which each thread owns a range of columns, and so needs neither atomics
 * nor counters of its own. It skips the bands of lines that have none of its columns. */
enum { BAND = 1024 };

typedef struct {
    sp_idx least, most;
} span;

static void find_spans(const sp_bsr *a, span *spans)
{
#pragma omp for
    for (int64_t band = 0; band < sp_ceil_div(a->lines, BAND); band++) {
        span found = {SP_IDX_MAX, -1};
        for (int64_t k = a->start[band * BAND], end = a->start[SP_MIN((band + 1) * BAND, a->lines)]; k < end;
             k++)
            found = (span){SP_MIN(found.least, a->index[k]), SP_MAX(found.most, a->index[k])};
        spans[band] = found;
    }
}

static span own_columns(const sp_bsr *a)
{
    int64_t me = omp_get_thread_num(), threads = omp_get_num_threads();
    return (span){(sp_idx)(a->columns * me / threads), (sp_idx)(a->columns * (me + 1) / threads) - 1};
}

static bool overlap(span a, span b)
{
    return a.least <= b.most && b.least <= a.most;
}

static bool holds(span range, sp_idx column)
{
    return (uint32_t)(column - range.least) < (uint32_t)(range.most + 1 - range.least);
}

static void count_columns(const sp_bsr *a, const span *spans, int64_t *count)
{
    span own = own_columns(a);
    for (int64_t band = 0; band * BAND < a->lines; band++)
        if (overlap(spans[band], own))
            for (int64_t k = a->start[band * BAND], end = a->start[SP_MIN((band + 1) * BAND, a->lines)];
                 k < end; k++)
                if (holds(own, a->index[k]))
                    count[a->index[k]]++;
}

SP_INLINE void deal_blocks(const sp_bsr *a, const span *spans, const sp_bsr *to, int height, int width)
{
    span own = own_columns(a);
    int64_t *cursor = to->start + 1;
    for (int64_t band = 0; band * BAND < a->lines; band++) {
        if (!overlap(spans[band], own))
            continue;
        for (int64_t i = band * BAND; i < SP_MIN((band + 1) * BAND, a->lines); i++)
            for (int64_t k = a->start[i], end = a->start[i + 1]; k < end; k++) {
                if (!holds(own, a->index[k]))
                    continue;
                int64_t at = cursor[a->index[k]]++;
                to->index[at] = (sp_idx)i;
                for (int r = 0; r < height; r++)
                    for (int c = 0; c < width; c++)
                        ((scalar *)to->value)[(at * width + c) * height + r] =
                            scalar_conj(((const scalar *)a->value)[(k * height + r) * width + c]);
            }
    }
}

sp_status TYPED(sp_bsr_adjoint)(const sp_bsr *a, sp_bsr *out)
{
    sp_bsr to = {a->columns,
                 a->lines,
                 a->width,
                 a->height,
                 a->field,
                 .start = sp_calloc((int64_t)a->columns + 2, sizeof *to.start),
                 .index = sp_alloc(sp_bsr_blocks(a), sizeof *to.index),
                 .value = sp_alloc(sp_bsr_blocks(a), sp_block_bytes(a))};
    span *spans = sp_alloc(sp_ceil_div(a->lines, BAND), sizeof *spans);
    if (!to.start || !to.index || !to.value || !spans) {
        sp_bsr_free(&to);
        sp_free(spans);
        return SP_NOMEM;
    }
    bool large = sp_bsr_entries(a) > SP_PARALLEL_MIN;
#pragma omp parallel if (large)
    {
        find_spans(a, spans);
        count_columns(a, spans, to.start + 2);
    }
    /* Each line's beginning stands one place late, and is its end once the line is dealt. */
    sp_counts_to_offsets(to.lines, to.start + 1);
#pragma omp parallel if (large)
    if (a->height * a->width == 1)
        deal_blocks(a, spans, &to, 1, 1);
    else
        deal_blocks(a, spans, &to, a->height, a->width);
    sp_free(spans);
    *out = to;
    return SP_OK;
}
