#include "io/reader.h"

#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "sparse/symmetry.h"

enum { LINES_PER_ENTRY = 16, SPARE_MATRIX_LINES = 1 << 20, SPARE_RIGHT_HAND_SIDES = 1 << 10 };
enum { MOST_DIMENSIONS = 3 };

sp_reader sp_reader_open(const sp_text *text, sp_read_options options, sp_purpose purpose, sp_idx rhs_rows,
                         sp_error *error)
{
    sp_scanner start = {
        .at = text->bytes, .end = text->bytes + text->size, .line = 1, .name = text->name, .error = error};
    sp_scan_bytes(&start, "\xef\xbb\xbf");
    return (sp_reader){.text = text,
                       .options = options,
                       .purpose = purpose,
                       .base = !options.zero_based,
                       .rhs_rows = rhs_rows,
                       .size_line = start};
}

void sp_reader_close(sp_reader *in)
{
    sp_free(in->triplets.value);
    sp_lines_free(&in->lines);
}

static sp_status require(const sp_reader *in, double bytes)
{
    return sp_text_require(in->text, bytes, in->size_line.error);
}

static bool reads_rhs(const sp_reader *in)
{
    return in->rhs_rows != SP_ANY_ROWS;
}

static int spare_cols(const sp_reader *in)
{
    return reads_rhs(in) ? SPARE_RIGHT_HAND_SIDES : SPARE_MATRIX_LINES;
}

bool sp_reader_admits(const sp_reader *in, int64_t entries)
{
    int64_t earned = LINES_PER_ENTRY * SP_MIN(entries, SP_IDX_MAX);
    return (reads_rhs(in) || in->triplets.rows <= earned + SPARE_MATRIX_LINES) &&
           in->triplets.cols <= earned + spare_cols(in);
}

sp_status sp_reader_check_shape(const sp_reader *in, int64_t entries)
{
    sp_idx rows = in->triplets.rows, cols = in->triplets.cols;
    if (in->purpose == SP_SEEK_COORDS && (rows == 0 || cols == 0 || cols > MOST_DIMENSIONS))
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "the coordinates are %d x %d, but need a row for each node and up to %d columns",
                            rows, cols, MOST_DIMENSIONS);
    if (in->purpose == SP_SEEK_MODES && (rows != in->rhs_rows || cols == 0))
        return sp_scan_fail(
            &in->size_line, SP_INVALID_INPUT,
            "the modes are %d x %d, but need a row for each of the %d unknowns, and a column each", rows,
            cols, in->rhs_rows);
    if (in->purpose == SP_SEEK_GUESS && rows != in->rhs_rows)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT, "x0 is %d x %d, but the system has %d unknowns",
                            rows, cols, in->rhs_rows);
    if (reads_rhs(in) && rows != in->rhs_rows)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                            "the right-hand side is %d x %d, but the system has %d rows", rows, cols,
                            in->rhs_rows);
    if (reads_rhs(in) && cols == 0)
        return sp_scan_fail(&in->size_line, SP_INVALID_INPUT, "the right-hand side has no columns");
    if (sp_reader_admits(in, entries))
        return SP_OK;
    return sp_scan_fail(
        &in->size_line, SP_TOO_LARGE,
        "%d x %d is too large for %" PRId64 " entries: the limit is %d %s, and %d more for each entry", rows,
        cols, entries, spare_cols(in), reads_rhs(in) ? "columns" : "rows or columns", LINES_PER_ENTRY);
}

sp_status sp_reader_alloc(sp_reader *in, int64_t count, bool with_positions)
{
    sp_status status =
        require(in, (double)count * (double)sp_triplet_size(in->triplets.field, with_positions));
    return status == SP_OK ? sp_triplets_alloc(&in->triplets, count, with_positions) : status;
}

static sp_status refuse_clash(const sp_reader *in, sp_scanner at, sp_clash clash)
{
    sp_idx row = in->triplets.row[clash.triplet] + in->base, col = in->triplets.col[clash.triplet] + in->base;
    if (clash.cause == SP_CLASH_OVERFLOW)
        return sp_scan_fail(&at, SP_INVALID_INPUT,
                            "the sum of the entries at (%d, %d) overflows double precision", row, col);
    return sp_scan_fail(&at, SP_INVALID_INPUT,
                        "both (%d, %d) and its mirror (%d, %d) are given; keep one triangle, or declare the "
                        "matrix general",
                        row, col, col, row);
}

sp_scanner sp_reader_locate(const sp_reader *in, int64_t record)
{
    return in->lines.first_record && record < sp_lines_records(&in->lines) ? sp_lines_find(&in->lines, record)
                                                                           : in->size_line;
}

sp_status sp_reader_assemble(const sp_reader *in, int64_t first_record, int64_t per_record, sp_rhs *out)
{
    sp_text_evict(in->text); /* only a message needs it again */
    sp_status status = require(in, sp_assemble_bytes(&in->triplets));
    if (status != SP_OK)
        return status;
    sp_clash clash;
    sp_matrix a = {0};
    status = SP_FOR_FIELD(in->triplets.field, sp_assemble)(&in->triplets, &a, &clash);
    if (status == SP_OK)
        *out = sp_rhs_of_sparse(a);
    if (status == SP_NOMEM)
        return sp_fail(in->size_line.error, status, "out of memory while reading %s", in->text->name);
    if (status == SP_INVALID_INPUT)
        return refuse_clash(in, sp_reader_locate(in, first_record + clash.triplet / per_record), clash);
    return status;
}

static int64_t most_imaginary_on_diagonal(const sp_triplets *given, sp_idx row)
{
    const double *value = given->value;
    int64_t found = 0;
    double most = 0;
    for (int64_t k = 0; k < given->count; k++)
        if (given->row[k] == row && given->col[k] == row && fabs(value[2 * k + 1]) > most) {
            most = fabs(value[2 * k + 1]);
            found = k;
        }
    return found;
}

sp_status sp_reader_settle_diagonal(const sp_reader *in, sp_matrix *a, int64_t *triplet)
{
    if (in->triplets.mirror != SP_MIRROR_CONJUGATE || a->field != SP_COMPLEX)
        return SP_OK;
    sp_idx row = -1;
    sp_status status = sp_make_diagonal_real(a, &row);
    if (status == SP_OK && row < 0)
        return SP_OK;
    sp_matrix_free(a);
    if (status != SP_OK)
        return sp_fail(in->size_line.error, status, "out of memory while reading %s", in->text->name);
    *triplet = most_imaginary_on_diagonal(&in->triplets, row);
    return SP_INVALID_INPUT;
}

sp_rhs sp_reader_take_dense(sp_reader *in)
{
    sp_dense taken = {in->triplets.rows, in->triplets.cols, in->triplets.field, in->triplets.value};
    in->triplets.value = NULL;
    return sp_rhs_of_dense(taken);
}
