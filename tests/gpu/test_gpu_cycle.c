/* The GPU's multigrid cycle against the host's. The hierarchies are random, as a cycle only takes their
 * steps, and so they can have every shape of block and of slice. */
#include "iterative/amg/hierarchy.h"
#include "test_gpu_pair.h"

enum { LEVELS = 3 };

typedef struct {
    sp_idx lines;
    int block;
    int steps; /* the most that a slice has, unless it is spread */
} level_shape;

static sp_hierarchy hierarchy;

static void *zeros(int64_t count, size_t size)
{
    void *array = sp_calloc(count, size);
    assert_non_null(array);
    return array;
}

static void *zero_scalars(int64_t count)
{
    return zeros(count, sp_field_size(type.field) / (hierarchy.single ? 2 : 1));
}

static void set_random(void *values, int64_t i, double size)
{
    double complex value = size * random_value();
    if (!hierarchy.single)
        set(type.field, values, i, value);
    else if (type.field == SP_COMPLEX)
        ((float complex *)values)[i] = (float complex)value;
    else
        ((float *)values)[i] = (float)creal(value);
}

/* Of the window that begins at `base`, the last line is spread, and the others are dealt out backwards. */
static void add_window(sp_sliced *a, sp_idx base, int most_steps)
{
    int count = SP_MIN(SP_WINDOW, a->lines - base);
    for (int left = count; left > 0;) {
        bool is_spread = left == count;
        sp_slice slice = {a->nsteps, is_spread ? most_steps + 2 : random_below(most_steps + 1), base,
                          (int16_t)(is_spread ? 1 : SP_MIN(SP_LANES, left)), is_spread};
        for (int lane = 0; lane < slice.lines; lane++)
            a->order[a->nslices * SP_LANES + lane] = (uint8_t)--left;
        a->slice[a->nslices++] = slice;
        a->nsteps += slice.steps;
    }
}

/* Its products are about as large as the vector. */
static void fill_slice(sp_sliced *a, sp_slice slice)
{
    int area = a->height * a->width, lanes = slice.is_spread ? SP_LANES : slice.lines;
    double size = 1 / sqrt((double)SP_MAX(slice.steps, 1) * a->width * (slice.is_spread ? SP_LANES : 1));
    for (int64_t step = slice.first_step; step < slice.first_step + slice.steps; step++)
        for (int lane = 0; lane < lanes; lane++) {
            a->index[step * SP_LANES + lane] = random_below(a->columns);
            for (int k = 0; k < area; k++)
                set_random(a->value, (step * area + k) * SP_LANES + lane, size);
        }
}

static sp_sliced random_sliced(level_shape to, level_shape from)
{
    int64_t windows = sp_ceil_div(to.lines, SP_WINDOW), most_slices = windows * (SP_WINDOW / SP_LANES + 1);
    sp_sliced a = {to.lines,
                   from.lines,
                   to.block,
                   from.block,
                   .window_start = zeros(windows + 1, sizeof *a.window_start),
                   .slice = zeros(most_slices, sizeof *a.slice),
                   .order = zeros(most_slices * SP_LANES, sizeof *a.order)};
    for (sp_idx window = 0; window < windows; window++) {
        add_window(&a, window * SP_WINDOW, to.steps);
        a.window_start[window + 1] = a.nslices;
    }
    a.index = zeros(a.nsteps * SP_LANES, sizeof *a.index);
    a.value = zero_scalars(a.nsteps * SP_LANES * a.height * a.width);
    for (int64_t s = 0; s < a.nslices; s++)
        fill_slice(&a, a.slice[s]);
    return a;
}

static void add_step(sp_cycle_step step)
{
    hierarchy.step[hierarchy.nsteps++] = step;
}

/* Each level's b is its vector 0, and its result ends in vector 1. */
static void list_steps(void)
{
    hierarchy.step = zeros(6 * LEVELS, sizeof *hierarchy.step);
    int last = hierarchy.nlevels - 1;
    for (int l = 0; l < last; l++) {
        add_step((sp_cycle_step){SP_STEP_SCALE, l, .b = 0, .y = 1, .weight = 0.7});
        add_step((sp_cycle_step){SP_STEP_RELAX, l, 0, 1, 2, .carry = 1.25, .weight = 0.5});
        add_step((sp_cycle_step){SP_STEP_RESIDUAL, l, 0, 2, .y = 1});
        add_step((sp_cycle_step){SP_STEP_RESTRICT, l, .x = 1, .y = 0});
    }
    add_step(
        (sp_cycle_step){hierarchy.inverse.rows ? SP_STEP_SOLVE : SP_STEP_SCALE, last, .y = 1, .weight = 2});
    for (int l = last - 1; l >= 0; l--) {
        add_step((sp_cycle_step){SP_STEP_PROLONG, l, .x = 1, .y = 2});
        add_step((sp_cycle_step){SP_STEP_RELAX, l, 0, 2, 1, .keep = -0.3, .carry = 1.3, .weight = 0.9});
    }
}

static void build_hierarchy(const level_shape *shape, int nlevels, bool single, bool has_inverse)
{
    hierarchy = (sp_hierarchy){type.field, single, .nlevels = nlevels};
    for (int l = 0; l < nlevels; l++) {
        sp_amg_level *level = &hierarchy.level[l];
        level->rows = shape[l].lines * shape[l].block;
        if (l + 1 < nlevels) {
            level->p = random_sliced(shape[l], shape[l + 1]);
            level->r = random_sliced(shape[l + 1], shape[l]);
        } else if (has_inverse) {
            hierarchy.inverse = random_dense(level->rows, level->rows, type.field);
            break;
        }
        level->a = random_sliced(shape[l], shape[l]);
        level->gain = zero_scalars(level->rows);
        for (sp_idx i = 0; i < level->rows; i++)
            set_random(level->gain, i, 1);
    }
    list_steps();
}

/* With the hierarchy in either precision, under vectors of the type that is being tested. */
static void check_cycles(const level_shape *shape, int nlevels, bool has_inverse)
{
    sp_idx n = shape->lines * shape->block;
    sp_triplets t = no_triplets(n, n, type.field);
    sp_matrix a = assemble(&t);
    for (int single = 0; single < 2; single++) {
        build_hierarchy(shape, nlevels, single, has_inverse);
        pair both = pair_for((sp_space_request){&a, NULL, 2, .multigrid = &hierarchy});
        assert_true(both.space[1]->bytes > hierarchy.level->a.nsteps * SP_LANES * 8);
        is_rough = single || type.single;
        check_operator(both, true);
        destroy_pair(both);
        sp_hierarchy_free(&hierarchy);
    }
    sp_matrix_free(&a);
}

static void blocks_of_every_shape(void **state)
{
    begin(state);
    static const int blocks[][LEVELS] = {{1, 1, 1}, {3, 6, 6}, {2, 3, 3}, {1, 4, 8}, {8, 5, 1}, {7, 1, 2}};
    for (size_t k = 0; k < SP_COUNT(blocks); k++) {
        const level_shape shape[] = {{700, blocks[k][0], 4}, {257, blocks[k][1], 9}, {13, blocks[k][2], 2}};
        check_cycles(shape, LEVELS, k % 3 < 2);
    }
}

/* Up to sixteen warps share a slice here, and some of them get no step. */
static void few_long_lines(void **state)
{
    begin(state);
    for (int block = 1; block <= 4; block += 3)
        check_cycles((level_shape[]){{300, block, 20}, {70, block, 45}, {40, block, 150}}, LEVELS, true);
}

static void one_level(void **state)
{
    begin(state);
    for (int has_inverse = 0; has_inverse < 2; has_inverse++)
        for (sp_idx lines = 1; lines <= SP_LARGEST_COARSEST; lines += SP_LARGEST_COARSEST - 1)
            check_cycles(&(level_shape){lines, 1, 3}, 1, has_inverse);
}

/* More slices than the card holds at once, in arrays larger than a transfer's buffer. */
static void many_lines(void **state)
{
    begin(state);
    check_cycles((level_shape[]){{400003, 1, 12}, {30000, 1, 30}, {100, 1, 70}}, LEVELS, true);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        IN_ALL_TYPES(blocks_of_every_shape),
        IN_ALL_TYPES(few_long_lines),
        IN_ALL_TYPES(one_level),
        CASE(many_lines, "real", &types[0]),
    };
    return run_on_gpu(tests, SP_COUNT(tests), argc, argv);
}
