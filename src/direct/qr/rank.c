/* QR's factorization with its search for the rank. docs/numerics.md gives the reasons for the stages. */
#include <float.h>

#include "base/scalar.h"
#include "direct/qr/qr.h"
#include "sparse/vector.h"

enum { INVERSE_ITERATIONS = 2, MAX_REFACTORIZATIONS = 50 };
enum {
    FIRST_WIDTH = 4,
    LAST_WIDTH = 256,
    SEARCH_ENTRIES = 1 << 24
};                         /* of the block that finds poor columns */
enum { DROP_MARGIN = 10 }; /* a column is dropped when it has fallen to this many times the noise */

/* Which columns are in use, by position. The two differ only in those that dense rows restore. */
typedef struct {
    bool *dropped;   /* by the sparse factors */
    bool *dependent; /* in M */
} basis;

/* The rounding error of QR in a column of norm 1. */
static double noise_level(const sp_factors *factors)
{
    return (2 * sqrt((double)factors->a->rows + factors->a->cols) + 10) * DBL_EPSILON;
}

static sp_idx count_kept(const sp_factors *factors)
{
    sp_idx kept = 0;
    for (sp_idx p = 0; p < factors->system.tree->n; p++)
        kept += !factors->system.dropped[p];
    return kept;
}

/* A large diagonal does not prove R nonsingular. Inverse iteration sets its least singular value; if that is
 * below the tolerance, *dependent becomes the position that weighs most in the singular vector, and else -1.
 * The dense rows take part if `with_dense`. */
static sp_status find_hidden_dependence(sp_factors *factors, bool with_dense, double tolerance,
                                        sp_idx *dependent, sp_error *error)
{
    sp_idx n = factors->system.tree->n;
    sp_dense iterate = {0};
    sp_status status = sp_dense_zeros(n, 1, SCALAR_FIELD, &iterate);
    scalar *v = iterate.value;
    for (sp_idx p = 0; !status && p < n; p++)
        v[p] = random_entry((uint64_t)p) / 2;
    *dependent = -1;
    factors->least_singular_value = INFINITY;
    for (int step = 0; !status && n > 0 && step < INVERSE_ITERATIONS; step++) {
        status = (with_dense ? TYPED(sp_invert_with_dense_rows)
                             : factors->engine->invert)(factors, SP_GRAM_INVERSE, &iterate, error);
        sp_idx largest = index_of_largest(v, n);
        double growth = size_of(v[largest]);
        factors->least_singular_value = 1 / sqrt(growth);
        *dependent = growth * tolerance * tolerance > 1 ? largest : -1;
        if (growth == 0 || isinf(growth))
            break;
        for (sp_idx p = 0; p < n; p++)
            v[p] /= growth;
    }
    sp_dense_free(&iterate);
    return status;
}

/* Only the CPU, in double precision, can tell a dependent column from an ill-conditioned one. Other factors
 * serve only if it would clearly drop none. */
static sp_status factor_at_full_rank(sp_factors *factors, sp_error *error)
{
    sp_idx dependent = -1;
    factors->system.threshold = 0;
    if (factors->system.entries->nlines < factors->system.tree->n)
        return SP_SINGULAR;
    sp_status status = factors->engine->factor(factors, error);
    if (!status && count_kept(factors) < factors->system.tree->n)
        return SP_SINGULAR;
    if (!status && !factors->system.single)
        status =
            find_hidden_dependence(factors, false, 3 * DROP_MARGIN * noise_level(factors), &dependent, error);
    if (!status && dependent >= 0)
        return SP_SINGULAR;
    return status || factors->dense.count == 0 ? status : TYPED(sp_dense_rows_factor)(factors, NULL, error);
}

/* Factors E, barring columns until those that are kept are independent, and if rounds allow well conditioned.
 * The rank is -1 if they never are independent. */
static sp_status choose_basis(sp_factors *factors, bool *barred, sp_error *error)
{
    sp_system *system = &factors->system;
    sp_idx n = system->tree->n;
    sp_status status = SP_OK;
    system->threshold = DROP_MARGIN * noise_level(factors);
    int64_t affordable =
        SP_MAX(system->tree->factor_nnz, SEARCH_ENTRIES) / ((int64_t)system->entries->nlines + n + 1);
    sp_idx width = FIRST_WIDTH;
    sp_idx dependent = -1;
    for (int round = 0; !status; round++) {
        /* Columns that seemed to depend on a poor set are tested again. */
        memcpy(system->dropped, barred, (size_t)n * sizeof *barred);
        status = factors->engine->factor(factors, error);
        if (!status)
            status = find_hidden_dependence(factors, false, noise_level(factors), &dependent, error);
        if (status || round == MAX_REFACTORIZATIONS || (dependent < 0 && count_kept(factors) == n))
            break;
        sp_idx found = 0;
        status = TYPED(sp_qr_bar_poor_columns)(factors, noise_level(factors) / DROP_MARGIN, width, barred,
                                               &found, error);
        if (found == 0 && dependent < 0)
            break;
        if (found == 0)
            barred[dependent] = true;
        if (found == width)
            width = (sp_idx)SP_MAX(width, SP_MIN(SP_MIN(4 * width, LAST_WIDTH), affordable));
    }
    factors->rank = dependent < 0 ? count_kept(factors) : -1;
    return status;
}

/* Adds the dense rows to factors of the others, with another basis if the present one is too weak for them.
 * Then restores the dropped columns that are independent in M. SP_SINGULAR if its rank stays unsettled. */
static sp_status add_dense_rows(sp_factors *factors, bool *barred, bool *dependent, sp_error *error)
{
    sp_status status = SP_INACCURATE;
    for (int round = 0; status == SP_INACCURATE && round <= MAX_REFACTORIZATIONS; round++) {
        status = round > 0 ? choose_basis(factors, barred, error) : SP_OK;
        if (status || factors->rank < 0)
            return status ? status : SP_SINGULAR;
        status = TYPED(sp_dense_rows_factor)(factors, round < MAX_REFACTORIZATIONS ? barred : NULL, error);
    }
    memcpy(dependent, factors->system.dropped, (size_t)factors->system.tree->n * sizeof *dependent);
    if (status || factors->rank == factors->system.tree->n)
        return status;
    status = TYPED(sp_dense_rows_find_columns)(factors, noise_level(factors), dependent, error);
    factors->rank += sp_dense_rows_restored(&factors->dense);
    sp_idx hidden = -1;
    if (!status)
        status = find_hidden_dependence(factors, true, noise_level(factors), &hidden, error);
    return !status && hidden >= 0 ? SP_SINGULAR : status;
}

/* Factors E and sets its rank, or -1. Below full rank, `dependent` marks the positions not in use. */
static sp_status reveal_rank(sp_factors *factors, bool *dependent, sp_error *error)
{
    sp_idx n = factors->system.tree->n;
    bool *barred = sp_calloc(n, sizeof *barred);
    sp_status status = barred ? choose_basis(factors, barred, error) : SP_NOMEM;
    memcpy(dependent, factors->system.dropped, (size_t)n * sizeof *dependent);
    if (!status && factors->dense.count > 0)
        status = add_dense_rows(factors, barred, dependent, error);
    sp_free(barred);
    return status;
}

/* Factors E as it was given, with a basis that was found before. Overwrites the basis's `dropped`. */
static sp_status factor_with(sp_factors *factors, basis chosen, sp_error *error)
{
    sp_system *system = &factors->system;
    memcpy(system->dropped, chosen.dropped, (size_t)system->tree->n * sizeof *system->dropped);
    system->threshold = 0;
    sp_status status = sp_qr_balance(factors, SP_AS_GIVEN);
    if (!status)
        status = factors->engine->factor(factors, error);
    if (status || factors->dense.count == 0)
        return status;
    bool *wanted = chosen.dropped;
    for (sp_idx p = 0; p < system->tree->n; p++)
        wanted[p] = system->dropped[p] && !chosen.dependent[p];
    status = TYPED(sp_dense_rows_factor)(factors, NULL, error);
    return status ? status : TYPED(sp_dense_rows_restore)(factors, wanted, error);
}

static void copy_basis(sp_idx n, basis from, basis to)
{
    memcpy(to.dropped, from.dropped, (size_t)n * sizeof *to.dropped);
    memcpy(to.dependent, from.dependent, (size_t)n * sizeof *to.dependent);
}

static sp_status note_dependent(sp_factors *factors, const bool *dependent)
{
    const sp_tree *tree = factors->system.tree;
    const double *scale = factors->system.scales->of[sp_position_axis(factors->analysis)];
    if (!(factors->kept_scale = sp_alloc(tree->n, sizeof *factors->kept_scale)))
        return SP_NOMEM;
    for (sp_idx j = 0; j < tree->n; j++)
        factors->kept_scale[j] = dependent[tree->position[j]] ? 0 : scale[j];
    return SP_OK;
}

/* Uneven scaling can make independent columns look dependent, but never the reverse. So the rank is sought
 * again under each stronger balance, and the most columns that were ever kept are kept in the end. */
static sp_status confirm_deficiency(sp_factors *factors, basis now, basis largest, sp_error *error)
{
    sp_system *system = &factors->system;
    bool square = factors->a->rows == factors->a->cols;
    sp_idx best = factors->rank;
    double least = factors->least_singular_value;
    copy_basis(system->tree->n, now, largest);
    const sp_balance balances[] = {square ? SP_BY_MATCHING : SP_BY_MAXIMA, SP_BY_MEANS};
    for (size_t k = 0; k < SP_COUNT(balances) && best < system->tree->n && !factors->rests_on_dust; k++) {
        sp_status status = sp_qr_balance(factors, balances[k]);
        if (status == SP_SINGULAR)
            continue;
        if (!status)
            status = reveal_rank(factors, now.dependent, error);
        if (status || (square && factors->rank == system->tree->n))
            return status;
        if (factors->rank > best || (factors->rank == best && factors->least_singular_value > 10 * least)) {
            copy_basis(system->tree->n, now, largest);
            least = factors->least_singular_value;
        }
        best = SP_MAX(best, factors->rank);
    }
    if (best < 0)
        return sp_fail(error, SP_ILL_CONDITIONED,
                       "A is ill-conditioned: its rank did not settle in %d factorizations",
                       MAX_REFACTORIZATIONS);
    sp_status status = factor_with(factors, largest, error);
    /* Rows of very different weights may cost these factors another column, which is no fault of A's. */
    factors->rank = best;
    factors->least_singular_value = least;
    return status || best == system->tree->n ? status : note_dependent(factors, largest.dependent);
}

sp_status TYPED(sp_qr_factor)(sp_factors *factors, sp_error *error)
{
    if (factors->gpu || factors->system.single)
        return factor_at_full_rank(factors, error);
    int64_t n = factors->system.tree->n;
    bool *marks = sp_alloc(3 * n, sizeof *marks);
    if (!marks)
        return SP_NOMEM;
    basis now = {factors->system.dropped, marks}, largest = {marks + n, marks + 2 * n};
    sp_status status = reveal_rank(factors, now.dependent, error);
    if (!status && factors->rank < n)
        status = confirm_deficiency(factors, now, largest, error);
    sp_free(marks);
    return status;
}
