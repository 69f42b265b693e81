#include "apps/cli/warm_up.h"

#include "io/formats/libmatio.h"
#include "io/names.h"
#include "sparse/model.h"

enum { GRID_SIDE = 8 };

/* The first use of a kernel loads it, from the disk or onto the GPU. */
static void rehearse(const cli_run *run, cli_job job, sp_backend backend, const sp_matrix *a,
                     const sp_dense *b)
{
    sp_context context = {.gpu = backend == SP_BACKEND_GPU ? run->gpu : NULL, .is_guest = true};
    sp_options options = {job.method, .backend = backend, .precision = job.precision,
                          .krylov.preconditioner =
                              cli_preconditioner_meant(run->options, job.preconditioner)};
    sp_solver *solver = sp_solver_create(&context, a, &options);
    sp_error error = {0};
    sp_dense x = {0};
    if (solver && !sp_solver_analyse(solver, &error) && !sp_solver_factor(solver, &error))
        sp_solver_solve(solver, b, &x, &error);
    sp_dense_free(&x);
    sp_solver_free(solver);
}

void cli_warm_up(cli_run *run)
{
    const cli_options *options = run->options;
    const char *path = run->job.input->path;
    if (path && sp_name_matches("*.mat" SP_PACKED, path))
        sp_matio_load(&(sp_error){0});
    if (cli_run_start_machinery(run) || options->info)
        return;
    bool has_gpu = run->gpu && sp_gpu_wait(run->gpu, &(sp_gpu_info){0}, &(sp_error){0}) == SP_OK;
    sp_matrix a = {0};
    sp_dense b = {0};
    bool is_ready = !options->analyse && !sp_model_laplacian(GRID_SIDE, &a) && !sp_model_rhs(a.rows, &b);
    for (int choice = 0; is_ready && choice < cli_choice_count(options); choice++) {
        cli_job job = cli_job_of(options, NULL, choice);
        if ((int)job.ordering != options->orderings.value[0])
            continue;
        rehearse(run, job, SP_BACKEND_CPU, &a, &b);
        if (has_gpu)
            rehearse(run, job, SP_BACKEND_GPU, &a, &b);
    }
    sp_matrix_free(&a);
    sp_dense_free(&b);
}
