#include "driver/krylov/multigrid.h"

#include "base/parallel.h"
#include "driver/choose.h"
#include "driver/krylov/coarsest.h"
#include "driver/state.h"
#include "sparse/magnitude.h"

/* With fewer rows, incomplete Cholesky is done about as soon as a hierarchy is built. */
enum { WORTH_MULTIGRID = 20000 };

/* A coarsening is made afresh once a solve takes this many times the iterations of the first; or so many that
 * a coarsening costs little beside them. */
static const double OUTGROWN = 1.5, LONG_SOLVE = 50;

/* What a hierarchy of aggregates in single precision takes at its peak, for each byte of A. */
static const double PEAK_OVER_A = 2;

bool sp_multigrid_pays(const sp_solver *solver)
{
    const sp_krylov_options *options = &solver->options.krylov;
    if (options->coords || options->modes)
        return true;
    /* Incomplete Cholesky is exact on a chain. It also wins where the diagonal is heavy, and where the modes
     * are not the constants, as in plates and frames. */
    const sp_matrix *a = solver->a;
    return solver->options.method == SP_METHOD_CG && a->rows >= WORTH_MULTIGRID &&
           sp_matrix_nnz(a) > 3 * (int64_t)a->rows && sp_constant_is_smooth(a);
}

static sp_status check_finite(const sp_solver *solver, const sp_dense *values, const char *name,
                              sp_error *error)
{
    int parts = values->field == SP_COMPLEX ? 2 : 1;
    int64_t count = (int64_t)values->rows * values->cols * parts, first = count;
#pragma omp parallel for reduction(min : first) if (count > SP_PARALLEL_MIN)
    for (int64_t k = 0; k < count; k++)
        if (!isfinite(((const double *)values->value)[k]))
            first = SP_MIN(first, k);
    return first == count
               ? SP_OK
               : sp_fail(error, SP_INVALID_INPUT, "row %lld of `%s` is not finite",
                         sp_users_number(&solver->options, (sp_idx)(first / parts % values->rows)), name);
}

static sp_status check_coords(const sp_solver *solver, const sp_dense *coords, sp_error *error)
{
    sp_idx n = solver->a->rows;
    if (coords->field != SP_REAL || coords->cols < 1 || coords->cols > 3)
        return sp_fail(error, SP_INVALID_INPUT,
                       "`coords` must be real, with a column for each of 1 to 3 dimensions");
    if (n != coords->rows && (coords->rows == 0 || n < coords->rows || n % coords->rows != 0))
        return sp_fail(
            error, SP_INVALID_INPUT,
            "`coords` has %d nodes, which cannot share A's %d unknowns equally; leave out the nodes that "
            "are fixed, or give `modes` if some are fixed only in part",
            coords->rows, n);
    if (n > (int64_t)SP_LARGEST_BLOCK * coords->rows)
        return sp_fail(error, SP_INVALID_INPUT,
                       "`coords` has %d nodes for %d unknowns, but a node can have at most %d", coords->rows,
                       n, SP_LARGEST_BLOCK);
    return check_finite(solver, coords, "coords", error);
}

static sp_status check_modes(const sp_solver *solver, const sp_dense *modes, sp_error *error)
{
    if (modes->rows != solver->a->rows)
        return sp_fail(error, SP_INVALID_INPUT, "`modes` has %d rows, but A has %d", modes->rows,
                       solver->a->rows);
    if (modes->cols < 1 || modes->cols > SP_LARGEST_BLOCK)
        return sp_fail(error, SP_INVALID_INPUT, "`modes` has %d columns, but multigrid takes 1 to %d",
                       modes->cols, SP_LARGEST_BLOCK);
    if (modes->field == SP_COMPLEX && solver->a->field == SP_REAL)
        return sp_fail(error, SP_INVALID_INPUT, "`modes` is complex, but A is real");
    return check_finite(solver, modes, "modes", error);
}

static sp_status order_by_node(sp_solver *solver, sp_nodes nodes)
{
    sp_idx n = solver->a->rows;
    sp_free(solver->iteration.order);
    sp_idx *order = solver->iteration.order = nodes.by_field ? sp_alloc(n, sizeof *order) : NULL;
    solver->report.ordering = SP_ORDER_NONE;
    if (!order)
        return nodes.by_field ? SP_NOMEM : SP_OK;
#pragma omp parallel for if (n > SP_PARALLEL_MIN)
    for (sp_idx place = 0; place < n; place++)
        order[place] = sp_unknown_of(nodes, n, place / nodes.size, place % nodes.size);
    return SP_OK;
}

sp_status sp_multigrid_arrange(sp_multigrid *multigrid, sp_solver *solver, sp_error *error)
{
    const sp_dense *coords = solver->options.krylov.coords, *modes = solver->options.krylov.modes;
    if (coords && modes)
        return sp_fail(error, SP_USAGE, "give `coords` or `modes`, but not both");
    sp_status status = coords  ? check_coords(solver, coords, error)
                       : modes ? check_modes(solver, modes, error)
                               : SP_OK;
    if (status)
        return status;
    sp_nodes nodes = sp_find_nodes(solver->a, coords && coords->rows ? solver->a->rows / coords->rows : 0);
    sp_nodes before = multigrid->nodes;
    if (nodes.size != before.size || nodes.by_field != before.by_field || nodes.is_ragged != before.is_ragged)
        sp_coarsening_clear(&multigrid->coarsening);
    multigrid->nodes = nodes;
    return nodes.size > 1 ? order_by_node(solver, nodes) : SP_OK;
}

static sp_status check_diagonal(sp_solver *solver, sp_error *error)
{
    const sp_matrix *a = solver->a;
    sp_idx first = a->rows;
#pragma omp parallel for reduction(min : first) if (a->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < a->rows; i++) {
        int64_t k = sp_matrix_find(a, i, i);
        if (k < 0 || sp_magnitude(a, k) == 0)
            first = SP_MIN(first, i);
    }
    if (first == a->rows)
        return SP_OK;
    solver->report.blamed[SP_ROWS] = first;
    return sp_fail(
        error, SP_ZERO_PIVOT,
        "multigrid needs a diagonal without zeros, and row %lld has one; try `preconditioner=auto`",
        sp_users_number(&solver->options, first));
}

typedef struct {
    sp_solver *solver;
    sp_error *error;
} asker;

static sp_status require(void *context, double bytes)
{
    const asker *who = context;
    return sp_predict_memory(who->solver, bytes, "multigrid", who->error);
}

static double usual_peak(const sp_multigrid *multigrid, const sp_solver *solver)
{
    const sp_matrix *a = solver->iteration.a;
    const sp_dense *modes = solver->options.krylov.modes;
    double value = (double)sp_field_size(a->field);
    double bytes = (double)sp_matrix_nnz(a) * (value + sizeof(sp_idx)) + (double)a->rows * sizeof(int64_t);
    return PEAK_OVER_A * bytes * (multigrid->is_cautious ? 1.5 : 1) +
           (modes ? value * a->rows * modes->cols : 0);
}

static sp_status set_up(sp_multigrid *multigrid, sp_solver *solver, bool hermitian, sp_amg_result *result,
                        sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    const sp_matrix *a = iteration->a;
    multigrid->is_inherited = multigrid->coarsening.count > 0;
    multigrid->first_iterations = multigrid->is_inherited ? multigrid->first_iterations : 0;
    sp_amg_request request = {a,
                              multigrid->nodes,
                              .hermitian = hermitian,
                              .single = !multigrid->is_cautious,
                              .plain = multigrid->is_cautious && !hermitian,
                              .coarsening = &multigrid->coarsening,
                              .progress = solver->options.progress,
                              .granted = usual_peak(multigrid, solver),
                              .require = require,
                              .asker = &(asker){solver, error}};
    sp_mode_source source = {a->rows,
                             multigrid->nodes.is_ragged ? 1 : multigrid->nodes.size,
                             solver->options.krylov.coords,
                             solver->options.krylov.modes,
                             iteration->order,
                             iteration->rows.factor[1]};
    sp_status status = SP_FOR_FIELD(a->field, sp_modes_form)(&source, &request.modes);
    return status ? status : sp_amg_set_up(&request, result);
}

sp_status sp_multigrid_build(sp_multigrid *multigrid, sp_solver *solver, bool hermitian, sp_error *error)
{
    sp_hierarchy *hierarchy = &multigrid->hierarchy;
    const sp_matrix *a = solver->iteration.a;
    sp_hierarchy_free(hierarchy);
    double entries = (double)sp_matrix_nnz(a);
    sp_status status = require(&(asker){solver, error}, usual_peak(multigrid, solver));
    /* CG's diagonal has been seen to be of one sign. */
    if (!status && solver->options.method != SP_METHOD_CG)
        status = check_diagonal(solver, error);
    sp_amg_result result;
    if (status || (status = set_up(multigrid, solver, hermitian, &result, error)))
        return status;
    *hierarchy = result.hierarchy;
    bool values_follow = solver->given->keeps_zeros;
    bool has_coarsened = hierarchy->nlevels > 1 + multigrid->nodes.is_ragged;
    if (!values_follow || !has_coarsened)
        sp_coarsening_clear(&multigrid->coarsening);
    solver->report.levels = hierarchy->nlevels;
    solver->report.factor_nnz = result.entries;
    solver->report.complexity = entries > 0 ? (double)result.entries / entries : 1;
    if (hierarchy->inverse.rows > 0)
        status = SP_FOR_FIELD(a->field, sp_invert_coarsest)(&hierarchy->inverse, result.bulk, hermitian);
    return status == SP_SINGULAR
               ? sp_fail(error, SP_ZERO_PIVOT,
                         "multigrid's coarsest matrix is singular; try `preconditioner=auto`")
               : status;
}

bool sp_multigrid_reconsider(sp_multigrid *multigrid, const sp_solver *solver, sp_ending ending)
{
    if (multigrid->is_inherited) {
        sp_coarsening_clear(&multigrid->coarsening);
        return true;
    }
    /* Caution makes no cycle faster, so it is no cure for one that is merely slow on a definite matrix. */
    bool is_hopeless = ending == SP_RUN_INDEFINITE_A ||
                       (ending == SP_RUN_EXHAUSTED && solver->options.method == SP_METHOD_CG);
    if (multigrid->is_cautious || is_hopeless)
        return false;
    sp_coarsening_clear(&multigrid->coarsening);
    return multigrid->is_cautious = true;
}

void sp_multigrid_note(sp_multigrid *multigrid, int iterations)
{
    if (!multigrid->is_inherited || multigrid->first_iterations == 0)
        multigrid->first_iterations = SP_MAX(multigrid->first_iterations, iterations);
    if (iterations > fmin(OUTGROWN * multigrid->first_iterations + 2, LONG_SOLVE))
        sp_coarsening_clear(&multigrid->coarsening);
}

void sp_multigrid_release(sp_multigrid *multigrid)
{
    sp_hierarchy_free(&multigrid->hierarchy);
    if (multigrid->is_cautious)
        sp_coarsening_clear(&multigrid->coarsening);
    multigrid->is_cautious = false;
}

void sp_multigrid_free(sp_multigrid *multigrid)
{
    sp_hierarchy_free(&multigrid->hierarchy);
    sp_coarsening_clear(&multigrid->coarsening);
    *multigrid = (sp_multigrid){0};
}
