/* For left and right near-null vectors u and v, changing each entry of K by a fraction
 * |u^H K v| / (|u|^T |K| |v|) of itself makes it singular, to first order. */
#include "accuracy/singular.h"

#include "accuracy/residual.h"
#include "analysis/scale/scale.h"
#include "base/alloc.h"
#include "base/scalar.h"
#include "sparse/vector.h"

/* Enough directions for a beam's, the most slowly growing in practice, to rise out of the noise. */
enum { GAP_DIRECTIONS = 32 };

/* Rounding leaves no matrix this near to singular. Only exact cancellation does. */
static const double EXACTLY_SINGULAR = 1e-22;

/* Refinement resolves a null vector to about 1e-28 of its largest entry, which is within the noise of this.
 */
static const double FAINTEST_UNKNOWN = 1e-14;

/* The entries' noise in a null vector's product, with room for the condition of the other columns. */
static const double NEARLY_NOTHING = 1e-11;

typedef struct {
    const sp_equations *equations;
    sp_dense u, v, side;
    double *terms; /* |K| |v| */
} null_search;

/* Brings the largest entry to 1 in equilibrated units, and returns its place; or -1 if it is 0 or infinite.
 */
static sp_idx normalise(const sp_dense *vector, const double *scale)
{
    scalar *x = vector->value;
    sp_idx n = vector->rows, place = n;
    double most = 0;
#pragma omp parallel for reduction(max : most) if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        most = SP_MAX(most, size_of(x[i]) / scale[i]);
    if (most == 0 || isinf(most))
        return -1;
    double unit = ldexp(1, ilogb(most));
#pragma omp parallel for reduction(min : place) if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++) {
        place = size_of(x[i]) / scale[i] == most ? SP_MIN(place, i) : place;
        x[i] /= unit;
    }
    return place;
}

/* Sets the terms, and the side to -K v. */
static void multiply_by_k(const null_search *work)
{
    const sp_matrix *k = work->equations->matrix;
    TYPED(sp_form_residual)
    (&(sp_residual){k, .x = work->v.value, .r = work->side.value, .terms = work->terms});
    sp_ranks_share(k, work->terms, sizeof *work->terms);
}

static double weigh(const scalar *u, const double *terms, sp_idx count)
{
    double sum = 0;
    for (sp_idx i = 0; i < count; i++)
        sum += size_of(u[i]) * terms[i];
    return sum;
}

/* One step of inverse iteration for each vector. The second takes the signs that harm most, and sizes that
 * do not depend on the scaling. Sets *seen to the distance as the factors have it. */
static sp_status approach(const null_search *work, sp_nearness *nearness, double *seen, sp_error *error)
{
    const sp_equations *equations = work->equations;
    sp_idx n = work->v.rows;
    scalar *u = work->u.value;
    scalar *side = work->side.value;
    nearness->distance = INFINITY;
    if ((nearness->unknown = normalise(&work->v, equations->col_scale)) < 0)
        return SP_OK;
    multiply_by_k(work);
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx j = 0; j < n; j++)
        side[j] = column_at(&work->v, 0)[j] / equations->col_scale[j] / equations->col_scale[j];
    sp_status status = equations->invert(equations->factors, true, &work->side, &work->u, error);
    if (status || normalise(&work->u, equations->row_scale) < 0)
        return status;
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        side[i] = sign_of(u[i]) * work->terms[i];
    double aimed = weigh(u, work->terms, n);
    status = equations->invert(equations->factors, false, &work->side, &work->v, error);
    multiply_by_k(work);
    double whole = weigh(u, work->terms, n);
    if (whole > 0 && whole < INFINITY) {
        nearness->distance = size_of(dot(u, side, n)) / whole;
        *seen = aimed / whole;
    }
    return status;
}

/* Takes the largest entry's multiple out of the other columns, clears its own, and returns its size. */
static double eliminate_largest(const sp_dense *block)
{
    scalar *pivot_column = block->value;
    sp_idx p = 0;
    for (sp_idx c = 0; c < block->cols; c++) {
        sp_idx row = index_of_largest(column_at(block, c), block->rows);
        if (size_of(column_at(block, c)[row]) > size_of(pivot_column[p])) {
            pivot_column = column_at(block, c);
            p = row;
        }
    }
    scalar pivot = pivot_column[p];
#pragma omp parallel for if (block->rows > SP_PARALLEL_MIN)
    for (sp_idx c = 0; c < block->cols; c++) {
        scalar *column = column_at(block, c);
        scalar multiplier = column[p] / pivot;
        for (sp_idx i = 0; column != pivot_column && i < block->rows; i++)
            column[i] -= multiplier * pivot_column[i];
    }
    copy_vector(NULL, pivot_column, block->rows);
    return size_of(pivot);
}

/* The pivots of a block of random solves fall as the least singular values rise. An ill-conditioned matrix,
 * unlike a singular one, has some just above the noise. */
static sp_status find_gap(const sp_equations *equations, double least, bool *has_gap, sp_error *error)
{
    sp_idx n = equations->matrix->rows;
    sp_idx count = SP_MIN(n, GAP_DIRECTIONS);
    sp_dense both = {0};
    if (sp_dense_zeros(n, 2 * count, SCALAR_FIELD, &both) != SP_OK)
        return SP_NOMEM;
    sp_dense sides = columns_of(&both, 0, count);
    sp_dense block = columns_of(&both, count, count);
    for (sp_idx c = 0; c < count; c++)
        for (sp_idx i = 0; i < n; i++)
            column_at(&sides, c)[i] = random_entry((uint64_t)c << 32 | (uint64_t)i) / equations->row_scale[i];
    sp_status status = equations->invert(equations->factors, false, &sides, &block, error);
    for (sp_idx c = 0; c < count; c++)
        for (sp_idx j = 0; j < n; j++)
            column_at(&block, c)[j] /= equations->col_scale[j];
    double first = eliminate_largest(&block);
    double last = least, next = least;
    sp_idx taken = 1;
    for (; taken < count && next <= 10 * SP_ENTRY_NOISE; taken++) {
        last = next;
        next = least * first / eliminate_largest(&block);
    }
    *has_gap = !(next > 10 * SP_ENTRY_NOISE && next < SP_RANK_GAP * fmin(last, SP_ENTRY_NOISE));
    /* With nearly as many null vectors as directions, the last pivots stray above the noise. */
    for (; !*has_gap && taken < count && next <= 100 * SP_ENTRY_NOISE; taken++) {
        last = next;
        next = least * first / eliminate_largest(&block);
        *has_gap = next >= SP_RANK_GAP * last;
    }
    sp_dense_free(&both);
    return status;
}

/* Singular values depend on the scaling, and a matching's can fill the gap. That by means owes nothing to it.
 */
static sp_status find_gap_by_means(const sp_equations *equations, double least, bool *has_gap,
                                   sp_error *error)
{
    sp_idx n = equations->matrix->rows;
    sp_scaling means = {0};
    double *scale = sp_alloc(2 * (int64_t)n, sizeof *scale);
    sp_status status = scale ? sp_scaling_create(equations->matrix, false, &means) : SP_NOMEM;
    if (!status)
        status = sp_scale_by_means(equations->matrix, &means);
    if (!status)
        status = sp_scale_by_maxima(equations->matrix, &means);
    if (!status) {
        for (sp_idx i = 0; i < n; i++) {
            scale[i] = sp_scale_factor(means.row[i]);
            scale[n + i] = sp_scale_factor(means.col[i]);
        }
        sp_equations rescaled = *equations;
        rescaled.row_scale = scale;
        rescaled.col_scale = scale + n;
        status = find_gap(&rescaled, least, has_gap, error);
    }
    sp_scaling_free(&means);
    sp_free(scale);
    return status;
}

sp_status TYPED(sp_test_singularity)(const sp_equations *equations, const sp_dense *suspect, int rounds,
                                     sp_nearness *nearness, sp_error *error)
{
    sp_idx n = suspect->rows;
    sp_dense vectors = {n, 4, SCALAR_FIELD, sp_scratch_take(&equations->scratch[1], n, 4 * sizeof(scalar))};
    double seen = INFINITY;
    *nearness = (sp_nearness){.distance = INFINITY, .unknown = -1};
    if (!vectors.value)
        return SP_NOMEM;
    null_search work = {equations, columns_of(&vectors, 0, 1), columns_of(&vectors, 1, 1),
                        columns_of(&vectors, 2, 1), (double *)column_at(&vectors, 3)};
    copy_vector(suspect->value, work.v.value, n);
    sp_status status = SP_OK;
    while (!status && rounds-- > 0 && nearness->distance > SP_ENTRY_NOISE)
        status = approach(&work, nearness, &seen, error);
    nearness->is_singular = nearness->distance <= SP_ENTRY_NOISE;
    if (status || !nearness->is_singular || nearness->distance <= EXACTLY_SINGULAR)
        return status;
    status = find_gap(equations, seen, &nearness->is_singular, error);
    return status || nearness->is_singular
               ? status
               : find_gap_by_means(equations, seen, &nearness->is_singular, error);
}

/* Whether M x is nearly zero row by row, as it is or once the noise that stands for its zeros is cleared.
 * Overwrites z, which holds x below the first `rows`. */
static bool is_null_vector(const sp_matrix *k, sp_idx rows, scalar *z, scalar *scratch, double *terms)
{
    sp_matrix m = *k;
    m.rows = rows;
    copy_vector(NULL, z, rows);
    sp_residual product = {&m, .x = z, .r = scratch, .terms = terms};
    if (TYPED(sp_form_residual)(&product) <= NEARLY_NOTHING)
        return true;
    double least = 10 * SP_ENTRY_NOISE * size_of(z[index_of_largest(z, k->cols)]);
    for (sp_idx j = rows; j < k->cols; j++)
        z[j] = size_of(z[j]) < least ? 0 : z[j];
    return TYPED(sp_form_residual)(&product) <= NEARLY_NOTHING;
}

/* A null vector's zeros come out as noise, which would be the only terms in some rows. */
static void raise_zeros(scalar *x, sp_idx count)
{
    double least = FAINTEST_UNKNOWN * size_of(x[index_of_largest(x, count)]);
    for (sp_idx j = 0; j < count; j++)
        x[j] = size_of(x[j]) < least ? least : x[j];
}

/* With the dependent unknowns held at random values, the others make r = -M x as small as they can. Then r is
 * the left vector, and x the right one. */
sp_status TYPED(sp_test_dependence)(const sp_equations *equations, const sp_augmented *system,
                                    sp_probe *probe, sp_dependence *found, sp_error *error)
{
    sp_idx n = equations->matrix->rows;
    sp_idx rows = system->rows;
    sp_dense vectors = {0};
    double *terms = sp_alloc(n, sizeof *terms);
    sp_status status = terms ? sp_dense_zeros(n, 3, SCALAR_FIELD, &vectors) : SP_NOMEM;
    if (!status) {
        sp_dense c = columns_of(&vectors, 0, 1);
        sp_dense z = columns_of(&vectors, 1, 1);
        for (sp_idx j = rows; j < n; j++)
            column_at(&c, 0)[j] = system->kept_scale[j - rows] == 0 ? random_entry((uint64_t)j) : 0;
        sp_equations for_x = *equations;
        for_x.sought = (sp_block){rows, n - rows, NULL};
        sp_goal goal = {.forward = DBL_EPSILON, .backward = INFINITY, .accepted = INFINITY};
        sp_accuracy accuracy = {0};
        status = TYPED(sp_refine)(&for_x, goal, probe, &c, &z, &accuracy, error);
        copy_vector(z.value, column_at(&vectors, 2), n);
        found->is_proven = is_null_vector(equations->matrix, rows, column_at(&vectors, 2), c.value, terms);
        raise_zeros(column_at(&z, 0) + rows, n - rows);
        TYPED(sp_form_residual)
        (&(sp_residual){equations->matrix, .x = z.value, .r = c.value, .terms = terms});
        double left = scalar_real(dot(z.value, z.value, rows));
        found->distance = accuracy.forward > 1e-3 ? INFINITY
                          : left == 0             ? 0
                                                  : left / weigh(z.value, terms, rows);
    }
    sp_dense_free(&vectors);
    sp_free(terms);
    return status;
}
