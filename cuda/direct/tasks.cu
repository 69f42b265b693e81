/* The tasks of the tiled fronts and of the solves, in the order in which blocks take them. */
#include <algorithm>

#include "cuda/direct/plan.cuh"

extern "C" {
#include "base/parallel.h"
}

namespace sp
{
namespace
{

/* Long tasks should start first. It also makes the fronts that reach a given column a prefix. */
void sort_by_pivots(Plan &plan, Range range)
{
    int *begin = &plan.order[range.begin];
    std::sort(begin, begin + range.count, [&](int f, int g) {
        int difference = plan.fronts[f].pivots - plan.fronts[g].pivots;
        return difference ? difference > 0 : f < g;
    });
}

/* Tiles that run together share operands in the cache, so they are listed in bands of several strips, row
 * by row. In L a tile must wait for its left neighbour, which only a long product can hide. */
constexpr int UPDATE_BAND = 16 * STRIP;

int factor_band_end(int col)
{
    return col + STRIP * (col < 8 * STRIP ? 1 : col < 32 * STRIP ? 2 : 4);
}

/* Tiles in the lower trapezoid of the given size. */
int64_t count_tiles(int rows, int cols, int rows_per_tile)
{
    int64_t count = 0;
    for (int col = 0; col < cols; col += STRIP)
        count += pieces(rows, rows_per_tile) - col / rows_per_tile;
    return count;
}

void count_level(const Plan &plan, Level &level, int rows_per_tile)
{
    level.solves[FORWARD].count = level.solves[BACKWARD].count = pieces(level.small.count, BUNDLE);
    for (int64_t i = 0; i < level.tiled.count; i++) {
        const Front &front = plan.fronts[plan.order[level.tiled.begin + i]];
        level.solves[BACKWARD].count += front.strips();
        if (!front.is_kept())
            level.solves[FORWARD].count += front.strips() + pieces(front.contribution(), STRIP);
        if (!plan.has_tiles)
            continue;
        int rest = front.contribution() ? front.size - front.update_origin() : 0;
        level.tiles.count += count_tiles(front.size, front.pivots, rows_per_tile);
        level.tiles.count += count_tiles(rest, rest, rows_per_tile);
        level.tiles.count += plan.diagonal_tasks ? front.strips() : 0;
    }
}

/* Writes the task lists of one level. */
class TaskWriter
{
  public:
    TaskWriter(Plan &plan, const Level &level, int rows_per_tile)
        : fronts(plan.fronts.get()), tiled(&plan.order[level.tiled.begin]), ntiled(level.tiled.count),
          height(rows_per_tile), diagonal_tasks(plan.diagonal_tasks),
          next_tile(&plan.tile_tasks[level.tiles.begin]),
          next_solve(&plan.solve_tasks[FORWARD][level.solves[FORWARD].begin])
    {
    }

    /* All fronts advance together, band by band. For look-ahead, the next band's diagonal tiles come as
     * early as they can: before the bulk of this band, which then hides them. */
    void list_factor_tiles()
    {
        Span band = {0, factor_band_end(0)};
        add_to_all(band, {0, tile_boundary(band.end)});
        while (band.begin < fronts[tiled[0]].pivots) {
            Span next = {band.end, factor_band_end(band.end)};
            int bulk = tile_boundary(next.end);
            add_to_all(band, {tile_boundary(band.end), bulk});
            add_to_all(next, {next.begin / height * height, bulk});
            add_to_all(band, {bulk, SP_IDX_MAX});
            band = next;
        }
    }

    void list_update_tiles()
    {
        for (int64_t i = 0; i < ntiled; i++) {
            const Front &front = fronts[tiled[i]];
            for (int col = front.update_origin(); front.contribution() && col < front.size;
                 col += UPDATE_BAND)
                add_tiles(tiled[i], {col, std::min(col + UPDATE_BAND, front.size)}, {col, front.size},
                          UPDATE);
        }
    }

    /* The backward solve has the tasks before those of the contribution rows, in reverse. */
    void list_solves(Range small, SolveTask *backward)
    {
        const SolveTask *first = next_solve;
        for (int64_t done = 0; done < small.count; done += BUNDLE)
            *next_solve++ = {static_cast<int>(small.begin + done), 0,
                             static_cast<int>(std::min<int64_t>(small.count - done, BUNDLE))};
        for (int row = 0; ntiled > 0 && row < fronts[tiled[0]].pivots; row += STRIP)
            for_each_reaching(row, [&](int f, const Front &) { *next_solve++ = {f, row, 0}; });
        std::reverse_copy<const SolveTask *>(first, next_solve, backward);
        for_each_reaching(0, [&](int f, const Front &front) {
            for (int row = front.pivots; row < front.size; row += STRIP)
                *next_solve++ = {f, row, 0};
        });
    }

  private:
    int tile_boundary(int row) const { return round_up(row, height); }

    /* Visits the fronts that have a pivot in the given column. */
    template <class Visit>
    void for_each_reaching(int col, Visit visit)
    {
        for (int64_t i = 0; i < ntiled && fronts[tiled[i]].pivots > col; i++)
            visit(tiled[i], fronts[tiled[i]]);
    }

    /* A tile that the diagonal crosses begins at the diagonal. */
    void add_tiles(int f, Span cols, Span rows, TilePart part)
    {
        for (int row = rows.begin; row < rows.end; row += height)
            for (int col = cols.begin; col < std::min(cols.end, row + height); col += STRIP) {
                if (diagonal_tasks && part == FACTOR && col >= row)
                    *next_tile++ = {f, col, col, DIAGONAL};
                *next_tile++ = {f, std::max(row, col), col, part};
            }
    }

    void add_to_all(Span cols, Span rows)
    {
        for_each_reaching(cols.begin, [&](int f, const Front &front) {
            add_tiles(f, {cols.begin, std::min(cols.end, front.pivots)},
                      {rows.begin, std::min(rows.end, front.size)}, FACTOR);
        });
    }

    const Front *fronts;
    const int *tiled;
    int64_t ntiled;
    int height;
    bool diagonal_tasks;
    TileTask *next_tile;
    SolveTask *next_solve;
};

} // namespace

void count_tasks(Plan &plan)
{
#pragma omp parallel for schedule(static, 1) if (plan.ncounters > SP_PARALLEL_MIN)
    for (int l = 0; l < plan.nlevels; l++)
        count_level(plan, plan.levels[l], tile_rows(plan.field_size));
    for (int l = 0; l < plan.nlevels; l++) {
        Level &level = plan.levels[l];
        level.tiles.begin = plan.ntile_tasks;
        plan.ntile_tasks += level.tiles.count;
        for (Direction direction : {FORWARD, BACKWARD}) {
            Range &solves = plan.levels[direction == FORWARD ? l : plan.nlevels - 1 - l].solves[direction];
            solves.begin = plan.nsolve_tasks[direction];
            plan.nsolve_tasks[direction] += solves.count;
        }
    }
}

sp_status list_tasks(Plan &plan)
{
    plan.tile_tasks = make_array<TileTask>(plan.ntile_tasks);
    for (Direction direction : {FORWARD, BACKWARD})
        plan.solve_tasks[direction] = make_array<SolveTask>(plan.nsolve_tasks[direction]);
    if (!plan.tile_tasks || !plan.solve_tasks[FORWARD] || !plan.solve_tasks[BACKWARD])
        return SP_NOMEM;
#pragma omp parallel for schedule(dynamic) if (plan.ntile_tasks > SP_PARALLEL_MIN)
    for (int l = 0; l < plan.nlevels; l++) {
        const Level &level = plan.levels[l];
        sort_by_pivots(plan, level.tiled);
        TaskWriter writer(plan, level, tile_rows(plan.field_size));
        if (plan.has_tiles && level.tiled.count > 0) {
            writer.list_factor_tiles();
            writer.list_update_tiles();
        }
        writer.list_solves(level.small, &plan.solve_tasks[BACKWARD][level.solves[BACKWARD].begin]);
    }
    return SP_OK;
}

} // namespace sp
