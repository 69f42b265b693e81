#include "apps/cli/conflicts.h"

#include "apps/cli/job.h"
#include "driver/queries.h"
#include "io/names.h"

/* With a list of methods or preconditioners, a flag needs a meaning for one of them only. */

enum { NATURAL_ORDERINGS = 1 << SP_ORDER_AUTO | 1 << SP_ORDER_NONE };

static bool reorders(const cli_options *o)
{
    return cli_set_of(&o->orderings) & ~NATURAL_ORDERINGS;
}

/* These three return the reason, or NULL. */

static const char *general_conflict(const cli_options *o)
{
    if (cli_this.is_cluster && o->files.count && (o->files.count > 1 || cli_is_folder(o->files.path[0])))
        return "give one matrix; only spsolve runs batches";
    if (o->json && o->csv)
        return "give -json or -csv, not both";
    if (o->transpose && o->adjoint)
        return "give -transpose or -adjoint, not both";
    if (o->info && o->analyse)
        return "give -info or -analyse, not both";
    if (o->info && (o->output[CLI_OUT] || o->rhs || o->cond || o->guess))
        return "-info solves nothing, so -out, -rhs, -x0 and -cond have no meaning with it";
    if ((o->info || o->analyse) && (o->force || o->digits != CLI_NOT_GIVEN))
        return "-digits and -force have no meaning with -info or -analyse, which solve nothing";
    if (o->out_format != CLI_NOT_GIVEN && !o->output[CLI_OUT] && !o->output[CLI_NULLSPACE])
        return "-out-format has no meaning without -out";
    if (o->profile && (o->info || cli_choice_count(o) == 1))
        return "-profile compares runs, so it needs a list such as -P=symamd,nd, and no -info";
    if (cli_wants_bundled_rhs(o) && !o->files.count)
        return "-rhs=bundled needs a matrix's file";
    if (cli_set_of(&o->methods) == 1 << SP_METHOD_TRI && reorders(o))
        return "-P has no meaning for -R=tri, which does not reorder";
    if (o->backend == SP_BACKEND_CPU && o->device != CLI_NOT_GIVEN)
        return "-device has no meaning for -backend=cpu";
    if (o->backend == SP_BACKEND_CPU && o->gpu_memory)
        return "-gpu-memory has no meaning for -backend=cpu";
    if (cli_standard_inputs(o) > 1)
        return "two files cannot both be standard input";
    if (cli_standard_outputs(o) > 1)
        return "two files cannot both be standard output";
    return NULL;
}

/* Whether LSMR is the only Krylov method, and is asked for more than a scaling. */
static bool overtaxes_lsmr(const cli_options *o)
{
    enum { SCALINGS = 1 << SP_M_AUTO | 1 << SP_M_NONE | 1 << SP_M_JACOBI };
    int methods = cli_set_of(&o->methods);
    return (methods & CLI_KRYLOV_METHODS) == 1 << SP_METHOD_LSMR &&
           (cli_set_of(&o->preconditioners) & ~SCALINGS || o->lower || o->coords || o->modes ||
            o->fill != CLI_NOT_GIVEN || o->sweeps || (methods == 1 << SP_METHOD_LSMR && reorders(o)));
}

static const char *krylov_conflict(const cli_options *o)
{
    int asked = cli_set_of(&o->preconditioners), preconditioners = 0;
    for (int k = 0; k < o->preconditioners.count; k++)
        preconditioners |= 1 << cli_preconditioner_meant(o, o->preconditioners.value[k]);
    if (o->cond && !(cli_set_of(&o->methods) & ~CLI_KRYLOV_METHODS))
        return "-cond has no meaning for a Krylov method: it needs a factorization";
    if (o->digits != CLI_NOT_GIVEN && !(cli_set_of(&o->methods) & ~CLI_KRYLOV_METHODS))
        return "-digits has no meaning for a Krylov method, whose promise is -tol";
    if (o->restart && !(cli_set_of(&o->methods) & 1 << SP_METHOD_GMRES))
        return "-restart has no meaning except for -R=gmres";
    if (overtaxes_lsmr(o))
        return "-R=lsmr takes only -M=none or jacobi, and no -P, -fill, -sweeps, -lower, -coords or -modes";
    if (o->upper && !o->lower)
        return "-upper needs -lower";
    if (o->lower && asked != 1 << SP_M_AUTO)
        return "give -M or -lower, not both";
    if (o->lower && reorders(o))
        return "-P has no meaning with -lower, whose factors fix the order";
    if (o->coords && o->modes)
        return "give -coords or -modes, not both";
    if ((o->coords || o->modes) && (!(preconditioners & 1 << SP_M_AMG) || o->lower))
        return "-coords and -modes have no meaning except for -M=amg";
    if (o->fill != CLI_NOT_GIVEN && (!(preconditioners & CLI_WITH_FILL) || o->lower))
        return "-fill has no meaning except for -M=ic, ilu and parilu";
    if (o->sweeps && !(preconditioners & CLI_WITH_TRIANGLES))
        return "-sweeps has no meaning for -M=none, jacobi or amg, which have no triangles";
    if (o->format != SP_FORMAT_AUTO && o->backend == SP_BACKEND_CPU)
        return "-spmv has no meaning for -backend=cpu";
    return NULL;
}

static const char *query_conflict(const cli_options *o)
{
    const char *out = o->output[CLI_OUT];
    bool is_npy = o->out_format == CLI_NOT_GIVEN && out && sp_name_matches("*.npy", out);
    if (o->perm && cli_set_of(&o->orderings) != 1 << SP_ORDER_AUTO)
        return "give -P or -perm, not both";
    if (o->perm && cli_set_of(&o->methods) == 1 << SP_METHOD_TRI)
        return "-perm has no meaning for -R=tri, which does not reorder";
    if (cli_wants_inverse(o) && o->rhs)
        return "-rhs has no meaning with -inverse, whose entries take the place of x";
    if (o->force && (cli_wants_inverse(o) || o->schur))
        return "-force hands over only x, not the result of -inverse or -schur; ask for fewer -digits";
    if (o->inverse == SP_ON_PATTERN && (is_npy || o->out_format > SP_AS_MTX))
        return "-inverse=pattern is written only as Matrix Market, so it takes no other -out-format and no "
               "name that ends in .npy";
    if (cli_is_standard_stream(o->output[CLI_FACTORS]))
        return "-factors writes several files, so it takes a folder rather than standard output";
    return NULL;
}

/* Each of these flags changes what a run is for, so it must suit every method of a list. */
static sp_status check_queries(const cli_options *o, sp_error *error)
{
    enum { QR = 1 << SP_METHOD_QR, TRI = 1 << SP_METHOD_TRI };
    const struct {
        const char *name;
        bool is_given, goes_with_schur;
        int unfit; /* methods, besides Krylov's */
        const char *needs;
    } flags[] = {{"perm", o->perm, true, 0, "a direct method"},
                 {"schur", o->schur, true, QR | TRI, "-R=auto, chol, ldl or lu"},
                 {"logdet", o->logdet, false, QR, "-R=auto, chol, ldl, lu or tri"},
                 {"inverse", cli_wants_inverse(o), false, QR, "-R=auto, chol, ldl, lu or tri"},
                 {"factors", o->output[CLI_FACTORS], false, 0, "a direct method"},
                 {"nullspace", o->output[CLI_NULLSPACE], false, 0, "a direct method"},
                 {"singular", o->singular, false, 0, "a direct method"}};
    for (size_t k = 0; k < SP_COUNT(flags); k++) {
        if (!flags[k].is_given)
            continue;
        if (o->info)
            return sp_fail(error, SP_USAGE, "-info factors nothing, so -%s has no meaning with it",
                           flags[k].name);
        if (o->schur && !flags[k].goes_with_schur)
            return sp_fail(error, SP_USAGE, "-schur factors only a part of A, so -%s has no meaning with it",
                           flags[k].name);
        for (int m = 0; m < o->methods.count; m++)
            if (1 << o->methods.value[m] & (flags[k].unfit | CLI_KRYLOV_METHODS))
                return sp_fail(error, SP_USAGE, "-%s has no meaning for -R=%s; it needs %s", flags[k].name,
                               cli_method_names[o->methods.value[m]], flags[k].needs);
    }
    if (o->schur && (o->rhs || o->cond))
        return sp_fail(error, SP_USAGE, "-schur solves for no b, so -rhs and -cond have no meaning with it");
    return SP_OK;
}

sp_status cli_check_conflicts(const cli_options *options, sp_error *error)
{
    bool iterates = cli_set_of(&options->methods) & CLI_KRYLOV_METHODS;
    if (options->krylov_flag && !iterates)
        return sp_fail(error, SP_USAGE,
                       "-%s has no meaning for -R=%s; it needs -R=cg, gmres, bicgstab, minres or lsmr",
                       options->krylov_flag, cli_method_names[options->methods.value[0]]);
    if (check_queries(options, error))
        return SP_USAGE;
    const char *why = general_conflict(options);
    why = why ? why : query_conflict(options);
    why = why || !iterates ? why : krylov_conflict(options);
    return why ? sp_fail(error, SP_USAGE, "%s", why) : SP_OK;
}
