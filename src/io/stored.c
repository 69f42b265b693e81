#include "io/stored.h"

#include <endian.h>
#include <inttypes.h>
#include <math.h>

#include "base/alloc.h"
#include "base/parallel.h"

static const bool HOST_IS_BIG_ENDIAN = BYTE_ORDER == BIG_ENDIAN;

static inline uint64_t bits_at(const char *at, int size, bool is_big_endian)
{
    uint64_t bits = 0;
    memcpy(&bits, at, (size_t)size);
    return is_big_endian ? be64toh(bits) >> (64 - 8 * size) : le64toh(bits);
}

double sp_array_at(const sp_array *array, int64_t k)
{
    int size = array->size, spare = 64 - 8 * size;
    const char *at = array->bytes + k * array->stride * size;
    /* Constant sizes become single loads. */
    uint64_t bits = size == 8   ? bits_at(at, 8, array->is_big_endian)
                    : size == 4 ? bits_at(at, 4, array->is_big_endian)
                                : bits_at(at, size, array->is_big_endian);
    if (array->kind != 'f')
        return array->kind == 'u' ? (double)bits : (double)((int64_t)(bits << spare) >> spare);
    union {
        uint64_t bits;
        double value;
    } wide = {bits};
    union {
        uint32_t bits;
        float value;
    } narrow = {(uint32_t)bits};
    return size == 8 ? wide.value : narrow.value;
}

sp_array sp_array_of(const void *bytes, int64_t count, char kind, int size)
{
    return (sp_array){bytes, count, kind, size, 1, HOST_IS_BIG_ENDIAN};
}

void sp_array_split_pairs(sp_array part[2])
{
    part[0].stride *= 2;
    part[1] = part[0];
    part[1].bytes += part[0].size;
}

/* Copies value `from` into place `to`, and returns whether it is finite. */
static inline bool copy_value(const sp_stored *stored, int64_t from, const sp_triplets *out, int64_t to)
{
    int parts = out->field == SP_COMPLEX ? 2 : 1;
    bool is_finite = true;
    for (int p = 0; p < parts; p++) {
        double value = ((double *)out->value)[parts * to + p] = sp_array_at(&stored->part[p], from);
        is_finite &= isfinite(value) != 0;
    }
    return is_finite;
}

static inline bool is_zero(const sp_stored *stored, int64_t k)
{
    return sp_array_at(&stored->part[0], k) == 0 &&
           (!stored->part[1].bytes || sp_array_at(&stored->part[1], k) == 0);
}

typedef struct {
    double at[2]; /* from 0; as the file has them, so perhaps not even whole */
} position;

static inline bool lies_within(const sp_stored *stored, position p)
{
    for (sp_axis axis = 0; axis < 2; axis++)
        if (!(p.at[axis] >= 0 && p.at[axis] < (double)stored->size[axis] && p.at[axis] == trunc(p.at[axis])))
            return false;
    return true;
}

static inline bool copy_entry(const sp_stored *stored, int64_t from, position p, const sp_triplets *out,
                              int64_t to)
{
    if (!lies_within(stored, p))
        return false;
    if (out->row) {
        out->row[to] = (sp_idx)p.at[SP_ROWS];
        out->col[to] = (sp_idx)p.at[SP_COLS];
    }
    return copy_value(stored, from, out, to);
}

static sp_status refuse_entry(const sp_reader *in, const sp_stored *stored, position p)
{
    return sp_scan_fail(&in->size_line, SP_INVALID_INPUT, "the entry at (%.17g, %.17g), counting from %d, %s",
                        p.at[SP_ROWS] + in->base, p.at[SP_COLS] + in->base, in->base,
                        lies_within(stored, p) ? "is not finite" : "lies outside the matrix");
}

static sp_status refuse_lengths(const sp_reader *in)
{
    return sp_scan_fail(&in->size_line, SP_INVALID_INPUT,
                        "it is damaged: the arrays of the %d x %d matrix do not fit together",
                        in->triplets.rows, in->triplets.cols);
}

static sp_status make_room(sp_reader *in, int64_t count, bool with_positions)
{
    sp_status status = sp_reader_check_shape(in, count);
    return status ? status : sp_reader_alloc(in, count, with_positions);
}

static inline position position_of(const sp_stored *stored, int64_t k)
{
    position p = {{0}};
    if (stored->layout == SP_COORDINATES) {
        for (sp_axis axis = 0; axis < 2; axis++)
            p.at[axis] = stored->index[axis].bytes ? sp_array_at(&stored->index[axis], k) - stored->base : 0;
        return p;
    }
    bool is_full = stored->layout == SP_FULL;
    int64_t rows = is_full ? stored->size[SP_ROWS] : stored->index->count, cols = stored->part->count / rows;
    int64_t row = stored->major == SP_ROWS ? k / cols : k % rows;
    int64_t col = stored->major == SP_ROWS ? k % cols : k / rows;
    return (position){{is_full ? (double)row : (double)col - sp_array_at(stored->index, row), (double)col}};
}

/* Coordinates, or a full matrix that stays dense. */
static sp_status copy_all(sp_reader *in, const sp_stored *stored)
{
    bool is_full = stored->layout == SP_FULL;
    int64_t count = stored->part->count, first_bad = count;
    sp_status status = make_room(in, count, !is_full);
    if (status)
        return status;
#pragma omp parallel for reduction(min : first_bad) if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++) {
        position p = position_of(stored, k);
        int64_t to = is_full ? (int64_t)p.at[SP_COLS] * in->triplets.rows + (int64_t)p.at[SP_ROWS] : k;
        if (!copy_entry(stored, k, p, &in->triplets, to))
            first_bad = SP_MIN(first_bad, k);
    }
    return first_bad == count ? SP_OK : refuse_entry(in, stored, position_of(stored, first_bad));
}

/* Diagonals are padded where they leave the matrix, with values that mean nothing. */
static sp_status copy_nonzeros(sp_reader *in, const sp_stored *stored)
{
    int64_t count = stored->part->count, nonzeros = 0, to = 0;
#pragma omp parallel for reduction(+ : nonzeros) if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++)
        nonzeros += !is_zero(stored, k);
    sp_status status = make_room(in, nonzeros, true);
    for (int64_t k = 0; !status && k < count && to < nonzeros; k++) {
        if (is_zero(stored, k))
            continue;
        position p = position_of(stored, k);
        if (lies_within(stored, p) && !copy_entry(stored, k, p, &in->triplets, to++))
            status = refuse_entry(in, stored, p);
    }
    in->triplets.count = to;
    return status;
}

static bool find_starts(const sp_stored *stored, int64_t lines, int64_t *start)
{
    const sp_array *given = &stored->index[stored->major];
    int64_t area = stored->block[SP_ROWS] * stored->block[SP_COLS];
    int64_t most = SP_MIN(stored->index[1 - stored->major].count, stored->part->count / area);
    start[0] = 0;
    for (int64_t line = 0; line < lines; line++) {
        double end = stored->has_lengths ? (double)start[line] + sp_array_at(given, line)
                                         : sp_array_at(given, line + 1);
        if (!(end >= (double)start[line] && end <= (double)most))
            return false;
        start[line + 1] = (int64_t)end;
    }
    return stored->has_lengths ? start[lines] == most : sp_array_at(given, 0) == 0;
}

/* False at the first bad entry, which is then at *p. */
static bool copy_line(const sp_stored *stored, const int64_t *start, int64_t line, const sp_triplets *out,
                      position *p)
{
    const int64_t *block = stored->block;
    sp_axis major = stored->major;
    for (int64_t k = start[line], to = k * block[SP_ROWS] * block[SP_COLS]; k < start[line + 1]; k++) {
        position corner;
        corner.at[major] = (double)(line * block[major]);
        corner.at[1 - major] = sp_array_at(&stored->index[1 - major], k) * (double)block[1 - major];
        for (int64_t i = 0; i < block[SP_ROWS]; i++)
            for (int64_t j = 0; j < block[SP_COLS]; j++, to++) {
                *p = (position){{corner.at[SP_ROWS] + (double)i, corner.at[SP_COLS] + (double)j}};
                if (!copy_entry(stored, to, *p, out, to))
                    return false;
            }
    }
    return true;
}

static sp_status copy_lines(sp_reader *in, const sp_stored *stored, const int64_t *start, int64_t lines)
{
    int64_t count = start[lines] * stored->block[SP_ROWS] * stored->block[SP_COLS], first_bad = lines;
    sp_status status = make_room(in, count, true);
    if (status)
        return status;
    position p = {{0}};
#pragma omp parallel for private(p) reduction(min : first_bad) if (count > SP_PARALLEL_MIN)
    for (int64_t line = 0; line < lines; line++)
        if (!copy_line(stored, start, line, &in->triplets, &p))
            first_bad = SP_MIN(first_bad, line);
    if (first_bad == lines)
        return SP_OK;
    copy_line(stored, start, first_bad, &in->triplets, &p);
    return refuse_entry(in, stored, p);
}

static sp_status copy_compressed(sp_reader *in, sp_stored *stored)
{
    for (sp_axis axis = 0; axis < 2; axis++) {
        stored->block[axis] = SP_MAX(stored->block[axis], 1);
        if (stored->block[axis] > SP_IDX_MAX || stored->size[axis] % stored->block[axis] != 0)
            return refuse_lengths(in);
    }
    int64_t lines = stored->size[stored->major] / stored->block[stored->major];
    if (stored->index[stored->major].count != lines + !stored->has_lengths)
        return refuse_lengths(in);
    sp_status status = sp_text_require(in->text, (double)lines * sizeof(int64_t), in->size_line.error);
    int64_t *start = status ? NULL : sp_alloc(lines + 1, sizeof *start);
    if (!start)
        return status ? status : SP_NOMEM;
    status = find_starts(stored, lines, start) ? copy_lines(in, stored, start, lines) : refuse_lengths(in);
    sp_free(start);
    return status;
}

static bool arrays_agree(const sp_stored *stored)
{
    int64_t count = stored->part->count;
    switch (stored->layout) {
    case SP_FULL:
        return count == stored->size[SP_ROWS] * stored->size[SP_COLS];
    case SP_COORDINATES: /* a vector has one index */
        return (!stored->index[SP_ROWS].bytes || stored->index[SP_ROWS].count == count) &&
               (!stored->index[SP_COLS].bytes || stored->index[SP_COLS].count == count);
    case SP_DIAGONALS:
        return count == 0 || (stored->index->count > 0 && count % stored->index->count == 0);
    default:
        return true;
    }
}

static sp_stored transposed(sp_stored stored)
{
    sp_stored turned = stored;
    turned.major = 1 - stored.major;
    for (sp_axis axis = 0; axis < 2; axis++) {
        turned.size[axis] = stored.size[1 - axis];
        turned.index[axis] = stored.index[1 - axis];
        turned.block[axis] = stored.block[1 - axis];
    }
    return turned;
}

sp_status sp_read_stored(sp_reader *in, sp_stored stored, sp_rhs *out)
{
    for (sp_axis axis = 0; axis < 2; axis++)
        if (stored.size[axis] < 0 || stored.size[axis] > SP_IDX_MAX)
            return sp_scan_fail(&in->size_line, stored.size[axis] < 0 ? SP_INVALID_INPUT : SP_TOO_LARGE,
                                "%" PRId64 " x %" PRId64 " is outside the limits of 0 to %d", stored.size[0],
                                stored.size[1], SP_IDX_MAX);
    if (stored.layout != SP_DIAGONALS && stored.size[SP_ROWS] == 1 && stored.size[SP_COLS] == in->rhs_rows)
        stored = transposed(stored);
    in->triplets = (sp_triplets){.rows = (sp_idx)stored.size[SP_ROWS],
                                 .cols = (sp_idx)stored.size[SP_COLS],
                                 .field = stored.part[1].bytes ? SP_COMPLEX : SP_REAL};
    if (!arrays_agree(&stored))
        return refuse_lengths(in);
    if (stored.layout == SP_FULL && in->purpose == SP_SEEK_MATRIX && in->options.takes_triplets &&
        (in->triplets.cols == 3 || in->triplets.cols == 4))
        return sp_scan_fail(
            &in->size_line, SP_INVALID_INPUT,
            "-format=triplets takes plain text, and this is a dense array; save it as text, or "
            "leave the flag out if the array is A itself");
    bool stays_dense = stored.layout == SP_FULL && in->purpose != SP_SEEK_MATRIX;
    sp_status status = stays_dense || stored.layout == SP_COORDINATES ? copy_all(in, &stored)
                       : stored.layout == SP_COMPRESSED               ? copy_compressed(in, &stored)
                                                                      : copy_nonzeros(in, &stored);
    if (!status && stays_dense)
        *out = sp_reader_take_dense(in);
    return status || stays_dense ? status : sp_reader_assemble(in, 0, 1, out);
}
