/* Puts a plan on the GPU: E to be factored, and A with the way to E, so that refinement can stay there. */
#include "accuracy/refine.h"
#include "solver/plan.h"

/* Each stage of singletons costs a product with all of A. Past this many the host is quicker. */
enum { MOST_STAGES = 64 };

typedef struct {
    const sp_plan *plan;
    unsigned char *ready; /* by column: the first stage that may use its unknown; 0 until that is known */
    sp_gpu_singleton *next;
} staging;

/* Lists the singletons at some places, in stages from `first` on. Returns the stage after their last. */
static int assign_stages(staging *work, sp_idx begin, sp_idx end, int first)
{
    const sp_matrix *a = work->plan->a;
    sp_idx *const *at = work->plan->singletons.at;
    int after = first;
    for (sp_idx place = begin; place < end && after <= MOST_STAGES; place++) {
        sp_gpu_singleton pivot = {.row = at[SP_ROWS][place], .col = at[SP_COLS][place], .stage = first};
        for (int64_t k = a->start[pivot.row]; k < a->start[pivot.row + 1]; k++) {
            pivot.stage = SP_MAX(pivot.stage, work->ready[a->index[k]]);
            pivot.entry = a->index[k] == pivot.col ? k : pivot.entry;
        }
        work->ready[pivot.col] = (unsigned char)(pivot.stage + 1);
        after = SP_MAX(after, pivot.stage + 1);
        *work->next++ = pivot;
    }
    return after;
}

static sp_status upload_system(sp_plan *plan, sp_error *error)
{
    sp_idx n = plan->a->rows;
    sp_idx nsingletons = plan->system.kind == SP_LU ? n - plan->system.tree.n : 0;
    sp_gpu_singleton *singletons = sp_alloc(nsingletons, sizeof *singletons);
    staging work = {plan, sp_calloc(nsingletons > 0 ? n : 0, sizeof *work.ready), singletons};
    sp_gpu_embedding embedding = {.a = plan->a,
                                  .at = {plan->at[SP_ROWS], plan->at[SP_COLS]},
                                  .count = plan->system.tree.n,
                                  .scale = {plan->scale[SP_ROWS], plan->scale[SP_COLS]},
                                  .singletons = singletons,
                                  .nsingletons = nsingletons,
                                  .nstages = 1};
    sp_status status = singletons && work.ready ? SP_OK : SP_NOMEM;
    if (!status && nsingletons > 0) {
        embedding.core_stage = assign_stages(&work, 0, plan->singletons.core, 0);
        embedding.nstages = assign_stages(&work, plan->singletons.end, n, embedding.core_stage + 1);
    }
    if (!status && embedding.nstages <= MOST_STAGES)
        status = sp_gpu_system_create(plan->device_factors, &embedding, SP_DEVICE_VECTORS,
                                      &plan->device_system, error);
    sp_free(singletons);
    sp_free(work.ready);
    return status;
}

sp_status sp_plan_upload(sp_plan *plan, sp_gpu *gpu, sp_error *error)
{
    sp_plan_leave_device(plan);
    if (plan->recipe.method == SP_METHOD_TRI) {
        bool lower = plan->a->rows == 0 || plan->singletons.at[SP_ROWS][0] == 0;
        return sp_gpu_triangle_create(gpu, plan->a, lower, &plan->device_triangle, error);
    }
    sp_status status = sp_gpu_factors_create(gpu, &plan->system, &plan->device_factors, error);
    /* The host refines an augmented system. A square one with an empty row comes back to it anyway. */
    if (status || plan->a->rows != plan->a->cols || plan->count[SP_ROWS] != plan->count[SP_COLS])
        return status;
    sp_error cause = {0};
    status = upload_system(plan, &cause);
    if (!status || status == SP_NOMEM) /* the host can refine instead */
        return SP_OK;
    *error = cause;
    return status;
}

int64_t sp_plan_device_bytes(const sp_plan *plan)
{
    if (plan->device_triangle)
        return sp_gpu_triangle_bytes(plan->device_triangle);
    return (plan->device_factors ? sp_gpu_factors_bytes(plan->device_factors) : 0) +
           (plan->device_system ? sp_gpu_system_bytes(plan->device_system) : 0);
}

void sp_plan_leave_device(sp_plan *plan)
{
    sp_gpu_system_free(plan->device_system);
    sp_gpu_factors_free(plan->device_factors);
    sp_gpu_triangle_free(plan->device_triangle);
    plan->device_triangle = NULL;
    plan->device_system = NULL;
    plan->device_factors = NULL;
}
