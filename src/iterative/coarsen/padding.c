#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/nodes.h"

/* Gives each row its node, as P's column, and its field there. Returns the number of nodes. */
static sp_idx number_nodes(const sp_matrix *a, const sp_bsr *p, uint8_t *field)
{
#pragma omp parallel for schedule(dynamic, sp_chunk_of(a->rows)) if (sp_matrix_nnz(a) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++)
        field[i] = sp_continues_node(a, i);
    sp_idx nodes = 0;
    for (sp_idx i = 0; i < a->rows; i++) {
        field[i] = field[i] ? (field[i - 1] + 1) % p->width : 0;
        nodes += field[i] == 0;
        p->index[i] = nodes - 1;
    }
    return nodes;
}

static void fill(const uint8_t *field, const sp_modes *modes, const sp_transfers *out)
{
    const sp_bsr *p = &out->p;
    p->start[0] = 0;
#pragma omp parallel for if (p->lines > SP_PARALLEL_MIN)
    for (int64_t i = 0; i < p->lines; i++) {
        p->start[i + 1] = i + 1;
        for (int c = 0; c < p->width; c++)
            ((scalar *)p->value)[i * p->width + c] = c == field[i];
        scalar *padded =
            (scalar *)out->coarse.value + ((int64_t)p->index[i] * p->width + field[i]) * out->coarse.count;
        for (int mode = 0; mode < modes->count; mode++)
            padded[modes->count == 1 ? field[i] : mode] =
                ((const scalar *)modes->value)[i * modes->count + mode];
    }
}

sp_status TYPED(sp_transfers_padding)(const sp_matrix *a, int size, const sp_modes *modes, sp_transfers *out)
{
    sp_transfers made = {{a->rows, 0, 1, size, .field = a->field},
                         .coarse.count = modes->count == 1 ? size : modes->count};
    uint8_t *field = sp_alloc(a->rows, sizeof *field);
    if (field && sp_bsr_alloc(&made.p, a->rows) == SP_OK) {
        made.p.columns = number_nodes(a, &made.p, field);
        made.coarse.value = sp_calloc((int64_t)made.p.columns * size * made.coarse.count, sizeof(scalar));
    }
    if (made.coarse.value)
        fill(field, modes, &made);
    sp_free(field);
    sp_status status = made.coarse.value ? TYPED(sp_bsr_adjoint)(&made.p, &made.r) : SP_NOMEM;
    if (status)
        sp_transfers_free(&made);
    else
        *out = made;
    return status;
}
