/* All that the input files say about one system. */
#pragma once
#include "apps/cli/inputs.h"
#include "apps/cli/unknowns.h"

typedef struct {
    const cli_input *source; /* NULL until everything has been read */
    sp_matrix a;             /* start is NULL until it has been read */
    sp_matrix lower, upper;
    cli_unknowns order, kept; /* of -perm and -schur */
    sp_rhs b;                 /* not under -info or -schur; dense unless it has more than SP_BLOCK_COLUMNS */
    sp_dense guess, coords, modes;
    double seconds;
} cli_system;

sp_read_options cli_read_options(const cli_options *options);

/* The system starts zeroed, or with A alone if that has been read otherwise. Call cli_system_free whatever
 * the result. */
sp_status cli_system_read(const cli_input *input, const cli_options *options, cli_system *system,
                          sp_error *error);
void cli_system_free(cli_system *system);
