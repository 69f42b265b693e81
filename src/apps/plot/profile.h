/* A performance profile (Dolan and Moré, 2002), as a PNG picture: for each choice, the share of the problems
 * on which it came within some factor of the best. */
#pragma once
#include "io/output.h"

typedef struct {
    const char *label;
    double *ratio; /* [problems] to the best; NaN where it failed. Drawing sorts them */
} sp_profile_curve;

typedef struct {
    const char *measure; /* such as "time" */
    int problems, count;
    const sp_profile_curve *curve;
} sp_profile;

/* sp_canvas_load must have succeeded. The caller commits the output. */
sp_status sp_profile_write(const sp_profile *profile, sp_output *output, sp_error *error);
