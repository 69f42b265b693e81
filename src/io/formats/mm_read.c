#include <inttypes.h>

#include "io/formats/amgx.h"
#include "io/formats/mm_entries.h"
#include "io/formats/mmio.h"
#include "io/number.h"

static sp_status check_entry_count(const sp_reader *in, const sp_mm_header *header)
{
    int64_t present = sp_lines_records(&in->lines), declared = header->entries;
    if (present == declared || (present > declared && sp_mm_has_trailer(header)))
        return SP_OK;
    sp_scanner at = present ? sp_lines_find(&in->lines, SP_MIN(declared, present - 1)) : in->size_line;
    return sp_scan_fail(&at, SP_INVALID_INPUT,
                        "%s: line %" PRId64 " declares %" PRId64 ", and %" PRId64 " follow",
                        present < declared ? "the file ends with too few entries" : "too many entries",
                        in->size_line.line, declared, present);
}

static sp_status prepare_triplets(sp_reader *in, const sp_mm_header *header, const sp_scanner *lines,
                                  bool with_positions)
{
    in->triplets = (sp_triplets){.rows = header->rows,
                                 .cols = header->cols,
                                 .field = header->values == SP_MM_COMPLEX ? SP_COMPLEX : SP_REAL,
                                 .mirror = header->mirror};
    in->base = header->amgx.counts_from_zero ? 0 : in->base;
    int64_t diagonal = SP_MIN(sp_amgx_diagonal_entries(header), (int64_t)in->text->size);
    sp_status status = sp_reader_check_shape(in, header->entries + diagonal);
    if (status == SP_OK)
        status = sp_lines_index(lines, &in->lines);
    if (status != SP_OK)
        return status;
    int64_t count = SP_MIN(header->entries, sp_lines_records(&in->lines));
    status = sp_reader_alloc(in, count + diagonal, with_positions);
    in->triplets.count = count;
    return status;
}

/* On failure (SP_INVALID_INPUT) the triplets are those before the error. */
static sp_status parse_triplets(sp_reader *in, const sp_mm_header *header)
{
    sp_status status = sp_mm_parse_entries(&in->lines, header, in->base, &in->triplets, in->size_line.error);
    if (status == SP_OK)
        status = check_entry_count(in, header);
    return status == SP_OK && sp_mm_has_trailer(header) ? sp_amgx_read_trailer(in, header, NULL) : status;
}

static sp_status refuse_diagonal(const sp_reader *in, int64_t triplet)
{
    char value[SP_NUMBER_MAX_CHARS + 1];
    *sp_format_real(value, ((const double *)in->triplets.value)[2 * triplet + 1]) = '\0';
    sp_scanner at = sp_reader_locate(in, triplet);
    return sp_scan_fail(&at, SP_INVALID_INPUT,
                        "the diagonal of a Hermitian matrix must be real, but has the imaginary part %s here",
                        value);
}

static sp_status assemble(const sp_reader *in, sp_rhs *out)
{
    sp_rhs a = {0};
    sp_status status = sp_reader_assemble(in, 0, 1, &a);
    if (status != SP_OK)
        return status;
    int64_t triplet = 0;
    status = sp_reader_settle_diagonal(in, &a.sparse, &triplet);
    if (status == SP_OK)
        *out = a;
    return status == SP_INVALID_INPUT ? refuse_diagonal(in, triplet) : status;
}

static sp_status read_sparse(sp_reader *in, const sp_mm_header *header, sp_rhs *out)
{
    sp_status status = prepare_triplets(in, header, &in->size_line, true);
    if (status != SP_OK)
        return status;
    status = parse_triplets(in, header);
    if (status == SP_OK)
        return assemble(in, out);
    if (!sp_reader_admits(in, in->triplets.count))
        return status;
    /* Entries that clash, or a diagonal that is not real, show only in assembly, yet may come before the bad
     * line. */
    sp_rhs so_far = {0};
    status = assemble(in, &so_far);
    sp_rhs_free(&so_far);
    return status == SP_OK ? SP_INVALID_INPUT : status;
}

/* A share has the lines that begin within its part of the bytes. */
static const char *start_of_share(sp_scanner rest, int share, int shares)
{
    if (share == 0 || share == shares)
        return share ? rest.end : rest.at;
    rest.at += (rest.end - rest.at) / shares * share;
    sp_scan_past_line(&rest);
    return rest.at;
}

sp_status sp_mm_read_share(sp_reader *in, const sp_mm_header *header, int share, int shares)
{
    sp_scanner lines = in->size_line;
    lines.at = start_of_share(in->size_line, share, shares);
    lines.end = start_of_share(in->size_line, share + 1, shares);
    sp_status status = prepare_triplets(in, header, &lines, true);
    if (status == SP_OK && in->triplets.count < sp_lines_records(&in->lines))
        status = check_entry_count(in, header);
    return status == SP_OK ? sp_mm_parse_entries(&in->lines, header, in->base, &in->triplets, lines.error)
                           : status;
}

static sp_status read_dense(sp_reader *in, const sp_mm_header *header, sp_rhs *out)
{
    sp_status status = prepare_triplets(in, header, &in->size_line, false);
    if (status == SP_OK)
        status = parse_triplets(in, header);
    if (status == SP_OK)
        *out = sp_reader_take_dense(in);
    return status;
}

static sp_status read_bundled(sp_reader *in, const sp_mm_header *header, sp_rhs *out)
{
    sp_rhs b = {0};
    sp_status status = SP_OK;
    in->triplets = (sp_triplets){.rows = header->rows, .cols = 1};
    if (header->amgx.has_rhs && !(status = sp_reader_check_shape(in, header->rows)) &&
        !(status = sp_lines_index(&in->size_line, &in->lines)))
        status = sp_amgx_read_trailer(in, header, &b);
    in->found_none = !status && b.cols == 0;
    if (b.cols > 0)
        *out = b;
    return in->found_none ? SP_INVALID_INPUT : status;
}

sp_status sp_mm_read(sp_reader *in, sp_rhs *out)
{
    sp_mm_header header;
    sp_status status = sp_mm_parse_header(&in->size_line, &header);
    if (status != SP_OK)
        return status;
    if (in->purpose == SP_SEEK_BUNDLED)
        return read_bundled(in, &header, out);
    bool is_dense = in->purpose != SP_SEEK_MATRIX && header.is_array && header.mirror == SP_MIRROR_NONE;
    return (is_dense ? read_dense : read_sparse)(in, &header, out);
}
