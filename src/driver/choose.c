#include "driver/choose.h"

#include <stdio.h>

#include "base/parallel.h"
#include "sparse/magnitude.h"
#include "sparse/ranks.h"
#include "sparse/symmetry.h"

static int users_axis(const sp_options *options, sp_axis axis)
{
    return options->operation == SP_PLAIN ? axis : 1 - axis;
}

sp_status sp_explain_fault(sp_status status, sp_fault fault, const sp_options *options, sp_error *error)
{
    const char *line = users_axis(options, fault.axis) == SP_ROWS ? "row" : "column";
    char place[32] = "";
    if (fault.index >= 0)
        snprintf(place, sizeof place, "%s %lld", status == SP_NOT_DEFINITE ? "row" : line,
                 sp_users_number(options, fault.index));
    if (options->bordered && (status == SP_NOT_DEFINITE || status == SP_SINGULAR))
        return sp_fail(
            error, status, "A without the unknowns that are kept is %s%s%s; %s",
            status == SP_SINGULAR ? "singular" : "not positive definite", *place ? " at " : "", place,
            status == SP_SINGULAR ? "it has no Schur complement unless more are kept" : "try `method=ldl`");
    if (status == SP_NOT_DEFINITE)
        return sp_fail(error, status,
                       "A is not positive definite: it is indefinite or singular%s%s; try `method=ldl`, or "
                       "`method=qr` if "
                       "it is singular",
                       *place ? " at " : "", place);
    if (status != SP_SINGULAR)
        return status;
    if (fault.structural)
        sp_fail(error, status, "A is structurally singular: no entry is left for a pivot in %s", place);
    else
        sp_fail(error, status, "A is singular to working precision: %s is zero or depends on others",
                *place ? place : "a row");
    sp_elaborate(error, "`method=qr` gives its rank and a least-squares solution");
    if (!options->foreign && !options->singular)
        sp_elaborate(error,
                     "if that is expected, `singular` gives its null space and the solution of least norm");
    return status;
}

static double diagonal_of(const sp_matrix *a, sp_idx i)
{
    int64_t k = sp_matrix_find(a, i, i);
    return k < 0 ? 0 : ((const double *)a->value)[a->field == SP_COMPLEX ? 2 * k : k];
}

/* The first row whose diagonal entry, times the sign, is not positive; or A's size. */
static sp_idx first_diagonal_without_sign(const sp_matrix *a, int sign)
{
    sp_idx first = a->rows;
#pragma omp parallel for schedule(dynamic, 4096) reduction(min : first) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++)
        if (i < first && !(sign * diagonal_of(a, i) > 0))
            first = i;
    return sp_ranks_min(a, first);
}

int sp_diagonal_sign(const sp_matrix *a)
{
    int sign = a->rows > 0 && diagonal_of(a, 0) < 0 ? -1 : 1;
    return first_diagonal_without_sign(a, sign) == a->rows ? sign : 0;
}

/* CG can work on -A, and Cholesky cannot. */
static sp_status require_definite_diagonal(const sp_matrix *a, const sp_options *options, sp_idx blamed[2],
                                           sp_error *error)
{
    sp_idx row = first_diagonal_without_sign(a, 1);
    if (row == a->rows)
        return SP_OK;
    bool cg = options->method == SP_METHOD_CG;
    sp_idx not_negative = first_diagonal_without_sign(a, -1);
    if (cg && not_negative == a->rows)
        return SP_OK;
    blamed[SP_ROWS] = cg ? SP_MAX(row, not_negative) : row;
    if (not_negative < a->rows)
        return sp_explain_fault(SP_NOT_DEFINITE, (sp_fault){.index = blamed[SP_ROWS]}, options, error);
    return sp_fail(error, SP_NOT_DEFINITE,
                   "A is not positive definite: its whole diagonal is negative, so it may be negative "
                   "definite; try `method=ldl`, or `method=qr` if it is singular");
}

/* A definite matrix has a positive diagonal, and no entry above the geometric mean of its two diagonal
 * entries. One that passes is also well enough scaled for LDL to take over Cholesky's analysis. */
static sp_status may_be_definite(const sp_matrix *a, bool *may)
{
    double *root = sp_alloc(a->rows, sizeof *root);
    if (!root)
        return SP_NOMEM;
    bool passes = true;
#pragma omp parallel reduction(&& : passes) if (a->rows > SP_PARALLEL_MIN)
    {
#pragma omp for
        for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++) {
            root[i] = sqrt(fmax(diagonal_of(a, i), 0));
            passes = passes && root[i] > 0;
        }
#pragma omp master
        sp_ranks_share(a, root, sizeof *root);
#pragma omp barrier
#pragma omp for
        for (sp_idx i = sp_first_row(a); i < sp_end_row(a); i++)
            for (int64_t k = a->start[i]; passes && k < a->start[i + 1] && a->index[k] < i; k++)
                passes = sp_magnitude(a, k) <= root[i] * root[a->index[k]];
    }
    sp_free(root);
    *may = sp_ranks_min(a, passes);
    return SP_OK;
}

/* A partial factorization needs the symmetry of the whole, and only A to be definite. */
static const sp_matrix *whole_of(const sp_matrix *a, const sp_options *options)
{
    return options->bordered ? options->bordered : a;
}

/* Sets recipe->hermitian, and *found if A has a symmetry that the method can use. */
static sp_status find_symmetry(const sp_matrix *a, const sp_options *options, bool or_complex_symmetric,
                               sp_recipe *recipe, bool *found, sp_idx at[2])
{
    a = whole_of(a, options);
    *found = options->is_hermitian;
    sp_status status = *found ? SP_OK : sp_matrix_has_symmetry(a, SP_HERMITIAN, found, at);
    recipe->hermitian = *found;
    if (status || *found || !or_complex_symmetric || a->field == SP_REAL)
        return status;
    return sp_matrix_has_symmetry(a, SP_SYMMETRIC, found, at);
}

static sp_status choose_method(const sp_matrix *a, const sp_options *options, sp_recipe *recipe)
{
    sp_idx at[2];
    bool symmetric = false, definite = false;
    sp_status status = SP_OK;
    if (a->rows != a->cols) {
        recipe->method = SP_METHOD_QR;
    } else if (!options->bordered &&
               (sp_matrix_is_triangular(a, true, at) || sp_matrix_is_triangular(a, false, at))) {
        recipe->method = SP_METHOD_TRI;
    } else {
        status = find_symmetry(a, options, true, recipe, &symmetric, at);
        if (!status && recipe->hermitian)
            status = may_be_definite(a, &definite);
        recipe->method = definite ? SP_METHOD_CHOL : symmetric ? SP_METHOD_LDL : SP_METHOD_LU;
    }
    return status;
}

sp_status sp_usual_method(const sp_matrix *a, sp_method *method)
{
    sp_recipe recipe = {0};
    sp_status status = choose_method(a, &(sp_options){0}, &recipe);
    *method = recipe.method;
    return status;
}

static sp_status require_triangle(const sp_matrix *a, const sp_options *options, sp_idx blamed[2],
                                  sp_error *error)
{
    sp_idx above[2];
    sp_idx below[2];
    if (sp_matrix_is_triangular(a, true, above) || sp_matrix_is_triangular(a, false, below))
        return SP_OK;
    int row = users_axis(options, SP_ROWS);
    blamed[SP_ROWS] = above[row];
    blamed[SP_COLS] = above[1 - row];
    return sp_fail(
        error, SP_NOT_TRIANGULAR,
        "A is not triangular: it has entries at both (%lld, %lld) and (%lld, %lld); try `method=lu`",
        sp_users_number(options, above[row]), sp_users_number(options, above[1 - row]),
        sp_users_number(options, below[row]), sp_users_number(options, below[1 - row]));
}

static sp_status require_symmetry(const sp_matrix *a, const sp_options *options, sp_recipe *recipe,
                                  sp_idx blamed[2], sp_error *error)
{
    bool ldl = recipe->method == SP_METHOD_LDL;
    bool found = false;
    sp_idx at[2];
    sp_status status = find_symmetry(a, options, ldl, recipe, &found, at);
    if (status || (found && (ldl || recipe->method == SP_METHOD_MINRES)))
        return status;
    if (found)
        return require_definite_diagonal(a, options, blamed, error);
    a = whole_of(a, options);
    sp_idx unused[2];
    if (a->field == SP_COMPLEX && (status = sp_matrix_has_symmetry(a, SP_SYMMETRIC, &found, unused)))
        return status;
    const char *advice = recipe->method == SP_METHOD_CG
                             ? "try `method=gmres` without `preconditioner=ic`, or `method=lu`"
                         : recipe->method == SP_METHOD_MINRES ? "try `method=gmres` or `method=lu`"
                                                              : "try `method=lu`";
    if (sp_matrix_is_triangular(a, true, unused) || sp_matrix_is_triangular(a, false, unused))
        advice = "it holds one triangle: if that stands for both, `symmetry` must say symmetric";
    else if (found)
        advice = "it is complex symmetric: try `method=ldl`";
    const char *wanted = a->field == SP_REAL ? "symmetric" : ldl ? "symmetric or Hermitian" : "Hermitian";
    int row = users_axis(options, SP_ROWS);
    blamed[SP_ROWS] = at[row];
    blamed[SP_COLS] = at[1 - row];
    return sp_fail(error, SP_NOT_SYMMETRIC,
                   "A is not %s: row %lld, column %lld does not match its mirror; %s", wanted,
                   sp_users_number(options, at[row]), sp_users_number(options, at[1 - row]), advice);
}

sp_status sp_choose_recipe(const sp_matrix *a, const sp_options *options, sp_recipe *recipe, sp_idx blamed[2],
                           sp_error *error)
{
    *recipe = (sp_recipe){.method = options->method, .ordering = options->ordering};
    if (options->method == SP_METHOD_AUTO && (a->rows == a->cols || !options->foreign))
        return choose_method(a, options, recipe);
    if (options->method == SP_METHOD_QR)
        return SP_OK;
    if (a->rows != a->cols) {
        sp_idx size[2] = {a->rows, a->cols};
        return sp_fail(error, SP_NOT_SQUARE, "A is %d x %d, not square; try `method=qr`%s",
                       size[users_axis(options, SP_ROWS)], size[users_axis(options, SP_COLS)],
                       sp_method_iterates(options->method) ? " or `method=lsmr`" : "");
    }
    if (options->method == SP_METHOD_TRI)
        return require_triangle(a, options, blamed, error);
    bool takes_any = options->method == SP_METHOD_LU || options->method == SP_METHOD_GMRES ||
                     options->method == SP_METHOD_BICGSTAB;
    return takes_any ? SP_OK : require_symmetry(a, options, recipe, blamed, error);
}
