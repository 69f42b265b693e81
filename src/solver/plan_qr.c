/* QR of M, which is A, or A^H when A is wide. E holds M's rows sorted by their
 * first position. */
#include "base/parallel.h"
#include "solver/plan.h"
#include "sparse/extract.h"

enum { EMPTY = -1, SET_ASIDE = -2 }; /* rows without a lead */
enum { SHORTEST_SET_ASIDE = 1000, MOST_SET_ASIDE = 200 };

/* M if `adjoint` is false, else M^H. */
static const sp_matrix *tall_form(const sp_plan *plan, bool adjoint)
{
    return plan->flipped == adjoint ? plan->a : &plan->adjoint;
}

/* The side of A that gives E's positions. */
static int position_side(const sp_plan *plan)
{
    return plan->flipped ? SP_ROWS : SP_COLS;
}

/* The graph of M^H M has up to this many edges from rows of at most max_row entries. */
static double product_size(const sp_matrix *m, sp_idx max_row)
{
    double size = 0;
    for (sp_idx i = 0; i < m->rows; i++) {
        double length = (double)(m->start[i + 1] - m->start[i]);
        size += length <= max_row ? length * length : 0;
    }
    return SP_MIN(size, (double)m->cols * m->cols);
}

static sp_idx longest_sparse_row(const sp_matrix *m)
{
    return (sp_idx)(16 + 10 * sqrt(m->cols));
}

/* Rows longer than this are set aside, provided that they are few and the others may have full rank. */
static sp_idx longest_factored_row(const sp_plan *plan)
{
    const sp_matrix *m = tall_form(plan, false);
    sp_idx longest = SP_MAX(longest_sparse_row(m), SHORTEST_SET_ASIDE);
    sp_idx dense = 0;
    for (sp_idx i = 0; i < m->rows; i++)
        dense += m->start[i + 1] - m->start[i] > longest;
    return plan->recipe.whole || dense > SP_MIN(MOST_SET_ASIDE, m->rows - m->cols) ? m->cols : longest;
}

/* Long rows are ignored: they fill in whatever the order, and would make the graph quadratic. */
static sp_status order_columns(sp_plan *plan, sp_idx *order, sp_error *error)
{
    const sp_matrix *m = tall_form(plan, false);
    sp_ordering *ordering = &plan->recipe.ordering;
    double affordable = 40 * (double)sp_matrix_nnz(m) + 1e7;
    sp_idx max_row = *ordering == SP_ORDER_NONE ? 0 : longest_sparse_row(m);
    if (*ordering == SP_ORDER_AUTO && product_size(m, max_row) > affordable)
        *ordering = SP_ORDER_AMD;
    if (*ordering == SP_ORDER_AMD)
        return sp_order_columns_amd(tall_form(plan, true), order, error);

    while (product_size(m, max_row) > affordable)
        max_row /= 2;
    sp_graph product = {0};
    sp_status status = sp_graph_of_product(m, tall_form(plan, true), max_row, &product);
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
        lead[i] = m->start[i + 1] - m->start[i] > longest ? SET_ASIDE : EMPTY;
        for (int64_t k = m->start[i]; lead[i] != SET_ASIDE && k < m->start[i + 1]; k++)
            if (lead[i] < 0 || rank[m->index[k]] < rank[lead[i]])
                lead[i] = m->index[k];
    }
}

static sp_status sort_lines(sp_plan *plan, const sp_idx *lead)
{
    const sp_tree *tree = &plan->system.tree;
    sp_idx rows = tall_form(plan, false)->rows;
    int side = position_side(plan);
    sp_idx *lines = plan->at[1 - side] = sp_alloc(rows, sizeof *lines);
    sp_idx *first_led = plan->system.first_led = sp_calloc((int64_t)tree->n + 1, sizeof *first_led);
    if (!lines || !first_led)
        return SP_NOMEM;
    for (sp_idx i = 0; i < rows; i++)
        if (lead[i] >= 0)
            first_led[tree->position[lead[i]]]++;
    for (sp_idx p = 0; p < tree->n; p++)
        first_led[p + 1] += first_led[p];
    for (sp_idx i = rows - 1; i >= 0; i--)
        if (lead[i] >= 0)
            lines[--first_led[tree->position[lead[i]]]] = i;
    plan->at[side] = tree->order;
    plan->count[side] = tree->n;
    for (sp_idx i = 0; i < rows; i++)
        if (lead[i] == SET_ASIDE)
            lines[first_led[tree->n] + plan->dense.count++] = i;
    plan->count[1 - side] = first_led[tree->n] + plan->dense.count;
    return SP_OK;
}

sp_status sp_plan_qr(sp_plan *plan, sp_error *error)
{
    plan->system.kind = SP_QR;
    plan->flipped = plan->a->rows < plan->a->cols;
    sp_status status = sp_plan_need_adjoint(plan);
    if (status)
        return status;
    const sp_matrix *m = tall_form(plan, false);
    sp_idx *order = sp_alloc(m->cols, sizeof *order);
    sp_idx *step = sp_alloc(m->cols, sizeof *step);
    sp_idx *lead = sp_alloc(m->rows, sizeof *lead);
    plan->system.dropped = sp_calloc(m->cols, sizeof(bool));
    status = order && step && lead && plan->system.dropped ? order_columns(plan, order, error) : SP_NOMEM;
    if (!status) {
        for (sp_idx p = 0; p < m->cols; p++)
            step[order[p]] = p;
        find_leads(m, step, longest_factored_row(plan), lead);
        status = sp_graph_of_stars(m, tall_form(plan, true), lead, &plan->graph);
    }
    if (!status)
        status = sp_tree_build(&plan->graph, order, &plan->system.tree);
    if (!status)
        status = sort_lines(plan, lead);
    sp_graph_free(&plan->graph);
    sp_free(order);
    sp_free(step);
    sp_free(lead);
    return status;
}

static sp_status scale_by_matching(sp_plan *plan, const sp_scaling *scaling)
{
    const sp_matrix *a = plan->a;
    sp_plan trial = {0};
    sp_idx *col_of_row = sp_alloc(a->rows, sizeof *col_of_row);
    sp_status status = col_of_row ? sp_plan_match(&trial, a, scaling, col_of_row) : SP_NOMEM;
    sp_free(col_of_row);
    plan->rests_on_dust = status == SP_SINGULAR && !trial.fault.structural;
    return status || trial.was_rescaled ? status : SP_SINGULAR;
}

/* E's columns get 2-norms near 1, so that one tolerance tells which of them are dependent. */
static sp_status equilibrate(sp_plan *plan, sp_balance balance)
{
    sp_scaling scaling = {0};
    sp_status status = sp_scaling_create(plan->a, false, &scaling);
    if (!status && balance == SP_BY_MEANS)
        status = sp_scale_by_means(plan->a, &scaling);
    if (!status && balance != SP_AS_GIVEN)
        status = sp_scale_by_maxima(plan->a, &scaling);
    if (!status && balance == SP_BY_MATCHING)
        status = scale_by_matching(plan, &scaling);
    sp_scaling swapped = {.row = scaling.col, .col = scaling.row};
    if (!status) {
        sp_scale_rows(tall_form(plan, true), plan->flipped ? &scaling : &swapped);
        status = sp_plan_set_scale(plan, SP_ROWS, scaling.row, NULL, plan->a->rows);
    }
    if (!status)
        status = sp_plan_set_scale(plan, SP_COLS, scaling.col, NULL, plan->a->cols);
    sp_scaling_free(&scaling);
    return status;
}

sp_status sp_plan_load_qr(sp_plan *plan, sp_balance balance)
{
    sp_system *system = &plan->system;
    const sp_tree *tree = &system->tree;
    const sp_matrix *m = tall_form(plan, false);
    int side = position_side(plan);
    sp_entries_free(system->entries);
    sp_matrix scaled = {0};
    sp_idx *first_line = sp_alloc((int64_t)tree->nfronts + 1, sizeof *first_line);
    sp_status status = first_line ? equilibrate(plan, balance) : SP_NOMEM;
    if (!status) {
        sp_extract all = {m->rows, m->cols, .scale = {plan->scale[1 - side], plan->scale[side]}};
        status = SP_FOR_FIELD(m->field, sp_matrix_extract)(m, &all, &scaled);
    }
    if (!status) {
        for (sp_idx f = 0; f <= tree->nfronts; f++)
            first_line[f] = system->first_led[tree->first[f]];
        sp_entry_source source = {&scaled, plan->at[1 - side], first_line, .part = SP_WHOLE_ROW};
        status = SP_FOR_FIELD(m->field, sp_entries_build)(tree, &source, system->entries);
    }
    sp_matrix_free(&scaled);
    sp_free(first_line);
    return status;
}

/* Only least squares is at risk: there no residual would show the loss, which is at most the spread. */
bool sp_plan_has_heavy_rows(const sp_plan *plan)
{
    const double most_spread = 1e5;
    const sp_matrix *a = plan->a;
    if (plan->system.kind != SP_QR || a->rows <= a->cols)
        return false;
    double lightest = 1;
#pragma omp parallel for reduction(min : lightest) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        double weight = 0;
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            weight = SP_MAX(weight, sp_magnitude(a, k) * plan->scale[SP_COLS][a->index[k]]);
        lightest = weight > 0 ? SP_MIN(lightest, weight) : lightest;
    }
    return lightest * most_spread < 1;
}

sp_idx sp_plan_first_dependent(const sp_plan *plan)
{
    sp_idx j = 0;
    while (plan->kept_scale[j] != 0)
        j++;
    return j;
}
