/* What refinement asks of its vectors, whether they lie on the host or on the GPU. */
#pragma once

/* A row's reach is what |K| |z| would be if all unknowns were as large as the largest, in equilibrated units.
 * Where the divisor of its backward error is negligible beside that, the reach is added to it. */
typedef struct {
    double above;      /* only if the backward error would exceed this */
    double negligible; /* as a fraction of the reach */
    double faint;      /* only where the right-hand side is at most this */
} sp_excuse;

/* Infinity norms of a correction, and of the solution that it leads to. A NaN counts as infinite. */
typedef struct {
    double correction, solution;
} sp_norm_pair;

typedef struct {
    sp_norm_pair answer; /* of the unknowns that make up x, in its units */
    sp_norm_pair scaled; /* of all unknowns, in equilibrated units */
} sp_step_norms;
