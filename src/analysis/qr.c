/* QR of M, which is A, or A^H when A is wide. E holds M's rows sorted by their
 * first position. */
#include "analysis/steps.h"

static sp_status sort_lines(sp_analysis *analysis, const sp_idx *lead)
{
    const sp_tree *tree = &analysis->tree;
    sp_idx rows = sp_tall_form(analysis->a, analysis->adjoint, false)->rows;
    sp_axis axis = sp_position_axis(analysis);
    sp_idx *lines = analysis->at[1 - axis] = sp_alloc(rows, sizeof *lines);
    sp_idx *first_led = analysis->first_led = sp_calloc((int64_t)tree->n + 1, sizeof *first_led);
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
    analysis->at[axis] = tree->order;
    analysis->count[axis] = tree->n;
    for (sp_idx i = 0; i < rows; i++)
        if (lead[i] == SP_SET_ASIDE)
            lines[first_led[tree->n] + analysis->dense_rows++] = i;
    analysis->count[1 - axis] = first_led[tree->n] + analysis->dense_rows;
    return SP_OK;
}

sp_status sp_analyse_qr(sp_analysis *analysis, sp_error *error)
{
    analysis->flipped = analysis->a->rows < analysis->a->cols;
    sp_idx n = SP_MIN(analysis->a->rows, analysis->a->cols), *lead = NULL;
    if (sp_analysis_find_lender(analysis, n, &(sp_needs){0})) {
        sp_analysis_borrow(analysis);
        return SP_OK;
    }
    sp_analysis_set_precedent(analysis, n, &(sp_needs){0});
    sp_status status = sp_analysis_order_qr(analysis, &lead, error);
    if (!status)
        status = sort_lines(analysis, lead);
    sp_free(lead);
    return status;
}
