/* Matrices with the near-null vectors that multigrid lives on. Running out of memory ends the test program.
 */
#pragma once
#include "support/problem.h"

/* Zeroed but for the sides, it is the Laplacian of a grid that is held at one face. */
typedef struct {
    sp_idx sides[3];
    bool is_free;      /* a pure Neumann problem, or a floating body */
    bool is_shuffled;  /* the nodes are numbered at random */
    bool by_field;     /* a truss's unknowns are numbered field after field */
    double anisotropy; /* the decades by which conduction across x is weaker */
    double contrast;   /* the decades that conduction spans, over a chessboard of blocks */
    double penalty;    /* that holds the face, in place of 1 */
    double wind;       /* along x, by upwind differences */
    double phase;      /* by which each edge turns; the matrix is then complex and Hermitian */
} body;

sp_matrix diffusion(body shape);

/* Bilinear elements in two dimensions, whose anisotropy is turned by an angle. */
sp_matrix turned_diffusion(body shape, double angle);

/* Bars between all neighbours of a jittered lattice, in two dimensions if its last side is 1. */
sp_matrix truss(body shape, sp_dense *coords);

/* A times a random vector. */
sp_dense consistent_rhs(const sp_matrix *a);

/* Of one column, in the 2-norm. */
double residual_ratio(const sp_matrix *a, const sp_dense *x, const sp_dense *b);
