/* Solves A X = B: chooses the method, the ordering and the back end, refines, and judges the answer.
 *
 *     sp_solver_create, sp_solver_analyse, sp_solver_factor, sp_solver_solve (any number of times)
 *
 * Work runs on the caller's OpenMP thread count, which never changes a bit of X. Nothing is printed. After
 * a failed step only sp_solver_report and sp_solver_free may be called; after a failed Krylov solve, also
 * sp_solver_history and sp_solver_sketch_reordered. */
#pragma once
#include <math.h>

#include "base/progress.h"
#include "base/status.h"
#include "gpu.h"
#include "iterative/history.h"
#include "order/order.h"
#include "sparse/matrix.h"
#include "sparse/residual.h"
#include "sparse/sketch.h"

typedef enum {
    SP_METHOD_AUTO,
    SP_METHOD_CHOL,
    SP_METHOD_LDL,
    SP_METHOD_LU,
    SP_METHOD_QR,
    SP_METHOD_TRI,
    SP_METHOD_CG,
    SP_METHOD_GMRES,
    SP_METHOD_BICGSTAB
} sp_method;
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
    SP_M_GIVEN
} sp_preconditioner;

static inline bool sp_method_iterates(sp_method method)
{
    return method >= SP_METHOD_CG;
}

/* Zero stands for each default. What is pointed to must outlive the solver. */
typedef struct {
    sp_preconditioner preconditioner;
    const sp_matrix *lower, *upper; /* M = L U, or L L^H, for A as given; needs SP_M_AUTO and no ordering */
    int fill, sweeps;
    double tolerance; /* on |b - A x| / |b| in the 2-norm, plain and scaled by rows */
    int most_iterations, restart;
    const sp_dense *guess; /* with the shape of X, in either field */
    sp_format format;
} sp_krylov_options;

typedef struct sp_engine sp_engine;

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

/* A zeroed value gives the defaults, on the CPU. */
typedef struct {
    sp_method method;
    sp_ordering ordering;
    sp_operation operation; /* solve with A, A^T or A^H */
    sp_backend backend;
    sp_precision precision;
    sp_gpu *gpu;           /* from sp_gpu_start, perhaps still starting; NULL with SP_BACKEND_CPU */
    int64_t memory_limit;  /* bytes of host memory for the whole process; 0 for what is available */
    sp_rhs_shape expected; /* the B that the predicted memory allows for; zeroed, one real column */
    int digits; /* of x that a direct method must get right; SP_ANY_DIGITS asks for a backward error alone */
    bool force; /* hand over the best X of a solve that fails */
    bool estimate_cond;
    bool zero_based; /* how messages count rows and columns */
    sp_krylov_options krylov;
    sp_engine *engine;     /* NULL for our own factorizations; a team's matrix needs one. See engine.h */
    sp_progress *progress; /* kept up to date, unless NULL */
} sp_options;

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

    sp_idx rank;       /* QR only, else -1 */
    bool has_inertia;  /* LDL of a real symmetric or Hermitian matrix */
    sp_idx inertia[3]; /* positive, negative and zero eigenvalues */
    double cond;       /* 1-norm estimate if asked for, else NaN */

    /* Krylov methods only. Their backward error is the relative residual, and their flops are NaN. */
    sp_preconditioner preconditioner;
    double shift;     /* by which fraction IC had to raise the diagonal */
    sp_format format; /* SP_FORMAT_AUTO on the CPU */
    int iterations;   /* the most that a column took; -1 before the solve */

    /* Of a direct method's x, relative and in the infinity norm. NaN until measured; infinite if unknown. */
    double forward_error;

    bool gpu_failed; /* and the CPU took over; later CUDA calls in this process may fail too */
    bool has_x;      /* the last solve gave X, be it only under `force` */
    bool checked;    /* the next four are set */
    bool residual_on_gpu;
    sp_norms norms;
    double backward_error; /* componentwise; for least squares, normwise of A^H (b - A x) = 0 */
    int refinement_steps;

    struct {
        double init, analyse, factor, solve, check;
    } time; /* wall seconds that add up to the time spent in the steps */
} sp_report;

typedef struct sp_solver sp_solver;

/* NULL when out of memory. A and options->gpu must outlive the solver. */
sp_solver *sp_solver_create(const sp_matrix *a, const sp_options *options);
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

/* The method that SP_METHOD_AUTO tries first. Fails only with SP_NOMEM. */
sp_status sp_usual_method(const sp_matrix *a, sp_method *method);

/* After the analysis: the operator as it is factored or iterated on, and a direct method's factors. Those are
 * L, L + U or R as they are stored, padding included, before pivoting moves any row. As sp_sketch_matrix. */
sp_status sp_solver_sketch_reordered(const sp_solver *solver, sp_sketch *out);
sp_status sp_solver_sketch_factor(const sp_solver *solver, sp_sketch *out);

/* After a Krylov solve, even a failed one: the relative residuals, by the method's own recurrence, of B's
 * first column or of the first that failed, which ends on the true one. Empty until a solve has begun. */
const sp_history *sp_solver_history(const sp_solver *solver);
