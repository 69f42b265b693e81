/* What a Krylov method works with: numbered vectors, a matrix A and a preconditioner M, all in one field and
 * one precision, on the host or on a GPU. Methods see only this table.
 *
 * Results have the same bits on every run and for any number of threads. */
#pragma once
#include "sparse/matrix.h"

/* A scalar of either field and precision. */
typedef double _Complex sp_number;

/* How M comes from two triangles L and U. D is the diagonal of L. */
typedef enum {
    SP_PRODUCT,     /* L U, as they are */
    SP_SPLITTING,   /* L D^-1 U, as they are; their diagonals are the same */
    SP_INCOMPLETE,  /* that, with the values that make it equal to L + U - D on their patterns */
    SP_FIXED_POINT, /* that, after SP_FIXED_POINT_SWEEPS simultaneous sweeps towards those values */
} sp_construction;

enum { SP_FIXED_POINT_SWEEPS = 5 };

/* Each side is a lower triangle whose every row ends with its diagonal entry, be it zero: L, then U^T.
 * Without the second, U is L^H. Without the first, M is the identity.
 *
 * With a for the values given, the sweeps and the incomplete factorization both rest on
 *     l(i, j) = a(i, j) - sum over k < j of l(i, k) u(k, j) / l(k, k)
 * and on the same for U^T with the sides exchanged. */
typedef struct {
    sp_matrix side[2];
    sp_construction construction;
    int sweeps; /* Jacobi sweeps that stand for each triangular solve, from the diagonal's solution; 0 for
                   exact */
} sp_triangles;

/* How A is stored on the GPU. */
typedef enum {
    SP_FORMAT_AUTO,
    SP_FORMAT_CSR,
    SP_FORMAT_COO,
    SP_FORMAT_BSR,
    SP_FORMAT_ELL,
    SP_FORMAT_SELL
} sp_format;

/* The matrices have one field, and must outlive the space. */
typedef struct {
    const sp_matrix *a;
    const sp_triangles *m;
    int nvectors;
    bool single;
    sp_format format;
    const struct sp_hierarchy *multigrid; /* M in place of the triangles, unless NULL; it needs no `factor` */

    /* A^H, or NULL. With it A may be rectangular, and M is the identity. The first `nvectors` vectors have an
     * entry for each column of A, and are followed by `nimages` with one for each row. The vectors of one
     * `project` or `combine` are all of one kind. Without it A is square, and `nimages` is 0. */
    const sp_matrix *adjoint;
    int nimages;
} sp_space_request;

typedef struct sp_space sp_space;

enum { SP_MOST_SHARED = 8 }; /* vectors in one pass over A */

typedef struct {
    /* Computes M's values from the triangles, whose diagonals are first multiplied by 1 + shift. Returns the
     * first row whose pivot is zero or not finite, or not positive if `definite`; or -1. May be repeated. */
    sp_idx (*factor)(sp_space *space, double shift, bool definite);

    /* Vector v from or to the host, where values are in double precision. */
    void (*load)(sp_space *space, int v, const void *from);
    void (*store)(sp_space *space, int v, void *to);

    /* y = A x and z = M^-1 r, for distinct vectors. Unless NULL, *product is set to x^H y or r^H z. */
    void (*multiply)(sp_space *space, int x, int y, sp_number *product);
    void (*precondition)(sp_space *space, int r, int z, sp_number *product);

    /* products[k] = (vector first + k)^H y, for k < count. */
    void (*project)(sp_space *space, int first, int count, int y, sp_number *products);

    /* y = keep y + the sum over k < count of weights[k] (vector first + k), none of which is y. If keep is 0,
     * y is not read. Unless NULL, *norm is set to the 2-norm of the result. */
    void (*combine)(sp_space *space, int y, sp_number keep, int first, int count, const sp_number *weights,
                    double *norm);

    /* Where vector v lies, on the space's own side. Work on it may still be queued there. */
    void *(*address)(sp_space *space, int v);

    void (*destroy)(sp_space *space);

    /* y[k] = A x[k], or A^H x[k], for k < count, in one pass over the matrix. The count is from 1 to
     * SP_MOST_SHARED, and all the vectors are distinct. Unless NULL, products[k] is set to x[k]^H y[k]; it is
     * NULL in a space that has an adjoint. No result depends on the count or on the other vectors by a single
     * bit, and those with A are the same as `multiply` gives. */
    void (*multiply_several)(sp_space *space, bool adjoint, int count, const int *x, const int *y,
                             sp_number *products);
} sp_space_operations;

/* The first member of each implementation. Vectors begin undefined. After a failure of the machine,
 * operations do nothing and their numbers are NaN. */
struct sp_space {
    const sp_space_operations *ops;
    sp_format format; /* that was chosen; SP_FORMAT_AUTO on the host */
    int64_t bytes;    /* of the memory that it holds, on its own side */
    sp_status status;
    sp_error error;
};
