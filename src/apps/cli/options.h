/* The command line. One table of flags drives both the parser and the help. */
#pragma once
#include <stdio.h>

#include "apps/cli/program.h"
#include "driver/solver.h"
#include "io/write.h"

/* The solver's back ends, and one more that only the command knows. */
enum { CLI_BACKEND_BOTH = SP_BACKEND_GPU + 1 };

enum { CLI_MOST_THREADS = 4096 };

/* What is written: the outputs that flags name, and then the files in the folder of -factors. */
enum { CLI_OUT, CLI_SAVE, CLI_PLOT, CLI_NULLSPACE, CLI_FACTORS, CLI_OUTPUTS };
enum {
    CLI_L = CLI_OUTPUTS,
    CLI_D,
    CLI_U,
    CLI_R,
    CLI_ROW_ORDER,
    CLI_COL_ORDER,
    CLI_ROW_SCALE,
    CLI_COL_SCALE,
    CLI_FILES
};

typedef struct {
    char **path;
    int count;
} cli_paths;

/* Positions among a flag's keywords, all different. */
typedef struct {
    int value[16];
    int count;
} cli_choices;

/* Sets of choices, with a bit for each. */
enum {
    CLI_KRYLOV_METHODS = 1 << SP_METHOD_CG | 1 << SP_METHOD_GMRES | 1 << SP_METHOD_BICGSTAB |
                         1 << SP_METHOD_MINRES | 1 << SP_METHOD_LSMR,
    CLI_WITH_TRIANGLES = ~(1 << SP_M_NONE | 1 << SP_M_JACOBI | 1 << SP_M_AMG),
    CLI_WITH_FILL = CLI_WITH_TRIANGLES & ~(1 << SP_M_SGS),
};

static inline int cli_set_of(const cli_choices *choices)
{
    int set = 0;
    for (int k = 0; k < choices->count; k++)
        set |= 1 << choices->value[k];
    return set;
}

/* Paths point into argv. They are NULL if not given, and "-" for a standard stream. */
typedef struct {
    cli_paths files;
    const char *rhs, *lower, *upper, *coords, *modes, *guess, *perm, *schur, *scratch, *profile;
    const char *variable;
    const char *output[CLI_OUTPUTS];
    cli_choices methods;                        /* of sp_method */
    cli_choices orderings;                      /* of sp_ordering */
    cli_choices preconditioners;                /* of sp_preconditioner */
    cli_choices precisions;                     /* of sp_precision */
    int backend;                                /* an sp_backend or CLI_BACKEND_BOTH */
    int takes_triplets;                         /* -format */
    int out_format;                             /* an sp_dense_format */
    int nullspace_format;                       /* the same */
    int inverse;                                /* an sp_inverse_part, or CLI_NOT_GIVEN */
    int format;                                 /* an sp_format */
    int fill, sweeps, most_iterations, restart; /* 0 if not given */
    double tolerance;                           /* the same */
    int digits;                                 /* CLI_NOT_GIVEN for the usual number */
    int base;
    int device;
    int threads;             /* 0 leaves the number to OpenMP */
    int64_t memory;          /* bytes; 0 for what is available */
    int64_t gpu_memory;      /* the same */
    double timeout;          /* seconds for each run; 0 for no limit */
    const char *krylov_flag; /* the name of one that was given and needs a Krylov method, or NULL */
    bool transpose, adjoint;
    bool info, analyse, cond, force, logdet, singular;
    bool json, csv, quiet, help, version;
} cli_options;

/* The keywords of the flags, indexed by their enumerations and closed by NULL. A value that no
 * flag takes has an empty one. */
extern const char *const cli_method_names[];
extern const char *const cli_ordering_names[];
extern const char *const cli_backend_names[];
extern const char *const cli_precision_names[];
extern const char *const cli_preconditioner_names[];
extern const char *const cli_format_names[];
extern const char *const cli_out_format_names[];

static inline const char *cli_preconditioner_name(sp_preconditioner kind)
{
    return kind == SP_M_GIVEN ? "given" : cli_preconditioner_names[kind];
}

/* Coordinates or modes settle the first choice that -M=auto makes. */
static inline sp_preconditioner cli_preconditioner_meant(const cli_options *options, sp_preconditioner asked)
{
    return asked == SP_M_AUTO && (options->coords || options->modes) ? SP_M_AMG : asked;
}

static inline const char *cli_ordering_name(sp_ordering ordering)
{
    return ordering == SP_ORDER_GIVEN ? "given" : cli_ordering_names[ordering];
}

/* SP_USAGE explains the first mistake. The other flags are still read, so that -json holds for it too.
 * The matrices' paths are gathered at the front of argv, over words that have been read. */
sp_status cli_parse(int argc, char **argv, cli_options *options, sp_error *error);

void cli_print_help(FILE *stream);

bool cli_wants_bundled_rhs(const cli_options *options);
bool cli_wants_inverse(const cli_options *options);
unsigned cli_wanted_queries(const cli_options *options); /* as sp_options has them */
bool cli_is_standard_stream(const char *path);           /* accepts NULL */

/* The inputs that every matrix shares. A path is NULL if it was not given. */
enum { CLI_SHARED_INPUTS = 8 };
typedef struct {
    const char *path, *role;
} cli_shared_input;
cli_shared_input cli_shared_input_of(const cli_options *options, int k);

/* How many of the paths stand for that stream. */
int cli_standard_inputs(const cli_options *options);
int cli_standard_outputs(const cli_options *options);
