/* A cycle applies the coarsest level's inverse as one dense product, which suits a GPU. The direct solver
 * forms it, from A with its diagonal raised by S, a little above its rounding errors. With X = (A + S)^-1,
 * the result is X (A X)^4 = X (I - S X)^4, which is A^-1 on eigenvalues well above S, and nearly zero on
 * those well below. X itself would magnify the null vectors of a pure Neumann problem until x has no digits
 * left for the rest. */
#include "driver/krylov/coarsest.h"

#include "base/scalar.h"
#include "driver/solver.h"
#include "iterative/amg/setup.h"
#include "sparse/vector.h"

enum { FILTERS = 4 };

static scalar *entry(const sp_dense *a, sp_idx i, sp_idx j)
{
    return column_at(a, j) + i;
}

static void make_hermitian(const sp_dense *a)
{
    for (sp_idx j = 0; j < a->cols; j++)
        for (sp_idx i = 0; i <= j; i++) {
            *entry(a, i, j) = (*entry(a, i, j) + scalar_conj(*entry(a, j, i))) / 2;
            *entry(a, j, i) = scalar_conj(*entry(a, i, j));
        }
}

static void compress(const sp_dense *a, const scalar *shift, const sp_matrix *shifted)
{
    int64_t k = 0;
    for (sp_idx i = 0; i < a->rows; i++) {
        for (sp_idx j = 0; j < a->cols; j++) {
            bool is_kept = *entry(a, i, i) != 0 && *entry(a, j, j) != 0;
            scalar value = is_kept ? *entry(a, i, j) + (i == j ? shift[i] : 0) : i == j;
            shifted->index[k] = j;
            ((scalar *)shifted->value)[k] = value;
            k += value != 0;
        }
        shifted->start[i + 1] = k;
    }
}

/* `x` is scratch, as is `b`, which begins as zero. */
static sp_status invert(sp_solver *solver, const sp_dense *a, const scalar *shift, const sp_dense *b,
                        const sp_dense *x)
{
    sp_error error = {0};
    sp_workspace workspace = {0};
    for (sp_idx i = 0; i < a->rows; i++)
        *entry(b, i, i) = *entry(a, i, i) != 0;
    sp_status status = sp_solver_analyse(solver, &error);
    if (!status)
        status = sp_solver_factor(solver, &error);
    for (int pass = 0; !status && pass < FILTERS; pass++) {
        status = sp_solver_solve_once(solver, &(sp_request){*b, *x, .unchecked = true}, &workspace, &error);
        for (sp_idx j = 0; !status && j < a->cols; j++)
            for (sp_idx i = 0; i < a->rows; i++)
                *entry(b, i, j) -= shift[i] * *entry(x, i, j);
    }
    if (!status)
        status = sp_solver_solve_once(solver, &(sp_request){*b, *a, .unchecked = true}, &workspace, &error);
    sp_workspace_free(&workspace);
    return status && status != SP_NOMEM ? SP_SINGULAR : status;
}

sp_status TYPED(sp_invert_coarsest)(const sp_dense *a, const double *bulk, bool hermitian)
{
    sp_idx n = a->rows;
    sp_matrix shifted = {0};
    sp_dense b = {0}, x = {0};
    sp_options options = {.method = hermitian ? SP_METHOD_LDL : SP_METHOD_LU,
                          .ordering = SP_ORDER_NONE,
                          .backend = SP_BACKEND_CPU,
                          .is_hasty = true};
    if (hermitian)
        make_hermitian(a);
    scalar shift[SP_LARGEST_COARSEST];
    for (sp_idx i = 0; i < n; i++)
        shift[i] = SP_ENERGY_NOISE * sign_of(*entry(a, i, i)) * fmax(bulk[i], scalar_abs(*entry(a, i, i)));
    sp_solver *solver = NULL;
    if (!sp_matrix_alloc(n, n, (int64_t)n * n, a->field, &shifted) && !sp_dense_zeros(n, n, a->field, &b) &&
        !sp_dense_zeros(n, n, a->field, &x)) {
        compress(a, shift, &shifted);
        solver = sp_solver_create(&(sp_context){.is_guest = true}, &shifted, &options);
    }
    sp_status status = solver ? invert(solver, a, shift, &b, &x) : SP_NOMEM;
    if (!status && hermitian)
        make_hermitian(a);
    sp_solver_free(solver);
    sp_matrix_free(&shifted);
    sp_dense_free(&b);
    sp_dense_free(&x);
    return status;
}
