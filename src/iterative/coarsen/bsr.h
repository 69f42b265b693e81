/* Sparse matrices of small dense blocks, on which multigrid's set-up works. Functions that build one use all
 * threads and give the same bits for any number of them. They fail only with SP_NOMEM, and then leave *out
 * untouched. */
#pragma once
#include "sparse/matrix.h"

/* A line is a row of blocks. Its columns do not repeat, and are in no particular order. */
typedef struct {
    sp_idx lines, columns;
    int height, width; /* of a block */
    sp_field field;
    int64_t *start; /* [lines + 1] */
    sp_idx *index;
    void *value;  /* block after block, each by rows, in double precision */
    bool is_view; /* of another's arrays */
} sp_bsr;

/* Makes room in a matrix whose shape and field are set. Call the second whatever the result of the first. */
sp_status sp_bsr_alloc(sp_bsr *a, int64_t blocks);
void sp_bsr_free(sp_bsr *a); /* accepts a zeroed value */

static inline int64_t sp_bsr_blocks(const sp_bsr *a)
{
    return a->start[a->lines];
}

static inline size_t sp_block_bytes(const sp_bsr *a)
{
    return (size_t)a->height * a->width * sp_field_size(a->field);
}

/* The numbers that it stores, which measure the work of a pass over it. */
static inline int64_t sp_bsr_entries(const sp_bsr *a)
{
    return sp_bsr_blocks(a) * a->height * a->width;
}

/* A fixed sample, which tells what a pass over the whole matrix would find. */
enum { SP_SAMPLED_LINES = 512 };
static inline sp_idx sp_sampled_line(const sp_bsr *a, int sample)
{
    return (sp_idx)(sp_hash((uint64_t)sample) % (uint64_t)a->lines);
}

/* Where line i has its diagonal block, or -1. */
static inline int64_t sp_bsr_diagonal(const sp_bsr *a, sp_idx i)
{
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
        if (a->index[k] == i)
            return k;
    return -1;
}

/* A square A in blocks of a size that divides its order. Blocks of 1 give a view. */
SP_TYPED(sp_status, sp_bsr_of_matrix, const sp_matrix *a, int size, sp_bsr *out);

/* A^H, with ascending columns. */
SP_TYPED(sp_status, sp_bsr_adjoint, const sp_bsr *a, sp_bsr *out);

typedef struct {
    const sp_bsr *r, *a, *p;
    bool is_plain; /* each line of P has one block */
} sp_triple;

/* The Galerkin product R A P. */
SP_TYPED(sp_status, sp_galerkin, const sp_triple *of, sp_bsr *out);

/* About how many blocks that has, from a sample of its lines; or -1 when out of memory. */
SP_TYPED(double, sp_galerkin_size, const sp_triple *of);
