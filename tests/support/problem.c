#include "support/problem.h"

#include <cblas.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static uint64_t next_key;

void seed_random(uint64_t seed)
{
    next_key = sp_hash(seed);
}

sp_idx random_between(sp_idx least, sp_idx most)
{
    return least + (sp_idx)(sp_hash(next_key++) % (uint64_t)(most - least + 1));
}

double random_fraction(void)
{
    return (double)(sp_hash(next_key++) >> 11) * 0x1p-53;
}

static double with_random_sign(double size)
{
    return random_between(0, 1) ? size : -size;
}

double complex random_value(sp_field field)
{
    double real = with_random_sign(0.5 + random_fraction());
    return field == SP_REAL ? real : real + I * with_random_sign(0.5 + random_fraction());
}

double complex random_integer(sp_field field)
{
    double real = with_random_sign(random_between(1, 3));
    return field == SP_REAL ? real : real + I * random_between(-2, 2);
}

static void *zeros(int64_t count, size_t size)
{
    void *block = calloc((size_t)count + 1, size);
    if (!block)
        abort();
    return block;
}

/* With a spare column, as OpenBLAS 0.3.21 reads past the last in some complex products. */
table table_zeros(sp_idx rows, sp_idx cols)
{
    return (table){rows, cols, zeros((int64_t)rows * (cols + 1), sizeof(double complex))};
}

table table_copy(table t)
{
    table copy = table_zeros(t.rows, t.cols);
    memcpy(copy.value, t.value, sizeof *t.value * t.rows * t.cols);
    return copy;
}

table table_transpose(table t, bool conjugate)
{
    table turned = table_zeros(t.cols, t.rows);
    for (sp_idx j = 0; j < t.cols; j++)
        for (sp_idx i = 0; i < t.rows; i++)
            *cell(turned, j, i) = conjugate ? conj(*cell(t, i, j)) : *cell(t, i, j);
    return turned;
}

table table_product(table a, table b)
{
    table c = table_zeros(a.rows, b.cols);
    if (a.rows > 0 && a.cols > 0)
        cblas_zgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, a.rows, b.cols, a.cols, (double[]){1, 0},
                    a.value, a.rows, b.value, b.rows, (double[]){0, 0}, c.value, c.rows);
    return c;
}

static void store(void *values, sp_field field, int64_t k, double complex value)
{
    if (field == SP_COMPLEX)
        ((double complex *)values)[k] = value;
    else
        ((double *)values)[k] = creal(value);
}

/* A few zeros are stored too, on one side of the diagonal or on it, as files may have them. */
static bool is_stored(table t, sp_idx i, sp_idx j)
{
    return *cell(t, i, j) != 0 || (t.rows % 3 == 0 && sp_hash((uint64_t)i * t.cols + j) % t.cols == 0);
}

sp_matrix table_to_sparse(table t, sp_field field)
{
    int64_t count = 0;
    for (sp_idx j = 0; j < t.cols; j++)
        for (sp_idx i = 0; i < t.rows; i++)
            count += is_stored(t, i, j);
    sp_matrix a;
    if (sp_matrix_alloc(t.rows, t.cols, count, field, &a) != SP_OK)
        abort();
    count = 0;
    for (sp_idx i = 0; i < t.rows; i++) {
        for (sp_idx j = 0; j < t.cols; j++)
            if (is_stored(t, i, j)) {
                a.index[count] = j;
                store(a.value, field, count++, *cell(t, i, j));
            }
        a.start[i + 1] = count;
    }
    return a;
}

sp_dense table_to_dense(table t, sp_field field)
{
    sp_dense x;
    if (sp_dense_zeros(t.rows, t.cols, field, &x) != SP_OK)
        abort();
    for (int64_t k = 0; k < (int64_t)t.rows * t.cols; k++)
        store(x.value, field, k, t.value[k]);
    return x;
}

table table_from_dense(const sp_dense *x)
{
    table t = table_zeros(x->rows, x->cols);
    for (int64_t k = 0; k < (int64_t)t.rows * t.cols; k++)
        t.value[k] = x->field == SP_COMPLEX ? ((double complex *)x->value)[k] : ((double *)x->value)[k];
    return t;
}

double table_largest(table t)
{
    double most = 0;
    for (int64_t k = 0; k < (int64_t)t.rows * t.cols; k++)
        most = isnan(cabs(t.value[k])) ? INFINITY : fmax(most, cabs(t.value[k]));
    return most;
}

double relative_error(const sp_dense *x, table exact)
{
    table found = table_from_dense(x);
    for (int64_t k = 0; k < (int64_t)exact.rows * exact.cols; k++)
        found.value[k] -= exact.value[k];
    double error = table_largest(found);
    table_free(found);
    return error == 0 ? 0 : error / table_largest(exact);
}

table table_from_sparse(const sp_matrix *a)
{
    table t = table_zeros(a->rows, a->cols);
    for (sp_idx i = 0; i < a->rows; i++)
        for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
            *cell(t, i, a->index[k]) =
                a->field == SP_COMPLEX ? ((double complex *)a->value)[k] : ((double *)a->value)[k];
    return t;
}

void table_free(table t)
{
    free(t.value);
}

static double *ones(sp_idx count)
{
    double *values = zeros(count, sizeof *values);
    for (sp_idx i = 0; i < count; i++)
        values[i] = 1;
    return values;
}

problem problem_zeros(sp_idx rows, sp_idx cols, sp_field field, problem_form form)
{
    return (problem){field, form, table_zeros(rows, cols), ones(rows), ones(cols)};
}

void problem_free(problem p)
{
    table_free(p.a);
    free(p.row_scale);
    free(p.col_scale);
}

void put(problem p, sp_idx i, sp_idx j, double complex value)
{
    bool hermitian = p.form == DEFINITE || p.form == HERMITIAN;
    if (p.form != GENERAL)
        *cell(p.a, j, i) = hermitian ? conj(value) : value;
    *cell(p.a, i, j) = hermitian && i == j ? creal(value) : value;
}

void scatter(problem p, sp_idx row, sp_idx col, sp_idx rows, sp_idx cols, double count)
{
    for (int64_t k = 0; rows > 0 && cols > 0 && k < (int64_t)count; k++) {
        sp_idx i = row + random_between(0, rows - 1);
        sp_idx j = col + random_between(0, cols - 1);
        put(p, i, j, random_value(p.field));
    }
}

void honour_definiteness(problem p)
{
    for (sp_idx j = 0; p.form == DEFINITE && j < p.a.cols; j++) {
        double sum = 0.01 + random_fraction();
        for (sp_idx i = 0; i < p.a.rows; i++)
            sum += i == j ? 0 : cabs(*cell(p.a, i, j));
        *cell(p.a, j, j) = sum;
    }
}

static sp_idx *random_permutation(sp_idx count)
{
    sp_idx *order = zeros(count, sizeof *order);
    for (sp_idx i = 0; i < count; i++) {
        sp_idx other = random_between(0, i);
        order[i] = order[other];
        order[other] = i;
    }
    return order;
}

void shuffle(problem p)
{
    table before = table_copy(p.a);
    sp_idx *row = random_permutation(p.a.rows);
    sp_idx *col = random_permutation(p.a.cols);
    for (sp_idx j = 0; j < p.a.cols; j++)
        for (sp_idx i = 0; i < p.a.rows; i++)
            *cell(p.a, i, j) = *cell(before, row[i], p.form == GENERAL ? col[j] : row[j]);
    free(row);
    free(col);
    table_free(before);
}

void rescale(problem p)
{
    for (sp_idx j = 0; j < p.a.cols; j++) {
        if (p.form != GENERAL)
            p.col_scale[j] = p.row_scale[j];
        for (sp_idx i = 0; i < p.a.rows; i++)
            *cell(p.a, i, j) *= p.row_scale[i] * p.col_scale[j];
    }
}
