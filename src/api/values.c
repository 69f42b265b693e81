/* A caller's values, on their way into a matrix of the pattern that was read, and back. */
#include <string.h>

#include "api/pattern.h"
#include "sparse/symmetry.h"

sp_status api_values(api_call *call, const api_pattern *pattern, const spsolve_input *values, int64_t cols,
                     api_block *out)
{
    sp_status status = api_input(call, values, "`values`", pattern->given, cols, out);
    if (status || out->view.field == pattern->matrix.field)
        return status;
    return API_REFUSE(call, "`values` must be %s, as %s is", sp_field_name(pattern->matrix.field),
                      pattern->name);
}

sp_status api_own_values(api_call *call, const api_pattern *pattern, const spsolve_sparse *a, api_block *out)
{
    spsolve_input values = {a->entries, 1, a->values, .field = a->field, .location = a->location};
    return api_input(call, &values, pattern->name, -1, -1, out);
}

static void blame_entry(api_call *call, const api_pattern *pattern, int64_t entry)
{
    sp_idx row = 0;
    while (pattern->matrix.start[row + 1] <= entry)
        row++;
    call->blamed[SP_ROWS] = row + pattern->base;
    call->blamed[SP_COLS] = pattern->matrix.index[entry] + pattern->base;
}

static sp_status refuse_entry(api_call *call, const api_pattern *pattern, const double *given, int64_t entry)
{
    const sp_origins *origins = &pattern->origins;
    int parts = pattern->matrix.field == SP_COMPLEX ? 2 : 1;
    blame_entry(call, pattern, entry);
    long long row = call->blamed[SP_ROWS], col = call->blamed[SP_COLS];
    int64_t end = origins->first ? origins->first[entry + 1] : entry + 1;
    for (int64_t t = origins->first ? origins->first[entry] : entry; t < end; t++) {
        int64_t k = origins->term ? origins->term[t] / SP_TERM_KINDS : t,
                part = sp_first_not_finite(given + parts * k, parts);
        if (part >= 0)
            return API_REFUSE(call, "values[%lld] of %s, for row %lld and column %lld, is %g", (long long)k,
                              pattern->name, row, col, given[parts * k + part]);
    }
    return API_REFUSE(call, "the entries of %s in row %lld and column %lld sum to more than a double holds",
                      pattern->name, row, col);
}

sp_status api_take_values(api_call *call, const api_pattern *pattern, api_block given, api_room *room,
                          void *values)
{
    sp_matrix a = pattern->matrix;
    api_staging staging = {given, {.packed = {given.view.rows, 1, a.field, NULL}}, false, room};
    sp_status status = api_stage(call, &staging, false);
    if (!status)
        status = api_fetch(call, &staging);
    if (status || sp_take_values(&pattern->origins, a.field, staging.packing.packed.value, values))
        return status;
    int parts = a.field == SP_COMPLEX ? 2 : 1;
    int64_t bad = sp_first_not_finite(values, parts * sp_matrix_nnz(&a));
    if (bad >= 0)
        return refuse_entry(call, pattern, staging.packing.packed.value, bad / parts);
    sp_idx row = -1;
    a.value = values;
    if ((status = sp_make_diagonal_real(&a, &row)) || row < 0)
        return status;
    call->blamed[SP_ROWS] = call->blamed[SP_COLS] = row + pattern->base;
    return API_REFUSE(call, "%s is said to be Hermitian, but its diagonal is not real in row %lld",
                      pattern->name, (long long)call->blamed[SP_ROWS]);
}

sp_status api_copy_values(api_call *call, const api_pattern *pattern, api_block given, void **values)
{
    api_room room = {0};
    *values = sp_alloc(pattern->origins.entries, sp_field_size(pattern->matrix.field));
    sp_status status = *values ? api_take_values(call, pattern, given, &room, *values) : SP_NOMEM;
    api_room_free(&room, api_gpu(call));
    return status;
}

void api_give_values(const api_pattern *pattern, const void *values, void *given)
{
    const sp_origins *origins = &pattern->origins;
    size_t size = sp_field_size(pattern->matrix.field);
    if (!origins->term) {
        memcpy(given, values, (size_t)pattern->given * size);
        return;
    }
    memset(given, 0, (size_t)pattern->given * size);
    for (int64_t entry = 0, t = 0; entry < origins->entries; entry++)
        for (; t < (origins->first ? origins->first[entry + 1] : entry + 1); t++) {
            int64_t k = origins->term[t] / SP_TERM_KINDS, kind = origins->term[t] % SP_TERM_KINDS;
            if (kind == SP_TERM_PLAIN || kind == SP_TERM_REAL)
                memcpy((char *)given + k * size, (const char *)values + entry * size, size);
        }
}

sp_status api_read_matrix(api_call *call, const spsolve_sparse *a, const char *name, sp_matrix *out)
{
    api_pattern pattern;
    api_block given;
    sp_status status = api_pattern_read(call, a, name, false, &pattern);
    if (!status)
        status = api_own_values(call, &pattern, a, &given);
    if (!status)
        status = api_copy_values(call, &pattern, given, &pattern.matrix.value);
    if (!status) {
        *out = pattern.matrix;
        pattern.matrix = (sp_matrix){0};
    }
    api_pattern_free(&pattern);
    return status;
}
