#include <inttypes.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "io/formats/hb.h"
#include "io/formats/hb_header.h"

/* A block's place among the reader's records. */
typedef struct {
    const sp_hb_block *block;
    int64_t pointers, indices, values, end;
} layout;

static int parts_of(const sp_hb_block *block)
{
    return block->field == SP_COMPLEX ? 2 : 1;
}

static layout lay_out(const sp_hb_block *block, int64_t first)
{
    layout at = {block, first, first, first, first};
    if (!block->is_full) {
        at.indices = first + sp_ceil_div((int64_t)block->cols + 1, block->pointers.per_line);
        at.values = at.end = at.indices + sp_ceil_div(block->entries, block->indices.per_line);
    }
    if (!block->is_pattern)
        at.end += sp_ceil_div(block->entries * parts_of(block), block->values.per_line);
    return at;
}

/* Every number takes a byte, so sizes that pass are safe to compute with and to allocate. */
static sp_status place(sp_reader *in, const sp_hb_block *block, int64_t first, layout *at)
{
    in->size_line = block->size_line;
    in->triplets = (sp_triplets){
        .rows = block->rows, .cols = block->cols, .field = block->field, .mirror = block->mirror};
    sp_status status = sp_reader_check_shape(in, block->entries);
    if (status != SP_OK)
        return status;
    if (SP_MAX(block->entries, block->cols) <= (int64_t)in->text->size) {
        *at = lay_out(block, first);
        if (at->end <= sp_lines_records(&in->lines))
            return SP_OK;
    }
    return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                        "the file ends with too few lines for the %d columns and %" PRId64
                        " entries that are declared here",
                        block->cols, block->entries);
}

static sp_scanner line_of(const sp_reader *in, int64_t first, const sp_fortran_format *format, int64_t k)
{
    return sp_lines_find(&in->lines, first + k / format->per_line);
}

static sp_status expand_pointers(const sp_reader *in, layout at, const double *pointer)
{
    const sp_hb_block *block = at.block;
    double last = (double)(block->entries + in->base);
    for (int64_t j = 0; j <= block->cols; j++) {
        double least = j == block->cols ? last : j ? pointer[j - 1] : in->base, most = j ? last : in->base;
        if (pointer[j] >= least && pointer[j] <= most)
            continue;
        sp_scanner line = line_of(in, at.pointers, &block->pointers, j);
        return sp_scan_fail(&line, SP_INVALID_INPUT,
                            "the column pointers must ascend from %d to %.0f, but number %" PRId64
                            " is %.17g%s",
                            in->base, last, j + 1, pointer[j],
                            j == 0 && pointer[j] == 0 ? "; for a file that counts from 0, give -base=0" : "");
    }
#pragma omp parallel for if (block->entries > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < block->cols; j++)
        for (int64_t k = (int64_t)pointer[j]; k < (int64_t)pointer[j + 1]; k++)
            in->triplets.col[k - in->base] = j;
    return SP_OK;
}

static sp_status read_columns(const sp_reader *in, layout at)
{
    int64_t count = (int64_t)at.block->cols + 1;
    double *pointer = sp_alloc(count, sizeof *pointer);
    sp_status status =
        pointer ? sp_fortran_read(&in->lines, at.pointers, &at.block->pointers, count, pointer) : SP_NOMEM;
    if (status == SP_OK)
        status = expand_pointers(in, at, pointer);
    sp_free(pointer);
    return status;
}

static sp_status read_rows(const sp_reader *in, layout at)
{
    const sp_hb_block *block = at.block;
    double *index = in->triplets.value; /* not yet in use */
    sp_status status = sp_fortran_read(&in->lines, at.indices, &block->indices, block->entries, index);
    if (status != SP_OK)
        return status;
    int64_t first_bad = block->entries;
#pragma omp parallel for reduction(min : first_bad) if (block->entries > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < block->entries; k++)
        if (index[k] >= in->base && index[k] - in->base < block->rows)
            in->triplets.row[k] = (sp_idx)index[k] - in->base;
        else
            first_bad = SP_MIN(first_bad, k);
    if (first_bad == block->entries)
        return SP_OK;
    sp_scanner line = line_of(in, at.indices, &block->indices, first_bad);
    return sp_scan_fail(&line, SP_INVALID_INPUT, "row index %.17g is out of range %d to %d", index[first_bad],
                        in->base, block->rows - 1 + in->base);
}

static sp_status read_values(const sp_reader *in, layout at)
{
    const sp_hb_block *block = at.block;
    double *value = in->triplets.value;
    if (!block->is_pattern)
        return sp_fortran_read(&in->lines, at.values, &block->values, block->entries * parts_of(block),
                               value);
    for (int64_t k = 0; k < block->entries; k++)
        value[k] = 1;
    return SP_OK;
}

static sp_status refuse_diagonal(const sp_reader *in, layout at, int64_t k, int part, const char *rule)
{
    sp_scanner line = at.block->is_pattern
                          ? line_of(in, at.indices, &at.block->indices, k)
                          : line_of(in, at.values, &at.block->values, k * parts_of(at.block) + part);
    return sp_scan_fail(&line, SP_INVALID_INPUT, "the diagonal of a %s, but is not in row %d", rule,
                        in->triplets.row[k] + in->base);
}

static sp_status check_skew_diagonal(const sp_reader *in, layout at)
{
    const sp_triplets *given = &in->triplets;
    int parts = parts_of(at.block);
    for (int64_t k = 0; given->mirror == SP_MIRROR_NEGATED && k < given->count; k++)
        for (int part = 0; part < parts && given->row[k] == given->col[k]; part++)
            if (((const double *)given->value)[k * parts + part] != 0)
                return refuse_diagonal(in, at, k, part, "skew-symmetric matrix must be zero");
    return SP_OK;
}

static sp_status assemble(const sp_reader *in, layout at, sp_rhs *out)
{
    sp_rhs a = {0};
    sp_status status = sp_reader_assemble(in, at.indices, at.block->indices.per_line, &a);
    if (status != SP_OK)
        return status;
    int64_t k = 0;
    status = sp_reader_settle_diagonal(in, &a.sparse, &k);
    if (status == SP_OK)
        *out = a;
    return status == SP_INVALID_INPUT ? refuse_diagonal(in, at, k, 1, "Hermitian matrix must be real")
                                      : status;
}

static sp_status read_sparse(sp_reader *in, layout at, sp_rhs *out)
{
    sp_status status = sp_reader_alloc(in, at.block->entries, true);
    if (status == SP_OK)
        status = read_columns(in, at);
    if (status == SP_OK)
        status = read_rows(in, at);
    if (status == SP_OK)
        status = read_values(in, at);
    if (status == SP_OK)
        status = check_skew_diagonal(in, at);
    return status == SP_OK ? assemble(in, at, out) : status;
}

static sp_status read_full(sp_reader *in, layout at, sp_rhs *out)
{
    if (in->purpose == SP_SEEK_MATRIX)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "it holds vectors, which are for -rhs, and no matrix");
    sp_status status = sp_reader_alloc(in, at.block->entries, false);
    if (status == SP_OK)
        status = read_values(in, at);
    if (status == SP_OK)
        *out = sp_reader_take_dense(in);
    return status;
}

bool sp_hb_recognise(const sp_reader *in)
{
    return sp_hb_has_type(in->size_line);
}

sp_status sp_hb_read(sp_reader *in, sp_rhs *out)
{
    sp_hb_header header;
    sp_scanner data = in->size_line;
    bool is_bundled = in->purpose == SP_SEEK_BUNDLED;
    layout at = {.block = is_bundled ? &header.rhs : &header.matrix};
    sp_status status = sp_hb_parse_header(&data, &header);
    if ((in->found_none = status == SP_OK && is_bundled && !header.has_rhs))
        return SP_INVALID_INPUT;
    if (status == SP_OK)
        status = sp_lines_index(&data, &in->lines);
    if (status == SP_OK)
        status = place(in, at.block, is_bundled ? lay_out(&header.matrix, 0).end : 0, &at);
    if (status != SP_OK)
        return status;
    sp_rhs found = {0};
    status = (at.block->is_full ? read_full : read_sparse)(in, at, &found);
    if (status == SP_OK && !header.has_rhs && at.end < sp_lines_records(&in->lines)) {
        sp_scanner line = sp_lines_find(&in->lines, at.end);
        status =
            sp_scan_fail(&line, SP_INVALID_INPUT, "too many lines: the declared matrix ends before this");
        sp_rhs_free(&found);
    }
    if (status == SP_OK)
        *out = found;
    return status;
}
