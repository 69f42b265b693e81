#include "support/bodies.h"

#include <math.h>
#include <stdlib.h>

#include "base/alloc.h"
#include "sparse/assemble.h"

typedef struct {
    body shape;
    sp_idx nodes, *number;
    sp_triplets entries;
} assembly;

static assembly begin(body shape, int fields, int entries_per_node)
{
    sp_idx nodes = shape.sides[0] * shape.sides[1] * shape.sides[2];
    assembly work = {shape,
                     nodes,
                     sp_alloc(nodes, sizeof(sp_idx)),
                     {nodes * fields, nodes * fields, .field = shape.phase != 0 ? SP_COMPLEX : SP_REAL}};
    if (!work.number || sp_triplets_alloc(&work.entries, (int64_t)nodes * entries_per_node, true))
        abort();
    work.entries.count = 0;
    for (sp_idx i = 0; i < nodes; i++) {
        sp_idx other = shape.is_shuffled ? random_between(0, i) : i;
        work.number[i] = i;
        work.number[i] = work.number[other];
        work.number[other] = i;
    }
    return work;
}

static void add(assembly *work, sp_idx row, sp_idx col, double complex value)
{
    int64_t k = work->entries.count++;
    work->entries.row[k] = row;
    work->entries.col[k] = col;
    if (work->entries.field == SP_COMPLEX)
        ((double complex *)work->entries.value)[k] = value;
    else
        ((double *)work->entries.value)[k] = creal(value);
}

static sp_matrix end(assembly *work)
{
    sp_matrix a;
    if (SP_FOR_FIELD(work->entries.field, sp_assemble)(&work->entries, &a, &(sp_clash){0}))
        abort();
    sp_free(work->entries.value);
    sp_free(work->number);
    return a;
}

static sp_idx position(const body *shape, sp_idx node, int axis)
{
    for (int k = 0; k < axis; k++)
        node /= shape->sides[k];
    return node % shape->sides[axis];
}

/* -1 outside the grid. */
static sp_idx neighbour(const body *shape, sp_idx node, const int step[3])
{
    sp_idx other = 0;
    for (int axis = 2; axis >= 0; axis--) {
        sp_idx at = position(shape, node, axis) + step[axis];
        if (at < 0 || at >= shape->sides[axis])
            return -1;
        other = other * shape->sides[axis] + at;
    }
    return other;
}

static double conduction(const body *shape, sp_idx node, int axis)
{
    uint64_t block = 0;
    for (int k = 0; k < 3; k++)
        block = 1000 * block + position(shape, node, k) / 7;
    return pow(10, shape->contrast * (double)(sp_hash(block) % 1000) / 1000 - (axis ? shape->anisotropy : 0));
}

sp_matrix diffusion(body shape)
{
    assembly work = begin(shape, 1, 13);
    for (sp_idx node = 0; node < work.nodes; node++) {
        sp_idx i = work.number[node];
        if (!shape.is_free && position(&shape, node, 0) == 0)
            add(&work, i, i, shape.penalty > 0 ? shape.penalty : conduction(&shape, node, 0));
        for (int axis = 0; axis < 3; axis++) {
            sp_idx other = neighbour(&shape, node, (int[]){axis == 0, axis == 1, axis == 2});
            if (other < 0)
                continue;
            sp_idx j = work.number[other];
            double weight = conduction(&shape, node, axis), downwind = weight + (axis ? 0 : shape.wind);
            double complex turn = cexp(I * (axis ? 0 : shape.phase));
            add(&work, i, i, weight);
            add(&work, j, j, downwind);
            add(&work, i, j, -weight * turn);
            add(&work, j, i, -downwind * conj(turn));
        }
    }
    return end(&work);
}

sp_matrix turned_diffusion(body shape, double angle)
{
    assembly work = begin(shape, 1, 17);
    double weak = pow(10, -shape.anisotropy), c = cos(angle), s = sin(angle);
    double xx = c * c + weak, yy = s * s + weak, xy = c * s;
    for (sp_idx node = 0; node < work.nodes; node++) {
        if (!shape.is_free && position(&shape, node, 0) == 0)
            add(&work, work.number[node], work.number[node], 1);
        for (int pair = 0; pair < 16 && neighbour(&shape, node, (int[]){1, 1, 0}) >= 0; pair++) {
            int p[3] = {pair & 1, pair >> 1 & 1}, q[3] = {pair >> 2 & 1, pair >> 3};
            double px = p[0] - 0.5, py = p[1] - 0.5, qx = q[0] - 0.5, qy = q[1] - 0.5;
            add(&work, work.number[neighbour(&shape, node, p)], work.number[neighbour(&shape, node, q)],
                xx * px * qx + yy * py * qy + xy * (px * qy + py * qx) +
                    (xx + yy) * 4 / 3 * (px * qx * py * qy));
        }
    }
    return end(&work);
}

static sp_idx unknown(const assembly *work, sp_idx node, int field)
{
    return work->shape.by_field ? field * work->nodes + node
                                : node * (work->entries.rows / work->nodes) + field;
}

static void add_bar(assembly *work, const sp_dense *coords, sp_idx from, sp_idx to)
{
    const double *x = coords->value;
    double span[3];
    for (int axis = 0; axis < coords->cols; axis++)
        span[axis] = x[axis * coords->rows + to] - x[axis * coords->rows + from];
    for (int corner = 0; corner < 4; corner++)
        for (int r = 0; r < coords->cols; r++)
            for (int c = 0; c < coords->cols; c++)
                add(work, unknown(work, corner & 1 ? to : from, r), unknown(work, corner & 2 ? to : from, c),
                    (corner % 3 ? -1 : 1) * (span[r] * span[c]));
}

sp_matrix truss(body shape, sp_dense *coords)
{
    int dimensions = shape.sides[2] > 1 ? 3 : 2;
    assembly work = begin(shape, dimensions, 13 * 4 * 9 + 3);
    if (sp_dense_zeros(work.nodes, dimensions, SP_REAL, coords))
        abort();
    for (sp_idx node = 0; node < work.nodes; node++)
        for (int axis = 0; axis < dimensions; axis++)
            ((double *)coords->value)[axis * work.nodes + work.number[node]] =
                1000 + position(&shape, node, axis) + 0.3 * random_fraction();
    for (sp_idx node = 0; node < work.nodes; node++) {
        sp_idx i = work.number[node];
        for (int field = 0; !shape.is_free && position(&shape, node, 0) == 0 && field < dimensions; field++)
            add(&work, unknown(&work, i, field), unknown(&work, i, field),
                shape.penalty > 0 ? shape.penalty : 1);
        for (int way = 0; way < 13; way++) {
            sp_idx other = neighbour(&shape, node, (int[]){way % 3 - 1, way / 3 % 3 - 1, way / 9 - 1});
            if (other >= 0)
                add_bar(&work, coords, i, work.number[other]);
        }
    }
    return end(&work);
}

static double complex row_times(const sp_matrix *a, sp_idx i, table x)
{
    double complex sum = 0;
    for (int64_t k = a->start[i]; k < a->start[i + 1]; k++)
        sum += (a->field == SP_COMPLEX ? ((double complex *)a->value)[k] : ((double *)a->value)[k]) *
               x.value[a->index[k]];
    return sum;
}

sp_dense consistent_rhs(const sp_matrix *a)
{
    table x = table_zeros(a->cols, 1), image = table_zeros(a->rows, 1);
    for (sp_idx j = 0; j < a->cols; j++)
        x.value[j] = random_value(a->field);
    for (sp_idx i = 0; i < a->rows; i++)
        image.value[i] = row_times(a, i, x);
    sp_dense b = table_to_dense(image, a->field);
    table_free(x);
    table_free(image);
    return b;
}

double residual_ratio(const sp_matrix *a, const sp_dense *x, const sp_dense *b)
{
    table known = table_from_dense(x), given = table_from_dense(b);
    double left = 0, whole = 0;
    for (sp_idx i = 0; i < a->rows; i++) {
        left = hypot(left, cabs(given.value[i] - row_times(a, i, known)));
        whole = hypot(whole, cabs(given.value[i]));
    }
    table_free(known);
    table_free(given);
    return left / whole;
}
