/* Cuts the tree into parts that can each be factored, level by level, in a small window. */
#include <algorithm>

#include "cuda/direct/plan.cuh"

namespace sp
{
namespace
{

constexpr int LEVEL_PADDING = 3 * LINE; /* a level's L, reflections and update matrices each end on a line */

int64_t stored_size(const Plan &plan, const int64_t *reflections, int f)
{
    return plan.fronts[f].padded_factor_size() + (reflections ? reflections[f] : 0);
}

/* Takes the fronts in postorder, and ends a part when two adjacent levels of it would outgrow the window. */
class Cutter
{
  public:
    Cutter(const sp_tree &of, const Plan &whole, Parts &into) : tree(of), plan(whole), parts(into) {}

    sp_status run()
    {
        depth = make_array<int>(tree.nfronts);
        waiting = make_array<int>(tree.nfronts);
        parts.level = make_array<int>(tree.nfronts);
        parts.spill = make_array<int64_t>(tree.nfronts);
        table = make_zeros<Row>(int64_t{plan.nlevels} + 3);
        if (!depth || !waiting || !parts.level || !parts.spill || !table)
            return SP_NOMEM;
        find_depths(tree, depth.get());
        for (int begin = 0, end = 0; begin < tree.nfronts; begin = end) {
            while (end < tree.nfronts && admit(begin, end))
                end++;
            number_levels({begin, end});
            spill_updates({begin, end});
        }
        return SP_OK;
    }

  private:
    /* One depth of the part that is being filled. */
    struct Row {
        int64_t size; /* with the update matrices that are known to stay on the device */
        bool is_used;
        int level;
    };

    Row &row(int of_depth) const { return table[of_depth + 1]; }
    int64_t update_size(int f) const { return plan.fronts[f].update_size(); }

    /* Adds front f to the part that has the fronts from `begin` on, if it fits or is the first. */
    bool admit(int begin, int f)
    {
        int d = depth[f];
        int64_t own = row(d).size + stored_size(plan, parts.reflections, f), below = row(d + 1).size;
        for (int c = tree.child_start[f]; c < tree.child_start[f + 1]; c++)
            below += tree.child[c] >= begin ? update_size(tree.child[c]) : 0;
        int64_t fullest = std::max({row(d - 1).size + own, own + below, below + row(d + 2).size});
        if (f > begin && fullest + 2 * LEVEL_PADDING > parts.window)
            return false;
        row(d) = {own, true, 0};
        row(d + 1).size = below;
        return true;
    }

    /* Leaves the table empty. */
    void number_levels(Span part)
    {
        auto [least, most] = std::minmax_element(depth.get() + part.begin, depth.get() + part.end);
        for (int d = *most; d >= *least; d--)
            if (row(d).is_used)
                row(d).level = parts.nlevels++;
        for (int f = part.begin; f < part.end; f++)
            parts.level[f] = row(depth[f]).level;
        std::fill(&row(*least), &row(*most) + 1, Row{});
    }

    int64_t top_of_stack() const
    {
        return nwaiting ? parts.spill[waiting[nwaiting - 1]] + update_size(waiting[nwaiting - 1]) : 0;
    }

    /* In postorder the spilled matrices form a stack, and a part takes some from its top. It may read those
     * after it has written its own, which therefore go above them, unless they fit into a gap below. */
    void spill_updates(Span part)
    {
        auto is_spilled = [&](int f) { return !part.holds(tree.parent[f]) && update_size(f) > 0; };
        int64_t needed = 0, above = top_of_stack(), lowest_taken = above;
        for (int f = part.begin; f < part.end; f++)
            needed += is_spilled(f) ? update_size(f) : 0;
        while (nwaiting && part.holds(tree.parent[waiting[nwaiting - 1]]))
            lowest_taken = parts.spill[waiting[--nwaiting]];
        int64_t next = top_of_stack() + needed <= lowest_taken ? top_of_stack() : above;
        for (int f = part.begin; f < part.end; f++) {
            parts.spill[f] = is_spilled(f) ? next : Parts::KEPT_ON_DEVICE;
            if (is_spilled(f)) {
                waiting[nwaiting++] = f;
                next += update_size(f);
            }
        }
        parts.spill_size = std::max(parts.spill_size, next);
    }

    const sp_tree &tree;
    const Plan &plan;
    Parts &parts;
    HostArray<int> depth;
    HostArray<Row> table;   /* by depth, with empty rows on either side */
    HostArray<int> waiting; /* the fronts whose update matrices are on the stack, by ascending place */
    int nwaiting = 0;
};

} // namespace

int64_t least_window(const sp_tree &tree, const Plan &plan, const int64_t *reflections)
{
    int64_t largest = 0;
    for (int f = 0; f < tree.nfronts; f++)
        largest = std::max(largest, stored_size(plan, reflections, f));
    return round_up(largest + LEVEL_PADDING, LINE);
}

sp_status cut_into_parts(const sp_tree &tree, const Plan &plan, Parts &parts)
{
    return Cutter(tree, plan, parts).run();
}

} // namespace sp
