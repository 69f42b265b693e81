/* Whether a matrix is singular, or of lower rank, to within the rounding of its entries. The measure is the
 * relative change in each entry that would make it so, which no scaling of rows or columns affects. */
#pragma once
#include "accuracy/augmented.h"
#include "accuracy/refine.h"

/* Entries that were assembled in floating point, or printed with 15 digits, err by up to this much. */
#define SP_ENTRY_NOISE 1e-14

/* Rank is a fact only if what lies above the noise is this much larger than what lies in it. */
#define SP_RANK_GAP 1e3

typedef struct {
    double distance;  /* from a singular matrix, by that measure; infinite if it could not be found */
    bool is_singular; /* the distance is within the noise, and a gap follows */
    sp_idx unknown;   /* the weightiest in the null vector */
} sp_nearness;

/* Follows a probe's suspect to the nearest singular matrix. That takes two solves for each round, and a block
 * of them more if it is within the noise. */
SP_TYPED(sp_status, sp_test_singularity, const sp_equations *equations, const sp_dense *suspect, int rounds,
         sp_nearness *nearness, sp_error *error);

typedef struct {
    double distance; /* estimated to first order; infinite if it could not be found */
    bool is_proven;  /* by a vector that each row of M takes to nearly nothing beside its own terms */
} sp_dependence;

/* For equations that sp_augment has made with dependent columns: how far M is from a matrix in which they
 * truly are. The probe must have shown that the factors contract. */
SP_TYPED(sp_status, sp_test_dependence, const sp_equations *equations, const sp_augmented *system,
         sp_probe *probe, sp_dependence *found, sp_error *error);
