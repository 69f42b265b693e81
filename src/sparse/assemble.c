/* A stable two-level counting sort, without atomics. Slices of the triplets are first dealt into bands of
 * consecutive rows, straight into the result's arrays. Each band is then put in order within the cache. */
#include "sparse/assemble.h"

#include <omp.h>
#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"

enum {
    BAND_ENTRIES = 8192, /* what a band should hold, unless that makes more than MANY_BANDS */
    MANY_BANDS = 1024,   /* dealing into more thrashes the cache */
    MAX_BAND_SHIFT = 16, /* a row within a band fits in uint16_t */
    SHORT_ROW = 32,
};

/* The key is twice the column, plus one for a mirror image: sorting brings an image next to any triplet
 * that was given for the same position. */
typedef struct {
    uint32_t key;
    scalar value;
} entry;

typedef struct {
    const sp_triplets *in;
    sp_matrix matrix; /* until a band is finished, its part of index holds keys */
    int shift;        /* row i is in band i >> shift */
    int nbands, nslices;
    int64_t *cursor;       /* [nslices][nbands] where each slice deals into each band */
    int64_t *band_start;   /* [nbands + 1] as dealt */
    int64_t *summed_start; /* [nbands + 1] once duplicates are summed */
    uint16_t *row_in_band; /* [entries dealt] */
} assembly;

static bool is_finite(scalar x)
{
    return isfinite(scalar_real(x)) && isfinite(scalar_imag(x));
}

static bool has_image(const sp_triplets *in, int64_t k)
{
    return in->mirror != SP_MIRROR_NONE && in->row[k] != in->col[k];
}

static scalar image_of(sp_mirror mirror, scalar x)
{
    return mirror == SP_MIRROR_NEGATED ? -x : scalar_conj_if(mirror == SP_MIRROR_CONJUGATE, x);
}

static scalar value_or_zero(const void *values, int64_t k)
{
    return values ? ((const scalar *)values)[k] : 0;
}

static unsigned symmetry_of(const sp_triplets *in)
{
    sp_mirror mirror = in->mirror;
    if (mirror != SP_MIRROR_SAME && mirror != SP_MIRROR_CONJUGATE)
        return 0;
    if (in->field == SP_REAL)
        return SP_SYMMETRIC | SP_HERMITIAN;
    return mirror == SP_MIRROR_SAME ? SP_SYMMETRIC : SP_HERMITIAN;
}

static void choose_cuts(assembly *job)
{
    const sp_triplets *in = job->in;
    int64_t bands = SP_MIN(in->count / BAND_ENTRIES + 1, MANY_BANDS);
    while (job->shift < MAX_BAND_SHIFT && in->rows >> job->shift >= bands)
        job->shift++;
    job->nbands = (int)sp_ceil_div(in->rows, 1 << job->shift);
    job->nslices = (int)SP_MIN(in->count / SP_PARALLEL_MIN + 1, 4 * omp_get_max_threads());
}

static int64_t slice_start(const assembly *job, int slice)
{
    return job->in->count * slice / job->nslices;
}

static sp_idx band_first_row(const assembly *job, int band)
{
    return (sp_idx)SP_MIN((int64_t)band << job->shift, job->in->rows);
}

static void count_slice(const assembly *job, int slice)
{
    const sp_triplets in = *job->in;
    int64_t *count = job->cursor + (int64_t)slice * job->nbands;
    for (int64_t k = slice_start(job, slice), end = slice_start(job, slice + 1); k < end; k++) {
        count[in.row[k] >> job->shift]++;
        if (has_image(&in, k))
            count[in.col[k] >> job->shift]++;
    }
}

/* Returns the number of entries to deal. */
static int64_t place_slices(const assembly *job)
{
#pragma omp parallel for schedule(dynamic) if (job->nslices > 1)
    for (int slice = 0; slice < job->nslices; slice++)
        count_slice(job, slice);
    int64_t total = 0;
    for (int band = 0; band < job->nbands; band++) {
        for (int slice = 0; slice < job->nslices; slice++) {
            int64_t *cursor = &job->cursor[(int64_t)slice * job->nbands + band], count = *cursor;
            *cursor = total;
            total += count;
        }
        job->band_start[band + 1] = total;
    }
    return total;
}

static inline void deal(const assembly *job, int64_t *cursor, sp_idx row, uint32_t key, scalar value)
{
    int64_t to = cursor[row >> job->shift]++;
    job->row_in_band[to] = (uint16_t)(row & ((1 << job->shift) - 1));
    job->matrix.index[to] = (sp_idx)key;
    if (job->matrix.value)
        ((scalar *)job->matrix.value)[to] = value;
}

/* Works on copies of the structures, which the compiler can tell are not overwritten. */
static void deal_slice(assembly job, int slice)
{
    const sp_triplets in = *job.in;
    int64_t *cursor = job.cursor + (int64_t)slice * job.nbands;
    for (int64_t k = slice_start(&job, slice), end = slice_start(&job, slice + 1); k < end; k++) {
        scalar value = value_or_zero(in.value, k);
        deal(&job, cursor, in.row[k], 2 * (uint32_t)in.col[k], value);
        if (has_image(&in, k))
            deal(&job, cursor, in.col[k], 2 * (uint32_t)in.row[k] + 1, image_of(in.mirror, value));
    }
}

static inline void sort_short_row(entry *row, int64_t count)
{
    for (int64_t i = 1; i < count; i++) {
        if (row[i - 1].key <= row[i].key)
            continue;
        entry item = row[i];
        int64_t to = i;
        for (; to > 0 && row[to - 1].key > item.key; to--)
            row[to] = row[to - 1];
        row[to] = item;
    }
}

/* A stable merge sort; spare has room for count / 2 entries. */
static void sort_row(entry *row, int64_t count, entry *spare)
{
    if (count <= SHORT_ROW) {
        sort_short_row(row, count);
        return;
    }
    int64_t half = count / 2;
    sort_row(row, half, spare);
    sort_row(row + half, count - half, spare);
    if (row[half - 1].key <= row[half].key)
        return;
    memcpy(spare, row, (size_t)half * sizeof *row);
    for (int64_t left = 0, right = half, to = 0; left < half; to++)
        row[to] = right < count && row[right].key < spare[left].key ? row[right++] : spare[left++];
}

/* Copies a band into `list`, row by row, and leaves in row_end[i] where its i-th row ends there. */
static void gather_rows(const assembly *job, int band, sp_idx nrows, int64_t *restrict row_end,
                        entry *restrict list)
{
    int64_t begin = job->band_start[band], end = job->band_start[band + 1];
    memset(row_end, 0, (size_t)nrows * sizeof *row_end);
    for (int64_t k = begin; k < end; k++)
        row_end[job->row_in_band[k]]++;
    for (int64_t i = 0, total = 0; i < nrows; i++) {
        int64_t count = row_end[i];
        row_end[i] = total;
        total += count;
    }
    for (int64_t k = begin; k < end; k++)
        list[row_end[job->row_in_band[k]]++] =
            (entry){(uint32_t)job->matrix.index[k], value_or_zero(job->matrix.value, k)};
}

/* Stores a sorted row from offset `to` on, summing its duplicates. Returns where it ends. */
static int64_t store_row(const sp_matrix *a, int64_t to, const entry *row, int64_t count, bool *clashed)
{
    sp_idx *index = a->index;
    scalar *value = a->value;
    for (int64_t k = 0; k < count; to++) {
        entry sum = row[k++];
        for (; k < count && row[k].key / 2 == sum.key / 2; k++) {
            sum.value += row[k].value;
            *clashed |= row[k].key != sum.key || !is_finite(sum.value);
        }
        index[to] = (sp_idx)(sum.key / 2);
        if (value)
            value[to] = sum.value;
    }
    return to;
}

static int64_t band_size(const assembly *job, int band)
{
    return job->band_start[band + 1] - job->band_start[band];
}

/* As in a file that was written row by row: nothing to sort, and nothing to sum. */
static bool is_in_order(const assembly *job, int band)
{
    const uint16_t *row = job->row_in_band;
    const uint32_t *key = (const uint32_t *)job->matrix.index;
    for (int64_t k = job->band_start[band] + 1, end = job->band_start[band + 1]; k < end; k++)
        if (((uint64_t)row[k] << 32 | key[k] / 2) <= ((uint64_t)row[k - 1] << 32 | key[k - 1] / 2))
            return false;
    return true;
}

static void finish_in_place(const assembly *job, int band)
{
    sp_idx first = band_first_row(job, band), nrows = band_first_row(job, band + 1) - first;
    int64_t *row_end = job->matrix.start + first + 1, last_end = job->band_start[band];
    memset(row_end, 0, (size_t)nrows * sizeof *row_end);
    for (int64_t k = last_end, end = job->band_start[band + 1]; k < end; k++) {
        row_end[job->row_in_band[k]] = k + 1;
        job->matrix.index[k] = (sp_idx)((uint32_t)job->matrix.index[k] / 2);
    }
    for (sp_idx i = 0; i < nrows; i++)
        row_end[i] = last_end = SP_MAX(row_end[i], last_end);
    job->summed_start[band + 1] = band_size(job, band);
}

/* `list` has room for 1.5 times the band. Returns whether two of its entries clash. */
static bool finish_band(const assembly *job, int band, entry *list)
{
    sp_idx first = band_first_row(job, band), nrows = band_first_row(job, band + 1) - first;
    int64_t *row_end = job->matrix.start + first + 1;
    gather_rows(job, band, nrows, row_end, list);

    bool clashed = false;
    entry *spare = list + band_size(job, band);
    int64_t from = 0, to = job->band_start[band];
    for (sp_idx i = 0; i < nrows; i++) {
        int64_t count = row_end[i] - from;
        sort_row(list + from, count, spare);
        row_end[i] = to = store_row(&job->matrix, to, list + from, count, &clashed);
        from += count;
    }
    job->summed_start[band + 1] = to - job->band_start[band];
    return clashed;
}

static sp_status finish_bands(const assembly *job, bool *any_clashed)
{
    bool failed = false, clashed = false;
#pragma omp parallel reduction(|| : failed, clashed) if (job->nslices > 1)
    {
        entry *list = NULL;
        int64_t capacity = -1;
#pragma omp for schedule(dynamic) nowait
        for (int band = 0; band < job->nbands; band++) {
            if (is_in_order(job, band)) {
                finish_in_place(job, band);
                continue;
            }
            int64_t size = band_size(job, band);
            if (size + size / 2 > capacity) {
                sp_free(list);
                capacity = 2 * size;
                list = sp_alloc(capacity, sizeof *list);
            }
            if (list)
                clashed |= finish_band(job, band, list);
            else
                failed = true;
        }
        sp_free(list);
    }
    *any_clashed = clashed;
    return failed ? SP_NOMEM : SP_OK;
}

/* Room for nnz entries, but no row offsets. */
static bool alloc_entries(sp_matrix *a, int64_t nnz, bool with_values)
{
    a->index = sp_alloc(nnz, sizeof *a->index);
    a->value = with_values ? sp_alloc(nnz, sizeof(scalar)) : NULL;
    return a->index && (a->value || !with_values);
}

/* Summing duplicates leaves a gap after each band. */
static sp_status close_gaps(assembly *job)
{
    int64_t nnz = sp_counts_to_offsets(job->nbands, job->summed_start);
    if (nnz == job->band_start[job->nbands])
        return SP_OK;
    sp_matrix *a = &job->matrix, old = {.index = a->index, .value = a->value};
    if (!alloc_entries(a, nnz, old.value != NULL)) {
        sp_matrix_free(&old);
        return SP_NOMEM;
    }
#pragma omp parallel for schedule(dynamic) if (job->nslices > 1)
    for (int band = 0; band < job->nbands; band++) {
        int64_t from = job->band_start[band], to = job->summed_start[band];
        size_t count = (size_t)(job->summed_start[band + 1] - to);
        memcpy(a->index + to, old.index + from, count * sizeof *a->index);
        if (old.value)
            memcpy((scalar *)a->value + to, (scalar *)old.value + from, count * sizeof(scalar));
        for (sp_idx i = band_first_row(job, band); i < band_first_row(job, band + 1); i++)
            a->start[i + 1] -= from - to;
    }
    sp_matrix_free(&old);
    return SP_OK;
}

/* The sort forgets where entries came from, so the triplets are replayed over A, whose values are lost. */
static sp_status find_clash(const sp_triplets *in, const sp_matrix *a, sp_clash *clash)
{
    bool *given = sp_calloc(sp_matrix_nnz(a), sizeof *given);
    if (!given)
        return SP_NOMEM;
    scalar *sum = a->value;
    for (int64_t k = 0; k < in->count; k++) {
        int64_t at = sp_matrix_find(a, in->row[k], in->col[k]);
        if (has_image(in, k) && given[sp_matrix_find(a, in->col[k], in->row[k])]) {
            *clash = (sp_clash){k, SP_CLASH_MIRROR_GIVEN};
            break;
        }
        if (sum)
            sum[at] = (given[at] ? sum[at] : 0) + value_or_zero(in->value, k);
        if (!is_finite(value_or_zero(sum, at))) {
            *clash = (sp_clash){k, SP_CLASH_OVERFLOW};
            break;
        }
        given[at] = true;
    }
    sp_free(given);
    return SP_INVALID_INPUT;
}

static sp_status deal_triplets(assembly *job)
{
    choose_cuts(job);
    job->cursor = sp_calloc((int64_t)job->nslices * job->nbands, sizeof *job->cursor);
    job->band_start = sp_calloc(job->nbands + 1, sizeof *job->band_start);
    job->summed_start = sp_alloc(job->nbands + 1, sizeof *job->summed_start);
    job->matrix.start = sp_alloc((int64_t)job->in->rows + 1, sizeof *job->matrix.start);
    if (!job->cursor || !job->band_start || !job->summed_start || !job->matrix.start)
        return SP_NOMEM;
    job->matrix.start[0] = 0;

    int64_t total = place_slices(job);
    job->row_in_band = sp_alloc(total, sizeof *job->row_in_band);
    if (!job->row_in_band || !alloc_entries(&job->matrix, total, job->in->value != NULL))
        return SP_NOMEM;
#pragma omp parallel for schedule(static) if (job->nslices > 1)
    for (int slice = 0; slice < job->nslices; slice++)
        deal_slice(*job, slice);
    return SP_OK;
}

sp_status TYPED(sp_assemble)(const sp_triplets *triplets, sp_matrix *out, sp_clash *clash)
{
    assembly job = {.in = triplets,
                    .matrix = {.rows = triplets->rows,
                               .cols = triplets->cols,
                               .field = SCALAR_FIELD,
                               .known_symmetry = symmetry_of(triplets)}};
    bool clashed = false;
    sp_status status = deal_triplets(&job);
    if (status == SP_OK)
        status = finish_bands(&job, &clashed);
    sp_free(job.row_in_band);
    if (status == SP_OK)
        status = close_gaps(&job);
    if (status == SP_OK && clashed)
        status = find_clash(triplets, &job.matrix, clash);
    if (status == SP_OK)
        *out = job.matrix;
    else
        sp_matrix_free(&job.matrix);
    sp_free(job.cursor);
    sp_free(job.band_start);
    sp_free(job.summed_start);
    return status;
}
