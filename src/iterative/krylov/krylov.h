/* Krylov methods, each written once for any space. Each solves A x = r from x = 0, going by its own
 * recurrence for the residual: the caller confirms the result.
 *
 * A method never multiplies by A itself. It asks for the product and returns, to be resumed when that is
 * ready. So the runs of several right-hand sides share each pass over A, and know nothing of each other. */
#pragma once
#include <complex.h>
#include <math.h>

#include "analysis/recipe.h"
#include "sparse/space.h"

/* A run's own numbers for its vectors. Negative ones are images, with an entry for each row of a rectangular
 * A. The caller loads the method's `rhs`, of norm 1, which the method overwrites. */
enum { SP_VECTOR_IMAGE = -1, SP_VECTOR_X, SP_VECTOR_R, SP_VECTOR_FREE };

typedef enum {
    SP_RUN_CONVERGED,
    SP_RUN_EXHAUSTED, /* its iterations */
    SP_RUN_BROKE_DOWN,
    SP_RUN_STAGNATED,
    SP_RUN_INDEFINITE_A,
    SP_RUN_INDEFINITE_M,
    SP_RUN_NOMEM,
    SP_RUN_WAITING /* for a product; no run ends so */
} sp_ending;

typedef struct sp_run sp_run;

/* The part of a method between two products. */
typedef sp_ending sp_stage(sp_run *run);

typedef struct {
    sp_stage *begin;
    int vectors, images; /* that one run needs */
    int rhs;
    bool keeps_residual; /* in vector r, all along */
    int restart;         /* GMRES */
} sp_recurrence;

/* `restart` is the setting, or 0, and n the number of unknowns. */
sp_recurrence sp_recurrence_of(sp_method method, int restart, sp_idx n);

struct sp_run {
    sp_space *space;
    sp_recurrence method;
    int first, first_image; /* where its vectors begin in the space */
    bool preconditioned;
    double epsilon;    /* of the space's precision */
    double target;     /* for the residual's norm */
    double fit_target; /* LSMR also ends once |A^H r| / |r| has shrunk by this factor */
    double reach;      /* the least target that is worth aiming at in that precision */
    int most_iterations;
    int iterations;                                           /* so far; a run adds its own */
    void (*watch)(void *watcher, int iteration, double norm); /* is told each residual, unless NULL */

    /* Unless NULL, is asked at the target by what factor the vector r must still shrink, and the run goes on
     * if that is above 1. Only for a method that keeps its residual. */
    double (*shortfall)(void *watcher);
    void *watcher;

    sp_ending ending;

    /* Between the method and sp_run_together, which frees the state. */
    void *state;
    struct {
        int x, y; /* y = A x, by the space's numbers */
        bool adjoint, wants_inner;
        sp_number inner; /* x^H y */
        sp_stage *resume;
    } product;
};

/* Takes up to SP_MOST_SHARED runs of one method in one space to their endings. Whatever the ending, x is the
 * latest iterate, with the bits that the run would give alone. */
void sp_run_together(sp_run *const *runs, int count);

/* The space's number for one of a run's vectors. */
static inline int sp_vector(const sp_run *run, int v)
{
    return v < 0 ? run->first_image + (SP_VECTOR_IMAGE - v) : run->first + v;
}

/* What a setting of 0 stands for, with n unknowns. */
#define SP_USUAL_TOLERANCE 1e-10

static inline int sp_iteration_limit(int asked, sp_idx n)
{
    enum { FEWEST = 1000, MOST = 100000 };
    return asked ? asked : (int)SP_MAX(SP_MIN(10 * (int64_t)n, MOST), FEWEST);
}
