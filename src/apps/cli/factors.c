#include "apps/cli/factors.h"

#include <string.h>

#include "io/formats/mmio.h"

/* Begins each file's comment. It tells our files from a user's own D.mtx, which must never be lost. */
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

/* NULL if this method has no factor of that name. */
static const sp_matrix *factor_named(int kind, const sp_explicit_factors *factors)
{
    const sp_matrix *factor = kind == CLI_L   ? &factors->lower
                              : kind == CLI_D ? &factors->diagonal
                                              : &factors->upper;
    return factor->start && (kind == CLI_R) == (factors->kind == SP_QR) ? factor : NULL;
}

static sp_status write_file(sp_output *file, int kind, const sp_explicit_factors *factors, const sp_matrix *a,
                            sp_error *error)
{
    const char *comment = comment_for(factors->kind);
    if (kind <= CLI_R)
        return sp_mm_write_commented(file, factor_named(kind, factors), comment, error);
    sp_axis axis = kind == CLI_ROW_ORDER || kind == CLI_ROW_SCALE ? SP_ROWS : SP_COLS;
    sp_idx count = axis == SP_ROWS ? a->rows : a->cols;
    if (kind < CLI_ROW_SCALE)
        return sp_mm_write_indices(file, factors->order[axis], count, comment, error);
    sp_dense_source scale = {.x = {count, 1, SP_REAL, factors->scale[axis]}, .comment = comment};
    return sp_write_dense(file, SP_AS_MTX, scale, error);
}

sp_status cli_write_factors(cli_outputs *outputs, const sp_explicit_factors *factors, const sp_matrix *a,
                            cli_result *result)
{
    sp_status status = SP_OK;
    for (int kind = CLI_L; !status && kind <= CLI_COL_SCALE; kind++) {
        const char *path = result->path[kind];
        if (kind <= CLI_R && !factor_named(kind, factors)) {
            cli_outputs_drop(outputs, kind);
            outputs->stale[kind] = is_our_factor(path) ? path : NULL;
        } else if (cli_is_regular(path) && !is_our_factor(path))
            status = sp_fail(
                &result->error, SP_USAGE,
                "-factors would overwrite %s, which is not a factor by spsolve; name another folder", path);
        else
            status = write_file(outputs->file[kind], kind, factors, a, &result->error);
    }
    return status;
}
