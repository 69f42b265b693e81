#include "iterative/amg/hierarchy.h"

#include "base/alloc.h"
#include "iterative/amg/slice.h"

void sp_hierarchy_free(sp_hierarchy *hierarchy)
{
    for (sp_amg_level *level = hierarchy->level; level < hierarchy->level + hierarchy->nlevels; level++) {
        sp_sliced_free(&level->a);
        sp_sliced_free(&level->p);
        sp_sliced_free(&level->r);
        sp_free(level->gain);
    }
    sp_dense_free(&hierarchy->inverse);
    sp_free(hierarchy->step);
    *hierarchy = (sp_hierarchy){0};
}

static int64_t sliced_bytes(const sp_sliced *a, int64_t scalar)
{
    return a->nslices * (int64_t)(sizeof(sp_slice) + SP_LANES) +
           a->nsteps * SP_LANES * ((int64_t)sizeof(sp_idx) + scalar * a->height * a->width);
}

int64_t sp_hierarchy_bytes(const sp_hierarchy *hierarchy)
{
    int64_t scalar = sp_hierarchy_scalar_size(hierarchy),
            bytes = (int64_t)sp_dense_bytes(&hierarchy->inverse);
    for (const sp_amg_level *level = hierarchy->level; level < hierarchy->level + hierarchy->nlevels; level++)
        bytes += sliced_bytes(&level->a, scalar) + sliced_bytes(&level->p, scalar) +
                 sliced_bytes(&level->r, scalar) + level->rows * scalar;
    return bytes;
}

int64_t sp_cycle_bytes(const sp_hierarchy *hierarchy)
{
    int64_t rows = 0;
    for (int l = 0; l < hierarchy->nlevels; l++)
        rows += hierarchy->level[l].rows;
    return SP_LEVEL_VECTORS * rows * sp_hierarchy_scalar_size(hierarchy);
}
