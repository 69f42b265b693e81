#include "io/write.h"

#include <endian.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/alloc.h"
#include "io/formatter.h"

/* Enough to keep 32 threads formatting, in a megabyte or two. */
enum { ENTRIES_AT_ONCE = 1 << 17 };

typedef struct {
    sp_output *output;
    sp_dense_source source;
    sp_dense piece;
    sp_error *error;
} writer;

static int64_t count_of(const sp_dense *x)
{
    return (int64_t)x->rows * x->cols;
}

static void expand(const sp_matrix *a, int64_t first, int64_t count, char *into)
{
    size_t size = sp_field_size(a->field);
    memset(into, 0, (size_t)count * size);
    for (int64_t k = 0; k < count; k++) {
        int64_t at = sp_matrix_find(a, (sp_idx)((first + k) % a->rows), (sp_idx)((first + k) / a->rows));
        if (at >= 0)
            memcpy(into + k * size, (const char *)a->value + at * size, size);
    }
}

/* Copies `count` entries, from `first` on, to the piece's from `to` on. */
static sp_status fetch(const writer *w, int64_t first, int64_t count, int64_t to)
{
    int64_t size = (int64_t)sp_field_size(w->piece.field);
    char *into = (char *)w->piece.value + to * size;
    if (w->source.spool)
        return sp_spool_read(w->source.spool, w->source.offset + first * size, into, (size_t)(count * size),
                             w->error);
    if (w->source.sparse)
        expand(w->source.sparse, first, count, into);
    else
        memcpy(into, (const char *)w->source.x.value + first * size, (size_t)(count * size));
    return SP_OK;
}

typedef sp_status piece_writer(const writer *w, int64_t count);

static sp_status write_by_columns(const writer *w, const void *header, size_t header_size, piece_writer *put)
{
    int64_t total = count_of(&w->source.x);
    sp_status status = sp_output_write(w->output, header, header_size, w->error);
    for (int64_t done = 0; !status && done < total; done += ENTRIES_AT_ONCE) {
        int64_t count = SP_MIN(ENTRIES_AT_ONCE, total - done);
        if (!(status = fetch(w, done, count, 0)))
            status = put(w, count);
    }
    return status;
}

static char *format_lines(const void *matrix, int64_t first, int64_t end, char *to)
{
    const sp_dense *x = matrix;
    for (int64_t k = first; k < end; k++)
        to = sp_format_entry(to, x->field, x->value, k);
    return to;
}

static sp_status put_lines(const writer *w, int64_t count)
{
    return sp_write_entries(w->output, format_lines, &w->piece, count, w->error);
}

static sp_status write_mtx(const writer *w)
{
    const sp_dense *x = &w->source.x;
    const char *comment = w->source.comment;
    char header[384];
    int length =
        snprintf(header, sizeof header, "%%%%MatrixMarket matrix array %s general%s%.250s\n%d %d\n",
                 sp_field_name(x->field), comment ? "\n% " : "", comment ? comment : "", x->rows, x->cols);
    return write_by_columns(w, header, (size_t)length, put_lines);
}

static sp_status put_bytes(const writer *w, int64_t count)
{
    return sp_output_write(w->output, w->piece.value, (size_t)count * sp_field_size(w->piece.field),
                           w->error);
}

/* Version 1.0, with the header padded to 128 bytes. A vector makes an array of one dimension. */
static sp_status write_npy(const writer *w)
{
    enum { PREFIX = 10, HEADER = 128 };
    const sp_dense *x = &w->source.x;
    char header[HEADER + 1] = {'\x93', 'N', 'U', 'M', 'P', 'Y', 1, 0, HEADER - PREFIX, 0}, cols[16] = "";
    if (x->cols != 1 || w->source.is_matrix)
        snprintf(cols, sizeof cols, " %d", x->cols);
    char dictionary[HEADER - PREFIX];
    snprintf(dictionary, sizeof dictionary, "{'descr': '%c%s', 'fortran_order': True, 'shape': (%d,%s), }",
             BYTE_ORDER == BIG_ENDIAN ? '>' : '<', x->field == SP_COMPLEX ? "c16" : "f8", x->rows, cols);
    snprintf(header + PREFIX, sizeof header - PREFIX, "%-*s\n", HEADER - PREFIX - 1, dictionary);
    return write_by_columns(w, header, HEADER, put_bytes);
}

static sp_status put_part(const writer *w, int64_t count, int part)
{
    double *value = w->piece.value;
    for (int64_t k = 0; w->piece.field == SP_COMPLEX && k < count; k++)
        value[k] = value[2 * k + part];
    return sp_output_write(w->output, value, (size_t)count * sizeof *value, w->error);
}

static sp_status put_real_parts(const writer *w, int64_t count)
{
    return put_part(w, count, 0);
}

static sp_status put_imaginary_parts(const writer *w, int64_t count)
{
    return put_part(w, count, 1);
}

/* Of the element that holds x, after its tag: flags, sizes and name, and a tagged array for each part. */
static double mat_bytes(const sp_dense *x)
{
    return 48 + (x->field == SP_COMPLEX ? 2 : 1) * (8 + (double)count_of(x) * sizeof(double));
}

/* A variable x, after "MAT-File Format", level 5. matio could write neither to a pipe nor in pieces. */
static sp_status write_mat(const writer *w)
{
    enum { INT8 = 1, INT32 = 5, UINT32 = 6, DOUBLE = 9, MATRIX = 14, DOUBLE_CLASS = 6, COMPLEX_FLAG = 0x800 };
    const sp_dense *x = &w->source.x;
    bool is_complex = x->field == SP_COMPLEX;
    uint32_t part[] = {DOUBLE, (uint32_t)((size_t)count_of(x) * sizeof(double))};
    struct {
        char text[124];
        uint16_t version, byte_order;
        uint32_t tag[2], flags[4], sizes[4], name_tag[2];
        char name[8];
    } header = {"MATLAB 5.0 MAT-file, written by spsolve",
                0x0100,
                'M' << 8 | 'I',
                {MATRIX, (uint32_t)mat_bytes(x)},
                {UINT32, 8, DOUBLE_CLASS | (is_complex ? COMPLEX_FLAG : 0), 0},
                {INT32, 8, (uint32_t)x->rows, (uint32_t)x->cols},
                {INT8, 1},
                "x"};
    sp_status status = sp_output_write(w->output, &header, sizeof header, w->error);
    if (!status)
        status = write_by_columns(w, part, sizeof part, put_real_parts);
    return status || !is_complex ? status : write_by_columns(w, part, sizeof part, put_imaginary_parts);
}

/* Entries count by rows here. NumPy, MATLAB and Octave all read 1+2j. */
static char *format_rows(const void *matrix, int64_t first, int64_t end, char *to)
{
    const sp_dense *x = matrix;
    for (int64_t k = first; k < end; k++) {
        int64_t col = k % x->cols, at = col * x->rows + k / x->cols;
        const double *value = (const double *)x->value + (x->field == SP_COMPLEX ? 2 * at : at);
        to = sp_format_real(to, value[0]);
        if (x->field == SP_COMPLEX) {
            *to++ = signbit(value[1]) ? '-' : '+';
            to = sp_format_real(to, fabs(value[1]));
            *to++ = 'j';
        }
        *to++ = col + 1 < x->cols ? ' ' : '\n';
    }
    return to;
}

static sp_status write_text(const writer *w)
{
    const sp_dense *x = &w->source.x;
    sp_dense rows = {0, x->cols, x->field, w->piece.value};
    sp_status status = SP_OK;
    for (int64_t done = 0; !status && x->cols > 0 && done < x->rows; done += rows.rows) {
        rows.rows = (sp_idx)SP_MIN(w->piece.rows / x->cols, x->rows - done);
        for (int64_t j = 0; !status && j < x->cols; j++)
            status = fetch(w, j * x->rows + done, rows.rows, j * rows.rows);
        if (!status)
            status = sp_write_entries(w->output, format_rows, &rows, count_of(&rows), w->error);
    }
    return status;
}

sp_status sp_check_writable(sp_dense_format format, const sp_dense *shape, sp_error *error)
{
    if (format != SP_AS_MAT || mat_bytes(shape) <= INT32_MAX)
        return SP_OK;
    return sp_fail(
        error, SP_TOO_LARGE,
        "the output would be %d x %d, which is more than the 2 GiB of a MAT-file's variable; write it as npy",
        shape->rows, shape->cols);
}

sp_status sp_write_dense(sp_output *output, sp_dense_format format, sp_dense_source source, sp_error *error)
{
    static sp_status (*const write[])(const writer *) = {
        [SP_AS_MTX] = write_mtx, [SP_AS_NPY] = write_npy, [SP_AS_MAT] = write_mat, [SP_AS_TEXT] = write_text};
    const sp_dense *x = &source.x;
    sp_idx room = (sp_idx)SP_MIN(count_of(x), SP_MAX(ENTRIES_AT_ONCE, x->cols));
    writer w = {output, source, {room, 1, x->field, sp_alloc(room, sp_field_size(x->field))}, error};
    sp_status status = w.piece.value ? sp_check_writable(format, x, error) : SP_NOMEM;
    if (!status)
        status = write[format](&w);
    sp_dense_free(&w.piece);
    return status;
}
