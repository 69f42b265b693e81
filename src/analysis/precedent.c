#include "analysis/precedent.h"

#include <string.h>

#include "analysis/steps.h"
#include "base/parallel.h"
#include "sparse/magnitude.h"

void sp_precedent_forget(sp_precedent *precedent)
{
    sp_analysis_release(precedent->analysis);
    sp_matrix_free(&precedent->pattern);
    sp_needs_free(&precedent->needs);
    *precedent = (sp_precedent){.has_no_sequel = precedent->has_no_sequel};
}

void sp_precedent_forget_unless_like(sp_precedent *precedent, const sp_matrix *a)
{
    const sp_matrix *old = &precedent->pattern;
    if (old->start &&
        (old->rows != a->rows || old->cols != a->cols || sp_matrix_nnz(old) != sp_matrix_nnz(a)))
        sp_precedent_forget(precedent);
}

static inline sp_idx marked_column(const sp_matrix *a, int64_t k)
{
    return sp_is_entry(a, k) ? a->index[k] : ~a->index[k];
}

/* The field weighs in QR's choice of dense rows, and a known symmetry brings stored zeros into the graph. */
static bool has_pattern(const sp_matrix *a, const sp_matrix *pattern)
{
    if (a->field != pattern->field || a->known_symmetry != pattern->known_symmetry ||
        memcmp(a->start, pattern->start, ((size_t)a->rows + 1) * sizeof *a->start) != 0)
        return false;
    int64_t nnz = sp_matrix_nnz(a), differences = 0;
#pragma omp parallel for reduction(+ : differences) if (nnz > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < nnz; k++)
        differences += marked_column(a, k) != pattern->index[k];
    return differences == 0;
}

static bool needs_agree(const sp_needs *one, const sp_needs *other, size_t n)
{
    if (!one->mate || !other->mate)
        return one->mate == other->mate;
    return memcmp(one->mate, other->mate, n * sizeof *one->mate) == 0 &&
           memcmp(one->is_weak, other->is_weak, n * sizeof *one->is_weak) == 0;
}

const sp_analysis *sp_analysis_find_lender(const sp_analysis *analysis, sp_idx n, const sp_needs *needs)
{
    sp_precedent *precedent = analysis->precedent;
    if (!precedent)
        return NULL;
    sp_precedent_forget_unless_like(precedent, analysis->a);
    const sp_analysis *old = precedent->analysis;
    bool serves = old && sp_analysis_is_complete(old) && old->tree.first && old->tree.n == n &&
                  precedent->recipe.method == analysis->recipe.method &&
                  precedent->recipe.ordering == analysis->recipe.ordering &&
                  needs_agree(needs, &precedent->needs, (size_t)n) &&
                  has_pattern(analysis->a, &precedent->pattern);
    return serves ? old : NULL;
}

void sp_analysis_borrow(sp_analysis *analysis)
{
    const sp_analysis *lender = analysis->lender = sp_analysis_retain(analysis->precedent->analysis);
    analysis->recipe.ordering = lender->recipe.ordering;
    analysis->tree = lender->tree;
    analysis->first_led = lender->first_led;
    analysis->dense_rows = lender->dense_rows;
    for (int k = 0; k < 2; k++) {
        analysis->at[k] = lender->at[k];
        analysis->count[k] = lender->count[k];
        analysis->entries[k] = lender->entries[k];
    }
}

static void *copy_of(const void *items, int64_t count, size_t size)
{
    void *copy = items ? sp_alloc(count, size) : NULL;
    return copy ? memcpy(copy, items, (size_t)count * size) : NULL;
}

void sp_analysis_set_precedent(sp_analysis *analysis, sp_idx n, const sp_needs *needs)
{
    sp_precedent *precedent = analysis->precedent;
    if (precedent)
        sp_precedent_forget(precedent);
    if (!precedent || precedent->has_no_sequel)
        return;
    const sp_matrix *a = analysis->a;
    int64_t nnz = sp_matrix_nnz(a);
    sp_matrix pattern = {a->rows,
                         a->cols,
                         a->field,
                         a->known_symmetry,
                         .start = copy_of(a->start, (int64_t)a->rows + 1, sizeof *a->start),
                         .index = sp_alloc(nnz, sizeof *a->index)};
    sp_needs kept = {copy_of(needs->mate, n, sizeof *needs->mate),
                     copy_of(needs->is_weak, n, sizeof *needs->is_weak)};
    *precedent = (sp_precedent){false, sp_analysis_retain(analysis), analysis->recipe, pattern, kept};
    if (!pattern.start || !pattern.index || (needs->mate && !(kept.mate && kept.is_weak))) {
        sp_precedent_forget(precedent);
        return;
    }
#pragma omp parallel for if (nnz > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < nnz; k++)
        pattern.index[k] = marked_column(a, k);
}
