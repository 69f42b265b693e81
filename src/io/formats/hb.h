/* Harwell-Boeing and Rutherford-Boeing files, assembled; docs/formats.md gives the rules. Each function takes
 * a reader that was just opened. */
#pragma once
#include "io/reader.h"

/* Whether the third line begins with a type such as RUA. The others need that. */
bool sp_hb_recognise(const sp_reader *in);

/* As sp_read_matrix. */
sp_status sp_hb_read_matrix(sp_reader *in, sp_matrix *out);

/* The right-hand sides that follow a matrix which has been read without fault. */
bool sp_hb_has_rhs(const sp_reader *in);
sp_status sp_hb_read_rhs(sp_reader *in, sp_rhs *out);
