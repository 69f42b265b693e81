/* The calls to the orderings that libraries provide. */
#include <amd.h>
#include <colamd.h>
#include <metis.h>

#include "base/alloc.h"
#include "order/methods.h"

_Static_assert(sizeof(idx_t) == sizeof(sp_idx), "METIS must be built with 32-bit indices");

/* The libraries count entries in 32 bits. */
static sp_status narrow_offsets(const int64_t *start, sp_idx n, int64_t most, int32_t **out, sp_error *error)
{
    if (start[n] > most) {
        sp_fail(error, SP_TOO_LARGE, "this ordering takes at most %lld entries, and there are %lld",
                (long long)most, (long long)start[n]);
        return SP_TOO_LARGE;
    }
    *out = sp_alloc((int64_t)n + 1, sizeof **out);
    if (!*out)
        return SP_NOMEM;
    for (int64_t v = 0; v <= n; v++)
        (*out)[v] = (int32_t)start[v];
    return SP_OK;
}

sp_status sp_order_amd(const sp_graph *graph, sp_idx *order, sp_error *error)
{
    int32_t *start = NULL;
    sp_status status = narrow_offsets(graph->start, graph->n, INT32_MAX / 2, &start, error);
    if (status == SP_OK && amd_order(graph->n, start, graph->adjacent, order, NULL, NULL) < AMD_OK)
        status = SP_NOMEM;
    sp_free(start);
    return status;
}

sp_status sp_order_metis(const sp_graph *graph, sp_idx *order, sp_error *error)
{
    idx_t n = graph->n;
    idx_t *start = NULL;
    idx_t *inverse = sp_alloc(n, sizeof *inverse);
    sp_status status = inverse ? narrow_offsets(graph->start, n, INT32_MAX, &start, error) : SP_NOMEM;
    if (status == SP_OK) {
        int result = METIS_NodeND(&n, start, graph->adjacent, graph->weight, NULL, order, inverse);
        if (result == METIS_ERROR_MEMORY)
            status = SP_NOMEM;
        else if (result != METIS_OK) /* it also catches SIGTERM, and reports that so */
            status = sp_fail(error, SP_SYSTEM_ERROR, "METIS failed or was interrupted");
    }
    sp_free(start);
    sp_free(inverse);
    return status;
}

sp_status sp_order_columns_amd(const sp_matrix *transpose, sp_idx *order, sp_error *error)
{
    sp_idx cols = transpose->rows;
    int32_t *start = NULL;
    sp_status status = narrow_offsets(transpose->start, cols, INT32_MAX / 4, &start, error);
    if (status != SP_OK)
        return status;
    size_t room = colamd_recommended(start[cols], transpose->cols, cols);
    int32_t *rows = room > 0 && room <= INT32_MAX ? sp_alloc((int64_t)room, sizeof *rows) : NULL;
    for (int32_t k = 0; rows && k < start[cols]; k++)
        rows[k] = transpose->index[k];
    int statistics[COLAMD_STATS];
    if (!rows || !colamd(transpose->cols, cols, (int)room, rows, start, NULL, statistics))
        status = SP_NOMEM;
    for (sp_idx p = 0; status == SP_OK && p < cols; p++)
        order[p] = start[p];
    sp_free(start);
    sp_free(rows);
    return status;
}
