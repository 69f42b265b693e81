/* Where a factorization keeps its arrays. If they do not all fit on the device, the factors are streamed
 * through a small window, and other arrays make room for that by staying on the host. */
#include <algorithm>

#include "cuda/direct/factors.cuh"

namespace sp
{
namespace
{

/* Arrays in the order in which they leave the device. Kernels read them across the bus, which costs least for
 * those that are read seldom and in order. */
enum Tier { MATRIX, ENTRIES, INDICES, VECTORS, TIERS };

/* Of A's length, that refinement and the residual will allocate. */
constexpr int LATER_VECTORS = 36;

/* A small window spills many update matrices, so it gets this share of the room if tiers can make way. */
constexpr double SHARE_OF_ROOM = 0.4;

/* Past this share of the factors it spills few, and the room is better spent on levels that need not move. */
constexpr double SHARE_OF_FACTORS = 0.25;

/* Factors of so many bytes must leave the driver its share. Asking for the room would slow down small ones.
 */
constexpr int64_t WORTH_ASKING = 128 << 20;

class Storage
{
  public:
    Storage(sp_gpu_factors &of, const sp_system &given)
        : factors(of), system(given), tree(*of.tree), plan(of.plan), scalar(of.scalar_size())
    {
    }

    /* The tasks are listed only once the factor is known to fit, as their number grows with it. */
    sp_status build(sp_error *error)
    {
        sp_error cause = {};
        sp_status status = lay_out(nullptr);
        if (status != SP_OK)
            return status;
        factors.resident_bytes = measure();
        bool may_fit =
            factors.resident_bytes < WORTH_ASKING || factors.resident_bytes <= sp_gpu_room(factors.gpu);
        status = may_fit
                     ? factors.memory.allocate(*factors.gpu, "the factorization", &cause, [&] { carve(); })
                     : SP_NOMEM;
        if (status == SP_NOMEM)
            status = allocate_streamed(error);
        else if (status != SP_OK)
            *error = cause;
        if (status == SP_OK)
            status = list_tasks(plan);
        return status == SP_OK && reflects() ? list_qr_tasks(plan, factors.qr.plan) : status;
    }

  private:
    bool reflects() const { return factors.kind == SP_QR; }

    sp_status lay_out(const Parts *parts)
    {
        plan = {};
        plan.scalar_size = factors.scalar_size();
        plan.field_size = static_cast<int>(sp_field_size(factors.field));
        plan.has_tiles = !reflects();
        plan.diagonal_tasks = sp_kind_pivots(factors.kind);
        sp_status status = lay_out_fronts(tree, parts, plan);
        if (status == SP_OK && reflects() && !parts)
            status = cut_into_chunks(system, plan, factors.qr.plan);
        if (status == SP_OK && reflects())
            status = lay_out_chunks(plan, factors.qr.plan);
        if (status == SP_OK)
            count_tasks(plan);
        return status;
    }

    sp_status allocate_streamed(sp_error *error)
    {
        sp_gpu &gpu = *factors.gpu;
        HostArray<int64_t> reflections = reflects() ? count_reflections(tree, factors.qr.plan) : nullptr;
        if (reflects() && !reflections)
            return SP_NOMEM;
        Parts parts = {};
        parts.reflections = reflections.get();
        sp_status status = size_arena(parts, error);
        if (status == SP_OK)
            status = cut_into_parts(tree, plan, parts);
        if (status == SP_OK)
            status = lay_out(&parts);
        if (status != SP_OK)
            return status;
        carve();
        status = factors.memory.reserve(gpu, ON_DEVICE, "the factorization", error);
        if (status == SP_OK)
            status = factors.host_memory.reserve(gpu, ON_HOST, "streaming the factors to the host", error);
        if (status == SP_OK)
            carve();
        return status;
    }

    /* Moves tiers to the host until the window has its share, and gives the arena the rest of the room. */
    sp_status size_arena(Parts &parts, sp_error *error)
    {
        int64_t least = least_window(tree, plan, parts.reflections);
        int64_t room = sp_gpu_room(factors.gpu), each = factors.sides() * scalar;
        int64_t later = LATER_VECTORS * static_cast<int64_t>(sp_field_size(factors.field)) * system.a->cols;
        int64_t wanted = std::max(least * each, static_cast<int64_t>(SHARE_OF_ROOM * room));
        if (later + wanted > room)
            later = 0;
        while (evicted < TIERS && beside_arena() + later + wanted > room)
            evicted++;
        int64_t rest = room - beside_arena();
        if (rest < least * each)
            return report_shortage(*factors.gpu, "the largest front", room - rest + least * each, error);
        int64_t arena = (rest - (rest - later >= wanted ? later : 0)) / each;
        auto ample =
            static_cast<int64_t>(SHARE_OF_FACTORS * (plan.factor_size + factors.qr.plan.reflections_size));
        parts.window = std::min(arena, std::max(ample, 2 * least)) / LINE * LINE;
        parts.spare = arena - parts.window;
        return SP_OK;
    }

    /* A bound on the device's bytes for all but a streamed plan's arenas. There are no more levels than
     * fronts, and each has its tickets and may add a task to either sweep. */
    int64_t beside_arena()
    {
        constexpr int ROUNDED_ARRAYS = 8;
        int64_t each_level = 3 * sizeof(int) + (evicted > INDICES ? 0 : 2 * sizeof(SolveTask));
        carve_lists();
        carve_streamed_room();
        return forget() + each_level * tree.nfronts + ROUNDED_ARRAYS * DeviceBlock::ALIGNMENT;
    }

    int64_t measure()
    {
        carve();
        return forget();
    }

    /* Ends a measurement, and returns the device's bytes. */
    int64_t forget()
    {
        int64_t bytes = factors.memory.bytes();
        factors.memory.release();
        factors.host_memory.release();
        return bytes;
    }

    DeviceBlock &block_of(Tier tier) const { return tier < evicted ? factors.host_memory : factors.memory; }

    void carve()
    {
        carve_lists();
        if (plan.is_streamed)
            carve_streamed();
        else
            carve_resident();
    }

    void carve_resident()
    {
        int64_t room = SOLVE_COLUMNS * solve_workspace(factors);
        factors.memory.place(factors.qr.reflections, factors.qr.plan.reflections_size * scalar);
        for (int s = 0; s < factors.sides(); s++)
            factors.memory.place(factors.side[s].arena,
                                 std::max(plan.arena_size, plan.factor_size + (s ? 0 : room)) * scalar);
        if (char *arena = factors.side[0].arena)
            factors.narrow_room = arena + plan.factor_size * scalar;
    }

    void carve_streamed()
    {
        carve_streamed_room();
        for (int s = 0; s < factors.sides(); s++) {
            factors.memory.place(factors.side[s].arena, plan.arena_size * scalar);
            factors.host_memory.place(factors.side[s].home, plan.home_size * scalar);
            factors.host_memory.place(factors.side[s].spill, plan.spill_size * scalar);
        }
        factors.qr.reflections = factors.side[0].arena;
    }

    void carve_streamed_room()
    {
        block_of(VECTORS).place(factors.narrow_room, SOLVE_COLUMNS * solve_workspace(factors) * scalar);
    }

    void carve_lists()
    {
        carve_values();
        carve_tree();
        if (reflects())
            carve_qr();
        bool pivots = sp_kind_pivots(factors.kind);
        block_of(VECTORS).place(factors.pivots, pivots ? tree.n * scalar : 0);
        factors.memory.place(factors.signs, pivots ? int64_t{tree.n} + 3 : 0); /* see Product */
        factors.memory.place(factors.counters, factors.sides() * plan.ncounters);
        factors.memory.place(factors.solve_ticket, 1);
        factors.memory.place(factors.tally, 1);
    }

    void carve_values()
    {
        factors.a.place(block_of(MATRIX), *system.a);
        block_of(MATRIX).place(factors.row_sums, system.a->rows);
        block_of(VECTORS).place(factors.scale[SP_ROWS], system.a->rows);
        factors.scale[SP_COLS] = factors.scale[SP_ROWS];
        if (system.scales->of[SP_COLS] != system.scales->of[SP_ROWS])
            block_of(VECTORS).place(factors.scale[SP_COLS], system.a->cols);
        for (int s = 0; s < factors.sides(); s++) {
            int64_t nentries = factors.side[s].nentries = system.entries[s].start[factors.nlines];
            block_of(MATRIX).place(factors.side[s].entry_source, nentries);
            block_of(ENTRIES).place(factors.side[s].entry_slot, nentries);
            block_of(ENTRIES).place(factors.side[s].entry_value, nentries * scalar);
            block_of(INDICES).place(factors.side[s].entry_start, int64_t{factors.nlines} + 1);
        }
    }

    void carve_tree()
    {
        DeviceBlock &block = block_of(INDICES);
        int64_t rows = factors.contribution_total();
        block.place(factors.fronts, tree.nfronts);
        block.place(factors.child, tree.child_start[tree.nfronts]);
        block.place(factors.contribution, rows);
        block.place(factors.parent_slot, rows);
        block.place(factors.order, tree.nfronts);
        block.place(factors.tile_tasks, plan.ntile_tasks);
        for (Direction direction : {FORWARD, BACKWARD})
            block.place(factors.solve_tasks[direction], plan.nsolve_tasks[direction]);
        block.place(factors.relay.destination, rows);
        block.place(factors.relay.arrivals, tree.n + rows + 1);
    }

    void carve_qr()
    {
        DeviceQr &qr = factors.qr;
        DeviceBlock &block = block_of(INDICES);
        block.place(qr.sources, qr.plan.nrows);
        block.place(qr.chunks, qr.plan.nchunks + 1);
        block.place(qr.tasks, qr.plan.ntasks);
        block.place(qr.order, qr.plan.nchunks);
        block_of(VECTORS).place(qr.lines, SOLVE_COLUMNS * scalar * factors.nlines);
        factors.memory.place(qr.counters, qr.plan.ncounters);
    }

    sp_gpu_factors &factors;
    const sp_system &system;
    const sp_tree &tree;
    Plan &plan;
    int64_t scalar;
    int evicted = 0; /* the tiers before this one are on the host */
};

} // namespace

sp_status plan_storage(sp_gpu_factors &factors, const sp_system &system, sp_error *error)
{
    if (factors.contribution_total() > INT32_MAX)
        return sp_fail(error, SP_TOO_LARGE,
                       "the GPU takes fronts with fewer than 2^31 contribution rows in all");
    return Storage(factors, system).build(error);
}

} // namespace sp
