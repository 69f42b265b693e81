#include "mpi/run.h"

#include <omp.h>
#include <string.h>

#include "base/alloc.h"
#include "base/memory.h"
#include "cli/sigbus.h"
#include "mpi/engine.h"
#include "mpi/ranks.h"
#include "mpi/read.h"
#include "mpi/room.h"
#include "mpi/scratch.h"
#include "mpi/threads.h"

/* Only the root holds all of B and X. The others see this many columns at a time. */
enum { BLOCK = 16 };

static char *column(const sp_dense *x, sp_idx j)
{
    return (char *)x->value + (size_t)j * x->rows * sp_field_size(x->field);
}

static int64_t bytes_of(const sp_dense *x)
{
    return (int64_t)x->rows * x->cols * (int64_t)sp_field_size(x->field);
}

/* The solver's own figures are those of its latest block. */
static void keep_worst(sp_report *report, const sp_report *latest, bool is_first)
{
    sp_report earlier = *report;
    *report = *latest;
    if (is_first)
        return;
    report->backward_error = SP_MAX(report->backward_error, earlier.backward_error);
    report->forward_error = fmax(report->forward_error, earlier.forward_error);
    report->refinement_steps = SP_MAX(report->refinement_steps, earlier.refinement_steps);
    if (sp_norms_ratio(earlier.norms) >= sp_norms_ratio(report->norms))
        report->norms = earlier.norms;
}

static sp_status solve_block(cli_run *run, sp_dense shape, sp_idx first, sp_idx width, sp_error *error)
{
    sp_dense b = {0}, x = {0};
    sp_status status = sp_dense_zeros(shape.rows, SP_MIN(shape.cols - first, width), shape.field, &b);
    if (!status && cluster_is_root())
        memcpy(b.value, column(&run->system.b, first), (size_t)bytes_of(&b));
    if (!status)
        status = cluster_broadcast(b.value, bytes_of(&b), error);
    if (!status)
        status = sp_solver_solve(run->solver, &b, &x, error);
    keep_worst(&run->result->attempt->report, sp_solver_report(run->solver), first == 0);
    if (x.value && cluster_is_root())
        memcpy(column(&run->x, first), x.value, (size_t)bytes_of(&x));
    sp_dense_free(&b);
    sp_dense_free(&x);
    return status;
}

/* Written to at once, so that the factorization's check sees its memory as taken. */
static sp_status make_room_for_x(cli_run *run, sp_error *error)
{
    const sp_dense *b = &run->system.b;
    sp_dense x = {b->rows, b->cols, run->system.a.field == SP_COMPLEX ? SP_COMPLEX : b->field, NULL};
    sp_status status = cluster_require_memory((double)bytes_of(&x), run->options->memory, "the solution",
                                              "give fewer right-hand sides", error);
    if (status || !b->value)
        return status;
    if (!(x.value = sp_alloc(bytes_of(&x), 1)))
        return SP_NOMEM;
    memset(x.value, 0xFF, (size_t)bytes_of(&x));
    run->x = x;
    return SP_OK;
}

static sp_status solve(cli_run *run, sp_engine *engine, sp_error *error)
{
    sp_options wanted = cli_solver_options(run, SP_BACKEND_CPU);
    wanted.engine = engine;
    sp_status status = make_room_for_x(run, error);
    if (!status)
        status = cli_run_factor(run, &wanted);
    if (status || run->options->analyse)
        return status;
    sp_dense shape = run->system.b;
    status = cluster_broadcast(&shape, sizeof shape, error);
    sp_idx width = wanted.force ? shape.cols : BLOCK; /* no block can follow one that has failed */
    for (int64_t first = 0; !status && first < shape.cols; first += width)
        status = solve_block(run, shape, (sp_idx)first, width, error);
    return status;
}

static sp_status prepare(cli_run *run, const char **scratch, sp_error *error)
{
    const cli_options *options = run->options;
    cli_handle_sigbus();
    sp_status status =
        cluster_is_root() ? cli_outputs_open(&run->outputs, options, run->job, run->result) : SP_OK;
    if (!status && options->scratch)
        status = cluster_scratch_make(options->scratch, scratch, error);
    if (!status)
        status = cluster_start_threads(options->threads, error);
    run->result->threads = omp_get_max_threads();
    return cluster_agree(status, error);
}

sp_status cluster_run_execute(cli_run *run)
{
    cli_result *result = run->result;
    sp_error *error = &result->error;
    const char *scratch = NULL;
    sp_status status = prepare(run, &scratch, error);
    if (!status)
        status = cluster_read(run->options, &run->system, error);
    result->attempt->read = run->system.seconds;
    if (!status) {
        cli_run_note_size(run);
        cluster_engine engine = cluster_engine_open(run->options, scratch, &result->cluster);
        status = cluster_agree(solve(run, &engine.calls, error), error);
        cluster_engine_close(&engine);
    }
    cluster_scratch_remove();
    result->peak_host_bytes = (int64_t)cluster_max((double)sp_memory_peak());
    sp_report *report = &result->attempt->report;
    report->checked &= !status || run->options->force;
    if (!report->checked)
        sp_dense_free(&run->x);
    return cluster_is_root() ? cli_run_write(run, status) : status;
}
