/* Matrices from files of any format that docs/formats.md describes. Neither a result nor a message depends
 * on the number of OpenMP threads. */
#pragma once
#include <limits.h>

#include "io/mapping.h"
#include "sparse/rhs.h"

/* A zeroed value gives the defaults. */
typedef struct {
    bool zero_based;       /* the file counts rows and columns from 0 */
    bool takes_triplets;   /* a matrix in no other format is lines of row, column and value */
    const char *variable;  /* which matrix of a file that holds several; NULL for the only one */
    int64_t memory_limit;  /* as for sp_memory_available */
    sp_mappings *mappings; /* lets plain files be mapped, which is faster than reading them */
} sp_read_options;

/* The readers take a path, or "-" for standard input. On failure *out is untouched, and the status is
 * SP_UNREADABLE, SP_INVALID_INPUT ("PATH:LINE: cause"), SP_TOO_LARGE, SP_NOMEM or SP_SYSTEM_ERROR. Time and
 * memory follow the size of the content, whatever sizes it declares. */

/* Duplicates are summed and symmetric storage is mirrored. Stored zeros are kept. */
sp_status sp_read_matrix(const char *path, sp_read_options options, sp_matrix *out, sp_error *error);

/* Right-hand sides, which are dense only if the file gives every entry in order. It must have `rows` rows and
 * at least one column. */
sp_status sp_read_rhs(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error);

/* The same for a first guess, which goes by another name among a file's variables. */
sp_status sp_read_guess(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error);

/* And for multigrid: the coordinates of any number of nodes, in up to three columns; and near-null vectors.
 */
sp_status sp_read_coords(const char *path, sp_read_options options, sp_rhs *out, sp_error *error);
sp_status sp_read_modes(const char *path, sp_read_options options, sp_idx rows, sp_rhs *out, sp_error *error);

/* One row or column of whole numbers, at least one, as they stand in the file. The caller releases them with
 * sp_free. */
sp_status sp_read_indices(const char *path, sp_read_options options, int64_t **numbers, sp_idx *count,
                          sp_error *error);

/* For a file whose name does not tell. False if it is in none of the formats that such files have, or holds
 * only vectors or other data. One that is damaged is taken to hold a matrix. Starts no thread. */
bool sp_file_holds_matrix(const char *path, sp_read_options options);

/* Whether there is a file NAME_b beside the matrix's. Of several, such as A_b.mtx and A_b.mtx.gz, it finds
 * the first in the order of their bytes, among those with a matrix's extensions if any. */
bool sp_find_rhs_beside(const char *matrix, char found[PATH_MAX]);

/* As sp_read_rhs, from that file. */
sp_status sp_read_rhs_beside(const char *matrix, sp_read_options options, sp_idx rows, sp_rhs *out,
                             sp_error *error);

/* A, and the right-hand sides that come with it: in its own file, or as NAME_b in its archive or folder. They
 * must have a row for each of A's, or if `transposed` for each column. *a is set even if only they fail. */
sp_status sp_read_bundle(const char *path, sp_read_options options, bool transposed, sp_matrix *a, sp_rhs *b,
                         sp_error *error);
