#include "support/grid.h"

#include <stdlib.h>

#include "sparse/assemble.h"

static void append(sp_triplets *t, sp_idx row, sp_idx col, double complex value)
{
    t->row[t->count] = row;
    t->col[t->count] = col;
    if (t->field == SP_COMPLEX)
        ((double complex *)t->value)[t->count++] = value;
    else
        ((double *)t->value)[t->count++] = creal(value);
}

static double diagonal_entry(sp_method method, sp_idx vertex)
{
    if (method != SP_METHOD_LDL && method != SP_METHOD_LU)
        return 13 + random_fraction(); /* outweighs six neighbours */
    return vertex % 7 == 3 ? 0 : 3 * creal(random_value(SP_REAL));
}

sp_matrix grid_matrix(const sp_idx sides[3], sp_method method, sp_field field)
{
    sp_idx n = sides[0] * sides[1] * sides[2], extra = method == SP_METHOD_QR ? n / 4 : 0;
    bool unsymmetric = method == SP_METHOD_LU || method == SP_METHOD_QR;
    size_t room = 8 * (size_t)n;
    sp_triplets t = {n + extra,
                     n,
                     field,
                     unsymmetric || method == SP_METHOD_TRI ? SP_MIRROR_NONE : SP_MIRROR_CONJUGATE,
                     .row = calloc(room, sizeof(sp_idx)),
                     .col = calloc(room, sizeof(sp_idx)),
                     .value = calloc(room, sp_field_size(field))};
    if (!t.row || !t.col || !t.value)
        abort();
    for (sp_idx v = 0; v < n; v++) {
        append(&t, v, v, diagonal_entry(method, v));
        for (sp_idx axis = 0, stride = 1; axis < 3; stride *= sides[axis++]) {
            if (v / stride % sides[axis] == 0)
                continue;
            append(&t, v, v - stride, random_value(field));
            if (unsymmetric)
                append(&t, v - stride, v, random_value(field));
        }
    }
    for (sp_idx k = 0; k < 2 * extra; k++)
        append(&t, n + k / 2, k / 2 * 4 + k % 2, random_value(field));
    sp_matrix a;
    sp_clash clash;
    if (SP_FOR_FIELD(field, sp_assemble)(&t, &a, &clash) != SP_OK)
        abort();
    free(t.row);
    free(t.col);
    free(t.value);
    return a;
}

sp_dense random_dense(sp_idx rows, sp_idx cols, sp_field field)
{
    table t = table_zeros(rows, cols);
    for (int64_t k = 0; k < (int64_t)rows * cols; k++)
        t.value[k] = random_value(field);
    sp_dense b = table_to_dense(t, field);
    table_free(t);
    return b;
}

table five_point_grid(sp_idx side, double wind, double shift)
{
    sp_idx n = side * side;
    table a = table_zeros(n, n);
    for (sp_idx i = 0; i < n; i++) {
        *cell(a, i, i) = 4 - shift;
        for (sp_idx stride = 1; stride < n; stride *= side)
            if (i / stride % side > 0) {
                *cell(a, i, i - stride) = -1 - wind;
                *cell(a, i - stride, i) = -1 + wind;
            }
    }
    return a;
}

table stokes_with_pressures_first(sp_idx side)
{
    sp_idx n = side * side;
    table laplacian = five_point_grid(side, 0, 0), a = table_zeros(3 * n, 3 * n);
    for (sp_idx first = n, stride = 1; first < 3 * n; first += n, stride *= side)
        for (sp_idx i = 0; i < n; i++) {
            for (sp_idx j = 0; j < n; j++)
                *cell(a, first + i, first + j) = *cell(laplacian, i, j);
            *cell(a, i, first + i) = *cell(a, first + i, i) = 1;
            if (i / stride % side > 0)
                *cell(a, i, first + i - stride) = *cell(a, first + i - stride, i) = -1;
        }
    table_free(laplacian);
    return a;
}
