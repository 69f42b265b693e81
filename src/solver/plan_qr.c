/* QR of M, which is A, or A^H when A is wide. E holds M's rows sorted by their
 * first position. */
#include "base/parallel.h"
#include "solver/cuts.h"
#include "solver/plan.h"
#include "sparse/extract.h"

static sp_status sort_lines(sp_plan *plan, const sp_idx *lead)
{
    const sp_tree *tree = &plan->system.tree;
    sp_idx rows = sp_plan_tall_form(plan, false)->rows;
    int side = sp_plan_position_side(plan);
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
        if (lead[i] == SP_SET_ASIDE)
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
    sp_idx *lead = NULL;
    plan->system.dropped = sp_calloc(sp_plan_tall_form(plan, false)->cols, sizeof(bool));
    status = plan->system.dropped ? sp_plan_order_qr(plan, &lead, error) : SP_NOMEM;
    if (!status)
        status = sort_lines(plan, lead);
    sp_free(lead);
    return status;
}

sp_dense_rows_bytes sp_plan_dense_rows_bytes(const sp_plan *plan, sp_idx columns)
{
    if (plan->dense.count == 0)
        return (sp_dense_rows_bytes){0};
    const sp_matrix *m = sp_plan_tall_form(plan, false);
    sp_idx missing = sp_missing_rows(m, plan->dense.count);
    double order = (double)plan->dense.count + missing, size = (double)sp_field_size(m->field);
    double vector = ((double)sp_dense_rows_work(m, 0) + order) * size;
    /* Building the Schur complement leaves the rows' part untouched, and a sketch has residuals besides. */
    double building = (vector - m->rows * size) * SP_MIN(plan->dense.count, SP_DENSE_BLOCK);
    double sketching = (vector + m->rows * size) * SP_MIN(missing, SP_DENSE_BLOCK);
    return (sp_dense_rows_bytes){.lasting = order * order / 2 * size +
                                            (double)m->rows * sizeof *plan->dense.sparse_scale,
                                 .factoring = SP_MAX(building, sketching),
                                 .solving = vector * SP_MIN(columns, SP_DENSE_BLOCK)};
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
        status = sp_plan_scale_by_matching(plan, &scaling);
    sp_scaling swapped = {.row = scaling.col, .col = scaling.row};
    if (!status) {
        sp_scale_rows(sp_plan_tall_form(plan, true), plan->flipped ? &scaling : &swapped);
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
    const sp_matrix *m = sp_plan_tall_form(plan, false);
    int side = sp_plan_position_side(plan);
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
