#include "cli/system.h"

#include "base/clock.h"
#include "cli/sigbus.h"
#include "io/read.h"
#include "sparse/model.h"

enum { DEFAULT_GRID_SIDE = 100 };

static sp_status read_guess(const char *path, sp_read_options reading, cli_system *system, sp_error *error)
{
    sp_status status = sp_read_dense(path, reading, system->b.rows, &system->guess, error);
    if (status || system->guess.cols == system->b.cols)
        return status;
    return sp_fail(error, SP_INVALID_INPUT, "%s: x0 has %d columns, but b has %d", path, system->guess.cols,
                   system->b.cols);
}

static sp_status read_files(const char *path, const cli_options *options, cli_system *system, sp_error *error)
{
    sp_read_options reading = {
        .zero_based = options->base == 0, .memory_limit = options->memory, .mappings = cli_mappings()};
    bool transposed = options->transpose || options->adjoint, bundled = cli_wants_bundled_rhs(options);
    sp_status status = SP_OK;
    if (!system->a.start)
        status = !path     ? sp_model_laplacian(DEFAULT_GRID_SIDE, &system->a)
                 : bundled ? sp_read_bundle(path, reading, transposed, &system->a, &system->b, error)
                           : sp_read_matrix(path, reading, &system->a, error);
    if (!status && options->lower)
        status = sp_read_matrix(options->lower, reading, &system->lower, error);
    if (!status && options->upper)
        status = sp_read_matrix(options->upper, reading, &system->upper, error);
    if (status || options->analyse || options->info)
        return status;
    sp_idx equations = transposed ? system->a.cols : system->a.rows;
    if (!system->b.value)
        status = bundled        ? sp_read_rhs_beside(path, reading, equations, &system->b, error)
                 : options->rhs ? sp_read_dense(options->rhs, reading, equations, &system->b, error)
                                : sp_model_rhs(equations, &system->b);
    return status || !options->guess ? status : read_guess(options->guess, reading, system, error);
}

sp_status cli_system_read(const cli_input *input, const cli_options *options, cli_system *system,
                          sp_error *error)
{
    if (input->is_barren)
        return sp_fail(error, SP_UNREADABLE,
                       "%s: no file in this folder is named as a matrix is, such as A.mtx, A.rb or A.tar.gz",
                       input->path);
    double started = sp_now();
    sp_status status = read_files(input->path, options, system, error);
    system->seconds = sp_now() - started;
    system->source = status ? NULL : input;
    return status;
}

void cli_system_free(cli_system *system)
{
    sp_dense_free(&system->b);
    sp_dense_free(&system->guess);
    sp_matrix_free(&system->lower);
    sp_matrix_free(&system->upper);
    sp_matrix_free(&system->a);
    *system = (cli_system){0};
}
