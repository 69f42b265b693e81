#include "apps/cli/system.h"

#include <math.h>

#include "apps/cli/sigbus.h"
#include "base/alloc.h"
#include "base/clock.h"
#include "base/memory.h"
#include "sparse/model.h"
#include "sparse/product.h"

enum { DEFAULT_GRID_SIDE = 100 };

static const double GOLDEN_RATIO = 1.618033988749895;

static sp_status densify(sp_rhs *b, const char *what, int64_t memory_limit, sp_error *error)
{
    if (b->dense.value)
        return SP_OK;
    double bytes = (double)b->rows * b->cols * (double)sp_field_size(b->field);
    sp_status status = sp_memory_require(bytes, 0, memory_limit, what, error);
    return status ? status : sp_rhs_densify(b);
}

static sp_status read_guess(const char *path, sp_read_options reading, sp_idx unknowns, cli_system *system,
                            sp_error *error)
{
    sp_rhs guess = {0};
    sp_status status = sp_read_guess(path, reading, unknowns, &guess, error);
    if (!status && guess.cols != system->b.cols)
        status = sp_fail(error, SP_INVALID_INPUT, "%s: x0 has %d columns, but b has %d", path, guess.cols,
                         system->b.cols);
    if (!status)
        status = densify(&guess, "the first guess", reading.memory_limit, error);
    if (status)
        sp_rhs_free(&guess);
    system->guess = guess.dense;
    return status;
}

/* What multigrid is told of A's near-null space. The driver checks that it suits A. */
static sp_status read_modes(const cli_options *options, sp_read_options reading, cli_system *system,
                            sp_error *error)
{
    sp_rhs found = {0};
    sp_status status = options->coords
                           ? sp_read_coords(options->coords, reading, &found, error)
                           : sp_read_modes(options->modes, reading, system->a.cols, &found, error);
    if (!status)
        status =
            densify(&found, options->coords ? "the coordinates" : "the modes", reading.memory_limit, error);
    if (status)
        sp_rhs_free(&found);
    *(options->coords ? &system->coords : &system->modes) = found.dense;
    return status;
}

static sp_status make_default_rhs(sp_idx equations, sp_rhs *b)
{
    sp_dense column = {0};
    sp_status status = sp_model_rhs(equations, &column);
    *b = sp_rhs_of_dense(column);
    return status;
}

/* Overwrites b with the operator's product with a rough vector, which is in the range of a singular one. With
 * a smooth vector the product would cancel, and leave little but its rounding errors. The golden ratio's
 * multiples keep any two nearby entries apart. */
static sp_status make_consistent(const sp_matrix *a, const cli_options *options, sp_rhs *b, sp_error *error)
{
    bool transposed = options->transpose || options->adjoint;
    sp_matrix transpose = {0};
    sp_dense x = {0}, product = {0};
    for (sp_idx j = 0; j < a->rows; j++)
        ((double *)b->dense.value)[j] = fmod((j + 1.0) * GOLDEN_RATIO, 1) - 0.5;
    sp_status status = transposed ? sp_matrix_transpose(a, options->adjoint, &transpose) : SP_OK;
    if (!status && !(status = sp_dense_zeros(a->rows, 1, a->field, &x)) &&
        !(status = sp_dense_zeros(a->rows, 1, a->field, &product))) {
        sp_rhs_expand(b, 0, &x);
        SP_FOR_FIELD(a->field, sp_multiply)(transposed ? &transpose : a, &x, &product);
    }
    for (size_t k = 0; !status && k < sp_dense_bytes(&product) / sizeof(double); k++)
        if (!isfinite(((const double *)product.value)[k]))
            status = sp_fail(error, SP_INVALID_INPUT, "the default b of -singular overflows; give -rhs");
    sp_rhs_free(b);
    *b = sp_rhs_of_dense(product);
    sp_dense_free(&x);
    sp_matrix_free(&transpose);
    return status;
}

/* The driver would find this out only after a factorization. */
static sp_status check_square(const sp_matrix *a, const cli_options *options, sp_error *error)
{
    const char *flag = options->schur                   ? "schur"
                       : cli_wants_inverse(options)     ? "inverse"
                       : options->logdet                ? "logdet"
                       : options->output[CLI_NULLSPACE] ? "nullspace"
                                                        : NULL;
    if (!flag || a->rows == a->cols)
        return SP_OK;
    return sp_fail(error, SP_NOT_SQUARE, "-%s needs a square matrix, but A is %d x %d", flag, a->rows,
                   a->cols);
}

static sp_status read_lists(const cli_options *options, sp_read_options reading, cli_system *system,
                            sp_error *error)
{
    const sp_matrix *a = &system->a;
    sp_status status = check_square(a, options, error);
    if (!status && options->perm)
        status = cli_read_ordering(options->perm, reading, SP_MIN(a->rows, a->cols), &system->order, error);
    if (status || !options->schur ||
        (status = cli_read_unknowns(options->schur, reading, a->rows, &system->kept, error)))
        return status;
    sp_dense s = {system->kept.count, system->kept.count, a->field, NULL};
    return sp_check_writable(options->out_format, &s, error);
}

sp_read_options cli_read_options(const cli_options *options)
{
    return (sp_read_options){.zero_based = options->base == 0,
                             .takes_triplets = options->takes_triplets,
                             .variable = options->variable,
                             .memory_limit = options->memory,
                             .mappings = cli_mappings()};
}

static sp_status read_vectors(const char *path, const cli_options *options, sp_read_options reading,
                              cli_system *system, sp_error *error)
{
    bool transposed = options->transpose || options->adjoint;
    sp_idx equations = transposed ? system->a.cols : system->a.rows;
    sp_status status = SP_OK;
    if (system->b.cols == 0)
        status = cli_wants_bundled_rhs(options)
                     ? sp_read_rhs_beside(path, reading, equations, &system->b, error)
                 : options->rhs ? sp_read_rhs(options->rhs, reading, equations, &system->b, error)
                                : make_default_rhs(equations, &system->b);
    if (!status && options->singular && !options->rhs && system->a.rows == system->a.cols)
        status = make_consistent(&system->a, options, &system->b, error);
    sp_dense x = {transposed ? system->a.rows : system->a.cols, system->b.cols,
                  SP_MAX(system->a.field, system->b.field), NULL};
    if (!status)
        status = sp_check_writable(options->out_format, &x, error);
    if (!status && system->b.cols <= SP_BLOCK_COLUMNS)
        status = densify(&system->b, "the right-hand side", options->memory, error);
    return status || !options->guess ? status : read_guess(options->guess, reading, x.rows, system, error);
}

static sp_status read_files(const char *path, const cli_options *options, cli_system *system, sp_error *error)
{
    sp_read_options reading = cli_read_options(options);
    bool transposed = options->transpose || options->adjoint, bundled = cli_wants_bundled_rhs(options);
    sp_status status = SP_OK;
    if (!system->a.start)
        status = !path     ? sp_model_laplacian(DEFAULT_GRID_SIDE, &system->a)
                 : bundled ? sp_read_bundle(path, reading, transposed, &system->a, &system->b, error)
                           : sp_read_matrix(path, reading, &system->a, error);
    reading.variable = NULL;
    if (!status && options->lower)
        status = sp_read_matrix(options->lower, reading, &system->lower, error);
    if (!status && options->upper)
        status = sp_read_matrix(options->upper, reading, &system->upper, error);
    if (!status && (options->coords || options->modes))
        status = read_modes(options, reading, system, error);
    if (!status)
        status = read_lists(options, reading, system, error);
    return status || options->info || options->schur ? status
                                                     : read_vectors(path, options, reading, system, error);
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
    sp_rhs_free(&system->b);
    sp_free(system->order.index);
    sp_free(system->kept.index);
    sp_dense_free(&system->guess);
    sp_dense_free(&system->coords);
    sp_dense_free(&system->modes);
    sp_matrix_free(&system->lower);
    sp_matrix_free(&system->upper);
    sp_matrix_free(&system->a);
    *system = (cli_system){0};
}
