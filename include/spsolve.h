/* libspsolve: sparse linear systems, on CPU threads or a GPU. docs/library.md is the manual.
 *
 *     spsolve_solve                                          one system, in one call
 *     spsolve_analyse, spsolve_factor, spsolve_solve_with    the steps; spsolve_refactor takes new values
 *     spsolve_logdet, spsolve_selected_inverse, ...          what else factors can tell
 *
 * These rules hold for every call:
 *
 * - A structure that you fill in starts zeroed, and zero stands for each default. Its `reserved` members
 *   must stay zero: later versions give them a meaning, and keep the structure's size.
 * - `context`, `options` and `report` may be NULL.
 * - It returns when its results are there, on the device too, and keeps no pointer that you gave it.
 * - If it fails, it returns the cause and words it in the report. It sets *out to NULL, and leaves the other
 *   handles usable.
 * - Any thread may use any handle, also while others do. Only freeing must wait for the handle's other calls.
 *   Handles may be freed in any order, and the functions that free accept NULL. */
#ifndef SPSOLVE_H
#define SPSOLVE_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SPSOLVE_VERSION "0.1.0"
#define SPSOLVE_VERSION_NUMBER 100 /* 10000 major + 100 minor + patch */

/* Of the library that is running. */
const char *spsolve_version(void);

/* ---- Outcomes ---- */

typedef int32_t spsolve_status;
enum {
    SPSOLVE_OK = 0,
    SPSOLVE_INVALID_INPUT = 1, /* an argument, an index or a value */
    SPSOLVE_NOT_SQUARE = 2,
    SPSOLVE_NOT_SYMMETRIC = 3,
    SPSOLVE_NOT_TRIANGULAR = 4,
    SPSOLVE_NOT_POSITIVE_DEFINITE = 5,
    SPSOLVE_SINGULAR = 6,
    SPSOLVE_ZERO_PIVOT = 7,      /* in a preconditioner */
    SPSOLVE_INACCURATE = 8,      /* the backward error is too large */
    SPSOLVE_ILL_CONDITIONED = 9, /* x has too few right digits */
    SPSOLVE_NOT_CONVERGED = 10,
    SPSOLVE_BREAKDOWN = 11,
    SPSOLVE_STAGNATION = 12,
    SPSOLVE_OUT_OF_MEMORY = 13,
    SPSOLVE_TOO_LARGE = 14, /* past a stated limit */
    SPSOLVE_DEVICE_ERROR = 15,
    SPSOLVE_SYSTEM_ERROR = 16,
    SPSOLVE_CANCELLED = 17,   /* by a callback */
    SPSOLVE_INCONSISTENT = 18 /* under `singular`: B is not in the range of A */
};

/* The name that the command's records use, such as "singular". */
const char *spsolve_status_name(spsolve_status status);

/* ---- Your arrays ---- */

/* A complex value is two doubles, the real part first, as in C99, C++ and Fortran. */
typedef int32_t spsolve_field;
enum { SPSOLVE_REAL = 0, SPSOLVE_COMPLEX = 1 };

/* On the device is any memory that kernels on the context's device can use. */
typedef int32_t spsolve_location;
enum { SPSOLVE_ON_HOST = 0, SPSOLVE_ON_DEVICE = 1 };

typedef int32_t spsolve_index_type;
enum { SPSOLVE_INT32 = 0, SPSOLVE_INT64 = 1 };

/*           `row`                            `col`
 *   CSR     rows + 1 offsets                 the column of each entry
 *   CSC     the row of each entry            cols + 1 offsets
 *   COO     the row of each entry            the column of each entry
 *   BSR     rows / block_size + 1 offsets    the column of each block, counted in blocks
 *
 * Entries may come in any order, and those at one position are summed. A block is stored by rows, and its
 * size divides both of the matrix's. */
typedef int32_t spsolve_format;
enum { SPSOLVE_CSR = 0, SPSOLVE_CSC = 1, SPSOLVE_COO = 2, SPSOLVE_BSR = 3 };

/* Under the last two, an entry off the diagonal also stands for its mirror. A symmetric matrix with both its
 * triangles stored may be given as general: its symmetry is then found, and tested again in all new values.
 */
typedef int32_t spsolve_symmetry;
enum { SPSOLVE_GENERAL = 0, SPSOLVE_SYMMETRIC = 1, SPSOLVE_HERMITIAN = 2 };

/* Which entries count. The others are passed over. Among all entries, one that stands for its mirror may lie
 * in either triangle, but it is an error if the mirror is given too. */
typedef int32_t spsolve_part;
enum { SPSOLVE_PART_ALL = 0, SPSOLVE_PART_LOWER = 1, SPSOLVE_PART_UPPER = 2 };

typedef struct {
    int64_t rows, cols; /* each less than 2^31 */
    int64_t entries;    /* the length of `values` */
    const void *row, *col, *values;
    spsolve_format format;
    spsolve_index_type index_type; /* of `row` and `col` */
    int32_t base;                  /* 0 or 1: the first index, and the first offset */
    int32_t block_size;            /* BSR only */
    spsolve_field field;
    spsolve_location location; /* of all three arrays */
    spsolve_symmetry symmetry;
    spsolve_part part;
    int32_t unit_diagonal; /* the diagonal is all ones, whatever is stored there */
    int32_t reserved[11];
} spsolve_sparse;

/* A dense block that the library reads, and one that it writes. Their members are the same. */
typedef struct {
    int64_t rows, cols;
    const void *values;
    int64_t ld; /* entries from one column to the next, or under row_major from one row; 0 for no gap */
    spsolve_field field;
    spsolve_location location;
    int32_t row_major;
    int32_t reserved[5];
} spsolve_input;

typedef struct {
    int64_t rows, cols;
    void *values;
    int64_t ld;
    spsolve_field field;
    spsolve_location location;
    int32_t row_major;
    int32_t reserved[5];
} spsolve_output;

/* A list of indices: of unknowns, on the host; or of a vector's entries, where that vector lies. */
typedef struct {
    int64_t entries;
    const void *index;
    spsolve_index_type index_type;
    int32_t base;
    int64_t reserved[5];
} spsolve_selection;

/* ---- Options and reports. Their members have the names of the command's flags and JSON keys ---- */

typedef int32_t spsolve_method;
enum {
    SPSOLVE_METHOD_AUTO = 0,
    SPSOLVE_METHOD_CHOL = 1,
    SPSOLVE_METHOD_LDL = 2,
    SPSOLVE_METHOD_LU = 3,
    SPSOLVE_METHOD_QR = 4,
    SPSOLVE_METHOD_TRI = 5,
    SPSOLVE_METHOD_CG = 6,
    SPSOLVE_METHOD_GMRES = 7,
    SPSOLVE_METHOD_BICGSTAB = 8,
    SPSOLVE_METHOD_MINRES = 9,
    SPSOLVE_METHOD_LSMR = 10
};

typedef int32_t spsolve_ordering;
enum {
    SPSOLVE_ORDERING_AUTO = 0,
    SPSOLVE_ORDERING_NONE = 1,
    SPSOLVE_ORDERING_SYMRCM = 2,
    SPSOLVE_ORDERING_SYMAMD = 3,
    SPSOLVE_ORDERING_METIS = 4,
    SPSOLVE_ORDERING_ND = 5,
    SPSOLVE_ORDERING_GIVEN = 6 /* in reports only */
};

typedef int32_t spsolve_backend;
enum { SPSOLVE_BACKEND_AUTO = 0, SPSOLVE_BACKEND_CPU = 1, SPSOLVE_BACKEND_GPU = 2 };

/* Of the factors or the iteration. Your arrays always hold doubles. */
typedef int32_t spsolve_precision;
enum { SPSOLVE_PRECISION_DOUBLE = 0, SPSOLVE_PRECISION_SINGLE = 1, SPSOLVE_PRECISION_MIXED = 2 };

typedef int32_t spsolve_preconditioner;
enum {
    SPSOLVE_PRECONDITIONER_AUTO = 0,
    SPSOLVE_PRECONDITIONER_NONE = 1,
    SPSOLVE_PRECONDITIONER_JACOBI = 2,
    SPSOLVE_PRECONDITIONER_SGS = 3,
    SPSOLVE_PRECONDITIONER_IC = 4,
    SPSOLVE_PRECONDITIONER_ILU = 5,
    SPSOLVE_PRECONDITIONER_PARILU = 6,
    SPSOLVE_PRECONDITIONER_GIVEN = 7, /* in reports only */
    SPSOLVE_PRECONDITIONER_AMG = 8
};

/* How the GPU stores a matrix for its products. */
typedef int32_t spsolve_spmv;
enum {
    SPSOLVE_SPMV_AUTO = 0,
    SPSOLVE_SPMV_CSR = 1,
    SPSOLVE_SPMV_COO = 2,
    SPSOLVE_SPMV_BSR = 3,
    SPSOLVE_SPMV_ELL = 4,
    SPSOLVE_SPMV_SELL = 5
};

/* Called on the calling thread as each phase begins, and up to 20 times a second within one. `share` is the
 * part of the phase that is done. Return 0 to go on, or anything else to cancel. It must not call the
 * library.
 */
typedef int spsolve_progress(void *user, const char *phase, double share);

enum { SPSOLVE_ANY_DIGITS = -1 }; /* the command's -digits=0: asks only for a small backward error */

/* The bits of `wanted`. The last stands for spsolve_factors_export and spsolve_substitute. */
enum { SPSOLVE_WANTS_LOGDET = 1, SPSOLVE_WANTS_INVERSE = 2, SPSOLVE_WANTS_FACTORS = 4 };

/* Each call reads the members that concern it. */
typedef struct {
    /* Fixed by the analysis. */
    spsolve_method method;
    spsolve_ordering ordering;
    spsolve_backend backend;
    spsolve_precision precision;
    spsolve_preconditioner preconditioner;
    spsolve_spmv spmv;
    int32_t fill, sweeps, restart;

    /* For solves. Where one of these five is zero, the analysis's holds. */
    int32_t digits; /* of x that a direct method must get right; 6 by default */
    int32_t force;  /* deliver the best x of a solve that fails */
    int32_t cond;   /* estimate the condition number */
    int32_t maxit;
    int32_t reserved_for_solves;
    double tol;

    /* For this call alone. */
    int32_t transpose, adjoint; /* A^T, or A^H, in place of A */
    int32_t unchecked;          /* one pass over the factors of a square A, which promises no digits */
    int32_t guess;              /* a Krylov method begins at X rather than at zero */
    int32_t verify;             /* test new factors at once, rather than in their first checked solve */
    int32_t hasty;              /* let factors that are too weak fail, rather than make stronger ones */
    void *stream; /* the cudaStream_t whose work so far must be done before the device's arrays are touched */
    spsolve_progress *progress;
    void *user; /* for that callback */

    /* Your own preconditioner L U, or L L^H without the second, for the analysis. */
    const spsolve_sparse *lower, *upper;

    /* For the analysis too: the least ratio of a pivot of LDL or LU to the rest of its column; 0.01 by
     * default. */
    double threshold;

    /* For the analysis of a direct method. The first is your own ordering, which lists all columns, or a wide
     * A's rows, as they are to be eliminated. */
    const spsolve_selection *perm;
    int32_t singular; /* a square A may be singular, and X is then the solution of least norm */
    int32_t wanted;   /* what you will ask of the factors, so that no second set need be made for it */

    /* For the analysis under multigrid, which either of them also chooses. The first is real, with a row for
     * each node and a column for each dimension. The second has a row for each unknown, and a column for each
     * vector that A nearly annihilates. */
    const spsolve_input *coords, *modes;
    int64_t reserved[11];
} spsolve_options;

/* Each call overwrites it. What the call has not learnt is -1, NaN or the AUTO of its kind. */
typedef struct {
    spsolve_status status;
    spsolve_method method; /* those really used */
    spsolve_ordering ordering;
    spsolve_backend backend;
    spsolve_precision precision;
    spsolve_preconditioner preconditioner;
    spsolve_spmv spmv;
    int32_t analysis_reused; /* 0 if the factors have needed an analysis of their own */
    int32_t refactored;      /* 1 if a solve has had to factor again */
    int32_t has_x;           /* 1 if x was delivered, be it only under `force` */
    int32_t refinement_steps, iterations;

    int64_t row, col; /* that the message blames, counted from A's base */
    int64_t nnz;      /* of A, with its mirrors and without its repeats */
    int64_t factor_nnz;
    double flops;
    int64_t host_bytes_needed, device_bytes_needed;
    int64_t rank;       /* QR */
    int64_t inertia[3]; /* positive, negative and zero eigenvalues, once a Hermitian A's factors are tested */

    /* The worst over the columns of a checked solve. A Krylov method's backward error is its relative
     * residual. */
    double forward_error, backward_error;
    double cond;  /* in the 1-norm */
    double shift; /* the share by which IC had to raise the diagonal */
    struct {
        double analyse, factor, solve;
    } time;          /* seconds within this call */
    int64_t threads; /* the context's */

    int64_t nullity;       /* under `singular` */
    double inconsistency;  /* then, the largest |b - A x| / |b| in the 2-norm that no x can avoid */
    double residual_2norm; /* the largest |b - A x|, where x is a fit or of least norm */
    double time_query; /* seconds beside `time`, for a determinant, an inverse, a complement or an export */
    int64_t levels;    /* of multigrid */
    double complexity; /* then, the entries of all its levels' matrices over A's */
    spsolve_preconditioner given_up; /* the automatic choice's first, if it has gone on to another */
    spsolve_status given_up_for;     /* why; else SPSOLVE_OK */
    int64_t streamed_bytes; /* of host memory, pinned for factors that are too large for the GPU; else 0 */
    int64_t reserved[31];

    char fallback[256]; /* why work meant for the GPU went to the CPU, or empty */
    char message[1024]; /* the cause of a failure, or empty */
} spsolve_report;

/* ---- Contexts: the threads, the device and the memory that handles may use ---- */

typedef struct spsolve_context spsolve_context;

typedef struct {
    int32_t threads; /* by default, OpenMP's for the creating thread, within the container's CPU quota */
    int32_t device;
    int64_t memory;     /* the most bytes of host memory that one factorization or solve may add */
    int64_t gpu_memory; /* the most bytes of device memory that all the context's handles may hold together */
    int64_t reserved[13];
} spsolve_resources;

/* The GPU is started when it is first needed. A NULL context elsewhere stands for a new one with the
 * defaults, so calls that are short, or may use the GPU, had better share one. */
spsolve_status spsolve_context_create(const spsolve_resources *resources, spsolve_context **out,
                                      spsolve_report *report);
void spsolve_context_free(spsolve_context *context);

/* Call this on the thread that is about to fork, while no other call runs, if the child is to use the
 * library. It ends that thread's OpenMP team, for which the child would wait for ever. Both get a new one on
 * demand. */
void spsolve_prepare_fork(void);

/* ---- Solving A X = B ---- */

/* In the least-squares or least-norm sense if A is not square. X must be complex if A or B is, and may
 * overlap B. Unless the report has_x, X's values are undefined, but those that are also B's are intact. */
spsolve_status spsolve_solve(spsolve_context *context, const spsolve_sparse *a, const spsolve_input *b,
                             const spsolve_output *x, const spsolve_options *options, spsolve_report *report);

typedef struct spsolve_analysis spsolve_analysis; /* of a pattern, with its options */
typedef struct spsolve_factors spsolve_factors;   /* for a Krylov method, A and its preconditioner */

/* Every stored entry belongs to the pattern, zeros too. A's values are only a sample, from which the method
 * and the order of the pivots are chosen. If they are NULL or singular, the first that are factored serve. */
spsolve_status spsolve_analyse(spsolve_context *context, const spsolve_sparse *a, spsolve_analysis **out,
                               const spsolve_options *options, spsolve_report *report);
void spsolve_analysis_free(spsolve_analysis *analysis);

/* `values` is one column in A's field, with an entry for each of those that were analysed, in their order.
 * Singularity that no pivot reveals is found under `verify`, or else by the first checked solve. */
spsolve_status spsolve_factor(spsolve_analysis *analysis, const spsolve_input *values, spsolve_factors **out,
                              const spsolve_options *options, spsolve_report *report);
void spsolve_factors_free(spsolve_factors *factors);

/* The same for other values, in the same memory. Where the analysis does not suit them, the factors get one
 * of their own. After a failure, solves fail too until a spsolve_refactor succeeds. */
spsolve_status spsolve_refactor(spsolve_factors *factors, const spsolve_input *values,
                                const spsolve_options *options, spsolve_report *report);

/* As spsolve_solve. If the factors cannot give the digits, it replaces them by stronger ones. */
spsolve_status spsolve_solve_with(spsolve_factors *factors, const spsolve_input *b, const spsolve_output *x,
                                  const spsolve_options *options, spsolve_report *report);

/* ---- What else the factors of a direct method can tell. docs/factors.md has the mathematics ----
 *
 * These calls concern A itself, and refuse `transpose` and `adjoint`. Each tests the factors if no solve has,
 * and returns SPSOLVE_ILL_CONDITIONED if its own result would lack the options' `digits`. An output must be
 * complex if A or an input is, and may overlap an input. After a failure it is as a solve leaves X. */

typedef struct spsolve_matrix spsolve_matrix; /* the library's own: see the building blocks */

/* det A = sign exp(logdet), for a square A and any method but QR. Both are on the host, and either may be
 * NULL. `sign` is a value in A's field, of modulus 1. Under `singular`, a singular A gives 0 and minus
 * infinity. */
spsolve_status spsolve_logdet(spsolve_factors *factors, double *logdet, void *sign,
                              const spsolve_options *options, spsolve_report *report);

/* Entries of A's inverse, for the same matrices. The first call gives the diagonal, as one column. The second
 * gives a column like spsolve_factor's `values`: each has the inverse's entry at its own position, repeats
 * too, and those that are passed over have zero. The third gives the same entries once each, with their
 * mirrors. */
spsolve_status spsolve_inverse_diagonal(spsolve_factors *factors, const spsolve_output *diagonal,
                                        const spsolve_options *options, spsolve_report *report);
spsolve_status spsolve_selected_inverse(spsolve_factors *factors, const spsolve_output *values,
                                        const spsolve_options *options, spsolve_report *report);
spsolve_status spsolve_selected_inverse_matrix(spsolve_factors *factors, spsolve_matrix **out,
                                               const spsolve_options *options, spsolve_report *report);

/* Under `singular`: an orthonormal basis of the null space, with the report's `nullity` columns. */
spsolve_status spsolve_null_space(spsolve_factors *factors, spsolve_matrix **out,
                                  const spsolve_options *options, spsolve_report *report);

/* The columns that QR has dropped as dependent, or for a wide A the rows, ascending and counted from A's
 * base. Sets *count, which is 0 for other methods, and fills at most `room` entries on the host. It tests
 * nothing. */
spsolve_status spsolve_dropped_columns(spsolve_factors *factors, int64_t *dropped, int64_t room,
                                       int64_t *count, spsolve_report *report);

/* With E(p, q) = row_scale[i] A(i, j) col_scale[j], for i = row_perm[p] and j = col_perm[q]: */
typedef int32_t spsolve_kind;
enum {
    SPSOLVE_KIND_CHOLESKY = 0,      /* E = L L^H */
    SPSOLVE_KIND_LDL_HERMITIAN = 1, /* E = L D L^H; D has blocks of order 1 and 2, and L a unit diagonal */
    SPSOLVE_KIND_LDL_SYMMETRIC = 2, /* E = L D L^T, likewise */
    SPSOLVE_KIND_LU = 3,            /* E = L U; L has a unit diagonal */
    SPSOLVE_KIND_QR = 4 /* E^H E = U^H U, or for a wide A, E E^H = U^H U; what was dropped is zero in E */
};

/* A copy of the factors. It owns all that it points to, and later versions may add members at its end. */
typedef struct {
    spsolve_kind kind;
    int64_t rows, cols;                       /* of A */
    spsolve_matrix *lower, *diagonal, *upper; /* L, D and U; NULL where the kind has none */
    const int64_t *row_perm, *col_perm;       /* on the host, and counted from A's base */
    const double *row_scale, *col_scale;      /* powers of two, on the host */
} spsolve_explicit_factors;

spsolve_status spsolve_factors_export(spsolve_factors *factors, spsolve_explicit_factors **out,
                                      const spsolve_options *options, spsolve_report *report);
void spsolve_explicit_factors_free(spsolve_explicit_factors *factors);

/* The steps into which those factors divide a solve with a square A, by any method but QR. */
typedef int32_t spsolve_step;
enum {
    SPSOLVE_STEP_LOWER = 0,    /* x = L^-1 y, where y(p) = row_scale[i] b(i) */
    SPSOLVE_STEP_DIAGONAL = 1, /* x = D^-1 b, or b if there is no D */
    SPSOLVE_STEP_UPPER = 2     /* x(j) = col_scale[j] y(q), where y is U^-1 b, L^-H b or L^-T b */
};

/* One such step, which cannot be refined. Under Cholesky, the last turns white noise into samples whose
 * covariance is A^-1. */
spsolve_status spsolve_substitute(spsolve_factors *factors, spsolve_step step, const spsolve_input *b,
                                  const spsolve_output *x, const spsolve_options *options,
                                  spsolve_report *report);

/* ---- Schur complements. The unknowns of a square A are split into the interior, 1, and those that are kept,
 * 2:
 *
 *     S = A22 - A21 A11^-1 A12      g = b2 - A21 A11^-1 b1      S x2 = g      x1 = A11^-1 (b1 - A12 x2)
 *
 * The rules of the last section hold, but `digits` is fixed when the handle is made. ---- */

typedef struct spsolve_schur spsolve_schur;

/* Analyses A and factors A11, which alone must be regular, by Cholesky, LDL or LU. `keep` lists at least one
 * unknown, in the order that S, G and X2 will have. */
spsolve_status spsolve_schur_create(spsolve_context *context, const spsolve_sparse *a,
                                    const spsolve_selection *keep, spsolve_schur **out,
                                    const spsolve_options *options, spsolve_report *report);
void spsolve_schur_free(spsolve_schur *schur);

spsolve_status spsolve_schur_complement(spsolve_schur *schur, const spsolve_output *s,
                                        const spsolve_options *options, spsolve_report *report);

/* B and X have all of A's rows. */
spsolve_status spsolve_schur_condense(spsolve_schur *schur, const spsolve_input *b, const spsolve_output *g,
                                      const spsolve_options *options, spsolve_report *report);
spsolve_status spsolve_schur_expand(spsolve_schur *schur, const spsolve_input *b, const spsolve_input *x2,
                                    const spsolve_output *x, const spsolve_options *options,
                                    spsolve_report *report);

/* ---- Batches: many systems with one pattern ---- */

typedef struct spsolve_batch spsolve_batch;

spsolve_status spsolve_batch_create(spsolve_analysis *analysis, int64_t count, spsolve_batch **out,
                                    spsolve_report *report);
void spsolve_batch_free(spsolve_batch *batch);

/* These two do all that they can for each member, and set its entry of `statuses`, which is on the host or
 * NULL. They return the failure of the lowest member that fails, and its report; or else report the worst
 * errors. */

/* `values` has a column for each member. May be repeated, as spsolve_refactor is. */
spsolve_status spsolve_batch_factor(spsolve_batch *batch, const spsolve_input *values,
                                    spsolve_status *statuses, const spsolve_options *options,
                                    spsolve_report *report);

/* B and X have the same number of adjacent columns for each member. If they overlap, they must begin at one
 * address and have the same strides. */
spsolve_status spsolve_batch_solve(spsolve_batch *batch, const spsolve_input *b, const spsolve_output *x,
                                   spsolve_status *statuses, const spsolve_options *options,
                                   spsolve_report *report);

/* Gives one member's report of the last of those calls, and returns its status. Members count from 0. */
spsolve_status spsolve_batch_report(spsolve_batch *batch, int64_t member, spsolve_report *report);

/* ---- Krylov methods on your own product ---- */

typedef struct {
    /* Sets the vector y to the operator times the vector x, in the field and at the location of B. On the
     * device it may leave its work queued on the options' stream. Returns 0, or anything else to cancel. */
    int (*apply)(void *user, const void *x, void *y);
    void *user;
    int64_t reserved[6];
} spsolve_operator;

/* For a square A, by the options' Krylov method or else GMRES, in double precision. X has the shape, field
 * and location of B. `preconditioner` applies an approximate inverse, or is NULL. Both may call the library.
 */
spsolve_status spsolve_iterate(spsolve_context *context, const spsolve_operator *a,
                               const spsolve_operator *preconditioner, const spsolve_input *b,
                               const spsolve_output *x, const spsolve_options *options,
                               spsolve_report *report);

/* ---- Building blocks. Triangular solves are the steps above, with SPSOLVE_METHOD_TRI and a `part` ---- */

/* A matrix that is ready for products. The options' `spmv` is how it will be stored on the GPU. The second
 * leaves out zeros. */
spsolve_status spsolve_matrix_create(spsolve_context *context, const spsolve_sparse *a, spsolve_matrix **out,
                                     const spsolve_options *options, spsolve_report *report);
spsolve_status spsolve_matrix_from_dense(spsolve_context *context, const spsolve_input *a,
                                         spsolve_matrix **out, const spsolve_options *options,
                                         spsolve_report *report);
void spsolve_matrix_free(spsolve_matrix *matrix);

/* Y = alpha A X + beta Y, at the location of both. Y must be complex if A or X is, and may overlap X. alpha
 * and beta point to host values in Y's field, or are NULL for 1 and 0. */
spsolve_status spsolve_multiply(spsolve_matrix *matrix, const void *alpha, const spsolve_input *x,
                                const void *beta, const spsolve_output *y, const spsolve_options *options,
                                spsolve_report *report);

/* A conversion takes two calls, with a layout whose format, index type, base, block size, location and part
 * you have set. The first sets its sizes and field, from which you allocate the arrays. The second fills
 * them, sorted and without repeats, and points the layout at them. */
spsolve_status spsolve_matrix_measure(spsolve_matrix *matrix, spsolve_sparse *layout, spsolve_report *report);
spsolve_status spsolve_matrix_export(spsolve_matrix *matrix, spsolve_sparse *layout, void *row, void *col,
                                     void *values, const spsolve_options *options, spsolve_report *report);
spsolve_status spsolve_matrix_to_dense(spsolve_matrix *matrix, const spsolve_output *y,
                                       const spsolve_options *options, spsolve_report *report);

/* Sparse vectors: s holds some entries of a vector y, which is one column. They have its field and location;
 * scalars lie on the host. The calls that write to y refuse an index that repeats. */

/* s = y(at) */
spsolve_status spsolve_sparse_gather(spsolve_context *context, const spsolve_selection *at, void *s,
                                     const spsolve_input *y, const spsolve_options *options,
                                     spsolve_report *report);
/* y(at) = s */
spsolve_status spsolve_sparse_scatter(spsolve_context *context, const spsolve_selection *at, const void *s,
                                      const spsolve_output *y, const spsolve_options *options,
                                      spsolve_report *report);
/* y(at) += alpha s */
spsolve_status spsolve_sparse_axpy(spsolve_context *context, const void *alpha, const spsolve_selection *at,
                                   const void *s, const spsolve_output *y, const spsolve_options *options,
                                   spsolve_report *report);
/* *result = s^T y(at), or s^H y(at) under `adjoint` */
spsolve_status spsolve_sparse_dot(spsolve_context *context, const spsolve_selection *at, const void *s,
                                  const spsolve_input *y, void *result, const spsolve_options *options,
                                  spsolve_report *report);
/* (s, y(at)) = (cosine s + sine y(at), cosine y(at) - sine s) */
spsolve_status spsolve_sparse_rotate(spsolve_context *context, double cosine, double sine,
                                     const spsolve_selection *at, void *s, const spsolve_output *y,
                                     const spsolve_options *options, spsolve_report *report);

#ifdef __cplusplus
}
#endif
#endif
