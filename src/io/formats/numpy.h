/* NumPy's .npy files, and .npz archives of them, among which are SciPy's sparse matrices. Nothing is ever
 * unpickled. */
#pragma once
#include "io/stored.h"

enum { SP_NPY_MOST_DIMENSIONS = 3 }; /* as SciPy's BSR has */

typedef struct {
    int dimensions;
    int64_t shape[SP_NPY_MOST_DIMENSIONS]; /* 1 past the last */
    bool is_fortran_order, is_pickled;
    sp_array part[2]; /* as in sp_stored. A string of bytes has the kind 'S', and one number for each */
    size_t size;      /* of the whole file, as its header declares */
} sp_npy;

/* Needs only the header to be there. Returns what is wrong with it, or NULL. */
const char *sp_npy_parse(const char *bytes, size_t size, sp_npy *out);

/* The same for a whole file, with a message. */
sp_status sp_npy_open(sp_reader *in, const char *bytes, size_t size, sp_npy *out);

static inline bool sp_npy_is_matrix(const sp_npy *array)
{
    return array->dimensions <= 2 && array->part->kind != 'S';
}

sp_status sp_npy_read_dense(sp_reader *in, const sp_npy *array, sp_rhs *out);

sp_format_reader sp_npy_read, sp_npz_read;
