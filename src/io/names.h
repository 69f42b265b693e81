/* What a file's name says. Readers go by content; names only pick matrices out of a folder or an archive. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* For sp_name_matches. The first are a matrix's. Only its content tells whether a file with the second holds
 * one, and the third are no format's own. */
#define SP_PACKED "?(.gz|.xz|.bz2|.zst)"
#define SP_MATRIX_EXTENSIONS "@(.@(mtx|mm|rb|hb|[rcpi][suhzr]a|tar)" SP_PACKED "|.tgz)"
#define SP_DATA_EXTENSIONS ".@(npz|npy|mat|petsc)" SP_PACKED
#define SP_GENERIC_EXTENSIONS ".@(txt|csv|tsv|dat|bin)" SP_PACKED
#define SP_EXTENSIONS "@(" SP_MATRIX_EXTENSIONS "|" SP_DATA_EXTENSIONS "|" SP_GENERIC_EXTENSIONS ")"

bool sp_name_matches(const char *pattern, const char *name); /* as ksh would, in any letter case */

const char *sp_last_name(const char *path);

/* The length of a path without any of those; all of it if it has none. */
size_t sp_stem_length(const char *path);

/* The same, but an extension that is no format's own counts as part of the name. */
size_t sp_name_length(const char *path);

bool sp_names_matrix(const char *path); /* by the first of them */

/* Whether `path` is NAME_b with any of them. The b is in lower case: in the SuiteSparse Matrix
 * Collection, NAME_B is a problem's second matrix. */
bool sp_name_ends_as_rhs(const char *path);

/* The same, NAME being the stem or the name of `matrix`. */
bool sp_names_rhs_of(const char *path, const char *matrix);
