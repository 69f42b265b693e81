#include "apps/cli/run.h"

#include <math.h>
#include <omp.h>

#include "apps/cli/conflicts.h"
#include "apps/cli/factors.h"
#include "apps/cli/picture.h"
#include "apps/cli/process.h"
#include "apps/cli/wording.h"
#include "apps/plot/canvas.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/parallel.h"
#include "io/formats/mmio.h"
#include "sparse/ranks.h"

static void free_solution(cli_run *run)
{
    if (!run->condensation)
        sp_solver_free(run->solver);
    sp_condensation_free(run->condensation);
    cli_solution_free(&run->solution);
    cli_answers_free(&run->answers);
    run->solver = NULL;
    run->condensation = NULL;
    run->splitting = 0;
}

static void free_job(cli_run *run)
{
    free_solution(run);
    for (size_t k = 0; k < SP_COUNT(run->dropped); k++) {
        sp_free(run->dropped[k].index);
        run->dropped[k] = (cli_unknowns){0};
    }
}

void cli_run_assign(cli_run *run, cli_job job)
{
    free_job(run);
    if (run->system.source != job.input)
        cli_system_free(&run->system);
    if (run->has_threads)
        sp_memory_restart_peak();
    run->stale_peak = run->has_threads ? sp_memory_peak() : 0;
    run->early_peak = 0;
    if (run->gpu)
        sp_gpu_restart_peak(run->gpu);
    run->job = job;
    cli_attempt untried = {.report = {.method = job.method,
                                      .ordering = job.ordering,
                                      .factor_nnz = -1,
                                      .rank = -1,
                                      .iterations = -1,
                                      .forward_error = NAN,
                                      .residual_2norm = NAN,
                                      .cond = NAN}};
    *run->result = (cli_result){.attempt = {untried, untried}, .threads = omp_get_max_threads()};
}

sp_status cli_run_start_machinery(cli_run *run)
{
    const cli_options *options = run->options;
    /* The threads come first, or the GPU's start could take the room that was found for them. */
    sp_status status = run->has_threads ? SP_OK : cli_start_threads(options->threads, &run->result->error);
    run->has_threads = !status;
    run->result->threads = omp_get_max_threads();
    bool wants_gpu = !status && !options->info && options->backend != SP_BACKEND_CPU;
    if (wants_gpu && !run->gpu && !(run->gpu = sp_gpu_start(options->device)))
        return SP_NOMEM;
    if (wants_gpu)
        sp_gpu_limit_memory(run->gpu, options->gpu_memory);
    return status || !options->output[CLI_PLOT] ? status : sp_canvas_load(&run->result->error);
}

/* The thread that starts the GPU needs a processor. The solver takes it back once it has ordered A. */
static void make_way_for_gpu(const cli_run *run)
{
    if (run->gpu && sp_gpu_is_starting(run->gpu))
        sp_lend_processor();
    else
        sp_reclaim_processor();
}

void cli_run_note_size(const cli_run *run)
{
    const sp_matrix *a = &run->system.a;
    cli_result *result = run->result;
    result->rows = a->rows;
    result->cols = a->cols;
    result->nnz = sp_ranks_nnz(a);
    result->field = a->field;
    result->was_read = true;
}

/* Every run on a system is charged its reading, so that their totals compare. */
static sp_status read_system(cli_run *run)
{
    cli_result *result = run->result;
    cli_system *system = &run->system;
    sp_status status =
        system->source ? SP_OK : cli_system_read(run->job.input, run->options, system, &result->error);
    result->attempt[0].read += system->seconds;
    if (system->a.start)
        cli_run_note_size(run);
    for (int k = 0; !status && run->precedents && k < cli_choice_count(run->options); k++)
        sp_precedent_forget_unless_like(&run->precedents[k], &system->a);
    return status;
}

bool cli_run_forget_precedents(const cli_run *run)
{
    bool any = false;
    for (int k = 0; run->precedents && k < cli_choice_count(run->options); k++) {
        any |= run->precedents[k].analysis != NULL;
        sp_precedent_forget(&run->precedents[k]);
    }
    return any;
}

static sp_krylov_options krylov_options(const cli_run *run)
{
    const cli_options *options = run->options;
    const cli_system *system = &run->system;
    sp_krylov_options own = {run->job.preconditioner,
                             .tolerance = options->tolerance,
                             .most_iterations = options->most_iterations,
                             .restart = options->restart,
                             .guess = options->guess ? &system->guess : NULL,
                             .format = options->format};
    if (run->job.method == SP_METHOD_LSMR)
        return own;
    sp_preconditioner kind = cli_preconditioner_meant(options, own.preconditioner);
    own.lower = options->lower ? &system->lower : NULL;
    own.upper = options->upper ? &system->upper : NULL;
    own.fill = 1 << kind & CLI_WITH_FILL ? options->fill : 0;
    own.sweeps = 1 << kind & CLI_WITH_TRIANGLES ? options->sweeps : 0;
    own.coords = kind == SP_M_AMG && options->coords ? &system->coords : NULL;
    own.modes = kind == SP_M_AMG && options->modes ? &system->modes : NULL;
    return own;
}

/* Of a list of methods, each takes the flags that have a meaning for it. */
sp_options cli_solver_options(const cli_run *run, sp_backend backend)
{
    const cli_options *options = run->options;
    const sp_rhs *b = &run->system.b;
    bool iterates = sp_method_iterates(run->job.method);
    bool has_precedent = run->precedents && !run->result->last && !options->schur;
    return (sp_options){
        .method = run->job.method,
        .ordering = run->job.method == SP_METHOD_TRI || run->job.method == SP_METHOD_LSMR ? SP_ORDER_AUTO
                                                                                          : run->job.ordering,
        .order = run->system.order.index,
        .operation = options->adjoint     ? SP_ADJOINT
                     : options->transpose ? SP_TRANSPOSE
                                          : SP_PLAIN,
        .backend = backend,
        .precision = run->job.precision,
        .expected = {b->cols, b->field, b->cols > SP_BLOCK_COLUMNS ? SP_BLOCK_COLUMNS : 0},
        .digits = options->digits == CLI_NOT_GIVEN ? SP_USUAL_DIGITS
                  : options->digits                ? options->digits
                                                   : SP_ANY_DIGITS,
        .force = options->force,
        .singular = options->singular,
        .wanted = cli_wanted_queries(options),
        .estimate_cond = options->cond && !iterates,
        .reports_inertia = true,
        .zero_based = options->base == 0,
        .krylov = iterates ? krylov_options(run) : (sp_krylov_options){0},
        .precedent = has_precedent ? &run->precedents[run->job.choice] : NULL,
        .progress = run->progress,
    };
}

/* After every step, for the next one may never return. */
static sp_status note(const cli_run *run, sp_status status)
{
    sp_report *report = &run->result->attempt[run->result->last].report;
    *report = *sp_solver_report(run->solver);
    report->time.analyse += run->splitting;
    report->host_bytes_needed = SP_MAX(report->host_bytes_needed, run->early_peak);
    return status;
}

/* The solver predicts only what is to come, but the peak may lie in reading or in the analysis. A cluster's
 * engine reports that itself, for all ranks. */
static sp_status analyse(cli_run *run, sp_error *error)
{
    sp_status status = sp_solver_analyse(run->solver, error);
    int64_t peak = sp_memory_peak();
    run->early_peak = peak > run->stale_peak && !cli_this.is_cluster ? peak : 0;
    return status ? status : sp_memory_admit(run->early_peak, run->options->memory, "the analysis", error);
}

static sp_status create_solver(cli_run *run, const sp_options *wanted, sp_error *error)
{
    const cli_system *system = &run->system;
    sp_context context = {.gpu = wanted->backend == SP_BACKEND_CPU ? NULL : run->gpu,
                          .memory_limit = run->options->memory};
    if (!run->options->schur)
        return (run->solver = sp_solver_create(&context, &system->a, wanted)) ? SP_OK : SP_NOMEM;
    double started = sp_now();
    sp_status status = sp_condensation_create(&context, &system->a, wanted, system->kept.index,
                                              system->kept.count, &run->condensation, error);
    run->splitting = sp_now() - started;
    run->solver = status ? NULL : sp_condensation_solver(run->condensation);
    return status;
}

sp_status cli_run_factor(cli_run *run, const sp_options *wanted)
{
    sp_error *error = &run->result->error;
    sp_status status = create_solver(run, wanted, error);
    if (!status)
        status = note(run, analyse(run, error));
    if (!status && !run->options->analyse)
        status = note(run, sp_solver_factor(run->solver, error));
    if (status == SP_INVALID_INPUT)
        cli_name_all_flags(error);
    return status;
}

sp_status cli_run_solve(cli_run *run)
{
    cli_solution *solution = &run->solution;
    sp_error *error = &run->result->error;
    sp_status status = solution->columns.shape.block
                           ? sp_solver_solve_blocks(run->solver, &solution->columns, error)
                           : sp_solver_solve(run->solver, &solution->b->dense, solution->leading, error);
    run->result->attempt[run->result->last].write = solution->seconds;
    return note(run, status);
}

static sp_status list_dropped(cli_run *run)
{
    const sp_report *report = sp_solver_report(run->solver);
    if (report->rank < 0 || !report->checked)
        return SP_OK;
    cli_unknowns *dropped = &run->dropped[run->result->last];
    dropped->count = sp_solver_dropped(run->solver, NULL, 0);
    if (!(dropped->index = sp_alloc(dropped->count, sizeof *dropped->index)))
        return SP_NOMEM;
    sp_solver_dropped(run->solver, dropped->index, dropped->count);
    return SP_OK;
}

/* If a query fails the run does, and then only -force hands x over. */
static sp_status solve_and_ask(cli_run *run)
{
    sp_status solved = cli_run_solve(run), status = list_dropped(run);
    if (!solved && !status)
        status = note(run, cli_answers_ask(&run->answers, run->solver, run->options, &run->result->error));
    if (status && !run->options->force)
        cli_solution_free(&run->solution);
    return solved ? solved : status;
}

static sp_status solve_on(cli_run *run, sp_backend backend)
{
    sp_options wanted = cli_solver_options(run, backend);
    sp_status status = cli_run_factor(run, &wanted);
    if (status || run->options->analyse)
        return status;
    if (run->condensation)
        return note(run, cli_answers_condense(&run->answers, run->condensation, &run->system, run->options,
                                              &run->result->error));
    bool is_written = run->options->backend != CLI_BACKEND_BOTH || backend == SP_BACKEND_GPU;
    run->solution =
        cli_solution_open(&run->system.b, wanted.expected, is_written ? run->outputs.file[CLI_OUT] : NULL);
    return solve_and_ask(run);
}

static sp_status solve_on_both(cli_run *run)
{
    /* A missing GPU must not come to light only after the CPU's work. */
    double started = sp_now();
    sp_gpu_info info;
    sp_status status = sp_gpu_wait(run->gpu, &info, &run->result->error);
    double waited = sp_now() - started;
    if (!status)
        status = solve_on(run, SP_BACKEND_CPU);
    run->result->attempt[0].report.time.init += waited;
    if (status)
        return status;
    free_solution(run);
    run->result->last = 1;
    return solve_on(run, SP_BACKEND_GPU);
}

static sp_status describe(const cli_run *run)
{
    sp_progress_begin(run->progress, "analysing", 0);
    sp_status status = sp_describe(&run->system.a, &run->result->description);
    return status ? status : sp_usual_method(&run->system.a, &run->result->usual_method);
}

static sp_status examine(cli_run *run)
{
    const cli_options *options = run->options;
    if (options->info)
        return describe(run);
    return options->backend == CLI_BACKEND_BOTH ? solve_on_both(run) : solve_on(run, options->backend);
}

static sp_status write_outputs(cli_run *run)
{
    cli_result *result = run->result;
    sp_output *const *file = run->outputs.file;
    double started = sp_now();
    sp_progress_begin(run->progress, "writing", 0);
    sp_status status =
        file[CLI_SAVE] ? sp_mm_write_matrix(file[CLI_SAVE], &run->system.a, &result->error) : SP_OK;
    if (!status && file[CLI_PLOT])
        status = cli_write_picture(file[CLI_PLOT], run, &result->error);
    if (!status && file[CLI_COL_ORDER])
        status =
            cli_write_factors(&run->outputs, &run->answers.factors, sp_solver_operator(run->solver), result);
    if (!status && file[CLI_NULLSPACE])
        status = cli_write_null_space(file[CLI_NULLSPACE], run->options->nullspace_format, run->solver,
                                      &result->error);
    if (!status && file[CLI_OUT])
        status = cli_answers_replace_x(&run->answers)
                     ? cli_answers_write(&run->answers, file[CLI_OUT], run->options, &result->error)
                     : cli_solution_write(&run->solution, run->options->out_format, &result->error);
    result->attempt[result->last].write += sp_now() - started;
    return status;
}

/* The history of a Krylov method is most wanted where it has not converged. */
static bool has_history(const cli_run *run, sp_status failure)
{
    bool is_cut_short = failure == SP_NOMEM || failure == SP_DEVICE_ERROR;
    return !is_cut_short && run->solver && sp_solver_history(run->solver)->count > 0;
}

static void forgo(cli_run *run, int kind)
{
    cli_outputs_drop(&run->outputs, kind);
    run->result->path[kind][0] = '\0';
}

sp_status cli_run_write(cli_run *run, sp_status solved)
{
    cli_result *result = run->result;
    if (solved && !cli_run_has_x(run)) {
        if (!has_history(run, solved))
            return solved;
        forgo(run, CLI_OUT);
        forgo(run, CLI_SAVE);
    }
    if (solved && solved != SP_INCONSISTENT) /* which is the fault of b alone */
        forgo(run, CLI_NULLSPACE);
    if (solved)
        forgo(run, CLI_FACTORS);
    result->is_salvaged = solved != SP_OK;
    sp_status status = write_outputs(run);
    result->is_salvaged &= !status;
    return status ? status : solved;
}

sp_status cli_run_execute(cli_run *run)
{
    /* First, so that a mistake in an output's path costs no time. */
    sp_status status = cli_outputs_open(&run->outputs, run->options, run->job, run->result);
    double started = sp_now();
    if (!status)
        status = cli_run_start_machinery(run);
    run->result->attempt[0].read = sp_now() - started;
    make_way_for_gpu(run);
    if (!status)
        status = read_system(run);
    make_way_for_gpu(run);
    if (!status)
        status = examine(run);
    sp_reclaim_processor();
    status = cli_run_write(run, status);
    run->result->peak_host_bytes = sp_memory_peak();
    return status;
}

void cli_run_free(cli_run *run)
{
    free_job(run);
    cli_system_free(&run->system);
    cli_run_forget_precedents(run);
    sp_free(run->precedents);
    sp_gpu_free(run->gpu);
    cli_outputs_free(&run->outputs);
    *run = (cli_run){0};
}
