#include "io/formats/amgx.h"

#include <inttypes.h>
#include <math.h>

#include "io/notation.h"

int64_t sp_amgx_diagonal_entries(const sp_mm_header *header)
{
    return header->amgx.has_diagonal ? header->rows * header->amgx.block : 0;
}

static int64_t count_words(sp_scanner text)
{
    int64_t count = 0;
    for (; sp_scan_to_data(&text); count++)
        while (!sp_ends_word(&text, text.at))
            text.at++;
    return count;
}

/* `to` may be NULL. */
static sp_status take_numbers(sp_scanner *text, int64_t count, double *to)
{
    for (int64_t k = 0; k < count; k++) {
        double value = 0;
        sp_scan_to_data(text);
        const char *stop = sp_parse_fortran_real(text->at, text->end, &value);
        if (stop == text->at || !sp_ends_word(text, stop) || !isfinite(value))
            return sp_scan_fail(text, SP_INVALID_INPUT, "the value \"%s\" is not a finite number",
                                sp_scan_word(text).text);
        text->at = stop;
        if (to)
            to[k] = value;
    }
    return SP_OK;
}

static sp_status take_vector(sp_scanner *text, bool has_length, sp_idx length, int parts, double *to)
{
    int64_t given = length;
    sp_scan_to_data(text);
    if (has_length && (!sp_scan_count(text, &given) || given != length))
        return sp_scan_fail(text, SP_INVALID_INPUT, "expected the length of a vector, which is %d", length);
    return take_numbers(text, (int64_t)length * parts, to);
}

/* Under a symmetry, the upper triangle of a block repeats the lower. */
static sp_status take_diagonal(sp_scanner *text, const sp_mm_header *header, int parts, sp_triplets *out)
{
    int64_t block = header->amgx.block;
    sp_status status = SP_OK;
    for (int64_t k = 0; !status && k < sp_amgx_diagonal_entries(header); k++) {
        int64_t row = k / block, col = row / block * block + k % block;
        bool is_kept = out->row && (header->mirror == SP_MIRROR_NONE || col <= row);
        status = take_numbers(text, parts, is_kept ? (double *)out->value + out->count * parts : NULL);
        if (!status && is_kept) {
            out->row[out->count] = (sp_idx)row;
            out->col[out->count++] = (sp_idx)col;
        }
    }
    return status;
}

sp_status sp_amgx_read_trailer(sp_reader *in, const sp_mm_header *header, sp_rhs *b)
{
    const sp_amgx *amgx = &header->amgx;
    sp_scanner text = sp_lines_records(&in->lines) > header->entries
                          ? sp_lines_find(&in->lines, header->entries)
                          : (sp_scanner){0};
    text.end = text.at ? in->lines.whole.end : NULL;
    sp_field field = header->values == SP_MM_COMPLEX ? SP_COMPLEX : SP_REAL;
    int parts = field == SP_COMPLEX ? 2 : 1;
    int64_t words = count_words(text), diagonal = sp_amgx_diagonal_entries(header) * parts;
    int64_t due =
        diagonal + ((int64_t)amgx->has_rhs * header->rows + (int64_t)amgx->has_guess * header->cols) * parts;
    if (words == 0 && diagonal == 0) /* A is whole without its vectors */
        return SP_OK;
    if (words != due && words != due + amgx->has_rhs + amgx->has_guess)
        return sp_scan_fail(text.at ? &text : &in->size_line, SP_INVALID_INPUT,
                            "the AMGX header announces %" PRId64 " values after the entries, but %" PRId64
                            " follow",
                            due, words);
    sp_dense found = {0};
    sp_status status = take_diagonal(&text, header, parts, &in->triplets);
    if (!status && b && amgx->has_rhs)
        status = sp_dense_zeros(header->rows, 1, field, &found);
    if (!status && amgx->has_rhs)
        status = take_vector(&text, words != due, header->rows, parts, found.value);
    if (!status && amgx->has_guess)
        status = take_vector(&text, words != due, header->cols, parts, NULL);
    if (!status && found.value)
        *b = sp_rhs_of_dense(found);
    else
        sp_dense_free(&found);
    return status;
}
