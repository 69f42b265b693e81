#include "accuracy/pose.h"

#include <limits.h>

#include "accuracy/residual.h"
#include "base/alloc.h"
#include "base/scalar.h"
#include "sparse/vector.h"

/* A residual in double-double lies 106 bits below b, so a tiny b is lifted away from underflow. */
enum { LIFT = 300 };

/* A random misfit's effect on x may fall short of the true one's by this much. */
static const double MISFIT_MARGIN = 10;

typedef struct {
    const sp_posed *posed;
    sp_dense c, z;                 /* a block of columns */
    int shift[SP_REFINED_AT_ONCE]; /* each is in units of this power of two */
    double *terms;
} translation;

static scalar shifted(scalar x, int exponent)
{
    return scalar_of_parts(ldexp(scalar_real(x), exponent), ldexp(scalar_imag(x), exponent));
}

static double two_norm(const scalar *x, sp_idx count)
{
    double unit = largest_size(x, count), sum = 0;
    if (unit == 0 || isinf(unit))
        return unit;
    for (sp_idx i = 0; i < count; i++)
        sum += scalar_abs2(x[i] / unit);
    return unit * sqrt(sum);
}

static bool is_tiny(const scalar *b, sp_idx count)
{
    double most = largest_size(b, count);
    return most > 0 && most < SP_TINY_SIDE;
}

/* An augmented K has entries near 1, and so shall c. A square A may be of any size, so b moves only if it
 * must.
 */
static int choose_shift(const sp_posed *posed, const scalar *b)
{
    sp_block given = posed->equations.given;
    if (posed->form == SP_AS_IT_IS)
        return is_tiny(b, given.count) ? -LIFT : 0;
    int most = INT_MIN;
#pragma omp parallel for reduction(max : most) if (given.count > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < given.count; i++)
        if (b[i] != 0 && sp_block_scale(given, i) != 0)
            most = SP_MAX(most, ilogb(scalar_abs1(b[i] / 2)) + ilogb(sp_block_scale(given, i)));
    return most < -3 * DBL_MAX_EXP ? 0 : most;
}

/* to = from times the block's scale and 2^shift, rounded once. */
static void rescale(sp_block block, int shift, const scalar *from, scalar *to)
{
#pragma omp parallel for if (block.count > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < block.count; i++) {
        double scale = sp_block_scale(block, i);
        to[i] = scale == 0 ? 0 : shifted(from[i], ilogb(scale) + shift);
    }
}

/* Where b is orthogonal to the columns of A, x is zero, and no approximation has a relative error under 1. So
 * such a right-hand side becomes zero too. Column k of z is scratch. */
static void clear_if_orthogonal(const translation *work, sp_idx k)
{
    scalar *c = column_at(&work->c, k);
    scalar *r = column_at(&work->z, k);
    const sp_equations *equations = &work->posed->equations;
    sp_idx rows = equations->given.count;
    sp_matrix adjoint = *equations->matrix;
    sp_idx count = work->posed->a->cols; /* the rows of K that hold A^H follow those that hold A */
    adjoint.start += rows;
    adjoint.rows = count;
    TYPED(sp_form_residual)(&(sp_residual){&adjoint, .x = c, .r = r, .terms = work->terms});
    if (largest_size(r, count) == 0)
        copy_vector(NULL, c, rows);
}

/* The rows that were left out are met only if b agrees with them. The solution that fits all rows differs by
 * about what the same relative misfit does in the rows kept. Column k of c holds the residual. */
static sp_status allow_for_misfit(const translation *work, sp_idx k, double x_size, double *forward,
                                  sp_error *error)
{
    const sp_equations *equations = &work->posed->equations;
    const sp_matrix *a = work->posed->a;
    sp_block given = equations->given;
    sp_dense c = columns_of(&work->c, k, 1);
    sp_dense z = columns_of(&work->z, k, 1);
    scalar *noise = c.value;
    double misfit = 0;
    for (sp_idx i = 0; i < a->rows; i++) {
        double weight = 0;
        for (int64_t e = a->start[i]; e < a->start[i + 1]; e++)
            weight += scalar_abs(((const scalar *)a->value)[e]);
        work->terms[i] = weight;
        if (given.scale[i] == 0 && weight > 0)
            misfit = fmax(misfit, size_of(noise[i]) / weight);
    }
    if (misfit == 0)
        return SP_OK;
    copy_vector(NULL, noise, c.rows);
    for (sp_idx i = 0; i < a->rows; i++)
        noise[given.first + i] = random_entry((uint64_t)i) * work->terms[i] * given.scale[i];
    sp_status status = equations->invert(equations->factors, false, &c, &z, error);
    *forward += MISFIT_MARGIN * misfit / x_size * largest_size(z.value, equations->sought.count);
    return status;
}

/* Turns column k of z into x, and finds its errors. It overwrites that column, and c's. */
static sp_status translate_back(const translation *work, sp_idx k, sp_goal goal, const scalar *b, scalar *x,
                                sp_accuracy *accuracy, sp_error *error)
{
    const sp_posed *posed = work->posed;
    sp_block sought = posed->equations.sought;
    const scalar *z = column_at(&work->z, k) + sought.first;
    rescale(sought, work->shift[k], z, x);
    double x_size = largest_size(x, sought.count);
    if (x_size < DBL_MIN / DBL_EPSILON && largest_size(z, sought.count) > 0)
        accuracy->forward += DBL_TRUE_MIN / x_size;

    sp_residual residual = {posed->a, b, x, .r = column_at(&work->c, k), .terms = work->terms};
    double backward = TYPED(sp_form_residual)(&residual);
    accuracy->residual = two_norm(residual.r, posed->a->rows);
    sp_excuse excuse = sp_excuse_for(sought.count, DBL_EPSILON * largest_size(b, posed->a->rows));
    if (backward < INFINITY && posed->adjoint)
        backward = TYPED(sp_least_squares_slope)(&residual, posed->adjoint);
    else if (backward < INFINITY && backward > goal.accepted)
        backward = TYPED(sp_excuse_rows)(&residual, posed->equations.col_scale + sought.first, excuse);
    accuracy->backward = backward;
    bool leaves_rows_out = posed->form == SP_LEAST_NORM && posed->adjoint;
    return leaves_rows_out ? allow_for_misfit(work, k, x_size, &accuracy->forward, error) : SP_OK;
}

static sp_status solve_block(translation *work, sp_goal goal, sp_probe *probe, const sp_dense *b,
                             const sp_dense *x, sp_accuracy *worst, sp_error *error)
{
    const sp_equations *equations = &work->posed->equations;
    sp_dense c = columns_of(&work->c, 0, b->cols);
    sp_dense z = columns_of(&work->z, 0, b->cols);
    copy_vector(NULL, c.value, (int64_t)c.rows * c.cols);
    for (sp_idx k = 0; k < b->cols; k++) {
        work->shift[k] = choose_shift(work->posed, column_at(b, k));
        rescale(equations->given, -work->shift[k], column_at(b, k),
                column_at(&c, k) + equations->given.first);
        if (work->posed->form == SP_LEAST_SQUARES || work->posed->form == SP_LEAST_NORM_FIT)
            clear_if_orthogonal(work, k);
    }
    sp_accuracy of_z = {0};
    sp_status status = TYPED(sp_refine)(equations, goal, probe, &c, &z, &of_z, error);
    for (sp_idx k = 0; !status && k < b->cols; k++) {
        sp_accuracy of_x = of_z;
        status = translate_back(work, k, goal, column_at(b, k), column_at(x, k), &of_x, error);
        worst->forward = fmax(worst->forward, of_x.forward);
        worst->backward = fmax(worst->backward, of_x.backward);
        worst->residual = fmax(worst->residual, of_x.residual);
        worst->steps = SP_MAX(worst->steps, of_x.steps);
    }
    return status;
}

static bool needs_translation(const sp_posed *posed, const sp_dense *b)
{
    bool needed = posed->form != SP_AS_IT_IS;
    for (sp_idx k = 0; !needed && !posed->equations.on_device && k < b->cols; k++)
        needed = is_tiny(column_at(b, k), b->rows);
    return needed;
}

sp_status TYPED(sp_solve_posed)(const sp_posed *posed, sp_goal goal, sp_probe *probe, const sp_dense *b,
                                const sp_dense *x, sp_accuracy *accuracy, sp_error *error)
{
    if (!needs_translation(posed, b))
        return TYPED(sp_refine)(&posed->equations, goal, probe, b, x, accuracy, error);
    sp_idx n = posed->equations.matrix->rows;
    sp_idx width = SP_MIN(b->cols, SP_REFINED_AT_ONCE - 1);
    translation work = {posed, .terms = sp_alloc(n, sizeof(double))};
    sp_status status = work.terms ? sp_dense_zeros(n, width, SCALAR_FIELD, &work.c) : SP_NOMEM;
    if (!status)
        status = sp_dense_zeros(n, width, SCALAR_FIELD, &work.z);
    for (sp_idx first = 0, count = 0; !status && (first == 0 || first < b->cols); first += SP_MAX(count, 1)) {
        count = SP_MIN(width, b->cols - first);
        sp_dense some_b = columns_of(b, first, count);
        sp_dense some_x = columns_of(x, first, count);
        status = solve_block(&work, goal, probe, &some_b, &some_x, accuracy, error);
        if (probe->outcome == SP_STALLS && !goal.persists)
            break;
    }
    sp_dense_free(&work.c);
    sp_dense_free(&work.z);
    sp_free(work.terms);
    return status;
}
