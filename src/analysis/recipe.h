/* What the driver asks of an analysis. */
#pragma once
#include "analysis/order/order.h"
#include "dense/kind.h"

typedef enum {
    SP_METHOD_AUTO,
    SP_METHOD_CHOL,
    SP_METHOD_LDL,
    SP_METHOD_LU,
    SP_METHOD_QR,
    SP_METHOD_TRI,
    SP_METHOD_CG,
    SP_METHOD_GMRES,
    SP_METHOD_BICGSTAB,
    SP_METHOD_MINRES,
    SP_METHOD_LSMR
} sp_method;

static inline bool sp_method_iterates(sp_method method)
{
    return method >= SP_METHOD_CG;
}

typedef struct {
    sp_method method; /* a direct one, never AUTO */
    sp_ordering ordering;
    bool hermitian;    /* rather than complex symmetric */
    bool careful;      /* LDL and LU always match, and pivot strictly */
    bool keeps_maxima; /* as the scaling, rather than take the matching's */
    bool is_shifted;   /* the matrix has tiny entries that are meant, and no dust */
    bool whole;        /* QR sets no dense row aside, and LU no singleton */
    bool twofold;      /* LU will be factored in double-double */

    /* LU of [I M; M^H 0], whose I has this order, is scaled as if that were [2^-damping I  M; M^H 0]. */
    sp_idx identity;
    int damping;
} sp_recipe;

/* A triangular matrix is its own LU factorization. */
static inline sp_kind sp_recipe_kind(sp_recipe recipe)
{
    switch (recipe.method) {
    case SP_METHOD_CHOL:
        return SP_CHOLESKY;
    case SP_METHOD_LDL:
        return recipe.hermitian ? SP_LDL_HERMITIAN : SP_LDL_SYMMETRIC;
    case SP_METHOD_QR:
        return SP_QR;
    default:
        return SP_LU;
    }
}

/* The row or column of A to blame for SP_SINGULAR or SP_NOT_DEFINITE, which come without a message. */
typedef struct {
    sp_axis axis;
    sp_idx index;    /* -1 if unknown */
    bool structural; /* no values on the pattern of A's nonzeros could help */
} sp_fault;
