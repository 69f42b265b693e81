/* Evidence that A is singular and b outside its range: a y with A^H y = 0 and y^H b != 0 (Fredholm).
 *
 * The system A^H w = -A^H y is consistent whatever y is, so a Krylov method can solve it. Adding
 * w leaves y's part in the null space, or nothing if A is regular. Only the test of y decides, never the way
 * in which an iteration ended. */
#include <float.h>

#include "base/scalar.h"
#include "driver/krylov/failure.h"
#include "driver/krylov/residual.h"
#include "driver/krylov/setup.h"
#include "sparse/dust.h"
#include "sparse/vector.h"

enum { MOST_PASSES = 5 }; /* two that gain half the digits each, and three for the smaller entries */

/* y is a null vector if changing each entry of A by this share of itself would make it one. The test does not
 * depend on the scaling of A (Oettli and Prager). */
static const double NULL_VECTOR = SP_SYMMETRY_TOLERANCE;

static const double REACH_OF_A_PASS = 1e-8;
static const double FOUND_TO = 1e-7; /* the error of such a y, if A's range has a condition of 1e8 */
static const double GONE = 1e-6;     /* a random vector has more than this along any one of 2^31 directions */
static const double NEGLIGIBLE = 1e-11; /* what is left of y in the regular parts of a reducible A */

typedef struct {
    double worst;     /* of the entries of A^H y, each over the sum of its terms' moduli */
    double norm;      /* the same in the 2-norm */
    double curvature; /* |y^H A y|, likewise */
} nullity;

/* Sets c = -A^H y. The sums are in long double, whose rounding errors keep c in the range of A^H. */
static nullity apply_adjoint(const sp_matrix *adjoint, const scalar *y, scalar *c)
{
    const scalar *value = adjoint->value;
    long double complex form = 0;
    long double worst = 0, squares = 0, squared_terms = 0, form_terms = 0;
    for (sp_idx i = 0; i < adjoint->rows; i++) {
        long double complex sum = 0;
        long double terms = 0;
        for (int64_t k = adjoint->start[i]; k < adjoint->start[i + 1]; k++) {
            sum += value[k] * (y[adjoint->index[k]] * 1.0L);
            terms += (long double)scalar_abs(value[k]) * scalar_abs(y[adjoint->index[k]]);
        }
        c[i] = (scalar)-sum;
        long double size = cabsl(sum);
        worst = size > worst * terms ? size / terms : worst;
        squares += size * size;
        squared_terms += terms * terms;
        form += scalar_conj(y[i]) * sum;
        form_terms += scalar_abs(y[i]) * terms;
    }
    return (nullity){(double)worst, squares > 0 ? (double)sqrtl(squares / squared_terms) : 0,
                     form_terms > 0 ? (double)(cabsl(form) / form_terms) : 0};
}

bool TYPED(sp_columns_sum_to_zero)(const sp_matrix *a)
{
    row_product *sums = sp_calloc(a->cols, sizeof *sums);
    for (int64_t k = 0; sums && k < sp_matrix_nnz(a); k++) {
        scalar entry = ((const scalar *)a->value)[k];
        sums[a->index[k]].sum += entry;
        sums[a->index[k]].magnitude += scalar_abs(entry);
    }
    bool zero = sums;
    for (sp_idx j = 0; zero && j < a->cols; j++)
        zero = isfinite(sums[j].magnitude) && scalar_abs(sums[j].sum) <= NULL_VECTOR * sums[j].magnitude;
    sp_free(sums);
    return zero;
}

/* y^H r is y^H b for every x, which bounds both norms of r. A bound that y's own error could explain becomes
 * 0. Overwrites `scratch`. */
static double least_residual(const sp_solver *solver, const scalar *y, double error, const scalar *b,
                             scalar *scratch)
{
    const double *weight = solver->iteration.rows.weight;
    sp_idx n = solver->a->rows;
    long double complex sum = 0;
    for (sp_idx i = 0; i < n; i++) {
        sum += scalar_conj(y[i]) * (b[i] * 1.0L);
        scratch[i] = weight ? y[i] / weight[i] : y[i];
    }
    long double plain =
        cabsl(sum) / TYPED(sp_weighted_norm)(y, NULL, n) / TYPED(sp_weighted_norm)(b, NULL, n);
    long double scaled =
        cabsl(sum) / TYPED(sp_weighted_norm)(scratch, NULL, n) / TYPED(sp_weighted_norm)(b, weight, n);
    return fmaxl(plain, scaled) > error ? (double)fmaxl(plain, scaled) : 0;
}

/* Clears the negligible entries, and returns the largest, each in proportion to its row of A. */
static double trim(scalar *y, const double *weight, sp_idx n)
{
    double most = 0;
    for (sp_idx i = 0; i < n; i++)
        most = SP_MAX(most, size_of(y[i]) / (weight ? weight[i] : 1));
    for (sp_idx i = 0; i < n; i++)
        if (size_of(y[i]) / (weight ? weight[i] : 1) < NEGLIGIBLE * most)
            y[i] = 0;
    return most;
}

typedef enum { FOUND, NOT_FOUND, WRONG_METHOD } finding;

/* Leaves any null vector in the first of the three vectors. The lowest mode of a long beam can pass the test
 * of the entries, but unlike rounding errors its terms of y^H A y all have one sign. */
static finding find_null_vector(sp_solver *adjoint, const double *weight, int budget, scalar *vectors)
{
    sp_idx n = adjoint->a->rows;
    scalar *y = vectors, *c = y + n, *w = c + n;
    for (sp_idx i = 0; i < n; i++)
        y[i] = random_entry(i) * (weight ? weight[i] : 1);
    sp_status status = SP_OK;
    for (int pass = 0;; pass++) {
        nullity found = apply_adjoint(adjoint->a, y, c);
        if (found.worst <= NULL_VECTOR && found.curvature <= DBL_EPSILON)
            return FOUND;
        if (status && found.norm > sqrt(REACH_OF_A_PASS))
            return status == SP_NOT_DEFINITE ? WRONG_METHOD : NOT_FOUND;
        if (pass == MOST_PASSES || budget <= 0)
            return NOT_FOUND;
        adjoint->options.krylov.tolerance = fmin(fmax(DBL_EPSILON / found.norm, REACH_OF_A_PASS), 0.1);
        adjoint->options.krylov.most_iterations = budget;
        adjoint->report.iterations = 0;
        memset(w, 0, (size_t)n * sizeof *w);
        sp_blocks one = {.b = {n, 1, SCALAR_FIELD, c}, .x = {n, 1, SCALAR_FIELD, w}, .total = 1};
        status = TYPED(sp_iterate)(adjoint, &one, &(sp_error){0});
        budget -= adjoint->report.iterations;
        for (sp_idx i = 0; i < n; i++)
            y[i] += w[i];
        double left = trim(y, weight, n);
        if (!adjoint->iteration.space || left < GONE || isinf(left))
            return NOT_FOUND;
    }
}

/* Searches with a solver for A^H in double precision, where the failed one ran. */
static finding search(const sp_solver *solver, sp_method method, sp_krylov_options krylov, int budget,
                      scalar *vectors)
{
    sp_options options = {.method = method,
                          .ordering = solver->options.ordering,
                          .operation = method == SP_METHOD_CG ? SP_PLAIN : SP_ADJOINT,
                          .backend = solver->report.backend,
                          .krylov = krylov};
    sp_solver *adjoint = sp_solver_create(&solver->context, solver->a, &options);
    sp_error ignored = {0};
    finding result = WRONG_METHOD;
    if (adjoint && !sp_solver_analyse(adjoint, &ignored) && !sp_solver_factor(adjoint, &ignored)) {
        adjoint->iteration.auxiliary = true;
        result = find_null_vector(adjoint, solver->iteration.rows.weight, budget, vectors);
    }
    sp_solver_free(adjoint);
    return result;
}

/* Most singular systems are semidefinite, and for those CG is the surest. The method that failed comes next.
 * Both get their default preconditioner, as a weak one may be why it did. */
static bool has_null_vector(const sp_solver *solver, int budget, scalar *vectors)
{
    sp_method method = solver->options.method;
    sp_krylov_options krylov = {.restart = solver->options.krylov.restart};
    finding result = search(solver, SP_METHOD_CG, krylov, budget, vectors);
    if (result == WRONG_METHOD && method != SP_METHOD_CG)
        result = search(solver, method, krylov, budget, vectors);
    return result == FOUND;
}

sp_range TYPED(sp_examine_balance)(const sp_solver *solver, const void *b)
{
    sp_idx n = solver->a->rows;
    scalar *y = TYPED(sp_columns_sum_to_zero)(solver->a) ? sp_alloc(2 * (int64_t)n, sizeof *y) : NULL;
    if (!y)
        return (sp_range){0};
    for (sp_idx i = 0; i < n; i++)
        y[i] = 1;
    sp_range range = {true, least_residual(solver, y, NULL_VECTOR, b, y + n)};
    sp_free(y);
    return range;
}

sp_range TYPED(sp_examine_range)(sp_solver *solver, const void *b, double tolerance, int budget)
{
    sp_idx n = solver->a->rows;
    sp_iteration_drop_space(&solver->iteration);
    sp_multigrid_release(&solver->iteration.multigrid);
    sp_range range = TYPED(sp_examine_balance)(solver, b);
    /* Sources that balance in all may yet fail to in each connected part. */
    scalar *y = range.least <= tolerance ? sp_alloc(3 * (int64_t)n, sizeof *y) : NULL;
    if (y && has_null_vector(solver, budget, y))
        range = (sp_range){true, least_residual(solver, y, FOUND_TO, b, y + n)};
    sp_free(y);
    return range;
}
