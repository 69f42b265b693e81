/* The levels of the tree, and the place of each front in device memory. */
#include "cuda/direct/plan.cuh"

#include <algorithm>
#include <utility>

extern "C" {
#include "base/parallel.h"
}

namespace sp
{
namespace
{

Front describe_front(const sp_tree &tree, int f)
{
    Front front = {};
    front.contribution_start = tree.contribution_start[f];
    front.first = tree.first[f];
    front.pivots = sp_tree_pivots(&tree, f);
    front.size = front.pivots + sp_tree_contribution(&tree, f);
    if (tree.kept > 0 && f == tree.nfronts - 1)
        front.pivots = 0;
    front.ld = round_up(front.size, front.alignment());
    front.children = {tree.child_start[f], tree.child_start[f + 1]};
    return front;
}

/* What some fronts take of each resource, or where their share of it begins. */
struct Footprint {
    int64_t fronts, factor, reflections, update, counters;

    /* Returns the value before the addition. */
    Footprint advance(const Footprint &by)
    {
        Footprint before = *this;
        *this = {fronts + by.fronts, factor + by.factor, reflections + by.reflections, update + by.update,
                 counters + by.counters};
        return before;
    }
};

/* A counting sort of the fronts by level, the tiled ones first, that hands out memory on the way. Threads
 * work on chunks of consecutive fronts; the outcome does not depend on their number. */
class Layout
{
  public:
    Layout(const sp_tree &of, const Parts *given, Plan &into) : tree(of), parts(given), plan(into) {}

    sp_status build()
    {
        depth = make_array<int>(parts ? 0 : tree.nfronts);
        if (!depth)
            return SP_NOMEM;
        plan.is_streamed = parts;
        plan.nlevels = parts ? parts->nlevels : find_depths(tree, depth.get()) + 1;
        /* Each chunk has a table of all levels, so a deep tree gets few. */
        nchunks = std::clamp(tree.nfronts / 1024 / std::max(plan.nlevels / 16, 1), 1, 64);
        shares = make_zeros<Footprint>(int64_t{2} * nchunks * plan.nlevels);
        updates = make_array<Range>(plan.nlevels);
        plan.levels = make_zeros<Level>(plan.nlevels);
        plan.fronts = make_array<Front>(tree.nfronts);
        plan.order = make_array<int>(tree.nfronts);
        if (!shares || !updates || !plan.levels || !plan.fronts || !plan.order)
            return SP_NOMEM;

        for_each_front(
            [&](int f, const Front &front, Footprint &share) { share.advance(footprint_of(f, front)); });
        place_shares();
        if (parts)
            place_streamed_levels();
        else
            place_resident_levels();
        for_each_front([&](int f, Front front, Footprint &share) {
            Footprint start = share.advance(footprint_of(f, front));
            const Level &level = plan.levels[level_of(f)];
            front.factor = level.place + start.factor - level.factor.begin;
            front.update = is_spilled(f)     ? parts->spill[f] - parts->spill_size
                           : front.is_kept() ? front.factor
                                             : updates[level_of(f)].begin + start.update;
            front.counters = static_cast<int>(start.counters);
            plan.fronts[f] = front;
            plan.order[start.fronts] = f;
        });
        return SP_OK;
    }

  private:
    int level_of(int f) const { return parts ? parts->level[f] : plan.nlevels - 1 - depth[f]; }
    bool is_spilled(int f) const { return parts && parts->spill[f] != Parts::KEPT_ON_DEVICE; }

    Footprint footprint_of(int f, const Front &front) const
    {
        int64_t update = is_spilled(f) ? 0 : front.update_size();
        int tiles = front.is_tiled() ? pieces(front.size, tile_rows(plan.field_size)) : 0;
        if (front.is_kept())
            return {1, round_up(update, LINE), 0, 0, tiles};
        return {1, front.padded_factor_size(), parts && parts->reflections ? parts->reflections[f] : 0,
                update, tiles + front.is_tiled()};
    }

    Footprint &share_of(int chunk, int level, bool tiled) const
    {
        return shares[2 * (int64_t{chunk} * plan.nlevels + level) + tiled];
    }

    /* Calls visit(f, front, the share that it belongs to). */
    template <class Visit>
    void for_each_front(Visit visit) const
    {
        int64_t length = pieces<int64_t>(tree.nfronts, nchunks);
#pragma omp parallel for if (tree.nfronts > SP_PARALLEL_MIN)
        for (int chunk = 0; chunk < nchunks; chunk++) {
            auto end = static_cast<int>(std::min<int64_t>((chunk + 1) * length, tree.nfronts));
            for (auto f = static_cast<int>(chunk * length); f < end; f++) {
                Front front = describe_front(tree, f);
                visit(f, front, share_of(chunk, level_of(f), front.is_tiled()));
            }
        }
    }

    /* Turns the shares from sizes into offsets; those of update matrices count from their level's first. */
    void place_shares()
    {
        Footprint next = {0, 0, 0, 0, plan.nlevels};
        for (int l = 0; l < plan.nlevels; l++) {
            Level &level = plan.levels[l];
            level.factor.begin = next.factor;
            for (bool tiled : {true, false}) {
                int64_t begin = next.fronts;
                for (int chunk = 0; chunk < nchunks; chunk++)
                    share_of(chunk, l, tiled) = next.advance(share_of(chunk, l, tiled));
                (tiled ? level.tiled : level.small) = {begin, next.fronts - begin};
            }
            updates[l].count = std::exchange(next.update, 0);
            level.factor.count = round_up(next.factor - level.factor.begin, LINE);
            level.reflections = round_up(std::exchange(next.reflections, 0), LINE);
            next.factor = level.factor.begin + level.factor.count + level.reflections;
        }
        plan.factor_size = next.factor;
        plan.ncounters = next.counters;
    }

    /* L grows from the bottom of the arena. A level's update matrices are dead after the next level, so they
     * take turns at the top: even levels at the very end, odd ones just below their two neighbours. They may
     * lie where L has yet to grow. */
    void place_resident_levels()
    {
        auto reach = [&](int l) {
            int64_t next = l + 1 < plan.nlevels ? updates[l + 1].count : 0;
            return updates[l].count + (l % 2 ? std::max(updates[l - 1].count, next) : 0);
        };
        for (int l = 0; l < plan.nlevels; l++) {
            Level &level = plan.levels[l];
            level.place = level.factor.begin;
            plan.arena_size = std::max(plan.arena_size, level.place + level.factor.count +
                                                            std::max(reach(l), l ? reach(l - 1) : 0));
        }
        for (int l = 0; l < plan.nlevels; l++)
            updates[l].begin = plan.arena_size - reach(l);
    }

    /* Even levels lie at the bottom of the window and odd ones at its top, so that one can cross the bus
     * while the next is at work. The update matrices are outermost, where a crowded level leaves them whole.
     * The last levels' L lies after the window, as far as there is room to spare. */
    void place_streamed_levels()
    {
        auto stored = [&](int l) { return plan.levels[l].factor.count + plan.levels[l].reflections; };
        auto size = [&](int l) { return l < 0 ? 0 : stored(l) + round_up(updates[l].count, LINE); };
        int64_t window = 0;
        for (int l = 0; l < plan.nlevels; l++) {
            plan.levels[l].is_crowded = size(l - 1) + size(l) > parts->window;
            window = std::max(window, std::min(size(l - 1) + size(l), parts->window));
        }
        for (int l = 0; l < plan.nlevels; l++) {
            Level &level = plan.levels[l];
            level.place = l % 2 ? window - size(l) : size(l) - stored(l);
            updates[l].begin = l % 2 ? level.place + stored(l) : 0;
            if (window + plan.factor_size - level.factor.begin > parts->window + parts->spare)
                plan.home_size += stored(l);
            else
                level.place = window + level.factor.begin - plan.home_size;
        }
        plan.arena_size = window + plan.factor_size - plan.home_size;
        plan.spill_size = parts->spill_size;
    }

    const sp_tree &tree;
    const Parts *parts;
    Plan &plan;
    int nchunks = 1;
    HostArray<int> depth;
    HostArray<Footprint> shares;
    HostArray<Range> updates; /* each level's update matrices in the arena */
};

} // namespace

int find_depths(const sp_tree &tree, int *depth)
{
    int deepest = -1;
    for (int f = tree.nfronts - 1; f >= 0; f--) {
        depth[f] = tree.parent[f] < 0 ? 0 : depth[tree.parent[f]] + 1;
        deepest = std::max(deepest, depth[f]);
    }
    return deepest;
}

sp_status lay_out_fronts(const sp_tree &tree, const Parts *parts, Plan &plan)
{
    return Layout(tree, parts, plan).build();
}

} // namespace sp
