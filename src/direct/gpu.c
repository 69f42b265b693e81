/* The GPU's engines. One holds E to be factored, and the way from A to E, so that refinement can stay there.
 * The other holds a triangular A. */
#include "cuda/sparse/sparse.h"
#include "direct/factors.h"

typedef struct {
    sp_gpu_factors *factors;
    sp_gpu_system *system; /* NULL if the host refines */
} resident;

/* Each stage of singletons costs a product with all of A. Past this many the host is quicker. */
enum { MOST_STAGES = 64 };

typedef struct {
    const sp_factors *factors;
    unsigned char *ready; /* by column: the first stage that may use its unknown; 0 until that is known */
    sp_gpu_singleton *next;
} staging;

/* Lists the singletons at some places, in stages from `first` on. Returns the stage after their last. */
static int assign_stages(staging *work, sp_idx begin, sp_idx end, int first)
{
    const sp_matrix *a = work->factors->a;
    const sp_singletons *singletons = &work->factors->analysis->singletons;
    int after = first;
    for (sp_idx place = begin; place < end && after <= MOST_STAGES; place++) {
        sp_gpu_singleton pivot = {sp_singleton_pivot(singletons, place), singletons->at[SP_ROWS][place],
                                  singletons->at[SP_COLS][place], first};
        for (int64_t k = a->start[pivot.row]; k < a->start[pivot.row + 1]; k++)
            pivot.stage = SP_MAX(pivot.stage, work->ready[a->index[k]]);
        work->ready[pivot.col] = (unsigned char)(pivot.stage + 1);
        after = SP_MAX(after, pivot.stage + 1);
        *work->next++ = pivot;
    }
    return after;
}

static sp_status upload_system(const sp_factors *factors, resident *own, sp_error *error)
{
    const sp_analysis *analysis = factors->analysis;
    sp_idx n = factors->a->rows;
    sp_idx nsingletons = factors->system.kind == SP_LU ? n - analysis->tree.n : 0;
    sp_gpu_singleton *singletons = sp_alloc(nsingletons, sizeof *singletons);
    staging work = {factors, sp_calloc(nsingletons > 0 ? n : 0, sizeof *work.ready), singletons};
    sp_gpu_embedding embedding = {.at = {analysis->at[SP_ROWS], analysis->at[SP_COLS]},
                                  .count = analysis->tree.n,
                                  .singletons = singletons,
                                  .nsingletons = nsingletons,
                                  .nstages = 1};
    sp_status status = singletons && work.ready ? SP_OK : SP_NOMEM;
    if (!status && nsingletons > 0) {
        embedding.core_stage = assign_stages(&work, 0, analysis->singletons.core, 0);
        embedding.nstages = assign_stages(&work, analysis->singletons.end, n, embedding.core_stage + 1);
    }
    if (!status && embedding.nstages <= MOST_STAGES)
        status = sp_gpu_system_create(own->factors, &embedding, &own->system, error);
    sp_free(singletons);
    sp_free(work.ready);
    return status;
}

static sp_status prepare(sp_factors *factors, sp_error *error)
{
    const sp_analysis *analysis = factors->analysis;
    resident *own = factors->numbers = sp_calloc(1, sizeof *own);
    sp_status status =
        own ? sp_gpu_factors_create(factors->gpu, &factors->system, &own->factors, error) : SP_NOMEM;
    /* The host refines an augmented system, and the interior of a Schur complement. A square one with an
     * empty row comes back to it anyway. */
    if (status || factors->a->rows != factors->a->cols || analysis->tree.kept > 0 ||
        analysis->count[SP_ROWS] != analysis->count[SP_COLS])
        return status;
    return upload_system(factors, own, error);
}

/* All NULL for another engine. */
static resident resident_of(const sp_factors *factors)
{
    return factors->engine == &SP_GPU_ENGINE && factors->numbers ? *(resident *)factors->numbers
                                                                 : (resident){0};
}

static sp_status factor(sp_factors *factors, sp_error *error)
{
    sp_gpu_pivots pivots = {0};
    sp_status status = sp_gpu_factor(resident_of(factors).factors, &pivots, error);
    factors->negatives = pivots.negative;
    factors->perturbed = pivots.perturbed;
    return sp_factors_blame(factors, status, pivots.failed);
}

static sp_status invert(const sp_factors *factors, sp_inverse inverse, sp_dense *x, sp_error *error)
{
    return sp_gpu_solve(resident_of(factors).factors, inverse, x, error);
}

static sp_status list_pivots(const sp_factors *factors, void *pivots, sp_error *error)
{
    return sp_gpu_factors_pivots(resident_of(factors).factors, pivots, error);
}

static sp_status select_inverse(const sp_factors *factors, const sp_wanted_entries *wanted, void *values,
                                sp_error *error)
{
    return sp_gpu_select_inverse(resident_of(factors).factors, wanted, values, error);
}

static sp_status complement(const sp_factors *factors, const sp_dense *s, sp_error *error)
{
    return sp_gpu_factors_complement(resident_of(factors).factors, s, error);
}

static void release(void *numbers)
{
    resident *own = numbers;
    if (!own)
        return;
    sp_gpu_system_free(own->system);
    sp_gpu_factors_free(own->factors);
    sp_free(own);
}

const sp_engine SP_GPU_ENGINE = {.prepare = prepare,
                                 .factor = factor,
                                 .invert = invert,
                                 .pivots = list_pivots,
                                 .select = select_inverse,
                                 .complement = complement,
                                 .release = release};

sp_gpu_system *sp_factors_device_system(const sp_factors *factors)
{
    return resident_of(factors).system;
}

/* QR finds its scales on the host, and refinement there needs the values at once. */
void *sp_factors_device_values(const sp_factors *factors)
{
    resident own = resident_of(factors);
    return own.system && factors->system.kind != SP_QR ? sp_gpu_factors_values(own.factors) : NULL;
}

sp_status sp_factors_need_values(const sp_factors *factors, sp_error *error)
{
    resident own = resident_of(factors);
    return own.factors ? sp_gpu_factors_fetch(own.factors, error) : SP_OK;
}

void sp_factors_prefer_host(const sp_factors *factors)
{
    resident own = resident_of(factors);
    if (own.factors)
        sp_gpu_factors_prefer_host(own.factors);
}

sp_status sp_device_review(const sp_factors *factors, bool on_device, sp_gpu_review *review, sp_error *error)
{
    return sp_gpu_factors_review(resident_of(factors).factors, on_device, review, error);
}

sp_status sp_device_rescale(const sp_factors *factors, sp_error *error)
{
    return sp_gpu_factors_rescale(resident_of(factors).factors, factors->system.scales, error);
}

int64_t sp_factors_device_bytes(const sp_factors *factors)
{
    resident own = resident_of(factors);
    if (factors->engine == &SP_GPU_TRIANGLE_ENGINE)
        return sp_gpu_triangle_bytes(factors->numbers);
    return (own.factors ? sp_gpu_factors_bytes(own.factors) : 0) +
           (own.system ? sp_gpu_system_bytes(own.system) : 0);
}

int64_t sp_factors_streamed_bytes(const sp_factors *factors)
{
    resident own = resident_of(factors);
    return own.factors ? sp_gpu_factors_streamed_bytes(own.factors) : 0;
}

static sp_status prepare_triangle(sp_factors *factors, sp_error *error)
{
    bool lower = factors->a->rows == 0 || factors->analysis->singletons.at[SP_ROWS][0] == 0;
    sp_gpu_triangle *triangle = NULL;
    sp_status status = sp_gpu_triangle_create(factors->gpu, factors->a, lower, &triangle, error);
    factors->numbers = triangle;
    return status;
}

static sp_status factor_triangle(sp_factors *factors, sp_error *error)
{
    (void)factors, (void)error;
    return SP_OK;
}

static sp_status apply_triangle(const sp_factors *factors, sp_application job, sp_error *error)
{
    return sp_gpu_triangle_solve(factors->numbers, job.adjoint, job.b, job.x, error);
}

static void release_triangle(void *numbers)
{
    sp_gpu_triangle_free(numbers);
}

const sp_engine SP_GPU_TRIANGLE_ENGINE = {.prepare = prepare_triangle,
                                          .factor = factor_triangle,
                                          .apply = apply_triangle,
                                          .release = release_triangle};
