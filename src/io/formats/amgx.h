/* AMGX's system files: Matrix Market with a comment such as "%%AMGX 1 1 diagonal rhs solution", which
 * announces what follows the entries. That is the diagonal's blocks, by rows; b; and a first guess. Some
 * versions write its length before each vector. */
#pragma once
#include "io/formats/mm_header.h"
#include "io/reader.h"

/* How many triplets the diagonal adds. */
int64_t sp_amgx_diagonal_entries(const sp_mm_header *header);

/* The reader's lines must be indexed. Checks all that follows the entries, and writes the diagonal into the
 * triplets that follow the first header->entries, if the reader has any. Sets *b if it is asked for and
 * there.
 */
sp_status sp_amgx_read_trailer(sp_reader *in, const sp_mm_header *header, sp_rhs *b);
