/* QR's factorization with its search for the rank. docs/numerics.md gives the reasons for the stages. */
#include <float.h>

#include "base/scalar.h"
#include "solver/plan.h"
#include "sparse/vector.h"

enum { INVERSE_ITERATIONS = 2, MAX_REFACTORIZATIONS = 50 };
enum {
    FIRST_WIDTH = 4,
    LAST_WIDTH = 256,
    SEARCH_ENTRIES = 1 << 24
};                         /* of the block that finds poor columns */
enum { DROP_MARGIN = 10 }; /* a column is dropped when it has fallen to this many times the noise */

/* The rounding error of QR in a column of norm 1. */
static double noise_level(const sp_plan *plan)
{
    return (2 * sqrt((double)plan->a->rows + plan->a->cols) + 10) * DBL_EPSILON;
}

static sp_idx count_kept(const sp_plan *plan)
{
    sp_idx kept = 0;
    for (sp_idx p = 0; p < plan->system.tree.n; p++)
        kept += !plan->system.dropped[p];
    return kept;
}

/* A large diagonal does not prove R nonsingular. Inverse iteration sets its least singular value; if that is
 * below the tolerance, *dependent becomes the position that weighs most in the singular vector, and else -1.
 */
static sp_status find_hidden_dependence(sp_plan *plan, double tolerance, sp_idx *dependent, sp_error *error)
{
    sp_idx n = plan->system.tree.n;
    sp_dense iterate = {0};
    sp_status status = sp_dense_zeros(n, 1, SCALAR_FIELD, &iterate);
    scalar *v = iterate.value;
    for (sp_idx p = 0; !status && p < n; p++)
        v[p] = random_entry((uint64_t)p) / 2;
    *dependent = -1;
    plan->least_singular_value = INFINITY;
    for (int step = 0; !status && n > 0 && step < INVERSE_ITERATIONS; step++) {
        status = TYPED(sp_plan_invert_factors)(plan, SP_GRAM_INVERSE, &iterate, error);
        sp_idx largest = index_of_largest(v, n);
        double growth = size_of(v[largest]);
        plan->least_singular_value = 1 / sqrt(growth);
        *dependent = growth * tolerance * tolerance > 1 ? largest : -1;
        if (growth == 0 || isinf(growth))
            break;
        for (sp_idx p = 0; p < n; p++)
            v[p] /= growth;
    }
    sp_dense_free(&iterate);
    return status;
}

/* Only the CPU, in double precision and with all of the rows, can tell a dependent column from an
 * ill-conditioned one. Other factors serve only if it would clearly drop none. */
static sp_status factor_at_full_rank(sp_plan *plan, int64_t limit, sp_error *error)
{
    sp_idx dependent = -1;
    plan->system.threshold = 0;
    sp_status status = plan->device_factors ? sp_gpu_factor(plan->device_factors, &(sp_gpu_pivots){0}, error)
                                            : sp_plan_factor_on_host(plan, limit);
    if (!status && count_kept(plan) < plan->system.tree.n)
        return SP_SINGULAR;
    if (!status && !plan->system.single)
        status = find_hidden_dependence(plan, 3 * DROP_MARGIN * noise_level(plan), &dependent, error);
    if (!status && dependent >= 0)
        return SP_SINGULAR;
    return status || plan->dense.count == 0 ? status : TYPED(sp_dense_rows_prepare)(plan, error);
}

/* Factors E, barring columns until those that are kept are independent, and if rounds allow well conditioned.
 * The rank is -1 if they never are independent. */
static sp_status reveal_rank(sp_plan *plan, int64_t limit, sp_error *error)
{
    sp_system *system = &plan->system;
    sp_idx n = system->tree.n;
    bool *barred = sp_calloc(n, sizeof *barred);
    sp_status status = barred ? SP_OK : SP_NOMEM;
    system->threshold = DROP_MARGIN * noise_level(plan);
    int64_t affordable =
        SP_MAX(system->tree.factor_nnz, SEARCH_ENTRIES) / ((int64_t)system->entries->nlines + n + 1);
    sp_idx width = FIRST_WIDTH;
    sp_idx dependent = -1;
    for (int round = 0; !status; round++) {
        /* Columns that seemed to depend on a poor set are tested again. */
        memcpy(system->dropped, barred, (size_t)n * sizeof *barred);
        status = sp_plan_factor_on_host(plan, limit);
        if (!status)
            status = find_hidden_dependence(plan, noise_level(plan), &dependent, error);
        if (status || round == MAX_REFACTORIZATIONS || (dependent < 0 && count_kept(plan) == n))
            break;
        sp_idx found = 0;
        status = TYPED(sp_plan_bar_poor_columns)(plan, noise_level(plan) / DROP_MARGIN, width, barred, &found,
                                                 error);
        if (found == 0 && dependent < 0)
            break;
        if (found == 0)
            barred[dependent] = true;
        if (found == width)
            width = (sp_idx)SP_MAX(width, SP_MIN(SP_MIN(4 * width, LAST_WIDTH), affordable));
    }
    sp_free(barred);
    plan->rank = dependent < 0 ? count_kept(plan) : -1;
    return status;
}

static sp_status note_dependent(sp_plan *plan, const bool *dropped)
{
    const sp_tree *tree = &plan->system.tree;
    const double *scale = plan->scale[plan->flipped ? SP_ROWS : SP_COLS];
    if (!(plan->kept_scale = sp_alloc(tree->n, sizeof *plan->kept_scale)))
        return SP_NOMEM;
    for (sp_idx j = 0; j < tree->n; j++)
        plan->kept_scale[j] = dropped[tree->position[j]] ? 0 : scale[j];
    return SP_OK;
}

/* Uneven scaling can make independent columns look dependent, but never the reverse. So the rank is sought
 * again under each stronger balance, and the most columns that were ever kept are kept in the end. */
static sp_status confirm_deficiency(sp_plan *plan, int64_t limit, bool *fewest_dropped, sp_error *error)
{
    sp_system *system = &plan->system;
    size_t bytes = (size_t)system->tree.n * sizeof *system->dropped;
    bool square = plan->a->rows == plan->a->cols;
    sp_idx best = plan->rank;
    double least = plan->least_singular_value;
    memcpy(fewest_dropped, system->dropped, bytes);
    const sp_balance balances[] = {square ? SP_BY_MATCHING : SP_BY_MAXIMA, SP_BY_MEANS};
    for (size_t k = 0; k < SP_COUNT(balances) && best < system->tree.n && !plan->rests_on_dust; k++) {
        sp_status status = sp_plan_load_qr(plan, balances[k]);
        if (status == SP_SINGULAR)
            continue;
        if (!status)
            status = reveal_rank(plan, limit, error);
        if (status || (square && plan->rank == system->tree.n))
            return status;
        if (plan->rank > best || (plan->rank == best && plan->least_singular_value > 10 * least)) {
            memcpy(fewest_dropped, system->dropped, bytes);
            least = plan->least_singular_value;
        }
        best = SP_MAX(best, plan->rank);
    }
    if (best < 0)
        return sp_fail(error, SP_ILL_CONDITIONED,
                       "A is ill-conditioned: its rank did not settle in %d factorizations",
                       MAX_REFACTORIZATIONS);
    memcpy(system->dropped, fewest_dropped, bytes);
    system->threshold = 0;
    sp_status status = sp_plan_load_qr(plan, SP_AS_GIVEN);
    if (!status)
        status = sp_plan_factor_on_host(plan, limit);
    /* Rows of very different weights may cost these factors another column, which is no fault of A's. */
    plan->rank = best;
    plan->least_singular_value = least;
    return status || best == system->tree.n ? status : note_dependent(plan, fewest_dropped);
}

sp_status TYPED(sp_plan_factor_qr)(sp_plan *plan, int64_t limit, sp_error *error)
{
    if (plan->device_factors || plan->system.single || plan->dense.count > 0)
        return factor_at_full_rank(plan, limit, error);
    sp_status status = reveal_rank(plan, limit, error);
    if (status || plan->rank == plan->system.tree.n)
        return status;
    bool *scratch = sp_alloc(plan->system.tree.n, sizeof *scratch);
    status = scratch ? confirm_deficiency(plan, limit, scratch, error) : SP_NOMEM;
    sp_free(scratch);
    return status;
}
