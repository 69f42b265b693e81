/* Finds the variable that a reader seeks in a MAT-file, through matio. The variables are those at the top,
 * and the fields of a single struct there, such as the SuiteSparse Matrix Collection's Problem. */
#pragma once
#include "io/formats/libmatio.h"
#include "io/stored.h"
#include "io/variables.h"

typedef struct {
    sp_choice choice;
    bool is_damaged;
    char complaint[sizeof((sp_matio *)0)->complaint]; /* matio's, or empty */
    sp_status status;                                 /* of making room for the variable */
    sp_error error;
    sp_stored stored; /* if the choice is settled, and nothing has failed */
} sp_mat_findings;

/* `content` is the most bytes that the file can hold when unpacked. For a process that then ends: it frees
 * little. */
sp_mat_findings sp_mat_find(sp_reader *in, sp_matio *matio, const char *path, double content);
