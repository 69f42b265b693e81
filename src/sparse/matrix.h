/* Sparse and dense matrices. Functions that build one use all OpenMP threads, give the same result for any
 * number of them, and leave *out untouched on failure. The free functions accept a zeroed value. */
#pragma once
#include "base/status.h"
#include "base/types.h"

/* Relations between A and its transpose, as bits. A real symmetric matrix has both. */
enum { SP_SYMMETRIC = 1, SP_HERMITIAN = 2 };

/* By how much of their size mirror entries may differ: some fifty roundings, or what printing 15 digits
 * leaves. */
#define SP_SYMMETRY_TOLERANCE 1e-14

typedef struct sp_ranks sp_ranks;

/* Compressed rows. Both triangles are stored; columns ascend within a row, without repeats. */
typedef struct {
    sp_idx rows, cols;
    sp_field field;
    unsigned known_symmetry; /* relations that hold exactly by construction; 0 promises nothing */
    int64_t *start;          /* [rows + 1] */
    sp_idx *index;           /* [start[rows]] */
    void *value;             /* [start[rows]] finite; zeros may be stored. NULL in a pattern */
    const sp_ranks *ranks;   /* NULL unless this is one process's part: see ranks.h */
    bool keeps_zeros;        /* stored zeros belong to its pattern, as other values may take their place */
} sp_matrix;

/* Column-major, with no padding between columns. */
typedef struct {
    sp_idx rows, cols;
    sp_field field;
    void *value;
} sp_dense;

static inline int64_t sp_matrix_nnz(const sp_matrix *a)
{
    return a->start[a->rows];
}

static inline size_t sp_dense_bytes(const sp_dense *x)
{
    return sp_field_size(x->field) * (size_t)x->rows * (size_t)x->cols;
}

/* Room for nnz entries; nothing is initialised but start[0]. */
sp_status sp_matrix_alloc(sp_idx rows, sp_idx cols, int64_t nnz, sp_field field, sp_matrix *out);
void sp_matrix_free(sp_matrix *a);

/* A^T, or A^H if conjugate. A pattern gives a pattern. */
sp_status sp_matrix_transpose(const sp_matrix *a, bool conjugate, sp_matrix *out);
double sp_transpose_bytes(const sp_matrix *a); /* the most that this takes */

/* Sets the values of an A^H that was made from the same pattern. */
void sp_matrix_renew_adjoint(const sp_matrix *a, const sp_matrix *adjoint);

/* The row of each entry, to release with sp_free; NULL when out of memory. */
sp_idx *sp_matrix_expand_rows(const sp_matrix *a);

/* Where entry (row, col) is stored, or -1. Takes O(log(row length)). */
static inline int64_t sp_matrix_find(const sp_matrix *a, sp_idx row, sp_idx col)
{
    int64_t at = a->start[row], count = a->start[row + 1] - at;
    for (; count > 1; count -= count / 2)
        at += a->index[at + count / 2] <= col ? count / 2 : 0;
    return count == 1 && a->index[at] == col ? at : -1;
}

/* Whether A is lower, or upper, triangular but for zeros that it does not keep. If not, at[] is an entry on
 * the other side. Collective. */
bool sp_matrix_is_triangular(const sp_matrix *a, bool lower, sp_idx at[2]);

void sp_conjugate(int64_t count, double *pairs);

sp_status sp_dense_zeros(sp_idx rows, sp_idx cols, sp_field field, sp_dense *out);
void sp_dense_free(sp_dense *x);
