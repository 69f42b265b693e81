/* Which set-up a Krylov method begins with, and which comes next when one fails.
 *
 * Each entry of ATTEMPTS is a test and an action, and the action changes the solver so that the test does not
 * hold again for the present preconditioner. CHOICES is passed through twice at most. So the search ends. */
#include "driver/krylov/setup.h"

/* ---- The preconditioners of SP_M_AUTO, in order ---- */

static bool is_automatic(const sp_solver *solver)
{
    return solver->options.krylov.preconditioner == SP_M_AUTO && !solver->options.krylov.lower;
}

static bool always(const sp_solver *solver)
{
    (void)solver;
    return true;
}

static bool takes_any(const sp_solver *solver)
{
    return !sp_fits_least_squares(solver);
}

static bool is_general(const sp_solver *solver)
{
    return takes_any(solver) && !sp_needs_symmetry(solver);
}

/* Whoever sets `fill` or `sweeps` has triangles in mind. */
static bool multigrid_pays(const sp_solver *solver)
{
    const sp_krylov_options *options = &solver->options.krylov;
    return takes_any(solver) && !options->fill && !options->sweeps && sp_multigrid_pays(solver);
}

static bool zeros_come_early(const sp_solver *solver)
{
    return is_general(solver) && sp_has_early_zeros(solver);
}

static bool scaling_pays(const sp_solver *solver)
{
    return takes_any(solver) || solver->iteration.scaling_pays;
}

typedef struct {
    bool (*suits)(const sp_solver *solver);
    sp_preconditioner kind;
    bool zeros_last;
} choice;

static const choice CHOICES[] = {
    {multigrid_pays, SP_M_AMG, false},
    {sp_needs_symmetry, SP_M_IC, false},
    {is_general, SP_M_ILU, false},
    {zeros_come_early, SP_M_ILU, true},
    {takes_any, SP_M_AMG, false},
    {is_general, SP_M_IC, false}, /* which refuses an unsymmetric A, but can shift its diagonal */
    {takes_any, SP_M_SGS, false},
    {scaling_pays, SP_M_JACOBI, false},
    {always, SP_M_NONE, false},
    {always, SP_M_JACOBI, false},
    {takes_any, SP_M_PARILU, false},
};
enum { NCHOICES = SP_COUNT(CHOICES) };

static unsigned bit_of(sp_preconditioner kind, bool zeros_last)
{
    return 1U << (2 * kind + zeros_last);
}

static unsigned present_bit(const sp_solver *solver)
{
    return bit_of(solver->report.preconditioner, solver->iteration.zeros_last);
}

/* Moves on to the next choice that is to have a turn. False if there is none. What fails LSMR's probe would
 * converge to another x than the one of least norm, and so gets no turn in a second pass. */
static bool find_choice(sp_solver *solver)
{
    sp_choosing *choosing = &solver->iteration.choosing;
    int passes = sp_fits_least_squares(solver) ? 1 : 2;
    for (; choosing->next < passes * NCHOICES; choosing->next++) {
        const choice *next = &CHOICES[choosing->next % NCHOICES];
        unsigned bit = bit_of(next->kind, next->zeros_last);
        if (choosing->next < NCHOICES ? !(choosing->tried & bit) && next->suits(solver)
                                      : choosing->doubted & bit)
            return true;
    }
    return false;
}

static void take_choice(sp_solver *solver)
{
    sp_iteration *iteration = &solver->iteration;
    const choice *taken = &CHOICES[iteration->choosing.next++ % NCHOICES];
    solver->report.preconditioner = taken->kind;
    iteration->zeros_last = taken->zeros_last;
    iteration->keeps_rows = false;
    iteration->choosing.tried |= present_bit(solver);
    iteration->choosing.doubted &= ~present_bit(solver);
    iteration->choosing.changes++;
    if (taken->kind != SP_M_AMG)
        sp_multigrid_free(&iteration->multigrid);
}

/* A choice of our own must pass its probe, unless that has already put it off. */
static sp_status complete(sp_solver *solver, sp_error *error)
{
    sp_choosing *choosing = &solver->iteration.choosing;
    sp_status status = sp_setup_complete(solver, error);
    if (status || !is_automatic(solver) || choosing->next > NCHOICES)
        return status;
    status = SP_FOR_FIELD(solver->a->field, sp_probe_setup)(solver, error);
    if (status == SP_BREAKDOWN)
        choosing->doubted |= present_bit(solver);
    sp_charge(solver, &solver->report.time.factor);
    return status;
}

static sp_status set_up(sp_solver *solver, sp_error *error)
{
    sp_status status = sp_setup_begin(solver, error);
    return status ? status : complete(solver, error);
}

/* ---- The attempts ---- */

typedef struct {
    sp_status status;
    sp_ending ending;  /* under SP_NOT_CONVERGED */
    bool was_foreseen; /* SP_NOMEM comes from a prediction, rather than from an allocation */
} setback;

static bool is_pivot(setback failure)
{
    return failure.status == SP_ZERO_PIVOT || failure.status == SP_NOT_DEFINITE;
}

/* Whether the preconditioner may be all that is wrong. A fill that does not fit is the user's to lower. */
static bool blames_choice(const sp_solver *solver, setback failure)
{
    if (failure.status == SP_NOMEM)
        return failure.was_foreseen && !solver->options.krylov.fill;
    return is_pivot(failure) || failure.status == SP_NOT_SYMMETRIC || failure.status == SP_BREAKDOWN ||
           (failure.status == SP_NOT_CONVERGED && !solver->iteration.auxiliary);
}

static bool gpu_failed(sp_solver *solver, setback failure)
{
    const sp_space *space = solver->iteration.space;
    return failure.status == SP_DEVICE_ERROR && space && space->status && sp_may_leave_gpu(solver);
}

static sp_status try_without_gpu(sp_solver *solver, sp_error *error)
{
    sp_note_fallback(solver, solver->iteration.space->error.message);
    solver->report.gpu_failed = true;
    return sp_setup_move(solver, error);
}

static bool double_helps(sp_solver *solver, setback failure)
{
    return solver->iteration.single && solver->options.precision == SP_MIXED && solver->iteration.space &&
           (failure.status == SP_NOT_CONVERGED || is_pivot(failure));
}

static sp_status try_double(sp_solver *solver, sp_error *error)
{
    solver->iteration.single = false;
    solver->report.precision = SP_DOUBLE;
    return sp_setup_move(solver, error);
}

static bool hierarchy_helps(sp_solver *solver, setback failure)
{
    return failure.status == SP_NOT_CONVERGED && solver->report.preconditioner == SP_M_AMG &&
           sp_multigrid_reconsider(&solver->iteration.multigrid, solver, failure.ending);
}

/* Scaling the rows changes the norm that GMRES and BiCGStab go by, for the worse if it was the columns that
 * were uneven. A symmetric scaling has no such side to mistake. */
static bool given_rows_help(sp_solver *solver, setback failure)
{
    const sp_row_sizes *rows = &solver->iteration.rows;
    return failure.status == SP_NOT_CONVERGED && is_general(solver) && rows->factor[0] && !rows->factor[1];
}

static sp_status try_given_rows(sp_solver *solver, sp_error *error)
{
    solver->iteration.keeps_rows = true;
    sp_iteration_drop_space(&solver->iteration);
    sp_multigrid_free(&solver->iteration.multigrid);
    sp_status status = sp_setup_begin(solver, error);
    return status ? status : sp_setup_complete(solver, error);
}

static bool choice_helps(sp_solver *solver, setback failure)
{
    if (!is_automatic(solver) || !blames_choice(solver, failure) || !find_choice(solver))
        return false;
    if (!solver->report.given_up_for) {
        solver->report.given_up = solver->report.preconditioner;
        solver->report.given_up_for = failure.status;
    }
    return true;
}

static sp_status begin_choice(sp_solver *solver, sp_error *error)
{
    sp_iteration_drop_space(&solver->iteration);
    take_choice(solver);
    return sp_setup_begin(solver, error);
}

static sp_status try_choice(sp_solver *solver, sp_error *error)
{
    sp_status status = begin_choice(solver, error);
    return status ? status : complete(solver, error);
}

static const struct {
    bool (*helps)(sp_solver *solver, setback failure);
    sp_status (*prepare)(sp_solver *solver, sp_error *error);
} ATTEMPTS[] = {
    {gpu_failed, try_without_gpu},     {double_helps, try_double}, {hierarchy_helps, sp_setup_complete},
    {given_rows_help, try_given_rows}, {choice_helps, try_choice},
};

static setback setback_of(sp_status status, const sp_error *error)
{
    return (setback){status, .was_foreseen = error->message[0] != '\0'};
}

static void forget_failure(sp_solver *solver, sp_error *error)
{
    error->message[0] = '\0';
    solver->report.blamed[SP_ROWS] = solver->report.blamed[SP_COLS] = -1;
}

sp_status sp_iteration_retry(sp_solver *solver, sp_status failure, sp_ending ending, sp_error *error)
{
    setback latest = setback_of(failure, error);
    latest.ending = ending;
    sp_error first = *error;
    for (size_t k = 0; latest.status && k < SP_COUNT(ATTEMPTS);)
        if (ATTEMPTS[k].helps(solver, latest)) {
            forget_failure(solver, error);
            latest = setback_of(ATTEMPTS[k].prepare(solver, error), error);
            k = 0;
        } else {
            k++;
        }
    if (!is_automatic(solver) || !blames_choice(solver, latest))
        return latest.status;
    forget_failure(solver, error); /* of a preconditioner that nobody asked for */
    *error = first;
    return failure;
}

void sp_iteration_reopen(sp_solver *solver)
{
    sp_choosing *choosing = &solver->iteration.choosing;
    *choosing = (sp_choosing){.tried = present_bit(solver), .changes = choosing->changes};
}

static void choose_first(sp_solver *solver)
{
    sp_choosing *choosing = &solver->iteration.choosing;
    *choosing = (sp_choosing){.changes = choosing->changes};
    if (solver->options.krylov.lower)
        solver->report.preconditioner = SP_M_GIVEN;
    if (is_automatic(solver) && find_choice(solver))
        take_choice(solver);
}

sp_status sp_iteration_start_over(sp_solver *solver, sp_error *error)
{
    sp_iteration_drop_space(&solver->iteration);
    choose_first(solver);
    sp_status status = set_up(solver, error);
    return status ? sp_iteration_retry(solver, status, SP_RUN_BROKE_DOWN, error) : SP_OK;
}

sp_status sp_iteration_analyse(sp_solver *solver, sp_error *error)
{
    sp_iteration *iteration = &solver->iteration;
    const sp_options *options = &solver->options;
    iteration->method = sp_recurrence_of(options->method, options->krylov.restart, solver->a->cols);
    /* Rounding A tilts its range, and no later round could take x back to the least norm. */
    if (sp_fits_least_squares(solver) && options->precision == SP_MIXED)
        solver->report.precision = SP_DOUBLE;
    iteration->single = solver->report.precision != SP_DOUBLE;
    iteration->columns = SP_MAX(iteration->columns, sp_blocks_width(solver, options->expected));
    sp_status status = sp_iteration_admit(solver, error);
    if (!status) {
        choose_first(solver);
        status = sp_setup_begin(solver, error);
        while (status && choice_helps(solver, setback_of(status, error))) {
            forget_failure(solver, error);
            status = begin_choice(solver, error);
        }
    }
    sp_charge(solver, &solver->report.time.analyse);
    return status;
}

sp_status sp_iteration_factor(sp_solver *solver, sp_error *error)
{
    sp_status status = complete(solver, error);
    return status ? sp_iteration_retry(solver, status, SP_RUN_BROKE_DOWN, error) : SP_OK;
}
