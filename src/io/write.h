/* Dense matrices, for the programs that will read them. Every value reads back to the same bits. */
#pragma once
#include "io/output.h"
#include "io/spool.h"
#include "sparse/matrix.h"

typedef enum { SP_AS_MTX, SP_AS_NPY, SP_AS_MAT, SP_AS_TEXT } sp_dense_format;

/* A matrix of x's shape. Its columns lie in x.value, unless one of the other two holds them. */
typedef struct {
    sp_dense x;
    sp_spool *spool;
    int64_t offset; /* in the spool */
    const sp_matrix *sparse;
    bool is_matrix;      /* rather than a vector, even if it has one column */
    const char *comment; /* a line under the banner of Matrix Market, or NULL */
} sp_dense_source;

/* SP_TOO_LARGE if the format cannot hold a matrix of this shape. */
sp_status sp_check_writable(sp_dense_format format, const sp_dense *shape, sp_error *error);

/* Uses all OpenMP threads. The caller commits the output. Fails as above, or with SP_WRITE_ERROR or SP_NOMEM.
 */
sp_status sp_write_dense(sp_output *output, sp_dense_format format, sp_dense_source source, sp_error *error);
