/* LU by rows with threshold pivoting, in time proportional to its products (Gilbert and Peierls, 1988). Only
 * its pivots and its structure are kept. */
#include "analysis/flat/steps.h"
#include "base/scalar.h"

enum { FREE = SP_IDX_MAX };

/* Columns are in A's numbering. */
typedef struct {
    const sp_matrix *a;
    const double *col_scale;
    sp_program_rules rules;
    sp_program *program;
    scalar *value; /* beside the program's columns; only U's are set */
    int64_t room;

    sp_idx *pivot_of; /* by column: the row whose pivot it is, or FREE */
    sp_idx *wanted;   /* by column: the row that prefers it */
    sp_idx *mark;     /* by column: the last row to have reached it, plus 1 */
    sp_idx *searched; /* by column: where a search through its pivot's row ends; see prune */
    sp_idx *path, *next;
    sp_idx *lower,
        *upper; /* the present row's columns: L's in reverse order of elimination, and the free ones */
    sp_idx nlower, nupper;
    scalar *x; /* the present row, by column; else zero */
} elimination;

/* Finds the columns that eliminating column j brings into row i, by a search through the rows of U. */
static void reach(elimination *work, sp_idx i, sp_idx j)
{
    const sp_program *program = work->program;
    for (sp_idx depth = -1;;) {
        if (work->mark[j] <= i) {
            work->mark[j] = i + 1;
            if (work->pivot_of[j] == FREE) {
                work->upper[work->nupper++] = j;
            } else {
                work->path[++depth] = j;
                work->next[depth] = program->row[work->pivot_of[j]].pivot + 1;
            }
        }
        while (depth >= 0 && work->next[depth] == work->searched[work->path[depth]])
            work->lower[work->nlower++] = work->path[depth--];
        if (depth < 0)
            return;
        j = program->col[work->next[depth]++];
    }
}

/* A row of U that has the new pivot's column, and that the new row has used, leads to its free columns
 * through that one. So searches may skip them (Eisenstat and Liu, 1993). */
static void prune(elimination *work, sp_idx pivot)
{
    sp_idx *col = work->program->col;
    for (sp_idx k = 0; k < work->nlower; k++) {
        sp_idx j = work->lower[k];
        const sp_program_row *row = &work->program->row[work->pivot_of[j]];
        int32_t kept = row->pivot + 1, end = row[1].begin, e = kept;
        if (work->searched[j] < end)
            continue;
        while (e < end && col[e] != pivot)
            e++;
        if (e == end)
            continue;
        for (e = kept; e < end; e++)
            if (work->pivot_of[col[e]] != FREE) {
                sp_idx moved = col[e];
                scalar value = work->value[e];
                col[e] = col[kept];
                work->value[e] = work->value[kept];
                col[kept] = moved;
                work->value[kept++] = value;
            }
        work->searched[j] = kept;
    }
}

static bool make_room(elimination *work, int64_t more)
{
    sp_program *program = work->program;
    if (program->size + more <= work->room)
        return true;
    work->room = 2 * (program->size + more);
    sp_idx *col = sp_realloc(program->col, work->room, sizeof *col);
    program->col = col ? col : program->col;
    scalar *value = col ? sp_realloc(work->value, work->room, sizeof *value) : NULL;
    work->value = value ? value : work->value;
    return value;
}

static void subtract_rows(elimination *work)
{
    sp_program *program = work->program;
    for (sp_idx k = work->nlower - 1; k >= 0; k--) {
        sp_idx j = program->col[program->size++] = work->lower[k];
        const sp_program_row *row = &program->row[work->pivot_of[j]];
        for (int32_t e = row->pivot + 1; e < row[1].begin; e++)
            work->x[program->col[e]] -= work->x[j] * work->value[e];
        program->products += row[1].begin - row->pivot - 1;
        work->x[j] = 0;
    }
}

/* The preferred column if it is large enough, and else the largest; or -1. */
static sp_idx choose(const elimination *work, sp_idx preferred)
{
    sp_idx best = -1;
    double most = 0;
    for (sp_idx k = 0; k < work->nupper; k++) {
        sp_idx j = work->upper[k];
        double size = scalar_abs1(work->x[j]) * work->col_scale[j];
        if (!(size <= most)) {
            most = size;
            best = j;
        }
    }
    if (!(most > 0 && most < INFINITY))
        return -1;
    if (work->rules.keeps_pivots)
        return work->x[preferred] != 0 ? preferred : -1;
    return scalar_abs1(work->x[preferred]) * work->col_scale[preferred] * SP_FLAT_CHOSEN_BOUND >= most
               ? preferred
               : best;
}

static sp_status eliminate_row(elimination *work, sp_idx i, sp_idx *const at[2])
{
    const sp_matrix *a = work->a;
    sp_program *program = work->program;
    int64_t first = a->start[at[SP_ROWS][i]], end = a->start[at[SP_ROWS][i] + 1];
    if (!make_room(work, end - first))
        return SP_NOMEM;
    work->nlower = work->nupper = 0;
    for (int64_t k = first; k < end; k++)
        if (work->pivot_of[a->index[k]] < program->block_begin[i]) {
            program->col[program->size++] = a->index[k];
        } else {
            work->x[a->index[k]] = ((const scalar *)a->value)[k];
            reach(work, i, a->index[k]);
        }
    if (!make_room(work, (int64_t)work->nlower + work->nupper))
        return SP_NOMEM;
    program->row[i].lower = program->size;
    subtract_rows(work);
    sp_idx preferred = at[SP_COLS][i], pivot = choose(work, preferred);
    if (pivot < 0)
        return SP_SINGULAR;

    /* The row that loses its column gets the one that this row has passed over. */
    at[SP_COLS][work->wanted[preferred] = work->wanted[pivot]] = preferred;
    work->pivot_of[at[SP_COLS][i] = pivot] = i;
    program->col[program->row[i].pivot = program->size++] = pivot;
    scalar reciprocal = 1 / work->x[pivot];
    for (sp_idx k = 0; k < work->nupper; k++) {
        sp_idx j = work->upper[k];
        if (j != pivot) {
            work->value[program->size] = work->x[j] * reciprocal;
            program->col[program->size++] = j;
        }
        work->x[j] = 0;
    }
    work->searched[pivot] = program->row[i + 1].begin = program->size;
    prune(work, pivot);
    bool is_too_long = program->size - program->row[i].lower > UINT16_MAX;
    return is_too_long || program->products + program->size > work->rules.most_products ? SP_TOO_LARGE
                                                                                        : SP_OK;
}

sp_status TYPED(sp_choose_pivots)(const sp_matrix *a, const double *col_scale, sp_idx *const at[2],
                                  sp_program_rules rules, sp_program *program)
{
    int64_t n = a->rows;
    sp_idx *all = sp_calloc(8 * n, sizeof *all);
    elimination work = {a, col_scale, rules, program, .x = sp_calloc(n, sizeof(scalar))};
    sp_status status = all && work.x && make_room(&work, sp_matrix_nnz(a) + 1) ? SP_OK : SP_NOMEM;
    sp_idx **arrays[] = {&work.pivot_of, &work.wanted, &work.mark,  &work.searched,
                         &work.path,     &work.next,   &work.lower, &work.upper};
    for (size_t k = 0; all && k < SP_COUNT(arrays); k++)
        *arrays[k] = all + k * n;
    for (sp_idx i = 0; !status && i < n; i++) {
        work.pivot_of[i] = FREE;
        work.wanted[at[SP_COLS][i]] = i;
    }
    for (sp_idx i = 0; !status && i < n; i++)
        status = eliminate_row(&work, i, at);
    sp_free(all);
    sp_free(work.x);
    sp_free(work.value);
    return !status && (double)program->products > rules.most_products_each * program->size ? SP_TOO_LARGE
                                                                                           : status;
}
