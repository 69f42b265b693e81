#include "iterative/coarsen/coarsen.h"

#include "base/alloc.h"

void sp_strength_free(sp_strength *strength)
{
    sp_free(strength->block);
    sp_free(strength->least);
    *strength = (sp_strength){0};
}

void sp_aggregates_free(sp_aggregates *aggregates)
{
    sp_free(aggregates->of);
    sp_free(aggregates->start);
    sp_free(aggregates->member);
    sp_free(aggregates->is_coarse);
    *aggregates = (sp_aggregates){0};
}

void sp_transfers_free(sp_transfers *transfers)
{
    sp_bsr_free(&transfers->p);
    sp_bsr_free(&transfers->r);
    sp_free(transfers->coarse.value);
    *transfers = (sp_transfers){0};
}

sp_status sp_bsr_alloc(sp_bsr *a, int64_t blocks)
{
    a->start = sp_alloc((int64_t)a->lines + 1, sizeof *a->start);
    a->index = sp_alloc(blocks, sizeof *a->index);
    a->value = sp_alloc(blocks, sp_block_bytes(a));
    return a->start && a->index && a->value ? SP_OK : SP_NOMEM;
}

void sp_bsr_free(sp_bsr *a)
{
    if (!a->is_view) {
        sp_free(a->start);
        sp_free(a->index);
        sp_free(a->value);
    }
    *a = (sp_bsr){0};
}
