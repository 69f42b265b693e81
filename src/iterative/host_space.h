#pragma once
#include "iterative/amg/hierarchy.h"
#include "sparse/space.h"

/* A space on CPU threads; the instance is that of the request's field and precision. Fails only with
 * SP_NOMEM. */
SP_TYPED(sp_status, sp_host_space_create, const sp_space_request *request, sp_space **out);

/* About the most memory that it takes. */
static inline double sp_host_space_bytes(const sp_space_request *request)
{
    const sp_matrix *a = request->a;
    double scalars = (double)request->nvectors * a->cols + (double)request->nimages * a->rows;
    if (request->single)
        scalars += (request->adjoint ? 2 : 1) * (double)sp_matrix_nnz(a);
    double indices = 0;
    for (const sp_matrix *side = request->m->side; side < request->m->side + 2 && side->start; side++) {
        scalars += 4 * (double)sp_matrix_nnz(side) + 4.0 * a->rows;
        indices += (double)sp_matrix_nnz(side) + 4.0 * a->rows;
    }
    return scalars * sp_scalar_size(a->field, request->single) + indices * sizeof(sp_idx) +
           (request->multigrid ? (double)sp_cycle_bytes(request->multigrid) : 0);
}
