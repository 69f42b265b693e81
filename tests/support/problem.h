/* Seeded random systems for the solver's tests, held densely so that LAPACK can judge them. Running out of
 * memory ends the test program. */
#pragma once
#include <complex.h>

#include "sparse/matrix.h"

void seed_random(uint64_t seed);
sp_idx random_between(sp_idx least, sp_idx most);
double random_fraction(void);
double complex random_value(sp_field field);   /* each part has a size between 0.5 and 1.5 */
double complex random_integer(sp_field field); /* small and not 0, so that sums and products are exact */

/* Column-major, and complex whatever the problem's field. */
typedef struct {
    sp_idx rows, cols;
    double complex *value;
} table;

static inline double complex *cell(table t, sp_idx i, sp_idx j)
{
    return t.value + i + (int64_t)j * t.rows;
}

table table_zeros(sp_idx rows, sp_idx cols);
table table_copy(table t);
table table_transpose(table t, bool conjugate);
table table_product(table a, table b);
sp_matrix table_to_sparse(table t, sp_field field);
sp_dense table_to_dense(table t, sp_field field);
table table_from_dense(const sp_dense *x);
table table_from_sparse(const sp_matrix *a);
void table_free(table t);

/* In the infinity norm, where a NaN counts as infinite. */
double table_largest(table t);
double relative_error(const sp_dense *x, table exact);

typedef enum { GENERAL, DEFINITE, HERMITIAN, COMPLEX_SYMMETRIC } problem_form;

/* Dividing A's rows and columns by their scales leaves the core, which is well scaled. */
typedef struct {
    sp_field field;
    problem_form form;
    table a;
    double *row_scale, *col_scale;
} problem;

problem problem_zeros(sp_idx rows, sp_idx cols, sp_field field, problem_form form);
void problem_free(problem p);

/* Sets an entry, and its mirror as the form demands. */
void put(problem p, sp_idx i, sp_idx j, double complex value);

/* Puts about `count` random values in the block that starts at (row, col). */
void scatter(problem p, sp_idx row, sp_idx col, sp_idx rows, sp_idx cols, double count);

/* Makes the diagonal positive and dominant if the form is DEFINITE. */
void honour_definiteness(problem p);

/* Renumbers rows and columns at random, alike unless the form is GENERAL. It must precede rescale. */
void shuffle(problem p);

/* Multiplies A's rows and columns by their scales. A symmetric form takes the rows' for both. */
void rescale(problem p);
