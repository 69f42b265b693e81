#include "apps/cli/factors.h"

#include <string.h>

#include "io/formats/mmio.h"

/* Begins each factor's comment. It tells our files from a user's own D.mtx, which must never be lost. */
#define MARK "A factor by spsolve: "
#define SCALED ", where E(p, q) = row_scale(i) A(i, j) col_scale(j) for i = row_order(p) and j = col_order(q)"

static const char *comment_for(sp_kind kind)
{
    return kind == SP_CHOLESKY        ? MARK "E = L L^H" SCALED
           : kind == SP_LDL_HERMITIAN ? MARK "E = L D L^H" SCALED
           : kind == SP_LDL_SYMMETRIC ? MARK "E = L D L^T" SCALED
           : kind == SP_QR            ? MARK "R^H R = E^H E, or E E^H if E is wide" SCALED
                                      : MARK "E = L U" SCALED;
}

static bool is_our_factor(const char *path)
{
    char start[128] = "";
    FILE *file = cli_is_regular(path) ? fopen(path, "re") : NULL;
    if (!file)
        return false;
    size_t length = fread(start, 1, sizeof start, file);
    fclose(file);
    return memmem(start, length, "\n% " MARK, strlen("\n% " MARK));
}

static sp_status write_factor(cli_outputs *outputs, int kind, const sp_explicit_factors *factors,
                              cli_result *result)
{
    const sp_matrix *factor = kind == CLI_L   ? &factors->lower
                              : kind == CLI_D ? &factors->diagonal
                                              : &factors->upper;
    const char *path = result->path[kind];
    if (!factor->start || (kind == CLI_R) != (factors->kind == SP_QR)) {
        cli_outputs_drop(outputs, kind);
        outputs->stale[kind] = is_our_factor(path) ? path : NULL;
        return SP_OK;
    }
    if (cli_is_regular(path) && !is_our_factor(path))
        return sp_fail(&result->error, SP_USAGE,
                       "-factors would overwrite %s, which is not a factor by spsolve; name another folder",
                       path);
    return sp_mm_write_commented(outputs->file[kind], factor, comment_for(factors->kind), &result->error);
}

sp_status cli_write_factors(cli_outputs *outputs, const sp_explicit_factors *factors, const sp_matrix *a,
                            cli_result *result)
{
    sp_status status = SP_OK;
    for (int kind = CLI_L; !status && kind <= CLI_R; kind++)
        status = write_factor(outputs, kind, factors, result);
    for (sp_axis axis = 0; !status && axis < 2; axis++) {
        sp_dense scale = {axis == SP_ROWS ? a->rows : a->cols, 1, SP_REAL, factors->scale[axis]};
        sp_output *order = outputs->file[CLI_ROW_ORDER + axis];
        if (!(status = sp_mm_write_indices(order, factors->order[axis], scale.rows, &result->error)))
            status = sp_write_dense(outputs->file[CLI_ROW_SCALE + axis], SP_AS_MTX,
                                    (sp_dense_source){.x = scale}, &result->error);
    }
    return status;
}
