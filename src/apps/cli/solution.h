/* A run's X. Many columns are solved a block at a time, and wait in a temporary file until all have passed
 * their check, so that memory does not grow with their number and a late failure leaves no output. */
#pragma once
#include "driver/solver.h"
#include "io/write.h"
#include "sparse/rhs.h"

/* Zeroed, it holds nothing. */
typedef struct {
    sp_columns columns; /* first, so that its calls can find the rest */
    const sp_rhs *b;
    sp_output *output;   /* NULL if X is not to be written */
    sp_dense leading[2]; /* of each draft: all columns if they make one block, and else the first */
    sp_spool *spool;     /* all columns of both drafts otherwise, if there is an output */
    double seconds;      /* spent in putting them there */
} cli_solution;

/* Ready for sp_solver_solve_blocks. B and the output must outlive it. */
cli_solution cli_solution_open(const sp_rhs *b, sp_rhs_shape shape, sp_output *output);
void cli_solution_free(cli_solution *solution);

/* The next two need a solve whose report has_x. */

static inline const sp_dense *cli_solution_leading(const cli_solution *solution)
{
    return &solution->leading[solution->columns.draft];
}

sp_status cli_solution_write(const cli_solution *solution, sp_dense_format format, sp_error *error);
