/* Threads share fixed chunks of the vectors, and the chunks' sums are added in order. */
#include "iterative/host_space.h"

#include <string.h>

#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/precond/factors.h"

enum { CHUNK = 2048 };

typedef struct {
    sp_space base;
    const sp_matrix *a;
    scalar *narrowed; /* A's values, in single precision */
    host_factors m;
    scalar *vectors;
    sp_idx nchunks;
    wide *sums; /* a column for each product that is under way */
} host_space;

typedef struct {
    int64_t begin, end;
} chunk;

static host_space *host(sp_space *space)
{
    return (host_space *)space;
}

static scalar *vector(const host_space *space, int v)
{
    return space->vectors + (int64_t)v * space->a->rows;
}

static chunk chunk_at(const host_space *space, int64_t c)
{
    return (chunk){c * CHUNK, SP_MIN((c + 1) * CHUNK, space->a->rows)};
}

static bool is_long(const host_space *space)
{
    return space->a->rows > SP_PARALLEL_MIN;
}

static wide total(const host_space *space, int64_t product)
{
    wide sum = 0;
    for (sp_idx c = 0; c < space->nchunks; c++)
        sum += space->sums[product * space->nchunks + c];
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
#pragma omp parallel for if (is_long(space))
    for (sp_idx c = 0; c < space->nchunks; c++)
        for (int k = 0; k < count; k++)
            space->sums[(int64_t)k * space->nchunks + c] =
                dot(vector(space, first + k), vector(space, y), chunk_at(space, c));
    for (int k = 0; k < count; k++)
        products[k] = total(space, k);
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
#pragma omp parallel for if (is_long(space))
    for (sp_idx c = 0; c < space->nchunks; c++) {
        chunk part = chunk_at(space, c);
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
        *norm = sqrt(creal(total(space, 0)));
}

SP_VECTORIZED static void multiply_chunk(const host_space *space, const scalar *x, scalar *restrict y,
                                         chunk part)
{
    const sp_matrix *a = space->a;
    const scalar *value = SCALAR_SINGLE ? space->narrowed : a->value;
    for (int64_t i = part.begin; i < part.end; i++) {
        scalar sum = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            sum += value[k] * x[a->index[k]];
        y[i] = sum;
    }
}

static void multiply(sp_space *base, int x, int y, sp_number *product)
{
    const host_space *space = host(base);
#pragma omp parallel for schedule(guided) if (sp_matrix_nnz(space->a) > 2 * SP_PARALLEL_MIN)
    for (sp_idx c = 0; c < space->nchunks; c++) {
        multiply_chunk(space, vector(space, x), vector(space, y), chunk_at(space, c));
        if (product)
            space->sums[c] = dot(vector(space, x), vector(space, y), chunk_at(space, c));
    }
    if (product)
        *product = total(space, 0);
}

static void precondition(sp_space *base, int r, int z, sp_number *product)
{
    const host_space *space = host(base);
    if (space->m.given)
        TYPED(sp_host_precondition)(&space->m, vector(space, r), vector(space, z));
    else
        combine(base, z, 0, r, 1, &(sp_number){1}, NULL);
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
    narrow(from, host(base)->a->rows, vector(host(base), v));
}

static void store(sp_space *base, int v, void *to)
{
    const host_space *space = host(base);
#pragma omp parallel for if (is_long(space))
    for (sp_idx i = 0; i < space->a->rows; i++)
        ((wide *)to)[i] = vector(space, v)[i];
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
    sp_free(space->vectors);
    sp_free(space->sums);
    sp_free(space);
}

sp_status TYPED(sp_host_space_create)(const sp_space_request *request, sp_space **out)
{
    static const sp_space_operations operations = {factor,  load,    store,   multiply, precondition,
                                                   project, combine, address, destroy,  NULL};
    const sp_matrix *a = request->a;
    int64_t narrowed = SCALAR_SINGLE ? sp_matrix_nnz(a) : 0;
    host_space *space = sp_calloc(1, sizeof *space);
    if (!space)
        return SP_NOMEM;
    space->base.ops = &operations;
    space->base.bytes = (int64_t)sp_host_space_bytes(request);
    space->a = a;
    space->nchunks = (sp_idx)sp_ceil_div(a->rows, CHUNK);
    space->narrowed = sp_alloc(narrowed, sizeof(scalar));
    space->vectors = sp_alloc((int64_t)request->nvectors * a->rows, sizeof(scalar));
    space->sums = sp_alloc((int64_t)request->nvectors * space->nchunks, sizeof(wide));
    if (!space->narrowed || !space->vectors || !space->sums ||
        (request->m->side->start && TYPED(sp_host_factors_create)(request->m, &space->m) != SP_OK)) {
        destroy(&space->base);
        return SP_NOMEM;
    }
    narrow(a->value, narrowed, space->narrowed);
    *out = &space->base;
    return SP_OK;
}
