/* Matrix Market files; docs/formats.md gives the rules. */
#pragma once
#include "io/formats/mm_header.h"
#include "io/output.h"
#include "io/reader.h"

/* These three take a reader that was just opened. A general array is stored as a dense matrix is. */
sp_status sp_mm_read_matrix(sp_reader *in, sp_matrix *out);
bool sp_mm_is_general_array(const sp_reader *in);
sp_status sp_mm_read_array(sp_reader *in, sp_rhs *out);

/* Parses one of so many runs of lines, which between them are all the entries of a coordinate file, into the
 * reader's triplets. The header must have been parsed. The caller checks their total, and a message's line
 * number is right only in the first share. */
sp_status sp_mm_read_share(sp_reader *in, const sp_mm_header *header, int share, int shares);

/* The writers use all OpenMP threads and count from 1, and every value reads back to the same bits. The
 * caller commits the output. They return SP_OK, SP_WRITE_ERROR or SP_NOMEM. */

/* Coordinates; the lower triangle alone if A has a known symmetry. */
sp_status sp_mm_write_matrix(sp_output *output, const sp_matrix *a, sp_error *error);

/* An array. */
sp_status sp_mm_write_dense(sp_output *output, const sp_dense *x, sp_error *error);

/* The same in pieces: the header, and then the values in the order of their columns. */
sp_status sp_mm_begin_array(sp_output *output, sp_idx rows, sp_idx cols, sp_field field, sp_error *error);
sp_status sp_mm_write_values(sp_output *output, const sp_dense *piece, sp_error *error);
