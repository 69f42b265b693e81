#include "io/formats/mat_variables.h"

#include <stdio.h>

typedef struct {
    sp_matio *matio;
    mat_t *handle;
    sp_choice choice;
    matvar_t *best;
} mat_file;

static bool offer(mat_file *file, matvar_t *v, const char *outer, const char *name)
{
    if (!v || !name || v->rank < 2 || !v->dims || v->class_type == MAT_C_STRUCT)
        return false;
    sp_variable variable = {"", (int64_t)v->dims[0], (int64_t)v->dims[1],
                            .is_sparse = v->class_type == MAT_C_SPARSE};
    if (v->class_type == MAT_C_EMPTY && v->rank == 2)
        variable.obstacle = "matio does not know its class; save it with -v7";
    else if (v->rank > 2 || v->class_type < MAT_C_SPARSE || v->class_type > MAT_C_UINT64)
        variable = (sp_variable){.obstacle = SP_NO_MATRIX};
    snprintf(variable.name, sizeof variable.name, "%s%s%s", outer, *outer ? "." : "", name);
    bool is_best = *name && sp_choice_offer(&file->choice, variable); /* MATLAB's own data has no name */
    file->best = is_best ? v : file->best;
    return is_best;
}

static void list_variables(mat_file *file)
{
    const sp_matio *matio = file->matio;
    for (matvar_t *v; (v = matio->VarReadNextInfo(file->handle));) {
        bool holds_best = offer(file, v, "", v->name);
        bool is_struct = v->class_type == MAT_C_STRUCT && v->name && v->data && v->rank == 2 && v->dims &&
                         v->dims[0] == 1 && v->dims[1] == 1;
        char *const *names = is_struct ? matio->VarGetStructFieldnames(v) : NULL;
        for (unsigned k = 0; names && k < matio->VarGetNumberOfFields(v); k++)
            holds_best |= offer(file, matio->VarGetStructFieldByIndex(v, k, 0), v->name, names[k]);
        if (!holds_best)
            matio->VarFree(v);
    }
}

/* False if the values are not there, or are no numbers. */
static bool describe_values(const matvar_t *v, const void *data, int64_t count, sp_array part[2])
{
    static const struct {
        char kind;
        int size;
    } types[] = {[MAT_T_INT8] = {'i', 1},   [MAT_T_UINT8] = {'u', 1},  [MAT_T_INT16] = {'i', 2},
                 [MAT_T_UINT16] = {'u', 2}, [MAT_T_INT32] = {'i', 4},  [MAT_T_UINT32] = {'u', 4},
                 [MAT_T_INT64] = {'i', 8},  [MAT_T_UINT64] = {'u', 8}, [MAT_T_SINGLE] = {'f', 4},
                 [MAT_T_DOUBLE] = {'f', 8}};
    if (count == 0 || !data || (size_t)v->data_type >= SP_COUNT(types) || !types[v->data_type].kind)
        return count == 0;
    const mat_complex_split_t *split = data;
    for (int p = 0; p < (v->isComplex ? 2 : 1); p++) {
        const void *bytes = !v->isComplex ? data : p ? split->Im : split->Re;
        part[p] = sp_array_of(bytes, count, types[v->data_type].kind, types[v->data_type].size);
        if (!bytes)
            return false;
    }
    return true;
}

/* Octave 7 declares a sparse logical matrix as a dense one, and matio then reads on past its end. */
static bool is_truthful(const matvar_t *v, const sp_array *values)
{
    for (int64_t k = 0; v->isLogical && k < values->count; k++)
        if (sp_array_at(values, k) > 1)
            return false;
    return true;
}

static bool describe(const matvar_t *v, sp_stored *stored)
{
    *stored = (sp_stored){SP_FULL, {(int64_t)v->dims[0], (int64_t)v->dims[1]}, .major = SP_COLS};
    if (v->class_type != MAT_C_SPARSE)
        return describe_values(v, v->data, (int64_t)(v->dims[0] * v->dims[1]), stored->part) &&
               is_truthful(v, stored->part);
    const mat_sparse_t *sparse = v->data;
    if (!sparse || !sparse->jc)
        return false;
    stored->layout = SP_COMPRESSED;
    stored->index[SP_COLS] = sp_array_of(sparse->jc, sparse->njc, 'u', sizeof *sparse->jc);
    stored->index[SP_ROWS] = sp_array_of(sparse->ir, sparse->ir ? sparse->nir : 0, 'u', sizeof *sparse->ir);
    return describe_values(v, sparse->data, sparse->ndata, stored->part);
}

static void read_best(const mat_file *file, double content, sp_mat_findings *found)
{
    const sp_text *text = file->choice.in->text;
    matvar_t *v = file->best;
    double numbers = v->class_type == MAT_C_SPARSE ? 0 : (double)v->dims[0] * (double)v->dims[1];
    double bytes = numbers * (double)sp_field_size(v->isComplex ? SP_COMPLEX : SP_REAL);
    file->matio->complaint[0] = '\0';
    if ((found->is_damaged = numbers > content) ||
        (found->status = sp_text_require(text, SP_MAX(bytes, (double)text->size), &found->error)))
        return;
    found->is_damaged = file->matio->VarReadDataAll(file->handle, v) != 0 || file->matio->complaint[0] ||
                        !describe(v, &found->stored);
}

sp_mat_findings sp_mat_find(sp_reader *in, sp_matio *matio, const char *path, double content)
{
    mat_file file = {matio, matio->Open(path, MAT_ACC_RDONLY), .choice = {.in = in}};
    if (file.handle)
        list_variables(&file);
    sp_mat_findings found = {file.choice, .is_damaged = !file.handle || (!file.best && matio->complaint[0])};
    if (file.best && sp_choice_settle(&file.choice) == SP_OK)
        read_best(&file, content, &found);
    memcpy(found.complaint, matio->complaint, sizeof found.complaint);
    return found;
}
