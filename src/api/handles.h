/* The handles of the steps, and the calls on them as batches and the one-call solve need them.
 *
 * Whoever needs both takes a handle's lock before the GPU's turn. */
#pragma once
#include <pthread.h>

#include "api/pattern.h"

struct spsolve_analysis {
    int references;
    spsolve_context *context;
    sp_options options;
    api_pattern pattern;
    sp_matrix given[2]; /* the caller's preconditioner */
    sp_idx *order;      /* and ordering, or NULL */
    sp_dense guide;     /* and coordinates or modes */

    /* Set once, under the lock. */
    pthread_mutex_t lock;
    sp_analysis *core;  /* NULL until some values have been analysed, and for a Krylov method */
    sp_backend backend; /* that was chosen for them */

    sp_gpu_scratch device_origins; /* likewise, under the GPU's turn */
};

/* What one solve needs. Idle ones wait in a list, so that threads can solve at once. */
typedef struct api_workspace {
    struct api_workspace *next;
    sp_workspace core;
    api_room b, x;
} api_workspace;

struct spsolve_factors {
    spsolve_analysis *analysis;
    sp_matrix a; /* the analysis's pattern, with values of its own */
    sp_options options;

    pthread_rwlock_t lock;        /* shared only by solves that change nothing */
    sp_solver *solver[3];         /* by sp_operation; the others serve Krylov methods, and low rank */
    const sp_analysis *inherited; /* the analysis's own, once it has one */
    sp_status failure;            /* of the last factorization */
    api_room room;                /* for the values */

    pthread_mutex_t idle_lock;
    api_workspace *idle;
};

/* Reads A's pattern and the options. Under `is_reused`, the pattern keeps its zeros; otherwise the analysis
 * must not outlive the call. */
sp_status api_analysis_create(api_call *call, const spsolve_sparse *a, bool is_reused,
                              spsolve_analysis **out);

/* They have no values yet. NULL when out of memory. */
spsolve_factors *api_factors_create(spsolve_analysis *analysis, sp_backend backend);

/* Take the factors' lock themselves. The call is bound, and the blocks are checked but for their fields.
 * `values` is NULL if the factors' own A has them already. */
sp_status api_refactor(api_call *call, spsolve_factors *factors, const api_block *values);
sp_status api_solve(api_call *call, spsolve_factors *factors, api_block b, api_block x);

/* The pattern's origins on the device, which are made under the GPU's turn. The call must hold that. */
sp_status api_device_origins(api_call *call, spsolve_analysis *analysis, sp_origins *out);

/* What the options ask for, less what A's symmetry makes needless. */
sp_operation api_operation(const spsolve_options *options, const sp_matrix *a);

/* Checks B and X for A, or for its transpose if the options ask. */
sp_status api_system(api_call *call, const sp_matrix *a, const spsolve_input *b, const spsolve_output *x,
                     api_block *to_b, api_block *to_x);

/* Makes their solves fail until they have new values. */
void api_spoil(api_call *call, spsolve_factors *factors, sp_status failure);

void api_lock(api_call *call, spsolve_factors *factors, bool exclusive);
void api_note(api_call *call, const spsolve_factors *factors, const sp_report *findings);

/* Under either lock: fails as the last factorization did. */
sp_status api_require_factors(api_call *call, const spsolve_factors *factors);

/* Under the exclusive lock: a checked solve of no columns, which leaves the solver with the call's `digits`.
 */
sp_status api_verify(api_call *call, spsolve_factors *factors);
