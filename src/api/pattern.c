#include "api/pattern.h"

#include "api/positions.h"
#include "base/parallel.h"
#include "sparse/assemble.h"

static bool counts(const spsolve_sparse *a, sp_idx row, sp_idx col)
{
    if (row == col)
        return !a->unit_diagonal;
    return a->part == SPSOLVE_PART_ALL || (a->part == SPSOLVE_PART_LOWER) == (row > col);
}

/* Whether the caller's entries are compressed rows already. */
static bool is_in_order(const spsolve_sparse *a, const sp_triplets *t)
{
    bool ascends = api_is_as_stored(a);
#pragma omp parallel for reduction(&& : ascends) if (ascends && t->count > SP_PARALLEL_MIN)
    for (int64_t k = 1; k < t->count; k++)
        ascends = ascends &&
                  (t->row[k - 1] < t->row[k] || (t->row[k - 1] == t->row[k] && t->col[k - 1] < t->col[k]));
    return ascends;
}

/* Leaves the triplets that count, and the unit diagonal, with a term for each. */
static sp_status keep_those_that_count(api_call *call, const spsolve_sparse *a, const char *name,
                                       sp_triplets *t, int64_t *term)
{
    int64_t kept = 0, off_diagonal[2] = {0};
    bool is_hermitian = a->symmetry == SPSOLVE_HERMITIAN;
    for (int64_t k = 0; k < t->count; k++) {
        sp_idx row = t->row[k], col = t->col[k];
        off_diagonal[counts(a, row, col)] += row != col;
        if (!counts(a, row, col))
            continue;
        t->row[kept] = row;
        t->col[kept] = col;
        term[kept++] = k * SP_TERM_KINDS + (is_hermitian && row == col ? SP_TERM_REAL : SP_TERM_PLAIN);
    }
    for (sp_idx i = 0; a->unit_diagonal && i < SP_MIN(t->rows, t->cols); i++) {
        t->row[kept] = t->col[kept] = i;
        term[kept++] = SP_TERM_ONE;
    }
    t->count = kept;
    /* Its diagonal alone would be solved, and would pass every check. */
    if (a->symmetry != SPSOLVE_GENERAL && off_diagonal[false] > 0 && off_diagonal[true] == 0)
        return API_REFUSE(call, "`part` of %s names the %s triangle, but its entries lie in the other", name,
                          a->part == SPSOLVE_PART_LOWER ? "lower" : "upper");
    return SP_OK;
}

/* Sorts the terms by their entries, and keeps their order within each, so that sums have the same bits. */
static sp_status trace_origins(const sp_triplets *t, const int64_t *term, bool is_hermitian,
                               api_pattern *pattern)
{
    sp_origins *origins = &pattern->origins;
    int sides = t->mirror == SP_MIRROR_NONE ? 1 : 2;
    int64_t *entry = sp_alloc(sides * t->count, sizeof *entry), terms = 0;
    if (!entry)
        return SP_NOMEM;
#pragma omp parallel for reduction(+ : terms) if (t->count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < t->count; k++) {
        entry[sides * k] = sp_matrix_find(&pattern->matrix, t->row[k], t->col[k]);
        if (sides == 2)
            entry[2 * k + 1] =
                t->row[k] == t->col[k] ? -1 : sp_matrix_find(&pattern->matrix, t->col[k], t->row[k]);
        terms += t->row[k] == t->col[k] ? 1 : sides;
    }
    bool repeats = (origins->terms = terms) > origins->entries;
    origins->term = sp_alloc(terms, sizeof *origins->term);
    int64_t *first = origins->first = repeats ? sp_calloc(origins->entries + 2, sizeof *first) : NULL;
    bool has_room = origins->term && (first || !repeats);
    for (int64_t k = 0; has_room && repeats && k < sides * t->count; k++)
        first[entry[k] + 2] += entry[k] >= 0;
    if (has_room && repeats)
        sp_counts_to_offsets(origins->entries, first + 1);
#pragma omp parallel for if (!repeats && t->count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < (has_room ? sides * t->count : 0); k++)
        if (entry[k] >= 0)
            origins->term[repeats ? first[entry[k] + 1]++ : entry[k]] =
                term[k / sides] + (is_hermitian && k % 2 ? SP_TERM_CONJUGATED : 0);
    sp_free(entry);
    return has_room ? SP_OK : SP_NOMEM;
}

static sp_status assemble(api_call *call, const spsolve_sparse *a, sp_triplets *t, api_pattern *pattern)
{
    bool is_direct = is_in_order(a, t);
    int64_t *term = sp_alloc(is_direct ? 0 : t->count + (a->unit_diagonal ? t->rows : 0), sizeof *term);
    sp_status status = !term       ? SP_NOMEM
                       : is_direct ? SP_OK
                                   : keep_those_that_count(call, a, pattern->name, t, term);
    sp_clash clash = {0};
    t->mirror = a->symmetry == SPSOLVE_GENERAL ? SP_MIRROR_NONE : SP_MIRROR_SAME;
    if (!status && (status = sp_assemble_d(t, &pattern->matrix, &clash)) == SP_INVALID_INPUT) {
        call->blamed[SP_ROWS] = t->row[clash.triplet] + a->base;
        call->blamed[SP_COLS] = t->col[clash.triplet] + a->base;
        status =
            API_REFUSE(call,
                       "%s has entries at both (%lld, %lld) and its mirror, but one triangle is to stand for "
                       "both; name one in `part`, or leave `symmetry` general",
                       pattern->name, (long long)call->blamed[SP_ROWS], (long long)call->blamed[SP_COLS]);
    }
    if (!status) {
        sp_matrix *matrix = &pattern->matrix;
        matrix->field = (sp_field)a->field;
        if (matrix->known_symmetry && matrix->field == SP_COMPLEX)
            matrix->known_symmetry = a->symmetry == SPSOLVE_HERMITIAN ? SP_HERMITIAN : SP_SYMMETRIC;
        pattern->origins.entries = sp_matrix_nnz(matrix);
    }
    if (!status && !is_direct)
        status = trace_origins(t, term, a->symmetry == SPSOLVE_HERMITIAN, pattern);
    sp_free(term);
    return status;
}

sp_status api_check_layout(api_call *call, const spsolve_sparse *a, const char *name)
{
    if (!a)
        return API_REFUSE(call, "%s is NULL", name);
    bool is_bad =
        api_check_range(call, name, "format", a->format, 0, SPSOLVE_BSR) ||
        api_check_range(call, name, "index_type", a->index_type, 0, SPSOLVE_INT64) ||
        api_check_range(call, name, "base", a->base, 0, 1) ||
        api_check_range(call, name, "block_size", a->block_size, a->format == SPSOLVE_BSR, SP_IDX_MAX) ||
        api_check_range(call, name, "field", a->field, 0, SPSOLVE_COMPLEX) ||
        api_check_range(call, name, "location", a->location, 0, SPSOLVE_ON_DEVICE) ||
        api_check_range(call, name, "symmetry", a->symmetry, 0, SPSOLVE_HERMITIAN) ||
        api_check_range(call, name, "part", a->part, 0, SPSOLVE_PART_UPPER) ||
        api_check_reserved(call, name, a->reserved, sizeof a->reserved);
    return is_bad ? SP_INVALID_INPUT : SP_OK;
}

sp_status api_pattern_read(api_call *call, const spsolve_sparse *a, const char *name, bool may_borrow,
                           api_pattern *out)
{
    *out = (api_pattern){.name = name};
    if (api_check_layout(call, a, name) || api_check_range(call, name, "rows", a->rows, 0, INT64_MAX) ||
        api_check_range(call, name, "cols", a->cols, 0, INT64_MAX) ||
        api_check_range(call, name, "entries", a->entries, 0, INT64_MAX / 64))
        return SP_INVALID_INPUT;
    if (a->rows > SP_IDX_MAX || a->cols > SP_IDX_MAX)
        return sp_fail(&call->error, SP_TOO_LARGE, "%s must have fewer than 2^31 rows and columns", name);
    if (a->symmetry != SPSOLVE_GENERAL && a->rows != a->cols)
        return sp_fail(&call->error, SP_NOT_SQUARE, "%s is %lld x %lld, so it has no `symmetry`", name,
                       (long long)a->rows, (long long)a->cols);
    out->given = a->entries;
    out->base = call->base = a->base;
    sp_triplets triplets;
    sp_status status = api_read_positions(call, a, name, may_borrow, &out->matrix, &triplets);
    out->is_borrowed = out->matrix.index && out->matrix.index == a->col;
    if (!status && out->matrix.start)
        out->origins.entries = a->entries;
    else if (!status)
        status = assemble(call, a, &triplets, out);
    sp_free(triplets.row);
    return status;
}

void api_pattern_free(api_pattern *pattern)
{
    if (pattern->is_borrowed)
        pattern->matrix.index = NULL;
    sp_matrix_free(&pattern->matrix);
    sp_free(pattern->origins.first);
    sp_free(pattern->origins.term);
    *pattern = (api_pattern){0};
}
