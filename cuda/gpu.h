/* Everything that runs on the GPU, behind plain C. A build without nvcc links absent.c instead, where no
 * device is ever usable. Calls return when their results are there. One thread at a time may use a handle. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "accuracy/residual.h"
#include "base/status.h"
#include "direct/factors.h"
#include "sparse/residual.h"
#include "sparse/space.h"

typedef struct sp_gpu sp_gpu;

typedef struct {
    char name[256];
    double fp64_rate; /* flop/s that a large factorization can be expected to reach */
    int64_t free_bytes;
} sp_gpu_info;

/* Begins to start a device on a background thread and returns at once. NULL when out of memory.
 * The driver reads the environment there, so no thread may change it from now on. */
sp_gpu *sp_gpu_start(int device);

bool sp_gpu_is_starting(sp_gpu *gpu); /* does not wait */

/* Waits for the start. SP_DEVICE_ERROR names the cause: built without CUDA, no driver, no such device.
 * May be called again, with the same answer. The functions below need it to have returned SP_OK. */
sp_status sp_gpu_wait(sp_gpu *gpu, sp_gpu_info *info, sp_error *error);

/* After the wait: whether the machine has a GPU, or at least its driver, even if it could not be started. */
bool sp_gpu_is_present(const sp_gpu *gpu);

/* After a failure: whether it was a display's watchdog that ended a launch. */
bool sp_gpu_timed_out(const sp_gpu *gpu);

void sp_gpu_free(sp_gpu *gpu); /* waits for the start; accepts NULL */

/* The most device memory that has been allocated through this handle at one time. */
int64_t sp_gpu_peak_bytes(const sp_gpu *gpu);
void sp_gpu_restart_peak(sp_gpu *gpu); /* needs no wait */

/* In what follows, SP_NOMEM means that host or device memory ran out (the message has the device's
 * figures) and leaves the handle usable; any other CUDA failure is SP_DEVICE_ERROR. */

/* As sp_residual_norms, by our CSR product on the device. */
sp_status sp_gpu_residual_norms(sp_gpu *gpu, const sp_matrix *a, const sp_dense *x, const sp_dense *b,
                                sp_norms *norms, sp_error *error);

/* A multifrontal factorization that lives on the device. */
typedef struct sp_gpu_factors sp_gpu_factors;

/* False if the card has too little shared memory, as those of sm_75 have for complex LDL, LU and QR. */
bool sp_gpu_can_factor(const sp_gpu *gpu, sp_kind kind, sp_field field);

/* Plans the factorization, allocates all the device memory that it needs, and uploads. Except in Cholesky,
 * the largest entries should be near 1. The system's tree must outlive the factors; the rest need not. */
sp_status sp_gpu_factors_create(sp_gpu *gpu, const sp_system *system, sp_gpu_factors **out, sp_error *error);

int64_t sp_gpu_factors_bytes(const sp_gpu_factors *factors); /* of device memory */

typedef struct {
    sp_idx failed;    /* with SP_NOT_DEFINITE: the first position whose pivot is not positive */
    sp_idx negative;  /* eigenvalues of D, in a Hermitian LDL */
    sp_idx perturbed; /* pivots that were too small to use, and were replaced */
} sp_gpu_pivots;

/* No pivot is delayed, so LDL and LU never fail; but their factors may be those of a matrix some way from E,
 * and only a residual can tell. QR exchanges no rows and drops no columns. SP_NOT_DEFINITE comes without a
 * message. */
sp_status sp_gpu_factor(sp_gpu_factors *factors, sp_gpu_pivots *pivots, sp_error *error);

/* As sp_factors_solve, with X on the host. */
sp_status sp_gpu_solve(sp_gpu_factors *factors, sp_inverse inverse, sp_dense *x, sp_error *error);

void sp_gpu_factors_free(sp_gpu_factors *factors); /* accepts NULL */

/* A square matrix A and some vectors on the device, beside the factors: all that refinement needs. */
typedef struct sp_gpu_system sp_gpu_system;

/* A pivot of A that lies outside E. The other unknowns in its row belong to earlier stages. */
typedef struct {
    int64_t entry;
    sp_idx row, col;
    int stage;
} sp_gpu_singleton;

/* How E lies in A. Each pair is for rows, then columns, and may be one array twice. */
typedef struct {
    const sp_matrix *a;
    const sp_idx *at[2];    /* the lines of A that E holds, in E's order */
    sp_idx count;           /* how many they are */
    const double *scale[2]; /* by A's numbering */
    const sp_gpu_singleton *singletons;
    sp_idx nsingletons;
    int core_stage, nstages; /* E has a stage to itself */
} sp_gpu_embedding;

/* The factors must outlive the system; the embedding need not. */
sp_status sp_gpu_system_create(const sp_gpu_factors *factors, const sp_gpu_embedding *embedding, int nvectors,
                               sp_gpu_system **out, sp_error *error);
void sp_gpu_system_free(sp_gpu_system *system); /* accepts NULL */
int64_t sp_gpu_system_bytes(const sp_gpu_system *system);

/* Some of the vectors, in A's field. Their address is the device's, for the functions below alone. */
sp_dense sp_gpu_vectors(const sp_gpu_system *system, int first, int count);

/* A thread's first call on the vectors must be sp_gpu_send. */
sp_status sp_gpu_send(sp_gpu_system *system, const sp_dense *host, const sp_dense *to, sp_error *error);
sp_status sp_gpu_fetch(sp_gpu_system *system, const sp_dense *from, const sp_dense *host, sp_error *error);

/* `from` is NULL for zeros. */
sp_status sp_gpu_copy(sp_gpu_system *system, const sp_dense *from, const sp_dense *to, sp_error *error);

/* Adds one vector to x + tail, or to x alone if the tail is NULL. */
sp_status sp_gpu_update(sp_gpu_system *system, const void *correction, void *x, void *tail,
                        sp_step_norms *norms, sp_error *error);

/* X = A^-1 B, as far as the factors are right. */
sp_status sp_gpu_invert(sp_gpu_system *system, const sp_dense *b, const sp_dense *x, sp_error *error);

/* As sp_form_residual and sp_excuse_rows, with the system's own A and terms. Without a b, it leaves
 * *backward. */
sp_status sp_gpu_measure(sp_gpu_system *system, const sp_residual *residual, sp_excuse excuse,
                         double *backward, sp_error *error);

/* As sp_gpu_residual_norms, with X and B on the host. */
sp_status sp_gpu_system_norms(sp_gpu_system *system, const sp_dense *x, const sp_dense *b, sp_norms *norms,
                              sp_error *error);

/* A space on the device, with A and M uploaded and analysed. SP_TOO_LARGE if the format asked for would hold
 * mostly padding; the message gives its size. */
sp_status sp_gpu_space_create(sp_gpu *gpu, const sp_space_request *request, sp_space **out, sp_error *error);

/* A triangular matrix on the device, with the order in which its rows can be solved. */
typedef struct sp_gpu_triangle sp_gpu_triangle;

/* A has no zero on its diagonal, has only zeros on its other side, and must outlive the triangle. */
sp_status sp_gpu_triangle_create(sp_gpu *gpu, const sp_matrix *a, bool lower, sp_gpu_triangle **out,
                                 sp_error *error);
void sp_gpu_triangle_free(sp_gpu_triangle *triangle); /* accepts NULL */
int64_t sp_gpu_triangle_bytes(const sp_gpu_triangle *triangle);

/* X = A^-1 B or A^-H B, with both on the host and in A's field. A^H is analysed when it is first needed. */
sp_status sp_gpu_triangle_solve(sp_gpu_triangle *triangle, bool adjoint, const sp_dense *b, const sp_dense *x,
                                sp_error *error);

#ifdef __cplusplus
}
#endif
