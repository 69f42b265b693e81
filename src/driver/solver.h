/* Solves A X = B: chooses the method, the ordering and the back end, refines, and judges the answer.
 *
 *     sp_solver_create, sp_solver_analyse, sp_solver_factor, and then solves and sp_solver_refactor
 *
 * The commands and the public library are its two clients. Work runs on the caller's OpenMP thread count,
 * which never changes a bit of X. Nothing is printed. */
#pragma once
#include <math.h>

#include "analysis/analysis.h"
#include "base/alloc.h"
#include "base/progress.h"
#include "driver/context.h"
#include "iterative/krylov/history.h"
#include "sparse/residual.h"
#include "sparse/sketch.h"
#include "sparse/space.h"

typedef enum { SP_BACKEND_AUTO, SP_BACKEND_CPU, SP_BACKEND_GPU } sp_backend;
typedef enum { SP_DOUBLE, SP_SINGLE, SP_MIXED } sp_precision;
typedef enum { SP_PLAIN, SP_TRANSPOSE, SP_ADJOINT } sp_operation;

typedef enum {
    SP_M_AUTO,
    SP_M_NONE,
    SP_M_JACOBI,
    SP_M_SGS,
    SP_M_IC,
    SP_M_ILU,
    SP_M_PARILU,
    SP_M_GIVEN,
    SP_M_AMG
} sp_preconditioner;

/* Zero stands for each default. What is pointed to must outlive the solver. */
typedef struct {
    sp_preconditioner preconditioner;
    const sp_matrix *lower, *upper; /* M = L U, or L L^H, for A as given; needs SP_M_AUTO and no ordering */
    int fill, sweeps;
    double tolerance; /* on |b - A x| / |b| in the 2-norm, plain and scaled by rows */
    int most_iterations, restart;
    const sp_dense *guess; /* with the shape of X, in either field */
    sp_format format;

    /* For multigrid; at most one of them. The first is real, with a row for each node. The second has a row
     * for each unknown and a column for each near-null vector, and is real or in A's field. */
    const sp_dense *coords, *modes;
} sp_krylov_options;

typedef struct sp_foreign sp_foreign;

enum { SP_BLOCK_COLUMNS = 32 }; /* a wider block of right-hand sides is solved no faster */

typedef struct {
    sp_idx cols;
    sp_field field;
    sp_idx block; /* the most columns that sp_solver_solve_blocks holds at once; 0 for sp_solver_solve */
} sp_rhs_shape;

enum { SP_ANY_DIGITS = -1, SP_USUAL_DIGITS = 6, SP_MOST_DIGITS = 15 };

/* How many digits a relative error leaves right. */
static inline int sp_right_digits(double error)
{
    return error < 1 ? (int)fmin(-log10(error), SP_MOST_DIGITS) : 0;
}

/* Of queries.h, as bits. */
enum {
    SP_WANTS_DETERMINANT = 1,
    SP_WANTS_INVERSE = 2,
    SP_WANTS_FACTORS = 4,
    SP_WANTS_PATTERN = 8 /* of the inverse, rather than its diagonal; for the predicted memory */
};

/* A zeroed value gives the defaults, on the CPU. */
typedef struct {
    sp_method method;
    sp_ordering ordering;
    sp_operation operation; /* solve with A, A^T or A^H */
    sp_backend backend;
    sp_precision precision;
    sp_rhs_shape expected; /* the B that the predicted memory allows for; zeroed, one real column */
    int digits; /* of x that a direct method must get right; SP_ANY_DIGITS asks for a backward error alone */
    bool force; /* hand over the best X of a solve that fails */
    double threshold;    /* for the pivots of an attempt that is not careful */
    bool is_hasty;       /* a numerical failure is final, and needs no diagnosis */
    bool singular;       /* a square A may be singular, and x is then the solution of least norm */
    unsigned wanted;     /* queries that the first attempt is to suit */
    const sp_idx *order; /* under SP_ORDER_GIVEN, the unknowns as they are to be eliminated; for QR of a wide
                            operator, its rows. It must outlive the solver */
    bool estimate_cond;
    bool reports_inertia; /* after any Hermitian LDL, even if that takes double factors */
    bool zero_based;      /* how messages count rows and columns */
    sp_krylov_options krylov;
    bool is_hermitian;         /* as a test has shown, which need not be repeated */
    bool analysis_only;        /* it is for other solvers to adopt, so nothing need go to the GPU */
    sp_precedent *precedent;   /* for the first attempt, or NULL. A must not keep its zeros */
    sp_foreign *foreign;       /* NULL for our own factorizations; a matrix on several ranks needs one */
    const sp_matrix *bordered; /* of which A is the leading block, for its Schur complement; or NULL */
    const sp_idx *numbering;   /* then, the user's index of each of that one's rows and columns */
    sp_progress *progress;     /* kept up to date, unless NULL */
} sp_options;

/* Wall seconds that add up to the time spent in the steps. */
typedef struct {
    double init, analyse, factor, solve, check;
    double query; /* the determinant, the inverse, the Schur complement or the export, with their checks */
} sp_times;

/* What has been done so far. Each step fills in what it learns, also when it fails. */
typedef struct {
    sp_method method; /* those really used; AUTO until chosen */
    sp_ordering ordering;
    sp_backend backend;
    sp_precision precision; /* SP_DOUBLE if the factors could not be single */
    char fallback[256];     /* why work meant for the GPU went to the CPU, or empty */
    int64_t factor_nnz;     /* without the padding of merged fronts; -1 before the analysis */
    double flops;
    int64_t host_bytes_needed,
        device_bytes_needed; /* predicted peaks from the analysis on; device: 0 on the CPU */
    int64_t peak_device_bytes;
    int64_t streamed_bytes; /* of host memory, pinned for factors that are too large for the GPU; else 0 */

    sp_idx rank;       /* QR only, else -1 */
    bool has_inertia;  /* LDL of a real symmetric or Hermitian matrix */
    sp_idx inertia[3]; /* positive, negative and zero eigenvalues */
    double cond;       /* 1-norm estimate if asked for, else NaN */

    bool has_determinant; /* the next two are set */
    double logdet;        /* of its modulus; -INFINITY for a singular A */
    double det_sign[2];   /* the real and the imaginary part; of modulus 1, or 0 for a singular A */

    bool has_nullity; /* under `singular`, once A is factored */
    sp_idx nullity;
    double inconsistency; /* after a solve, the largest |b - A x| / |b| in the 2-norm that no x can avoid */

    /* Krylov methods only. Their backward error is the relative residual, which for LSMR is that of the
     * normal equations where that is smaller. Their flops are NaN. */
    sp_preconditioner preconditioner;

    /* Unless the second is SP_OK, what SP_M_AUTO began with, and why it left that: SP_NOT_CONVERGED after a
     * run, SP_BREAKDOWN after a probe, or the failure of its set-up. */
    sp_preconditioner given_up;
    sp_status given_up_for;

    double shift;      /* by which fraction IC had to raise the diagonal */
    sp_format format;  /* SP_FORMAT_AUTO on the CPU */
    int iterations;    /* the most that a column took; -1 before the solve */
    int levels;        /* of multigrid, else 0 */
    double complexity; /* then, the entries of all its levels' matrices over A's */

    /* Of a direct method's x, relative and in the infinity norm. NaN until measured; infinite if unknown. */
    double forward_error;
    double residual_2norm; /* the largest |b - A x| over the columns, where x is a fit or of least norm; else
                              NaN */

    bool is_verified;      /* a solve has tested the factors */
    bool has_own_analysis; /* the factors are a stronger attempt's, with another analysis than the first */
    bool analysis_reused;  /* their tree is the precedent's */
    bool refactored;       /* the last solve had to */
    sp_idx blamed[2];      /* by axis: the row or column that a failure names, or -1 */
    bool gpu_failed;       /* and the CPU took over; later CUDA calls in this process may fail too */
    bool has_x;            /* the last solve gave X, be it only under `force` */
    bool checked;          /* the next four are set */
    bool residual_on_gpu;
    sp_norms norms;
    double backward_error; /* componentwise; for least squares, normwise of A^H (b - A x) = 0 */
    int refinement_steps;

    sp_times time;
} sp_report;

typedef struct sp_solver sp_solver;

/* NULL when out of memory. A must outlive the solver. */
sp_solver *sp_solver_create(const sp_context *context, const sp_matrix *a, const sp_options *options);
void sp_solver_free(sp_solver *solver); /* accepts NULL */

/* Scales, orders and finds the factor's structure. SP_NOMEM, with the figures, if it cannot fit; the
 * report then still holds factor_nnz, flops and host_bytes_needed. */
sp_status sp_solver_analyse(sp_solver *solver, sp_error *error);

sp_status sp_solver_factor(sp_solver *solver, sp_error *error);

/* B has as many rows as the operator, and either field. X is complex if A or B is.
 * SP_OK: X was checked against A, and the caller releases it with sp_dense_free. After a failure it does
 * so too if the report has_x; otherwise *x is untouched. Singularity that the pivots did not reveal is
 * reported here. */
sp_status sp_solver_solve(sp_solver *solver, const sp_dense *b, sp_dense *x, sp_error *error);

/* Where a solve gets B and puts X, a block of columns at a time, in the field of X. The blocks of X come in
 * order, but none is final before the solve returns: a stronger attempt begins again at column 0. Under
 * `force` it may do so in the other draft, in case it does worse. A call that fails ends the solve. */
typedef struct sp_columns sp_columns;
struct sp_columns {
    sp_rhs_shape shape; /* with at least one column in all, and in a block */
    sp_status (*get)(sp_columns *columns, sp_idx first, const sp_dense *b, sp_error *error);
    sp_status (*put)(sp_columns *columns, sp_idx first, const sp_dense *x, sp_error *error);
    int draft; /* 0 or 1: the copy of X that is being put, and in the end the one that holds */
};

/* As sp_solver_solve, in memory that does not grow with the number of columns. What was put is X only if the
 * report has_x. The report's times leave out the putting. */
sp_status sp_solver_solve_blocks(sp_solver *solver, sp_columns *columns, sp_error *error);

const sp_report *sp_solver_report(const sp_solver *solver);

/* ---- Loops, for an A that keeps its zeros ---- */

/* The analysis from which new values begin, or NULL; and the way to start a new solver from it, in place of
 * sp_solver_analyse. Both need the same options, and SP_PLAIN. */
sp_analysis *sp_solver_analysis(const sp_solver *solver);
void sp_solver_adopt(sp_solver *solver, sp_analysis *analysis);

/* Starts the report's times afresh, and sets who watches. */
void sp_solver_begin_call(sp_solver *solver, sp_progress *progress, bool is_hasty);

/* Where A's next values may be put on the GPU; NULL if they must go into A itself. */
void *sp_solver_device_values(const sp_solver *solver);

/* Factors the values that have been put in one of those places. It may follow any step, even one that failed,
 * or be the first. Only a Krylov method can repeat it on a transpose. */
sp_status sp_solver_refactor(sp_solver *solver, bool on_device, sp_error *error);

/* What one solve needs, and what it has found. Starts zeroed, and may serve solve after solve. */
typedef struct {
    sp_report report;
    sp_scratch refinement[2], application;
} sp_workspace;

void sp_workspace_free(sp_workspace *workspace);

/* A solve into the caller's X. Both blocks are in A's field, do not overlap, and B is finite. */
typedef struct {
    sp_dense b, x;
    bool adjoint;   /* for a direct method */
    bool unchecked; /* where A is square and of full rank, and then only in sp_solver_solve_once */
    bool on_device; /* only there too, and only if the solver takes device vectors. No column may be tiny */
    bool has_guess; /* in X, which for a Krylov method must otherwise be zero */
    bool is_split;  /* columns 2k and 2k + 1 are the parts of a complex one */

    /* As in the options. */
    int digits;
    bool force, estimate_cond;
    double tolerance;
    int most_iterations;
} sp_request;

/* Whether the present factors are QR's, below full rank. An adjoint request then fails with SP_INVALID_INPUT.
 */
bool sp_solver_is_deficient(const sp_solver *solver);

bool sp_solver_takes_device_vectors(const sp_solver *solver, const sp_request *request);

/* Makes no other attempt, and words no numerical failure. If the first function is true, the second changes
 * nothing in the solver, and several threads may call it at once. */
bool sp_solver_can_solve_once(const sp_solver *solver, const sp_request *request);
sp_status sp_solver_solve_once(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                               sp_error *error);

/* Otherwise this comes first. It makes factors if there are none, as after a failed solve, and tests rough
 * ones before they are used unchecked. */
sp_status sp_solver_prepare(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                            sp_error *error);

/* Works through every attempt, as sp_solver_solve does. */
sp_status sp_solver_solve_fully(sp_solver *solver, const sp_request *request, sp_workspace *workspace,
                                sp_error *error);

/* ---- For reports and pictures ---- */

/* The method that SP_METHOD_AUTO tries first. Fails only with SP_NOMEM. */
sp_status sp_usual_method(const sp_matrix *a, sp_method *method);

/* After the analysis: the operator as it is factored or iterated on, and a direct method's factors. Those are
 * L, L + U or R as they are stored, padding included, before pivoting moves any row. As sp_sketch_matrix. */
sp_status sp_solver_sketch_reordered(const sp_solver *solver, sp_sketch *out);
sp_status sp_solver_sketch_factor(const sp_solver *solver, sp_sketch *out);

/* After a Krylov solve, even a failed one: the relative residuals, by the method's own recurrence, of B's
 * first column or of the first that failed, which ends on the true one. Empty until a solve has begun. */
const sp_history *sp_solver_history(const sp_solver *solver);
