#include "iterative/krylov/method.h"

enum { USUAL_RESTART = 30 };

sp_recurrence sp_recurrence_of(sp_method method, int restart, sp_idx n)
{
    switch (method) {
    case SP_METHOD_CG:
        return (sp_recurrence){sp_cg, SP_CG_VECTORS, .rhs = SP_VECTOR_R, .keeps_residual = true};
    case SP_METHOD_BICGSTAB:
        return (sp_recurrence){sp_bicgstab, SP_BICGSTAB_VECTORS, .rhs = SP_VECTOR_R, .keeps_residual = true};
    case SP_METHOD_MINRES:
        return (sp_recurrence){sp_minres, SP_MINRES_VECTORS, .rhs = SP_VECTOR_R, .keeps_residual = true};
    case SP_METHOD_LSMR:
        return (sp_recurrence){sp_lsmr, SP_LSMR_VECTORS, SP_LSMR_IMAGES, .rhs = SP_VECTOR_IMAGE};
    default:
        restart = SP_MAX(SP_MIN(restart ? restart : USUAL_RESTART, n), 1);
        return (sp_recurrence){sp_gmres, SP_GMRES_VECTORS + restart, .rhs = SP_VECTOR_R, .restart = restart};
    }
}

/* Gives their products to the runs that wait for one with A, or for one with A^H. False if none does. */
static bool serve(sp_run *const *runs, int count, bool adjoint)
{
    sp_run *served[SP_MOST_SHARED];
    int x[SP_MOST_SHARED], y[SP_MOST_SHARED], waiting = 0;
    for (int k = 0; k < count; k++)
        if (runs[k]->ending == SP_RUN_WAITING && runs[k]->product.adjoint == adjoint) {
            x[waiting] = runs[k]->product.x;
            y[waiting] = runs[k]->product.y;
            served[waiting++] = runs[k];
        }
    if (waiting == 0)
        return false;
    sp_space *space = served[0]->space;
    sp_number inner[SP_MOST_SHARED] = {0}, *wanted = served[0]->product.wants_inner ? inner : NULL;
    if (waiting == 1 && !adjoint)
        space->ops->multiply(space, x[0], y[0], wanted);
    else
        space->ops->multiply_several(space, adjoint, waiting, x, y, wanted);
    for (int k = 0; k < waiting; k++) {
        served[k]->product.inner = inner[k];
        served[k]->ending = served[k]->product.resume(served[k]);
    }
    return true;
}

void sp_run_together(sp_run *const *runs, int count)
{
    for (int k = 0; k < count; k++)
        runs[k]->ending = runs[k]->method.begin(runs[k]);
    for (bool busy = true; busy;) {
        busy = serve(runs, count, false);
        busy |= serve(runs, count, true);
    }
    for (int k = 0; k < count; k++) {
        sp_free(runs[k]->state);
        runs[k]->state = NULL;
    }
}
