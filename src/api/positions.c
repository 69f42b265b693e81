#include "api/positions.h"

#include "base/parallel.h"

/* One of A's two arrays of integers, on the host. */
typedef struct {
    const char *member;
    const void *data;
    void *copy;
    int64_t length;
    bool is_wide;
} integers;

static inline int64_t integer_at(const integers *list, int64_t k)
{
    return list->is_wide ? ((const int64_t *)list->data)[k] : ((const int32_t *)list->data)[k];
}

static sp_status bring_to_host(api_call *call, const spsolve_sparse *a, const char *name, integers *list)
{
    size_t size = list->is_wide ? sizeof(int64_t) : sizeof(int32_t);
    if (list->length > 0 && (!list->data || (uintptr_t)list->data % size != 0))
        return API_REFUSE(call, "`%s` of %s is %s", list->member, name,
                          list->data ? "not aligned as its integers are" : "NULL");
    if (a->location == SPSOLVE_ON_HOST || list->length == 0)
        return SP_OK;
    sp_status status = api_use_device(call, list->data, false, name);
    if (!status)
        status = (list->copy = sp_alloc(list->length, size))
                     ? sp_gpu_download(api_gpu(call), list->copy, list->data, (size_t)list->length * size,
                                       &call->error)
                     : SP_NOMEM;
    list->data = list->copy;
    return status;
}

static sp_status check_offsets(api_call *call, const char *name, const integers *offsets, int base,
                               int64_t count)
{
    int64_t last = offsets->length - 1;
    if (integer_at(offsets, 0) != base)
        return API_REFUSE(call, "`%s` of %s begins with the offset %lld, but its `base` is %d",
                          offsets->member, name, (long long)integer_at(offsets, 0), base);
    int64_t fall = offsets->length;
#pragma omp parallel for reduction(min : fall) if (last > SP_PARALLEL_MIN)
    for (int64_t k = 1; k <= last; k++)
        if (integer_at(offsets, k) < integer_at(offsets, k - 1))
            fall = SP_MIN(fall, k);
    if (fall <= last)
        return API_REFUSE(call, "%s[%lld] of %s is %lld, less than the offset before it", offsets->member,
                          (long long)fall, name, (long long)integer_at(offsets, fall));
    if (integer_at(offsets, last) - base != count)
        return API_REFUSE(call, "`%s` of %s ends with the offset %lld, but its `entries` call for %lld",
                          offsets->member, name, (long long)integer_at(offsets, last),
                          (long long)count + base);
    return SP_OK;
}

static sp_status check_indices(api_call *call, const char *name, const integers *indices, int base,
                               int64_t size)
{
    int64_t first = indices->length;
#pragma omp parallel for reduction(min : first) if (indices->length > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < indices->length; k++)
        if (integer_at(indices, k) < base || integer_at(indices, k) - base >= size)
            first = SP_MIN(first, k);
    if (first == indices->length)
        return SP_OK;
    return API_REFUSE(call, "%s[%lld] of %s is %lld, but must be from %d to %lld", indices->member,
                      (long long)first, name, (long long)integer_at(indices, first), base,
                      (long long)size - 1 + base);
}

/* With blocks of one entry, this reads CSR; and CSC, if the axes are exchanged. */
static void expand(const integers *offsets, const integers *indices, int base, int64_t block, sp_idx *line,
                   sp_idx *across)
{
#pragma omp parallel for schedule(dynamic, 2048) if (indices->length > SP_PARALLEL_MIN)
    for (int64_t i = 0; i < offsets->length - 1; i++)
        for (int64_t k = integer_at(offsets, i) - base; k < integer_at(offsets, i + 1) - base; k++)
            for (int64_t down = 0, at = k * block * block; down < block; down++)
                for (int64_t right = 0; right < block; right++, at++) {
                    line[at] = (sp_idx)(i * block + down);
                    across[at] = (sp_idx)((integer_at(indices, k) - base) * block + right);
                }
}

/* Whether checked offsets and any indices are compressed rows in our sense: in range, and ascending. */
static bool are_sorted_rows(const spsolve_sparse *a, const integers list[2])
{
    bool ascend = true;
#pragma omp parallel for schedule(dynamic, 2048) reduction(&& : ascend) if (a->entries > SP_PARALLEL_MIN)
    for (int64_t i = 0; i < a->rows; i++) {
        int64_t previous = a->base - 1, end = integer_at(&list[SP_ROWS], i + 1) - a->base;
        for (int64_t k = integer_at(&list[SP_ROWS], i) - a->base; ascend && k < end; k++) {
            ascend = previous < integer_at(&list[SP_COLS], k);
            previous = integer_at(&list[SP_COLS], k);
        }
        ascend = ascend && previous < a->cols + a->base;
    }
    return ascend;
}

static sp_status take_rows(const spsolve_sparse *a, const integers list[2], bool may_borrow, sp_matrix *out)
{
    bool borrows =
        may_borrow && a->entries > 0 && !list[SP_COLS].copy && !list[SP_COLS].is_wide && a->base == 0;
    int64_t copied = borrows ? 0 : a->entries;
    *out = (sp_matrix){(sp_idx)a->rows, (sp_idx)a->cols, (sp_field)a->field,
                       .start = sp_alloc(a->rows + 1, sizeof *out->start),
                       .index = borrows ? (sp_idx *)a->col : sp_alloc(copied, sizeof *out->index)};
    if (!out->start || !out->index)
        return SP_NOMEM;
#pragma omp parallel for if (a->rows > SP_PARALLEL_MIN)
    for (int64_t i = 0; i <= a->rows; i++)
        out->start[i] = integer_at(&list[SP_ROWS], i) - a->base;
#pragma omp parallel for if (copied > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < copied; k++)
        out->index[k] = (sp_idx)(integer_at(&list[SP_COLS], k) - a->base);
    return SP_OK;
}

/* `compressed` is the axis whose list holds checked offsets, or -1. */
static sp_status take_triplets(api_call *call, const spsolve_sparse *a, const char *name,
                               const integers list[2], int compressed, sp_triplets *out)
{
    int64_t block = a->format == SPSOLVE_BSR ? a->block_size : 1,
            size[2] = {a->rows / block, a->cols / block};
    for (int axis = 0; axis < 2; axis++)
        if (axis != compressed && check_indices(call, name, &list[axis], a->base, size[axis]))
            return SP_INVALID_INPUT;
    int64_t room = a->entries + (a->unit_diagonal ? a->rows : 0);
    if (!(out->row = sp_alloc(room, 2 * sizeof *out->row)))
        return SP_NOMEM;
    sp_idx *to[2] = {out->row, out->col = out->row + room};
    if (compressed >= 0) {
        expand(&list[compressed], &list[1 - compressed], a->base, block, to[compressed], to[1 - compressed]);
        return SP_OK;
    }
#pragma omp parallel for if (a->entries > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < a->entries; k++)
        for (int axis = 0; axis < 2; axis++)
            to[axis][k] = (sp_idx)(integer_at(&list[axis], k) - a->base);
    return SP_OK;
}

sp_status api_read_positions(api_call *call, const spsolve_sparse *a, const char *name, bool may_borrow,
                             sp_matrix *rows, sp_triplets *out)
{
    *out = (sp_triplets){.rows = (sp_idx)a->rows, .cols = (sp_idx)a->cols, .count = a->entries};
    int64_t block = a->format == SPSOLVE_BSR ? a->block_size : 1, count = a->entries / (block * block);
    if (a->rows % block != 0 || a->cols % block != 0 || count * block * block != a->entries)
        return API_REFUSE(call, "the sizes and `entries` of %s must be whole blocks of %lld x %lld", name,
                          (long long)block, (long long)block);
    bool is_wide = a->index_type == SPSOLVE_INT64;
    int64_t size[2] = {a->rows / block, a->cols / block};
    integers list[2] = {{"row", a->row, NULL, count, is_wide}, {"col", a->col, NULL, count, is_wide}};
    int compressed = a->format == SPSOLVE_COO ? -1 : a->format == SPSOLVE_CSC;
    sp_status status = SP_OK;
    for (int axis = 0; !status && axis < 2; axis++) {
        list[axis].length = axis == compressed ? size[axis] + 1 : count;
        status = bring_to_host(call, a, name, &list[axis]);
    }
    if (!status && compressed >= 0)
        status = check_offsets(call, name, &list[compressed], a->base, count);
    if (!status)
        status = a->format == SPSOLVE_CSR && api_is_as_stored(a) && are_sorted_rows(a, list)
                     ? take_rows(a, list, may_borrow, rows)
                     : take_triplets(call, a, name, list, compressed, out);
    sp_free(list[SP_ROWS].copy);
    sp_free(list[SP_COLS].copy);
    return status;
}
