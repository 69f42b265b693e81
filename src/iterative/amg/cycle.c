/* The V-cycle as a list of steps. The same polynomial smooths before and after the coarse correction, so the
 * cycle is Hermitian if A is, and positive definite too, as the gain makes every smoother converge. */
#include "base/alloc.h"
#include "iterative/amg/smoother.h"

/* A level's right-hand side, and two vectors that take turns to hold x. */
enum { B, U, V };

static int other_than(int x)
{
    return U + V - x;
}

static void append(sp_hierarchy *hierarchy, sp_cycle_step step)
{
    hierarchy->step[hierarchy->nsteps++] = step;
}

/* Chebyshev's three-term recurrence on the iterates, each of which replaces the one before last. Takes the
 * vector that holds x, or B if x is zero, and returns the one that holds the result. */
static int smooth(sp_hierarchy *hierarchy, int level, sp_smoother smoother, int x)
{
    double middle = (1 + smoother.lowest) / 2, half = (1 - smoother.lowest) / 2;
    double weight = 1 / middle;
    bool from_zero = x == B;
    int y = from_zero ? U : other_than(x);
    append(hierarchy,
           (sp_cycle_step){from_zero ? SP_STEP_SCALE : SP_STEP_RELAX, level, B, x, y, 0, 1, weight});
    for (int k = 1; k < smoother.degree; k++) {
        weight = 1 / (middle - half * half * weight / (k == 1 ? 2 : 4));
        double momentum = middle * weight - 1;
        x = y;
        y = other_than(x);
        append(hierarchy, (sp_cycle_step){SP_STEP_RELAX, level, B, x, y, from_zero && k == 1 ? 0 : -momentum,
                                          1 + momentum, weight});
    }
    return y;
}

/* Returns the vector that holds the level's x. */
static int descend(sp_hierarchy *hierarchy, const sp_smoother *smoothers, int level)
{
    bool is_last = level == hierarchy->nlevels - 1;
    if (is_last && hierarchy->inverse.rows == hierarchy->level[level].rows) {
        append(hierarchy, (sp_cycle_step){SP_STEP_SOLVE, level, B, .y = U});
        return U;
    }
    if (smoothers[level].degree == 0) {
        append(hierarchy, (sp_cycle_step){SP_STEP_RESTRICT, level, .x = B, .y = B});
        int padded = descend(hierarchy, smoothers, level + 1);
        append(hierarchy, (sp_cycle_step){SP_STEP_SCALE, level, B, .y = U, .weight = 0});
        append(hierarchy, (sp_cycle_step){SP_STEP_PROLONG, level, .x = padded, .y = U});
        return U;
    }
    int x = smooth(hierarchy, level, smoothers[level], B);
    if (is_last)
        return x;
    append(hierarchy, (sp_cycle_step){SP_STEP_RESIDUAL, level, B, x, .y = other_than(x)});
    append(hierarchy, (sp_cycle_step){SP_STEP_RESTRICT, level, .x = other_than(x), .y = B});
    int correction = descend(hierarchy, smoothers, level + 1);
    append(hierarchy, (sp_cycle_step){SP_STEP_PROLONG, level, .x = correction, .y = x});
    return smooth(hierarchy, level, smoothers[level], x);
}

sp_status sp_write_cycle(sp_hierarchy *hierarchy, const sp_smoother *smoothers)
{
    int most = 0;
    for (int level = 0; level < hierarchy->nlevels; level++)
        most += 2 * smoothers[level].degree + 3;
    hierarchy->step = sp_alloc(most, sizeof *hierarchy->step);
    if (!hierarchy->step)
        return SP_NOMEM;
    descend(hierarchy, smoothers, 0);
    return SP_OK;
}
