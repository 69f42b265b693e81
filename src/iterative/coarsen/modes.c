#include "base/alloc.h"
#include "base/parallel.h"
#include "base/scalar.h"
#include "iterative/coarsen/block.h"
#include "iterative/coarsen/nodes.h"

enum { MOST_DIMENSIONS = 3 };

/* Turns are about the middle of the body, and move no node by much more than 1. */
typedef struct {
    int dimensions, turns;
    double middle[MOST_DIMENSIONS], radius;
} frame;

static double coordinate(const sp_dense *coords, sp_idx node, int axis)
{
    return ((const double *)coords->value)[(int64_t)axis * coords->rows + node];
}

static frame frame_of(const sp_dense *coords, int node_size)
{
    frame body = {.dimensions = coords ? SP_MIN(coords->cols, node_size) : 0};
    body.turns = body.dimensions * (body.dimensions - 1) / 2;
    for (int axis = 0; body.turns && axis < body.dimensions; axis++) {
        double least = INFINITY, most = -INFINITY;
#pragma omp parallel for reduction(min : least) reduction(max : most) if (coords->rows > SP_PARALLEL_MIN)
        for (sp_idx node = 0; node < coords->rows; node++) {
            least = SP_MIN(least, coordinate(coords, node, axis));
            most = SP_MAX(most, coordinate(coords, node, axis));
        }
        body.middle[axis] = least / 2 + most / 2;
        body.radius = SP_MAX(body.radius, most / 2 - least / 2);
    }
    body.turns = body.radius > 0 ? body.turns : 0;
    return body;
}

/* How a turn about an axis, by the right-hand rule, moves one field of a node. */
static double turned(const frame *body, const sp_dense *coords, sp_idx node, int field, int turn,
                     bool has_angles)
{
    if (field >= body->dimensions)
        return has_angles && field - body->dimensions == turn ? 1 / body->radius : 0;
    int axis = body->dimensions == 2 ? 2 : turn, other = 3 - axis - field;
    if (field == axis)
        return 0;
    double arm = (coordinate(coords, node, other) - body->middle[other]) / body->radius;
    return field == (axis + 1) % 3 ? -arm : arm;
}

static scalar given_entry(const sp_dense *given, sp_idx i, int mode)
{
    int64_t at = (int64_t)mode * given->rows + i;
    return given->field == SP_REAL ? ((const double *)given->value)[at] : ((const scalar *)given->value)[at];
}

/* So that no mode outweighs another when blocks are compared, and none overflows when it is squared. */
static double given_size(const sp_dense *given, int mode)
{
    double most = 0;
#pragma omp parallel for reduction(max : most) if (given->rows > SP_PARALLEL_MIN)
    for (sp_idx i = 0; i < given->rows; i++)
        most = SP_MAX(most, scalar_abs(given_entry(given, i, mode)));
    return most > 0 ? most : 1;
}

sp_status TYPED(sp_modes_form)(const sp_mode_source *source, sp_modes *out)
{
    const sp_dense *given = source->given;
    int size = source->node_size;
    frame body = frame_of(source->coords, size);
    bool has_angles = body.turns && size == body.dimensions + body.turns;
    int constants = has_angles ? body.dimensions : size;
    int count = given ? given->cols : SP_MIN(constants + body.turns, SP_LARGEST_BLOCK);
    scalar *value = sp_alloc((int64_t)source->rows * count, sizeof *value);
    if (!value)
        return SP_NOMEM;
    double sizes[SP_LARGEST_BLOCK];
    for (int mode = 0; given && mode < count; mode++)
        sizes[mode] = given_size(given, mode);
#pragma omp parallel for if (source->rows > SP_PARALLEL_MIN)
    for (sp_idx node = 0; node < source->rows / size; node++)
        for (int field = 0; field < size; field++) {
            int64_t place = (int64_t)node * size + field;
            sp_idx i = source->order ? source->order[place] : (sp_idx)place;
            for (int mode = 0; mode < count; mode++) {
                scalar entry = given ? given_entry(given, i, mode) / sizes[mode]
                               : mode < constants
                                   ? mode == field
                                   : turned(&body, source->coords, node, field, mode - constants, has_angles);
                value[place * count + mode] = source->scale ? entry / source->scale[i] : entry;
            }
        }
    *out = (sp_modes){count, value};
    return SP_OK;
}
