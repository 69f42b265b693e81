#include "apps/cli/flags.h"

#include <limits.h>

#include "apps/cli/options.h"
#include "driver/queries.h"

const char *const cli_method_names[] = {
    [SP_METHOD_AUTO] = "auto",     [SP_METHOD_CHOL] = "chol",   [SP_METHOD_LDL] = "ldl",
    [SP_METHOD_LU] = "lu",         [SP_METHOD_QR] = "qr",       [SP_METHOD_TRI] = "tri",
    [SP_METHOD_CG] = "cg",         [SP_METHOD_GMRES] = "gmres", [SP_METHOD_BICGSTAB] = "bicgstab",
    [SP_METHOD_MINRES] = "minres", [SP_METHOD_LSMR] = "lsmr",   NULL};

const char *const cli_ordering_names[] = {
    [SP_ORDER_AUTO] = "auto",  [SP_ORDER_NONE] = "none",   [SP_ORDER_RCM] = "symrcm",
    [SP_ORDER_AMD] = "symamd", [SP_ORDER_METIS] = "metis", [SP_ORDER_ND] = "nd",
    [SP_ORDER_GIVEN] = NULL};

const char *const cli_backend_names[] = {[SP_BACKEND_AUTO] = "auto",
                                         [SP_BACKEND_CPU] = "cpu",
                                         [SP_BACKEND_GPU] = "gpu",
                                         [CLI_BACKEND_BOTH] = "both",
                                         NULL};

const char *const cli_precision_names[] = {
    [SP_DOUBLE] = "double", [SP_SINGLE] = "single", [SP_MIXED] = "mixed", NULL};

const char *const cli_preconditioner_names[] = {[SP_M_AUTO] = "auto",     [SP_M_NONE] = "none",
                                                [SP_M_JACOBI] = "jacobi", [SP_M_SGS] = "sgs",
                                                [SP_M_IC] = "ic",         [SP_M_ILU] = "ilu",
                                                [SP_M_PARILU] = "parilu", [SP_M_GIVEN] = "",
                                                [SP_M_AMG] = "amg",       NULL};

const char *const cli_format_names[] = {[SP_FORMAT_AUTO] = "auto",
                                        [SP_FORMAT_CSR] = "csr",
                                        [SP_FORMAT_COO] = "coo",
                                        [SP_FORMAT_BSR] = "bsr",
                                        [SP_FORMAT_ELL] = "ell",
                                        [SP_FORMAT_SELL] = "sell",
                                        NULL};

const char *const cli_out_format_names[] = {
    [SP_AS_MTX] = "mtx", [SP_AS_NPY] = "npy", [SP_AS_MAT] = "mat", [SP_AS_TEXT] = "text", NULL};

static const char *const inverse_names[] = {[SP_ON_DIAGONAL] = "diagonal", [SP_ON_PATTERN] = "pattern", NULL};

static const char *const file_format_names[] = {"auto", "triplets", NULL};

static const char *const cluster_method_names[] = {[SP_METHOD_AUTO] = "auto",
                                                   [SP_METHOD_CHOL] = "chol",
                                                   [SP_METHOD_LDL] = "ldl",
                                                   [SP_METHOD_LU] = "lu",
                                                   NULL};

#define SETS(name) .member = offsetof(cli_options, name)
#define SHARED(name) SETS(name), .scope = CLI_BOTH
#define CLUSTER(name) SETS(name), .scope = CLI_CLUSTER
#define KRYLOV(name) SETS(name), .krylov_only = true

const cli_flag cli_flags[] = {
    {"file", CLI_PATHS, SETS(files), .help = "the matrix A, or a folder of them; - is standard input"},
    {"file", CLI_PATHS, CLUSTER(files), .help = "the matrix A; - is standard input"},
    {"rhs", CLI_PATH, SHARED(rhs), .help = "b, or bundled for the one that comes with A"},
    {"format", CLI_KEYWORD, SHARED(takes_triplets),
     .help = "triplets if A is bare lines of row, column and value", .keywords = file_format_names},
    {"variable", CLI_NAME, SHARED(variable), .help = "which matrix of a file that holds several"},
    {"base", CLI_INTEGER, SHARED(base), .help = "0 if the files count rows and columns from 0", .most = 1},
    {"out", CLI_PATH, SHARED(output[CLI_OUT]), .help = "write x; - is standard output, DIR/ a folder"},
    {"out-format", CLI_KEYWORD, SHARED(out_format), .help = "of x; npy too for a name that ends in .npy",
     .keywords = cli_out_format_names},
    {"save", CLI_PATH, SETS(output[CLI_SAVE]), .help = "write A as it was read"},
    {"plot", CLI_PATH, SETS(output[CLI_PLOT]), .help = "draw A, the reordered A and the factor, as PNG"},
    {"profile", CLI_PATH, SETS(profile), .help = "draw the performance profile of a batch's choices, as PNG"},
    {"R", CLI_KEYWORDS, SETS(methods), .help = "the method, or several with commas",
     .keywords = cli_method_names},
    {"P", CLI_KEYWORDS, SETS(orderings), .help = "the fill-reducing ordering, or several",
     .keywords = cli_ordering_names},
    {"perm", CLI_PATH, SETS(perm), .help = "or your own: the unknowns in the order of elimination"},
    {"R", CLI_KEYWORD, CLUSTER(methods.value), .help = "the method", .keywords = cluster_method_names},
    {"P", CLI_KEYWORD, CLUSTER(orderings.value), .help = "the fill-reducing ordering",
     .keywords = cli_ordering_names},
    {"precision", CLI_KEYWORDS, SETS(precisions), .help = "of the arithmetic, or several",
     .keywords = cli_precision_names},
    {"transpose", CLI_SWITCH, SHARED(transpose), .help = "solve with the transpose of A"},
    {"adjoint", CLI_SWITCH, SHARED(adjoint), .help = "solve with the conjugate transpose of A"},
    {"cond", CLI_SWITCH, SHARED(cond), .help = "also estimate the 1-norm condition number"},
    {"digits", CLI_INTEGER, SHARED(digits), .help = "how many of x must be right; by default 6",
     .most = SP_MOST_DIGITS},
    {"force", CLI_SWITCH, SHARED(force), .help = "hand over the best x even if it fails its check"},
    {"info", CLI_SWITCH, SETS(info), .help = "describe A and stop"},
    {"analyse", CLI_SWITCH, SHARED(analyse), .help = "predict factor size, flops and memory, and stop"},
    {"logdet", CLI_SWITCH, SETS(logdet), .help = "also report the logarithm of |det A|, and its sign"},
    {"inverse", CLI_KEYWORD, SETS(inverse), .help = "-out gets these entries of the inverse, in place of x",
     .keywords = inverse_names},
    {"schur", CLI_PATH, SETS(schur), .help = "-out gets the Schur complement on the unknowns listed there"},
    {"factors", CLI_FOLDER, SETS(output[CLI_FACTORS]),
     .help = "write the factors, with their orders and scales"},
    {"singular", CLI_SWITCH, SETS(singular),
     .help = "A may be singular; x is then the solution of least norm"},
    {"nullspace", CLI_PATH, SETS(output[CLI_NULLSPACE]),
     .help = "write an orthonormal basis of it; implies -singular"},
    {"M", CLI_KEYWORDS, KRYLOV(preconditioners), .help = "a Krylov method's preconditioner, or several",
     .keywords = cli_preconditioner_names},
    {"fill", CLI_INTEGER, KRYLOV(fill), .help = "levels of fill in ic, ilu and parilu; by default 0",
     .most = INT_MAX},
    {"sweeps", CLI_INTEGER, KRYLOV(sweeps), .help = "Jacobi sweeps in place of each triangular solve",
     .least = 1, .most = INT_MAX},
    {"coords", CLI_PATH, KRYLOV(coords), .help = "for amg: the nodes' coordinates, one node a row"},
    {"modes", CLI_PATH, KRYLOV(modes), .help = "or vectors that A nearly annihilates, one a column"},
    {"lower", CLI_PATH, KRYLOV(lower), .help = "precondition by this L and its adjoint"},
    {"upper", CLI_PATH, KRYLOV(upper), .help = "or by that L and this U"},
    {"tol", CLI_FRACTION, KRYLOV(tolerance), .help = "the relative residual to reach; by default 1e-10"},
    {"maxit", CLI_INTEGER, KRYLOV(most_iterations), .help = "the most iterations", .least = 1,
     .most = INT_MAX},
    {"restart", CLI_INTEGER, KRYLOV(restart), .help = "iterations in a cycle of gmres; by default 30",
     .least = 1, .most = 1000000},
    {"x0", CLI_PATH, KRYLOV(guess), .help = "the first guess; by default 0"},
    {"spmv", CLI_KEYWORD, KRYLOV(format), .help = "how a Krylov method stores A on the GPU",
     .keywords = cli_format_names},
    {"backend", CLI_KEYWORD, SETS(backend), .help = "where to solve", .keywords = cli_backend_names},
    {"device", CLI_INTEGER, SETS(device), .help = "which GPU, from 0; implies -backend=gpu", .most = INT_MAX},
    {"threads", CLI_INTEGER, SETS(threads), .help = "how many CPU threads; by default all", .least = 1,
     .most = CLI_MOST_THREADS},
    {"memory", CLI_SIZE, SETS(memory), .help = "a limit on host memory, such as 8G"},
    {"gpu-memory", CLI_SIZE, SETS(gpu_memory),
     .help = "a limit on device memory; larger factors are streamed"},
    {"timeout", CLI_SECONDS, SETS(timeout), .help = "give up on a run after so long"},
    {"threads", CLI_INTEGER, CLUSTER(threads), .help = "how many threads in each rank; by default 1",
     .least = 1, .most = CLI_MOST_THREADS},
    {"memory", CLI_SIZE, CLUSTER(memory), .help = "a limit on each rank's memory, such as 8G"},
    {"scratch", CLI_FOLDER, CLUSTER(scratch), .help = "keep the factors in files there, not in memory"},
    {"json", CLI_SWITCH, SHARED(json), .help = "print a JSON record in place of the report"},
    {"csv", CLI_SWITCH, SHARED(csv), .help = "the same as CSV, under a header"},
    {"quiet", CLI_SWITCH, SHARED(quiet), .help = "print no report"},
    {"version", CLI_SWITCH, SETS(version), .help = "print the version, the BLAS kernel and the GPU"},
    {"version", CLI_SWITCH, CLUSTER(version), .help = "print the version, and those of MUMPS and MPI"},
    {"help", CLI_SWITCH, SHARED(help), .help = "print this help"},
    {"h", CLI_SWITCH, SHARED(help), .help = "the same"},
    {0},
};
