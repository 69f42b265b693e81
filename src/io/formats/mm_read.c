#include <inttypes.h>

#include "io/formats/mm_entries.h"
#include "io/formats/mmio.h"
#include "io/number.h"

static sp_status check_entry_count(const sp_reader *in, int64_t declared)
{
    int64_t present = sp_lines_records(&in->lines);
    if (present == declared)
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
    sp_status status = sp_reader_check_shape(in, header->entries);
    if (status == SP_OK)
        status = sp_lines_index(lines, &in->lines);
    if (status != SP_OK)
        return status;
    return sp_reader_alloc(in, SP_MIN(header->entries, sp_lines_records(&in->lines)), with_positions);
}

/* On failure (SP_INVALID_INPUT) the triplets are those before the error. */
static sp_status parse_triplets(sp_reader *in, const sp_mm_header *header)
{
    sp_status status = sp_mm_parse_entries(&in->lines, header, in->base, &in->triplets, in->size_line.error);
    return status == SP_OK ? check_entry_count(in, header->entries) : status;
}

static sp_status refuse_diagonal(const sp_reader *in, int64_t triplet)
{
    char value[SP_NUMBER_MAX_CHARS + 1];
    *sp_format_real(value, ((const double *)in->triplets.value)[2 * triplet + 1]) = '\0';
    sp_scanner at = sp_lines_find(&in->lines, triplet);
    return sp_scan_fail(&at, SP_INVALID_INPUT,
                        "the diagonal of a Hermitian matrix must be real, but has the imaginary part %s here",
                        value);
}

static sp_status assemble(const sp_reader *in, sp_matrix *out)
{
    sp_matrix a = {0};
    sp_status status = sp_reader_assemble(in, 0, 1, &a);
    if (status != SP_OK)
        return status;
    int64_t triplet = 0;
    status = sp_reader_settle_diagonal(in, &a, &triplet);
    if (status == SP_OK)
        *out = a;
    return status == SP_INVALID_INPUT ? refuse_diagonal(in, triplet) : status;
}

sp_status sp_mm_read_matrix(sp_reader *in, sp_matrix *out)
{
    sp_mm_header header;
    sp_status status = sp_mm_parse_header(&in->size_line, &header);
    if (status == SP_OK)
        status = prepare_triplets(in, &header, &in->size_line, true);
    if (status != SP_OK)
        return status;
    status = parse_triplets(in, &header);
    if (status == SP_OK)
        return assemble(in, out);
    if (!sp_reader_admits(in, in->triplets.count))
        return status;
    /* Entries that clash, or a diagonal that is not real, show only in assembly, yet may come before the bad
     * line. */
    sp_matrix so_far = {0};
    status = assemble(in, &so_far);
    sp_matrix_free(&so_far);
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
        status = check_entry_count(in, header->entries);
    return status == SP_OK ? sp_mm_parse_entries(&in->lines, header, in->base, &in->triplets, lines.error)
                           : status;
}

bool sp_mm_is_general_array(const sp_reader *in)
{
    sp_mm_header header;
    sp_scanner ahead = in->size_line;
    return sp_mm_parse_header(&ahead, &header) == SP_OK && header.is_array && header.mirror == SP_MIRROR_NONE;
}

sp_status sp_mm_read_array(sp_reader *in, sp_rhs *out)
{
    sp_mm_header header;
    sp_status status = sp_mm_parse_header(&in->size_line, &header);
    if (status == SP_OK)
        status = prepare_triplets(in, &header, &in->size_line, false);
    if (status == SP_OK)
        status = parse_triplets(in, &header);
    if (status == SP_OK)
        *out = sp_reader_take_dense(in);
    return status;
}
