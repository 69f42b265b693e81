/* What a file's name says. Readers go by content; names only pick matrices out of a folder or an archive. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* For sp_name_matches. */
#define SP_MATRIX_EXTENSIONS "@(.@(mtx|mm|rb|hb|[rcpi][suhzr]a|tar)?(.gz|.xz|.bz2|.zst)|.tgz)"

bool sp_name_matches(const char *pattern, const char *name); /* as ksh would, in any letter case */

const char *sp_last_name(const char *path);

/* The length of a path without a matrix's extensions; all of it if it has none. */
size_t sp_stem_length(const char *path);

/* Whether `path` is NAME_b with a matrix's extensions. The b is in lower case: in the SuiteSparse Matrix
 * Collection, NAME_B is a problem's second matrix. */
bool sp_name_ends_as_rhs(const char *path);

/* The same, NAME being the stem of `matrix`. */
bool sp_names_rhs_of(const char *path, const char *matrix);
