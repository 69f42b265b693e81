/* Solves by one walk up the tree and one down. Each front has its own block of the work space, and takes
 * from its children's or its parent's, so threads share no sum and the order of additions is fixed. */
#include <string.h>

#include "base/parallel.h"
#include "base/scalar.h"
#include "base/simd.h"
#include "dense/substitute.h"
#include "direct/fronts/view.h"

typedef struct {
    const sp_fronts *fronts;
    wide *x;
    int64_t ldx;
    sp_idx nrhs;
    scalar *space;
    int first_side; /* 1 solves with the transpose of LU */
    bool divides;   /* by D, on the way up */
    bool conjugate; /* x on the way in and out, which turns a transpose into an adjoint */
    double shrink[MAX_BLOCK_WIDTH],
        expand[MAX_BLOCK_WIDTH]; /* single precision: each column's way in and out */
} pass;

/* Finds the powers of two that bring each column's largest of `count` entries near 1, so that any right-hand
 * side is within the range of single precision. */
static void choose_units(pass *work, sp_idx count)
{
    enum { MOST = 1000 };
    int64_t parts = (int64_t)count * SCALAR_PARTS;
    for (sp_idx r = 0; r < work->nrhs; r++) {
        const double *part = (const double *)(work->x + r * work->ldx);
        double largest = 0;
#pragma omp parallel for reduction(max : largest) if (parts > SP_PARALLEL_MIN)
        for (int64_t k = 0; k < parts; k++)
            largest = SP_MAX(fabs(part[k]), largest);
        int exponent = SP_MAX(-MOST, SP_MIN(ilogb(largest), MOST));
        work->shrink[r] = ldexp(1, -exponent);
        work->expand[r] = ldexp(1, exponent);
    }
}

static inline scalar read_x(const pass *work, sp_idx i, int64_t r)
{
    wide value = work->x[r * work->ldx + i];
    return (scalar)(SCALAR_SINGLE ? value * work->shrink[r] : value);
}

static inline void write_x(const pass *work, sp_idx i, int64_t r, wide value)
{
    work->x[r * work->ldx + i] = SCALAR_SINGLE ? value * work->expand[r] : value;
}

static scalar *vector_of(const pass *work, sp_idx f)
{
    return work->space + work->fronts->record[f].vector * work->nrhs;
}

/* Adds the rows that a child did not eliminate into its parent's, or copies them back down. */
static inline void exchange(const pass *work, sp_idx child, row_map map, const bool upward)
{
    const sp_fronts *fronts = work->fronts;
    const sp_tree *tree = fronts->system->tree;
    const front_record *record = &fronts->record[child];
    sp_idx count = rows_of(fronts, child) - record->eliminated;
    for (int64_t r = 0; r < work->nrhs; r++) {
        scalar *own = vector_of(work, child) + r * rows_of(fronts, child) + record->eliminated;
        scalar *above = vector_of(work, tree->parent[child]) + r * rows_of(fronts, tree->parent[child]);
        for (sp_idx i = 0; i < count; i++) {
            sp_idx row = row_in_parent(fronts, child, map, i);
            if (upward)
                above[row] += own[i];
            else
                own[i] = above[row];
        }
    }
}

static void forward(void *context, sp_idx f)
{
    const pass *work = context;
    const sp_fronts *fronts = work->fronts;
    const sp_tree *tree = fronts->system->tree;
    dense_front front = view_front(fronts, f);
    int64_t rows = front.side[0].rows;
    row_map map = map_of(fronts, f, work->first_side);
    scalar *v = memset(vector_of(work, f), 0, (size_t)(rows * work->nrhs) * sizeof *v);
    if (is_kept(tree, f))
        return;
    for (sp_idx r = 0; r < work->nrhs; r++)
        for (sp_idx j = 0; j < sp_tree_pivots(tree, f); j++)
            v[r * rows + placed(map, map.delayed + j)] =
                scalar_conj_if(work->conjugate, read_x(work, tree->first[f] + j, r));
    for (sp_idx c = tree->child_start[f]; c < tree->child_start[f + 1]; c++)
        exchange(work, tree->child[c], map, true);
    sp_idx pivots = fronts->record[f].eliminated;
    TYPED(sp_forward)(front.side[work->first_side], pivots, v, work->nrhs);
    for (sp_idx r = 0; work->divides && r < work->nrhs; r++)
        TYPED(sp_divide_by_d)(front.d, pivots, sp_kind_conjugates(front.kind), v + r * rows);
}

/* On the way down the fronts come in reverse, but each is read forwards, which the processor cannot foresee.
 */
SP_INLINE void prefetch_front(const pass *work, sp_idx f)
{
    enum { LINE = 64, MOST_ROWS = 256 };
    const sp_tree *tree = work->fronts->system->tree;
    const sp_idx *slots = tree->parent_slot + tree->contribution_start[f];
    sp_idx rows = SP_MIN(rows_of(work->fronts, f), MOST_ROWS);
    for (sp_idx i = 0; i < rows; i += LINE / sizeof *slots)
        __builtin_prefetch(slots + i);
    for (sp_idx i = 0; i < rows; i += LINE / sizeof(scalar))
        __builtin_prefetch(vector_of(work, f) + i);
}

static void backward(void *context, sp_idx f)
{
    const pass *work = context;
    const sp_fronts *fronts = work->fronts;
    const sp_tree *tree = fronts->system->tree;
    int side = 1 - work->first_side;
    dense_front front = view_front(fronts, f);
    int64_t rows = front.side[0].rows;
    scalar *v = vector_of(work, f);
    if (is_kept(tree, f))
        return;
    if (f > 0)
        prefetch_front(work, f - 1);
    if (tree->parent[f] >= 0)
        exchange(work, f, map_of(fronts, tree->parent[f], side), false);
    TYPED(sp_backward)
    (front.side[side], fronts->record[f].eliminated, sp_kind_conjugates(front.kind), v, work->nrhs);
    row_map map = map_of(fronts, f, side);
    for (sp_idx r = 0; r < work->nrhs; r++)
        for (sp_idx j = 0; j < sp_tree_pivots(tree, f); j++)
            write_x(work, tree->first[f] + j, r,
                    scalar_conj_if(work->conjugate, v[r * rows + placed(map, map.delayed + j)]));
}

/* These three pass the vectors between the sweeps, which are in the order of elimination. */

static void load_middle(void *context, sp_idx f)
{
    const pass *work = context;
    const front_record *record = &work->fronts->record[f];
    for (int64_t r = 0; r < work->nrhs; r++)
        for (sp_idx j = 0; j < record->eliminated; j++)
            vector_of(work, f)[r * rows_of(work->fronts, f) + j] = read_x(work, record->before + j, r);
}

static void store_middle(void *context, sp_idx f)
{
    const pass *work = context;
    const front_record *record = &work->fronts->record[f];
    for (int64_t r = 0; r < work->nrhs; r++)
        for (sp_idx j = 0; j < record->eliminated; j++)
            write_x(work, record->before + j, r, vector_of(work, f)[r * rows_of(work->fronts, f) + j]);
}

static void divide_middle(void *context, sp_idx f)
{
    const pass *work = context;
    dense_front front = view_front(work->fronts, f);
    sp_idx pivots = work->fronts->record[f].eliminated;
    for (int64_t r = 0; front.d.on && r < work->nrhs; r++) {
        scalar *v = vector_of(work, f) + r * front.side[0].rows;
        TYPED(sp_divide_by_d)(front.d, pivots, sp_kind_conjugates(front.kind), v);
    }
    store_middle(context, f);
}

/* In QR, column r of the block that Q works on. It follows the block that R works on. */
static scalar *q_vector_of(const pass *work, sp_idx f, int64_t r)
{
    return vector_of(work, f) + (int64_t)rows_of(work->fronts, f) * work->nrhs + r * work->fronts->qr[f].rows;
}

/* Takes the place of `forward` in a least-squares solve. */
static void apply_q_adjoint(void *context, sp_idx f)
{
    const pass *work = context;
    const sp_fronts *fronts = work->fronts;
    const sp_system *system = fronts->system;
    const sp_tree *tree = system->tree;
    const qr_record *record = &fronts->qr[f];
    for (int64_t r = 0; r < work->nrhs; r++) {
        scalar *q = q_vector_of(work, f, r);
        const sp_idx *place = record->place;
        for (sp_idx line = system->first_led[tree->first[f]]; line < system->first_led[tree->first[f + 1]];
             line++)
            q[*place++] = read_x(work, line, r);
        for (sp_idx c = tree->child_start[f]; c < tree->child_start[f + 1]; c++) {
            const qr_record *child = &fronts->qr[tree->child[c]];
            const scalar *from = q_vector_of(work, tree->child[c], r) + child->final_rows;
            for (sp_idx i = 0; i < child->update_rows; i++)
                q[*place++] = from[i];
        }
    }
    for (const panel *p = record->first_panel; p; p = p->next)
        TYPED(sp_qr_apply)(&p->q, true, q_vector_of(work, f, 0), record->rows, work->nrhs);
    for (int64_t r = 0; r < work->nrhs; r++) {
        const scalar *q = q_vector_of(work, f, r);
        scalar *v = vector_of(work, f) + r * rows_of(fronts, f);
        for (sp_idx p = tree->first[f]; p < tree->first[f + 1]; p++)
            *v++ = system->dropped[p] ? 0 : *q++;
    }
}

/* Takes the place of `backward` in a minimum-norm solve. */
static void apply_q(void *context, sp_idx f)
{
    const pass *work = context;
    const sp_fronts *fronts = work->fronts;
    const sp_system *system = fronts->system;
    const sp_tree *tree = system->tree;
    const qr_record *record = &fronts->qr[f];
    for (int64_t r = 0; r < work->nrhs; r++) {
        scalar *q = memset(q_vector_of(work, f, r), 0, (size_t)record->rows * sizeof *q);
        const scalar *v = vector_of(work, f) + r * rows_of(fronts, f);
        for (sp_idx j = 0; j < sp_tree_pivots(tree, f); j++)
            if (!system->dropped[tree->first[f] + j])
                *q++ = v[j];
        for (sp_idx i = 0, above = tree->parent[f]; i < record->update_rows; i++)
            q[i] = q_vector_of(work, above, r)[fronts->qr[above].place[fronts->record[f].handed_at + i]];
    }
    for (const panel *p = record->last_panel; p; p = p->previous)
        TYPED(sp_qr_apply)(&p->q, false, q_vector_of(work, f, 0), record->rows, work->nrhs);
    for (int64_t r = 0; r < work->nrhs; r++) {
        const scalar *q = q_vector_of(work, f, r);
        const sp_idx *place = record->place;
        for (sp_idx line = system->first_led[tree->first[f]]; line < system->first_led[tree->first[f + 1]];
             line++)
            write_x(work, line, r, q[*place++]);
    }
}

static sp_visit *way_up(sp_kind kind, sp_inverse inverse)
{
    if (inverse == SP_DIAGONAL_INVERSE || inverse == SP_UPPER_INVERSE)
        return load_middle;
    return kind == SP_QR && inverse == SP_INVERSE ? apply_q_adjoint : forward;
}

static sp_visit *way_down(sp_kind kind, sp_inverse inverse)
{
    if (inverse == SP_LOWER_INVERSE || inverse == SP_DIAGONAL_INVERSE)
        return inverse == SP_LOWER_INVERSE ? store_middle : divide_middle;
    return kind == SP_QR && inverse == SP_ADJOINT_INVERSE ? apply_q : backward;
}

sp_status TYPED(sp_fronts_solve)(const sp_fronts *fronts, sp_inverse inverse, sp_dense *x)
{
    const sp_system *system = fronts->system;
    sp_kind kind = system->kind;
    bool from_lines = kind == SP_QR && inverse == SP_INVERSE;
    bool adjoint = inverse == SP_ADJOINT_INVERSE;
    sp_idx width = SP_MIN(x->cols, fronts->block_width);
    int64_t entries = fronts->vector_rows * width;
    int64_t bytes = entries * (int64_t)sizeof(scalar) + system->tree->nfronts * (int64_t)sizeof(sp_idx);
    pass work = {.fronts = fronts,
                 .ldx = x->rows,
                 .space = sp_pool_lend(fronts->pool, bytes),
                 .first_side = adjoint && kind == SP_LU,
                 .divides = sp_kind_is_ldl(kind) && inverse != SP_LOWER_INVERSE,
                 .conjugate = adjoint && !sp_kind_conjugates(kind)};
    if (!work.space)
        return SP_NOMEM;
    sp_walk_state state = {.waiting = (sp_idx *)(work.space + entries), .keeps_groves = true};
    for (sp_idx first = 0; first < x->cols; first += work.nrhs) {
        work.x = (wide *)x->value + first * work.ldx;
        work.nrhs = SP_MIN(width, x->cols - first);
        if (SCALAR_SINGLE)
            choose_units(&work, from_lines ? system->first_led[system->tree->n] : system->tree->n);
        sp_walk_up(&fronts->walk, &state, way_up(kind, inverse), &work);
        sp_walk_down(&fronts->walk, &state, way_down(kind, inverse), &work);
    }
    sp_pool_take_back(fronts->pool, work.space, bytes);
    return SP_OK;
}
