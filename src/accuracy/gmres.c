/* All is in equilibrated units. Arnoldi's process gives K Z = V H, where Z holds the factors' solutions for
 * the orthonormal V, and rotations give H = Q R. In place of Z we keep the directions U = Z R^-1. Their
 * images K U = V Q are orthonormal, so each step adds one of them to the correction.
 *
 * So no direction is longer than the norm of K's inverse. The first residual is the probe's, and has next to
 * nothing along K's weakest singular vector. Its images are ruled by the factors' rounding errors, of which
 * about 1 / sqrt(n) lies there, so its longest direction times sqrt(n) estimates that norm. */
#include "accuracy/gmres.h"

#include <float.h>

#include "base/scalar.h"
#include "sparse/vector.h"

enum { STEPS = SP_GMRES_STEPS };

/* A hundred times short of what counts as singular, on which only double factors can pass the verdict. */
static const double MOST_CONDITION = 1e12;

/* Of a correction. Past this, refinement could predict no error. */
static const double MOST_ERROR = 0.5 / SP_CAUTION;

typedef struct {
    const sp_equations *equations;
    sp_idx n;
    sp_dense basis, directions, spare; /* V, U, and two vectors in K's own units */
    scalar cosine[STEPS];
    double sine[STEPS];
} arnoldi;

/* x^H y, in pieces that do not depend on the threads. */
static scalar inner_product(const scalar *x, const scalar *y, sp_idx n)
{
    enum { PIECES = 64 };
    scalar part[PIECES], sum = 0;
    int pieces = n > SP_PARALLEL_MIN ? PIECES : 1;
#pragma omp parallel for if (pieces > 1)
    for (int64_t p = 0; p < pieces; p++) {
        int64_t first = n * p / pieces;
        part[p] = dot(x + first, y + first, (sp_idx)(n * (p + 1) / pieces - first));
    }
    for (int p = 0; p < pieces; p++)
        sum += part[p];
    return sum;
}

static double length_of(const scalar *x, sp_idx n)
{
    return sqrt(scalar_real(inner_product(x, x, n)));
}

/* y += weight x. */
static void add_multiple(scalar weight, const scalar *x, scalar *y, sp_idx n)
{
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        y[i] += weight * x[i];
}

/* y = x times a factor, and times or over the scale unless that is NULL. They may be one vector. */
static void convert(const scalar *x, double factor, const double *scale, bool divides, scalar *y, sp_idx n)
{
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        y[i] = !scale ? x[i] * factor : divides ? x[i] * factor / scale[i] : x[i] * factor * scale[i];
}

static double equilibrated_norm(const sp_equations *equations)
{
    const sp_matrix *k = equations->matrix;
    double most = 0;
#pragma omp parallel for reduction(max : most) if (sp_matrix_nnz(k) > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < k->rows; i++) {
        double sum = 0;
        for (int64_t e = k->start[i]; e < k->start[i + 1]; e++)
            sum += size_of(((const scalar *)k->value)[e]) * equations->col_scale[k->index[e]];
        most = SP_MAX(most, sum * equations->row_scale[i]);
    }
    return most;
}

/* Overwrites the second spare vector. */
static void take_image(const arnoldi *work, const scalar *x, scalar *image)
{
    convert(x, 1, work->equations->col_scale, false, column_at(&work->spare, 1), work->n);
    multiply(work->equations->matrix, column_at(&work->spare, 1), image);
    convert(image, 1, work->equations->row_scale, false, image, work->n);
}

/* Sets direction j to the factors' solution for basis vector j, and the next basis vector to its image. */
static sp_status expand(const arnoldi *work, int j, sp_error *error)
{
    const sp_equations *equations = work->equations;
    sp_dense c = columns_of(&work->spare, 0, 1), z = columns_of(&work->spare, 1, 1);
    convert(column_at(&work->basis, j), 1, equations->row_scale, true, c.value, work->n);
    sp_status status = equations->invert(equations->factors, false, &c, &z, error);
    if (status)
        return status;
    convert(z.value, 1, equations->col_scale, true, column_at(&work->directions, j), work->n);
    take_image(work, column_at(&work->directions, j), column_at(&work->basis, j + 1));
    return SP_OK;
}

/* Adds column j of H to h, and returns the entry below that. Good factors leave little of an image, so one
 * pass of Gram-Schmidt is never enough. */
static double orthogonalise(const arnoldi *work, int j, scalar *h)
{
    scalar *image = column_at(&work->basis, j + 1);
    for (int pass = 0; pass < 2; pass++)
        for (int i = 0; i <= j; i++) {
            scalar share = inner_product(column_at(&work->basis, i), image, work->n);
            add_multiple(-share, column_at(&work->basis, i), image, work->n);
            h[i] += share;
        }
    double below = length_of(image, work->n);
    if (below > 0)
        convert(image, 1 / below, NULL, false, image, work->n);
    return below;
}

/* Finds column j of R and rotation j, completes direction j with them, and returns its length. */
static double turn_direction(arnoldi *work, int j)
{
    scalar *direction = column_at(&work->directions, j), h[STEPS] = {0};
    double below = orthogonalise(work, j, h);
    for (int i = 0; i < j; i++) {
        scalar entry = scalar_conj(work->cosine[i]) * h[i] + work->sine[i] * h[i + 1];
        h[i + 1] = work->cosine[i] * h[i + 1] - work->sine[i] * h[i];
        add_multiple(-entry, column_at(&work->directions, i), direction, work->n);
    }
    double diagonal = hypot(scalar_abs(h[j]), below);
    work->cosine[j] = h[j] / diagonal;
    work->sine[j] = below / diagonal;
    convert(direction, 1 / diagonal, NULL, false, direction, work->n);
    return length_of(direction, work->n);
}

/* To find an error along an eigenvector, the directions must span it. So if K is positive on their span
 * until the probe has vanished, it is definite. This makes them conjugate, with their images in V's place. */
static bool has_positive_curvature(const arnoldi *work, int count)
{
    sp_idx n = work->n;
    for (int j = 0; j < count; j++) {
        scalar *direction = column_at(&work->directions, j), *image = column_at(&work->basis, j);
        for (int pass = 0; pass < 2; pass++)
            for (int i = 0; i < j; i++)
                add_multiple(-inner_product(column_at(&work->basis, i), direction, n),
                             column_at(&work->directions, i), direction, n);
        take_image(work, direction, image);
        double curvature = scalar_real(inner_product(direction, image, n));
        if (!(curvature > 0))
            return false;
        convert(direction, 1 / sqrt(curvature), NULL, false, direction, n);
        convert(image, 1 / sqrt(curvature), NULL, false, image, n);
    }
    return true;
}

/* The recurrence's residual is no proof: it parts from the true one where rounding has made the factors'
 * solutions nearly dependent. */
static bool is_sound(const arnoldi *work, int steps, const scalar *d)
{
    sp_gmres_state *gmres = work->equations->gmres;
    scalar *residual = work->spare.value;
    take_image(work, d, residual);
    add_multiple(-1, work->basis.value, residual, work->n);
    double backward = largest_size(residual, work->n) / (gmres->norm * largest_size(d, work->n));
    gmres->backward = fmax(gmres->backward, fmax(backward, DBL_EPSILON));
    return gmres->backward * gmres->condition <= MOST_ERROR &&
           (!gmres->tests_definiteness || has_positive_curvature(work, steps));
}

/* Adds the solution for the first basis vector to d, which is zero. */
static sp_status iterate(arnoldi *work, scalar *d, sp_error *error)
{
    sp_gmres_state *gmres = work->equations->gmres;
    double to_condition = gmres->norm * (gmres->condition == 0 ? sqrt(work->n) : 1);
    scalar residual = 1;
    for (int j = 0; j < gmres->most_steps && gmres->budget > 0; j++) {
        gmres->budget--;
        sp_status status = sp_progress_poll(gmres->progress) ? SP_CANCELLED : expand(work, j, error);
        if (status)
            return status;
        double condition = to_condition * turn_direction(work, j);
        if (!(condition <= MOST_CONDITION))
            break;
        gmres->condition = fmax(gmres->condition, condition);
        add_multiple(scalar_conj(work->cosine[j]) * residual, column_at(&work->directions, j), d, work->n);
        residual *= -work->sine[j];
        if (scalar_abs(residual) <= DBL_EPSILON * gmres->norm * largest_size(d, work->n))
            return is_sound(work, j + 1, d) ? SP_OK : SP_ILL_CONDITIONED;
    }
    return SP_ILL_CONDITIONED;
}

static sp_status correct_column(arnoldi *work, const scalar *r, scalar *d, sp_error *error)
{
    sp_idx n = work->n;
    scalar *first = work->basis.value;
    copy_vector(NULL, d, n);
    convert(r, 1, work->equations->row_scale, false, first, n);
    double largest = largest_size(first, n);
    if (largest < DBL_MIN || isinf(largest))
        return largest_size(r, n) == 0 ? SP_OK : SP_ILL_CONDITIONED;
    convert(first, 1 / largest, NULL, false, first, n); /* so that its squares are in range */
    double length = length_of(first, n);
    convert(first, 1 / length, NULL, false, first, n);
    sp_status status = iterate(work, d, error);
    convert(d, length * largest, work->equations->col_scale, false, d, n);
    return status;
}

sp_status TYPED(sp_gmres_correct)(const sp_equations *equations, const sp_dense *r, const sp_dense *d,
                                  sp_error *error)
{
    sp_idx n = r->rows;
    sp_dense all = {n, 2 * STEPS + 3, SCALAR_FIELD,
                    sp_scratch_take(&equations->scratch[1], n, (2 * STEPS + 3) * sizeof(scalar))};
    if (!all.value)
        return SP_NOMEM;
    arnoldi work = {equations, n, columns_of(&all, 0, STEPS + 1), columns_of(&all, STEPS + 1, STEPS),
                    .spare = columns_of(&all, 2 * STEPS + 1, 2)};
    if (equations->gmres->norm == 0)
        equations->gmres->norm = equilibrated_norm(equations);
    sp_status status = SP_OK;
    for (sp_idx k = 0; !status && k < r->cols; k++)
        status = correct_column(&work, column_at(r, k), column_at(d, k), error);
    return status;
}
