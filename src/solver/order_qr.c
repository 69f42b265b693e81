/* QR's column order and tree, and the choice of the rows that are set aside as dense.
 *
 * A "cut" sets aside all rows above some length. What it costs is known only once the rest has been ordered,
 * so the cuts are searched by branch and bound: no cut's factors are cheaper than the dense triangle of the
 * longest row that stays, or than the factors of a cut that sets more aside. Costs are seconds on one core,
 * so that the choice does not depend on the machine. They count the entries of R too, and so the memory. */
#include "base/parallel.h"
#include "solver/plan.h"
#include "solver/predict.h"
#include "sparse/extract.h"

/* Factors of all rows are the most robust, and make the best use of many cores and of the GPU. So setting
 * rows aside must win by this factor, and save this many seconds besides. */
static const double BIAS = 3, LEAST_GAIN = 0.02;

/* Another cut is tried only if ordering it takes at most this share of the best cost so far. */
static const double SEARCH_SHARE = 0.125;

/* Rates in a second, measured on grids. Ordering goes through M's entries and the products in M^H M. A solve
 * in a block goes through R and its columns. The Schur complement takes multiplications with both. */
static const double ORDERED_ENTRIES = 3e6, ORDERED_PRODUCTS = 5e7;
static const double SOLVED_ENTRIES = 1e9, SOLVED_COLUMNS = 2e7, MULTIPLICATIONS = 3e9;

/* Blocked solves with R that restoring one column takes, and those that refinement adds. */
enum { SOLVES_TO_RESTORE = 8, SOLVES_TO_REFINE = 8 };

typedef struct {
    sp_idx longest; /* of the rows that stay */
    sp_idx aside;
    double entries_aside;
    double ordering;     /* its time */
    double factoring, r; /* the time, and R's entries: lower bounds until the cut is tried */
    bool is_tried;
} cut;

enum { MOST_CUTS = 33 }; /* one for each power of two in the number of rows, and one for none */

/* The result of ordering one cut. */
typedef struct {
    sp_ordering ordering;
    sp_tree tree;
    sp_idx *lead;
} analysis;

static sp_idx length_of(const sp_matrix *m, sp_idx i)
{
    return (sp_idx)(m->start[i + 1] - m->start[i]);
}

/* The graph of M^H M has up to this many edges from rows of at most max_row entries. */
static double product_size(const sp_matrix *m, sp_idx max_row)
{
    double size = 0;
    for (sp_idx i = 0; i < m->rows; i++) {
        double length = length_of(m, i);
        size += length <= max_row ? length * length : 0;
    }
    return SP_MIN(size, (double)m->cols * m->cols);
}

static double affordable_product(const sp_matrix *m)
{
    return 40 * (double)sp_matrix_nnz(m) + 1e7;
}

/* Longer rows are ignored by the ordering: they fill in whatever the order, and would make the graph
 * quadratic. The limit is COLAMD's. */
static sp_idx longest_ordered_row(const sp_matrix *m)
{
    return (sp_idx)(16 + 10 * sqrt(m->cols));
}

static sp_status order_by_degree(const sp_plan *plan, const cut *c, sp_idx *order, sp_error *error)
{
    const sp_matrix *m = sp_plan_tall_form(plan, false), *adjoint = sp_plan_tall_form(plan, true);
    if (c->aside == 0)
        return sp_order_columns_amd(adjoint, order, error);
    sp_idx *row_to = sp_alloc(m->rows, sizeof *row_to);
    if (!row_to)
        return SP_NOMEM;
    for (sp_idx i = 0; i < m->rows; i++)
        row_to[i] = length_of(m, i) > c->longest ? -1 : i;
    sp_matrix rest = {0};
    sp_extract part = {m->cols, m->rows, .col_to = row_to};
    sp_status status = SP_FOR_FIELD(m->field, sp_matrix_extract)(adjoint, &part, &rest);
    if (!status)
        status = sp_order_columns_amd(&rest, order, error);
    sp_matrix_free(&rest);
    sp_free(row_to);
    return status;
}

static sp_status order_columns(const sp_plan *plan, const cut *c, sp_ordering *ordering, sp_idx *order,
                               sp_error *error)
{
    const sp_matrix *m = sp_plan_tall_form(plan, false);
    sp_idx max_row = *ordering == SP_ORDER_NONE ? 0 : SP_MIN(c->longest, longest_ordered_row(m));
    if (*ordering == SP_ORDER_AUTO && product_size(m, max_row) > affordable_product(m))
        *ordering = SP_ORDER_AMD;
    if (*ordering == SP_ORDER_AMD)
        return order_by_degree(plan, c, order, error);

    while (product_size(m, max_row) > affordable_product(m))
        max_row /= 2;
    sp_graph product = {0};
    sp_status status = sp_graph_of_product(m, sp_plan_tall_form(plan, true), max_row, &product);
    if (!status)
        status = sp_order(&product, ordering, order, error);
    sp_graph_free(&product);
    return status;
}

/* lead[i] becomes the column of row i that has the least rank, unless the row is empty or too long. */
static void find_leads(const sp_matrix *m, const sp_idx *rank, sp_idx longest, sp_idx *lead)
{
#pragma omp parallel for if (m->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < m->rows; i++) {
        lead[i] = length_of(m, i) > longest ? SP_SET_ASIDE : SP_EMPTY_ROW;
        for (int64_t k = m->start[i]; lead[i] != SP_SET_ASIDE && k < m->start[i + 1]; k++)
            if (lead[i] < 0 || rank[m->index[k]] < rank[lead[i]])
                lead[i] = m->index[k];
    }
}

static void free_analysis(analysis *a)
{
    sp_tree_free(&a->tree);
    sp_free(a->lead);
}

/* Free the result whatever the status. */
static sp_status analyse(const sp_plan *plan, const cut *c, analysis *out, sp_error *error)
{
    const sp_matrix *m = sp_plan_tall_form(plan, false);
    *out = (analysis){plan->recipe.ordering, .lead = sp_alloc(m->rows, sizeof *out->lead)};
    sp_graph stars = {0};
    sp_idx *order = sp_alloc(m->cols, sizeof *order);
    sp_idx *step = sp_alloc(m->cols, sizeof *step);
    sp_status status =
        order && step && out->lead ? order_columns(plan, c, &out->ordering, order, error) : SP_NOMEM;
    if (!status) {
        for (sp_idx p = 0; p < m->cols; p++)
            step[order[p]] = p;
        find_leads(m, step, c->longest, out->lead);
        status = sp_graph_of_stars(m, sp_plan_tall_form(plan, true), out->lead, &stars);
    }
    if (!status)
        status = sp_tree_build(&stars, order, &out->tree);
    sp_graph_free(&stars);
    sp_free(order);
    sp_free(step);
    return status;
}

/* Complex factors cost more, but so does all that they are compared with. */
static double factoring_seconds(const sp_tree *tree)
{
    return sp_host_seconds(&(sp_system){SP_QR, SP_REAL, .tree = *tree}, 1);
}

static cut cut_at(const sp_matrix *m, sp_idx longest, sp_idx aside, double entries_aside, double products)
{
    double size = longest, entries = (double)sp_matrix_nnz(m) - entries_aside;
    sp_tree triangle = {.factor_nnz = (int64_t)(size * size / 2), .flops = size * size * size / 3};
    products = SP_MIN(SP_MIN(products, (double)m->cols * m->cols), affordable_product(m));
    return (cut){longest,
                 aside,
                 entries_aside,
                 .ordering = entries / ORDERED_ENTRIES + products / ORDERED_PRODUCTS,
                 .factoring = factoring_seconds(&triangle),
                 .r = (double)triangle.factor_nnz};
}

static int bits_in(sp_idx count)
{
    return count == 0 ? 0 : ilogb(count) + 1;
}

/* Lists cuts from none upwards, so that every possible one has a superset among them of at most twice the
 * rows. With as many rows as columns, the Schur complement would be larger than a dense R. Returns their
 * number, or 0 when out of memory. */
static int list_cuts(const sp_matrix *m, cut *cuts)
{
    sp_idx longest = 0;
    for (sp_idx i = 0; i < m->rows; i++)
        longest = SP_MAX(longest, length_of(m, i));
    sp_idx *rows_of_length = sp_calloc((int64_t)longest + 1, sizeof *rows_of_length);
    if (!rows_of_length)
        return 0;
    double products = 0, entries = 0;
    for (sp_idx i = 0; i < m->rows; i++) {
        double length = length_of(m, i);
        rows_of_length[length_of(m, i)]++;
        products += length <= longest_ordered_row(m) ? length * length : 0;
    }
    int count = 0;
    for (sp_idx length = longest, aside = 0; length >= 0 && (aside < m->cols || count == 0); length--) {
        double rows = rows_of_length[length];
        if (rows == 0 && length > 0)
            continue;
        count -= count > 0 && bits_in(cuts[count - 1].aside) == bits_in(aside);
        cuts[count++] = cut_at(m, length, aside, entries, products);
        aside += rows_of_length[length];
        entries += rows * length;
        products -= length <= longest_ordered_row(m) ? rows * length * length : 0;
    }
    sp_free(rows_of_length);
    return count;
}

/* The columns that a rest of too few rows must drop, and that the dense rows restore if M has full rank. */
static sp_idx missing_rows(const sp_matrix *m, sp_idx aside)
{
    return SP_MAX(m->cols - (m->rows - aside), 0);
}

/* What is compared: the time after ordering, with the bias against setting rows aside. */
static double cost_of(const sp_matrix *m, const cut *c)
{
    if (c->aside == 0)
        return c->factoring;
    double restored = missing_rows(m, c->aside), order = c->aside + restored;
    double solves = c->aside + SOLVES_TO_RESTORE * restored + SOLVES_TO_REFINE;
    double multiplications = (solves - c->aside / 2.0) * c->entries_aside + order * order * solves / 6;
    return LEAST_GAIN + BIAS * (c->factoring + solves * (c->r / SOLVED_ENTRIES + m->cols / SOLVED_COLUMNS) +
                                multiplications / MULTIPLICATIONS);
}

/* The first to try is the one that promises most, which for ordinary matrices is to set nothing aside. */
static int first_cut(const sp_matrix *m, const cut *cuts, int count)
{
    int first = 0;
    double least = cuts[0].ordering + cost_of(m, &cuts[0]);
    for (int k = 1; k < count; k++) {
        double promise = BIAS * cuts[k].ordering + cost_of(m, &cuts[k]);
        first = promise < least ? k : first;
        least = SP_MIN(least, promise);
    }
    return first;
}

/* Of the cuts that may halve the best cost, the one that sets most aside, as it bounds the others. Keeping
 * all rows need only match that cost. Returns -1 if there is none. */
static int next_cut(const sp_matrix *m, const cut *cuts, int count, double best)
{
    for (int k = count - 1; k > 0; k--)
        if (!cuts[k].is_tried && cuts[k].ordering <= SEARCH_SHARE * best && cost_of(m, &cuts[k]) < best / 2)
            return k;
    return !cuts[0].is_tried && cuts[0].ordering + cost_of(m, &cuts[0]) < best ? 0 : -1;
}

static void note_trial(cut *cuts, int tried, const sp_tree *tree)
{
    cuts[tried].is_tried = true;
    cuts[tried].factoring = factoring_seconds(tree);
    cuts[tried].r = (double)tree->factor_nnz;
    for (int k = 0; k < tried; k++) {
        cuts[k].factoring = SP_MAX(cuts[k].factoring, cuts[tried].factoring);
        cuts[k].r = SP_MAX(cuts[k].r, cuts[tried].r);
    }
}

sp_status sp_plan_order_qr(sp_plan *plan, sp_idx **lead, sp_error *error)
{
    const sp_matrix *m = sp_plan_tall_form(plan, false);
    cut cuts[MOST_CUTS];
    int count = list_cuts(m, cuts);
    if (count == 0)
        return SP_NOMEM;
    count = plan->recipe.whole ? 1 : count;
    sp_status status = SP_OK;
    analysis best = {0};
    double least = INFINITY;
    for (int k = first_cut(m, cuts, count); !status && k >= 0; k = next_cut(m, cuts, count, least)) {
        analysis trial;
        status = analyse(plan, &cuts[k], &trial, error);
        note_trial(cuts, k, &trial.tree);
        if (!status && cost_of(m, &cuts[k]) < least) {
            least = cost_of(m, &cuts[k]);
            free_analysis(&best);
            best = trial;
        } else {
            free_analysis(&trial);
        }
    }
    if (status) {
        free_analysis(&best);
        return status;
    }
    plan->recipe.ordering = best.ordering;
    plan->system.tree = best.tree;
    *lead = best.lead;
    return SP_OK;
}

double sp_plan_dense_rows_bytes(const sp_plan *plan)
{
    if (plan->dense.count == 0)
        return 0;
    const sp_matrix *m = sp_plan_tall_form(plan, false);
    sp_idx restored = missing_rows(m, plan->dense.count);
    double order = (double)plan->dense.count + restored;
    double work = (double)sp_dense_rows_work(m, plan->dense.count + restored) + m->rows;
    return (order * order / 2 + work * SP_MIN(order + 1, SP_DENSE_BLOCK)) * (double)sp_field_size(m->field) +
           (double)m->rows * sizeof *plan->dense.sparse_scale;
}
