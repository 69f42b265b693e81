/* Visits every front of a tree on all threads. Small subtrees are grouped into groves, each of which one
 * thread walks alone; each front above them runs as soon as it is ready, and may call sp_share_jobs. */
#pragma once
#include "analysis/symbolic/tree.h"
#include "base/progress.h"

typedef struct {
    sp_idx begin, end;
} sp_grove;

typedef struct {
    const sp_tree *tree;
    sp_idx ngroves;
    sp_grove *groves;
    sp_idx nchains;
    sp_idx *chains; /* upper fronts at which a thread begins on the way down, the soonest ready first */
    bool *is_upper; /* [nfronts] in no grove */
    int nthreads;   /* omp_get_thread_num() stays below this in a visit */
    bool flushes;   /* denormal results become zero in visits and their jobs; false until the owner sets it */
    double work;    /* of a factorization, in units of the walk's own */
} sp_walk;

/* What one walk changes, so that several may share the rest. */
typedef struct {
    sp_idx *waiting;       /* [nfronts] scratch: the fronts that an upper one, or its children, wait for */
    sp_progress *progress; /* to which it adds as for a factorization; or NULL */

    /* Each thread begins with the same groves every time, whose data its cache may still hold. Otherwise they
     * are taken in postorder, in which the fewest update matrices wait for their parents. */
    bool keeps_groves;
} sp_walk_state;

typedef void sp_visit(void *context, sp_idx front);

/* The tree need not be indexed, and must outlive the walk. On failure (SP_NOMEM) *out is untouched. */
sp_status sp_walk_create(const sp_tree *tree, sp_walk *out);
void sp_walk_free(sp_walk *walk); /* accepts a zeroed value */

/* Children before their parent, and a parent before its children. */
void sp_walk_up(const sp_walk *walk, sp_walk_state *state, sp_visit *visit, void *context);
void sp_walk_down(const sp_walk *walk, sp_walk_state *state, sp_visit *visit, void *context);
