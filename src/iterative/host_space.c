/* Threads share fixed chunks of the vectors, and the chunks' sums are added in order. */
#include "iterative/host_space.h"

#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/amg/host_cycle.h"
#include "iterative/host_product.h"
#include "iterative/precond/factors.h"

enum { CHUNK = 2048 };

typedef struct {
    sp_space base;
    host_matrix a, adjoint;
    scalar *narrowed; /* the values of both, in single precision */
    host_factors m;
    const sp_hierarchy *multigrid;
    void *cycle_work;
    int nvectors; /* that come before the images */
    scalar *vectors;
    wide *sums; /* a column for each product that is under way */
} host_space;

typedef struct {
    int64_t begin, end;
} chunk;

static host_space *host(sp_space *space)
{
    return (host_space *)space;
}

static sp_idx length_of(const host_space *space, int v)
{
    return v < space->nvectors ? space->a.pattern->cols : space->a.pattern->rows;
}

static scalar *vector(const host_space *space, int v)
{
    int64_t images = SP_MAX(v - space->nvectors, 0);
    return space->vectors + (v - images) * space->a.pattern->cols + images * space->a.pattern->rows;
}

static int64_t chunks_in(sp_idx length)
{
    return sp_ceil_div(length, CHUNK);
}

static chunk chunk_at(sp_idx length, int64_t c)
{
    return (chunk){c * CHUNK, SP_MIN((c + 1) * CHUNK, length)};
}

static wide total(const host_space *space, int64_t nchunks, int64_t product)
{
    wide sum = 0;
    for (int64_t c = 0; c < nchunks; c++)
        sum += space->sums[product * nchunks + c];
    return sum;
}

SP_VECTORIZED static wide dot(const scalar *x, const scalar *y, chunk part)
{
    scalar sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = part.begin; i < part.end; i++)
        sum += scalar_conj(x[i]) * y[i];
    return sum;
}

static void project(sp_space *base, int first, int count, int y, sp_number *products)
{
    const host_space *space = host(base);
    sp_idx n = length_of(space, y);
    int64_t nchunks = chunks_in(n);
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (int64_t c = 0; c < nchunks; c++)
        for (int k = 0; k < count; k++)
            space->sums[k * nchunks + c] = dot(vector(space, first + k), vector(space, y), chunk_at(n, c));
    for (int k = 0; k < count; k++)
        products[k] = total(space, nchunks, k);
}

SP_VECTORIZED static void mix(scalar *restrict y, scalar keep, const scalar *x, scalar weight, chunk part)
{
    for (int64_t i = part.begin; i < part.end; i++)
        y[i] = keep * y[i] + weight * x[i];
}

static void combine(sp_space *base, int y, sp_number keep, int first, int count, const sp_number *weights,
                    double *norm)
{
    const host_space *space = host(base);
    scalar *to = vector(space, y);
    sp_idx n = length_of(space, y);
    int64_t nchunks = chunks_in(n);
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (int64_t c = 0; c < nchunks; c++) {
        chunk part = chunk_at(n, c);
        if (keep == 0)
            memset(to + part.begin, 0, (size_t)(part.end - part.begin) * sizeof *to);
        for (int64_t i = part.begin; count == 0 && i < part.end; i++)
            to[i] *= (scalar)keep;
        for (int k = 0; k < count; k++)
            mix(to, k == 0 ? (scalar)keep : 1, vector(space, first + k), (scalar)weights[k], part);
        if (norm)
            space->sums[c] = dot(to, to, part);
    }
    if (norm)
        *norm = sqrt(creal(total(space, nchunks, 0)));
}

static void multiply_several(sp_space *base, bool adjoint, int count, const int *x, const int *y,
                             sp_number *products)
{
    const host_space *space = host(base);
    host_matrix matrix = adjoint ? space->adjoint : space->a;
    const sp_matrix *a = matrix.pattern;
    int64_t nchunks = chunks_in(a->rows);
    const scalar *from[SP_MOST_SHARED];
    scalar *to[SP_MOST_SHARED];
    for (int k = 0; k < count; k++) {
        from[k] = vector(space, x[k]);
        to[k] = vector(space, y[k]);
    }
#pragma omp parallel for schedule(dynamic) if (count * sp_matrix_nnz(a) > 2 * SP_PARALLEL_MIN)
    for (int64_t c = 0; c < nchunks; c++) {
        chunk part = chunk_at(a->rows, c);
        TYPED(sp_multiply_rows)(matrix, part.begin, part.end, count, from, to);
        for (int k = 0; products && k < count; k++)
            space->sums[k * nchunks + c] = dot(from[k], to[k], part);
    }
    for (int k = 0; products && k < count; k++)
        products[k] = total(space, nchunks, k);
}

static void multiply(sp_space *base, int x, int y, sp_number *product)
{
    multiply_several(base, false, 1, &x, &y, product);
}

static void precondition(sp_space *base, int r, int z, sp_number *product)
{
    const host_space *space = host(base);
    const sp_hierarchy *multigrid = space->multigrid;
    if (multigrid) {
        SP_FOR_TYPE(multigrid->field, multigrid->single, sp_host_cycle)
        (multigrid, space->cycle_work, SCALAR_SINGLE, vector(space, r), vector(space, z));
    } else if (space->m.given) {
        TYPED(sp_host_precondition)(&space->m, vector(space, r), vector(space, z));
    } else {
        combine(base, z, 0, r, 1, &(sp_number){1}, NULL);
    }
    if (product)
        project(base, r, 1, z, product);
}

static sp_idx factor(sp_space *base, double shift, bool definite)
{
    sp_idx failed = -1;
    if (host(base)->m.given)
        base->status = TYPED(sp_host_factor)(&host(base)->m, shift, definite, &failed);
    return failed;
}

static void narrow(const wide *from, int64_t count, scalar *to)
{
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
    for (int64_t i = 0; i < count; i++)
        to[i] = (scalar)from[i];
}

static void load(sp_space *base, int v, const void *from)
{
    narrow(from, length_of(host(base), v), vector(host(base), v));
}

static void store(sp_space *base, int v, void *to)
{
    const scalar *from = vector(host(base), v);
    sp_idx n = length_of(host(base), v);
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < n; i++)
        ((wide *)to)[i] = from[i];
}

static void *address(sp_space *base, int v)
{
    return vector(host(base), v);
}

static void destroy(sp_space *base)
{
    host_space *space = host(base);
    TYPED(sp_host_factors_free)(&space->m);
    sp_free(space->narrowed);
    sp_free(space->cycle_work);
    sp_free(space->vectors);
    sp_free(space->sums);
    sp_free(space);
}

static host_matrix take_matrix(const sp_matrix *a, scalar *room)
{
    if (SCALAR_SINGLE)
        narrow(a->value, sp_matrix_nnz(a), room);
    return (host_matrix){a, SCALAR_SINGLE ? room : a->value};
}

sp_status TYPED(sp_host_space_create)(const sp_space_request *request, sp_space **out)
{
    static const sp_space_operations operations = {factor,  load,    store,   multiply, precondition,
                                                   project, combine, address, destroy,  multiply_several};
    const sp_matrix *a = request->a;
    int64_t narrowed = SCALAR_SINGLE ? sp_matrix_nnz(a) : 0;
    host_space *space = sp_calloc(1, sizeof *space);
    if (!space)
        return SP_NOMEM;
    space->base.ops = &operations;
    space->base.bytes = (int64_t)sp_host_space_bytes(request);
    space->nvectors = request->nvectors;
    space->multigrid = request->multigrid;
    space->cycle_work = sp_alloc(space->multigrid ? sp_cycle_bytes(space->multigrid) : 0, 1);
    space->vectors =
        sp_alloc((int64_t)request->nvectors * a->cols + (int64_t)request->nimages * a->rows, sizeof(scalar));
    space->sums = sp_alloc(request->nvectors * chunks_in(SP_MAX(a->rows, a->cols)), sizeof(wide));
    space->narrowed = sp_alloc(request->adjoint ? 2 * narrowed : narrowed, sizeof(scalar));
    if (!space->cycle_work || !space->vectors || !space->sums || !space->narrowed ||
        (request->m->side->start && TYPED(sp_host_factors_create)(request->m, &space->m) != SP_OK)) {
        destroy(&space->base);
        return SP_NOMEM;
    }
    space->a = take_matrix(a, space->narrowed);
    if (request->adjoint)
        space->adjoint = take_matrix(request->adjoint, space->narrowed + narrowed);
    *out = &space->base;
    return SP_OK;
}
