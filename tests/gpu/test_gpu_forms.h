/* Matrices for each kind of factorization, on patterns that reach each kind of front and tile. */
#pragma once
#include "analysis/order/order.h"
#include "test_gpu_support.h"

/* ---- Patterns: graphs, whose edges are triplets ---- */

static inline sp_triplets nodes(sp_idx n)
{
    sp_triplets t = no_triplets(n, n, SP_REAL);
    t.mirror = SP_MIRROR_CONJUGATE;
    return t;
}

static inline void couple(sp_triplets *t, sp_idx i, sp_idx j)
{
    add(t, SP_MAX(i, j), SP_MIN(i, j), 1);
}

static inline void add_clique(sp_triplets *t, sp_idx begin, sp_idx end)
{
    for (sp_idx i = begin; i < end; i++)
        for (sp_idx j = begin; j < i; j++)
            couple(t, i, j);
}

static inline sp_triplets clique(sp_idx n)
{
    sp_triplets t = nodes(n);
    add_clique(&t, 0, n);
    return t;
}

static inline sp_triplets grid(sp_idx side, int dimensions)
{
    sp_idx n = (sp_idx)lround(pow(side, dimensions));
    sp_triplets t = nodes(n);
    for (sp_idx stride = 1; stride < n; stride *= side)
        for (sp_idx i = 0; i < n; i++)
            if (i / stride % side > 0)
                couple(&t, i, i - stride);
    return t;
}

/* Cliques that each reach a scattered part of a last one: tiles meet the contribution rows at every
 * alignment. */
static inline sp_triplets scattered_children(void)
{
    const sp_idx pivots[] = {1, 2, 3, 20, 63, 64, 65, 126, 131}, n = 475 + 330;
    sp_triplets t = nodes(n);
    add_clique(&t, 475, n);
    for (sp_idx c = 0, first = 0; c < (sp_idx)SP_COUNT(pivots); first += pivots[c++]) {
        add_clique(&t, first, first + pivots[c]);
        for (sp_idx i = 475; i < n; i++)
            if (random_below(10) < 2 + c % 4)
                couple(&t, first, i);
    }
    return t;
}

/* ---- Matrices on a pattern ---- */

typedef struct {
    sp_kind kind;
    sp_field field;
    int width; /* unknowns at each node; with 2 the diagonal is zero, and the pivots lie beside it */
    bool single;
} form;

static form chosen; /* by the present test */

static inline void begin(void **state)
{
    require_gpu();
    chosen = *(const form *)*state;
    if (!sp_gpu_can_factor(gpu, chosen.kind, chosen.field, chosen.single))
        skip();
}

/* Sets an entry below the diagonal, and its mirror. */
static inline void add_pair(sp_triplets *t, sp_idx i, sp_idx j, double complex value,
                            double complex unrelated)
{
    add(t, i, j, value);
    add(t, j, i, chosen.kind == SP_LU ? unrelated : sp_kind_conjugates(chosen.kind) ? conj(value) : value);
}

static inline double complex random_pivot(double size, bool real)
{
    double complex direction = real || chosen.field == SP_REAL ? creal(random_value()) : random_value();
    return chosen.kind == SP_CHOLESKY ? size : size * direction / cabs(direction);
}

/* One entry dominates each row, so the pivots are known, and with them the negative eigenvalues. */
static inline sp_matrix fill_pattern(const sp_matrix *pattern, sp_idx *negatives)
{
    int width = chosen.width;
    sp_triplets t = no_triplets(width * pattern->rows, width * pattern->rows, chosen.field);
    *negatives = 0;
    for (sp_idx v = 0; v < pattern->rows; v++) {
        for (int64_t k = pattern->start[v]; k < pattern->start[v + 1] && pattern->index[k] < v; k++)
            for (int e = 0; e < width * width; e++) {
                double complex value = random_value();
                add_pair(&t, width * v + e / width, width * pattern->index[k] + e % width, value,
                         random_value());
            }
        double size = 1 + 1.5 * width * (double)(pattern->start[v + 1] - pattern->start[v]);
        double complex pivot = random_pivot(size, width == 1 && sp_kind_conjugates(chosen.kind));
        if (width == 1)
            add(&t, v, v, pivot);
        else
            add_pair(&t, 2 * v + 1, 2 * v, pivot, random_pivot(size, false));
        *negatives += width == 2 || creal(pivot) < 0;
    }
    return assemble(&t);
}

static inline void weaken_diagonal(const sp_matrix *a)
{
    for (sp_idx i = 0; i < a->rows; i++) {
        double complex weak = random_pivot(0.1 * random_below(4), sp_kind_conjugates(chosen.kind));
        set(chosen.field, a->value, sp_matrix_find(a, i, i), weak);
    }
}

typedef struct {
    sp_matrix a, adjoint;
    sp_idx negatives;
    sp_tree tree;
    sp_scales scales;
    sp_system system;
    sp_gpu_factors *factors;
} factored;

/* Releases the triplets. A node's unknowns stay together. */
static inline factored analyse(sp_triplets edges, sp_ordering ordering)
{
    factored f = {0};
    sp_matrix pattern = assemble(&edges);
    f.a = fill_pattern(&pattern, &f.negatives);
    sp_graph graph;
    sp_idx *order = sp_alloc(f.a.rows, sizeof *order);
    assert_non_null(order);
    assert_int_equal(sp_graph_of_symmetric(&pattern, &graph), SP_OK);
    assert_int_equal(sp_order(&graph, &ordering, order, &error), SP_OK);
    sp_graph_free(&graph);
    for (sp_idx p = f.a.rows - 1; p >= 0; p--)
        order[p] = chosen.width * order[p / chosen.width] + p % chosen.width;
    assert_int_equal(sp_graph_of_symmetric(&f.a, &graph), SP_OK);
    assert_int_equal(sp_tree_build(&graph, order, &f.tree), SP_OK);
    assert_int_equal(sp_tree_index(&f.tree), SP_OK);
    sp_graph_free(&graph);
    sp_matrix_free(&pattern);
    sp_free(order);
    return f;
}

static inline sp_status upload(factored *f)
{
    assert_int_equal(sp_matrix_transpose(&f->a, true, &f->adjoint), SP_OK);
    sp_entries entries[2] = {0};
    sp_idx *at[2] = {f->tree.order, f->tree.order};
    sp_entry_source sources[2] = {
        {&f->a, &f->adjoint, f->tree.order, f->tree.first, SP_FROM_DIAGONAL, SP_COLS, at},
        {&f->a, &f->a, f->tree.order, f->tree.first, SP_PAST_DIAGONAL, SP_ROWS, at}};
    for (int s = 0; s < sp_kind_sides(chosen.kind); s++)
        assert_int_equal(sp_entries_build(&f->tree, &sources[s], &entries[s]), SP_OK);
    assert_int_equal(sp_scales_set(&f->scales, &f->a, NULL, NULL, 0), SP_OK);
    f->system = (sp_system){chosen.kind,        chosen.field, chosen.single,       .tree = &f->tree,
                            .entries = entries, .a = &f->a,   .scales = &f->scales};
    sp_status status = sp_gpu_factors_create(gpu, &f->system, &f->factors, &error);
    sp_entries_free(&entries[0]);
    sp_entries_free(&entries[1]);
    return status;
}

static inline void release(factored *f)
{
    sp_gpu_factors_free(f->factors);
    sp_scales_free(&f->scales);
    sp_tree_free(&f->tree);
    sp_matrix_free(&f->a);
    sp_matrix_free(&f->adjoint);
}

/* Releases both. */
static inline void assert_same_bits(sp_dense x, sp_dense y)
{
    assert_memory_equal(x.value, y.value, (size_t)x.rows * (size_t)x.cols * sp_field_size(x.field));
    sp_dense_free(&x);
    sp_dense_free(&y);
}

#define IN_PRECISION(test, label, ...) CASE(test, label, (&(const form){__VA_ARGS__}))
#ifdef IN_BOTH_PRECISIONS
#define FORM(test, label, ...)                                                                               \
    IN_PRECISION(test, label, __VA_ARGS__, false), IN_PRECISION(test, "single " label, __VA_ARGS__, true)
#else
#define FORM(test, label, ...) IN_PRECISION(test, label, __VA_ARGS__, false)
#endif
#define BY_CHOLESKY(test)                                                                                    \
    FORM(test, "real Cholesky", SP_CHOLESKY, SP_REAL, 1),                                                    \
        FORM(test, "complex Cholesky", SP_CHOLESKY, SP_COMPLEX, 1)
#define WITH_PIVOTS(test, label, width)                                                                      \
    FORM(test, "real LDL" label, SP_LDL_HERMITIAN, SP_REAL, width),                                          \
        FORM(test, "Hermitian LDL" label, SP_LDL_HERMITIAN, SP_COMPLEX, width),                              \
        FORM(test, "complex symmetric LDL" label, SP_LDL_SYMMETRIC, SP_COMPLEX, width),                      \
        FORM(test, "real LU" label, SP_LU, SP_REAL, width),                                                  \
        FORM(test, "complex LU" label, SP_LU, SP_COMPLEX, width)
#define BY_EACH_KIND(test) BY_CHOLESKY(test), WITH_PIVOTS(test, "", 1)
#define WITHOUT_DIAGONAL(test) WITH_PIVOTS(test, ", zero diagonal", 2)
