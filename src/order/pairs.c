/* From a matching's cycles to pivots that keep a symmetric pattern symmetric (Duff and Pralet). Neighbours in
 * a cycle are joined by a large entry, so a cycle is cut into pairs of them. */
#include "base/alloc.h"
#include "base/parallel.h"
#include "order/match.h"

typedef struct {
    const sp_matrix *a;
    const sp_scaling *scaling;
    sp_pairing pairing;
    sp_idx *col_of_row;
    bool *is_weak;    /* [n] the diagonal entry */
    bool *is_one_way; /* [n] the matched entry's mirror is weak, which only an unsymmetric A allows */
    sp_idx *cycle;    /* [n] */
} cutting;

static void judge_entries(const cutting *work)
{
    bool symmetric = work->pairing != SP_PAIR_OR_PERMUTE;
    const sp_matrix *a = work->a;
#pragma omp parallel for schedule(dynamic, 2048) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        sp_idx j = work->col_of_row[i];
        work->is_weak[i] = j != i && sp_has_weak_diagonal(a, work->scaling, i);
        work->is_one_way[i] =
            j != i && !symmetric && sp_is_weak(a, work->scaling, j, sp_matrix_find(a, j, i));
    }
}

/* Lists the cycle so that the pairs begin at its start. An odd one leaves its last member alone, if possible
 * one that can stand alone. Returns the length. */
static sp_idx list_cycle(const cutting *work, sp_idx member)
{
    sp_idx length = 0, last = member;
    for (sp_idx v = member; length == 0 || v != member; v = work->col_of_row[v], length++)
        last = work->is_weak[last] ? v : last;
    for (sp_idx k = 0; k < length; k++)
        last = work->cycle[k] = work->col_of_row[last];
    return length;
}

static bool has_sound_pairs(const cutting *work, sp_idx length)
{
    for (sp_idx k = 0; k + 1 < length; k += 2) {
        sp_idx u = work->cycle[k], v = work->cycle[k + 1];
        if ((work->is_weak[u] || work->is_weak[v]) && work->is_one_way[u])
            return false;
    }
    return length % 2 == 0 || !work->is_weak[work->cycle[length - 1]];
}

/* An ordering takes the shorter row first. If that is the weak one, the two must be made one vertex. */
static bool is_tight(const cutting *work, sp_idx weak, sp_idx mate)
{
    const int64_t *start = work->a->start;
    return work->is_weak[weak] && (work->pairing == SP_PAIR_TIGHTLY || work->is_weak[mate] ||
                                   start[weak + 1] - start[weak] <= start[mate + 1] - start[mate]);
}

static void cut_cycle(const cutting *work, sp_idx length, sp_idx *needs)
{
    for (sp_idx k = 0; k < length; k++)
        work->col_of_row[work->cycle[k]] = work->cycle[k];
    for (sp_idx k = 0; k + 1 < length; k += 2) {
        sp_idx u = work->cycle[k], v = work->cycle[k + 1];
        bool tight = is_tight(work, u, v) || is_tight(work, v, u);
        if (tight && work->pairing == SP_PAIR_OR_PERMUTE) {
            work->col_of_row[u] = v;
            work->col_of_row[v] = u;
            continue;
        }
        needs[u] = tight || work->is_weak[u] ? v : u;
        needs[v] = tight || work->is_weak[v] ? u : v;
    }
}

sp_status sp_match_pairs(const sp_matrix *a, const sp_scaling *scaling, sp_pairing pairing,
                         sp_idx *col_of_row, sp_idx *needs)
{
    sp_idx n = a->rows;
    cutting work = {a,
                    scaling,
                    pairing,
                    col_of_row,
                    .is_weak = sp_alloc(n, 2 * sizeof(bool)),
                    .cycle = sp_alloc(n, sizeof(sp_idx))};
    sp_status status = work.is_weak && work.cycle ? SP_OK : SP_NOMEM;
    if (!status) {
        work.is_one_way = work.is_weak + n;
        judge_entries(&work);
    }
    for (sp_idx i = 0; i < n; i++)
        needs[i] = col_of_row[i] == i ? i : -1; /* until its cycle is met */
    for (sp_idx i = 0; !status && i < n; i++) {
        if (needs[i] >= 0)
            continue;
        sp_idx length = list_cycle(&work, i);
        for (sp_idx k = 0; k < length; k++)
            needs[work.cycle[k]] = work.cycle[k];
        if (pairing != SP_PAIR_OR_PERMUTE || has_sound_pairs(&work, length))
            cut_cycle(&work, length, needs);
    }
    sp_free(work.is_weak);
    sp_free(work.cycle);
    return status;
}
