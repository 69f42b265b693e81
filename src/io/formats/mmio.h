/* Matrix Market files; docs/formats.md gives the rules. */
#pragma once
#include "io/formats/mm_header.h"
#include "io/output.h"
#include "io/reader.h"

sp_format_reader sp_mm_read;

/* Parses one of so many runs of lines, which between them are all the entries of a coordinate file, into the
 * reader's triplets. The header must have been parsed, and announce no trailer. The caller checks their
 * total, and a message's line number is right only in the first share. */
sp_status sp_mm_read_share(sp_reader *in, const sp_mm_header *header, int share, int shares);

/* Writes coordinates; the lower triangle alone if A has a known symmetry. Otherwise as sp_write_dense. */
sp_status sp_mm_write_matrix(sp_output *output, const sp_matrix *a, sp_error *error);

/* The same, with a line of comment under the banner. */
sp_status sp_mm_write_commented(sp_output *output, const sp_matrix *a, const char *comment, sp_error *error);

/* A column of integers, with such a comment, in which the indices count from 1. */
sp_status sp_mm_write_indices(sp_output *output, const sp_idx *indices, sp_idx count, const char *comment,
                              sp_error *error);
