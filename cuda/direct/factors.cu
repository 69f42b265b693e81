/* The life of a factorization: its upload, its elimination and its release. */
#include "cuda/direct/factors.cuh"

namespace sp
{
namespace
{

constexpr unsigned NO_FAILURE = ~0U;

Result upload_qr(sp_gpu &gpu, DeviceQr &qr)
{
    GPU_TRY(upload(gpu, qr.sources, qr.plan.sources.get(), qr.plan.nrows));
    GPU_TRY(upload(gpu, qr.chunks, qr.plan.chunks.get(), qr.plan.nchunks + 1));
    GPU_TRY(upload(gpu, qr.tasks, qr.plan.tasks.get(), qr.plan.ntasks));
    GPU_TRY(upload(gpu, qr.order, qr.plan.order.get(), qr.plan.nchunks));
    qr.plan.sources.reset();
    qr.plan.chunks.reset();
    qr.plan.tasks.reset();
    qr.plan.order.reset();
    return DONE;
}

Result upload_all(sp_gpu_factors &factors, const sp_system &system)
{
    const sp_entries *entries = system.entries;
    sp_gpu &gpu = *factors.gpu;
    const sp_tree &tree = *factors.tree;
    Plan &plan = factors.plan;
    GPU_TRY(factors.conveyor.open(gpu, plan, {factors.side[0].arena, factors.side[0].home},
                                  {factors.side[1].arena, factors.side[1].home}));
    GPU_TRY(factors.a.queue_upload(gpu, *system.a));
    GPU_TRY(upload_scales(factors, *system.scales));
    GPU_TRY(upload(gpu, factors.fronts, plan.fronts.get(), tree.nfronts));
    GPU_TRY(upload(gpu, factors.child, tree.child, tree.child_start[tree.nfronts]));
    GPU_TRY(upload(gpu, factors.contribution, tree.contribution, factors.contribution_total()));
    GPU_TRY(upload(gpu, factors.parent_slot, tree.parent_slot, factors.contribution_total()));
    GPU_TRY(upload(gpu, factors.order, plan.order.get(), tree.nfronts));
    GPU_TRY(upload(gpu, factors.tile_tasks, plan.tile_tasks.get(), plan.ntile_tasks));
    for (Direction direction : {FORWARD, BACKWARD}) {
        GPU_TRY(upload(gpu, factors.solve_tasks[direction], plan.solve_tasks[direction].get(),
                       plan.nsolve_tasks[direction]));
        plan.solve_tasks[direction].reset();
    }
    GPU_TRY(queue_fill(gpu, factors.solve_ticket, 0, sizeof *factors.solve_ticket));
    for (int s = 0; s < factors.sides(); s++) {
        int64_t nentries = entries[s].start[factors.nlines];
        GPU_TRY(upload(gpu, factors.side[s].entry_start, entries[s].start, int64_t{factors.nlines} + 1));
        GPU_TRY(upload(gpu, factors.side[s].entry_slot, entries[s].slot, nentries));
        GPU_TRY(upload(gpu, factors.side[s].entry_source, entries[s].source, nentries));
    }
    if (factors.kind == SP_QR)
        GPU_TRY(upload_qr(gpu, factors.qr));
    plan.fronts.reset();
    plan.tile_tasks.reset();
    return finish(gpu);
}

sp_status upload_relay(const sp_gpu_factors &factors, sp_error *error)
{
    int64_t rows = factors.contribution_total(), slots = factors.tree->n + rows;
    auto destination = make_array<int>(rows), arrivals = make_array<int>(slots + 1);
    if (!destination || !arrivals || plan_relay(*factors.tree, {destination.get(), arrivals.get()}) != SP_OK)
        return SP_NOMEM;
    Result result = upload(*factors.gpu, factors.relay.destination, destination.get(), rows);
    if (result == DONE)
        result = upload(*factors.gpu, factors.relay.arrivals, arrivals.get(), slots + 1);
    return explain(result, "receiving the matrix", error);
}

Result factor(sp_gpu_factors &factors, Tally &tally)
{
    sp_gpu &gpu = *factors.gpu;
    GPU_TRY(make_current(gpu));
    GPU_TRY(upload(gpu, factors.tally, &tally, 1));
    GPU_TRY(queue_entries(factors));
    GPU_TRY(factors.kind == SP_QR ? queue_qr(factors) : queue_elimination(factors));
    GPU_TRY(queue_kept_entries(factors));
    return download(gpu, &tally, factors.tally, 1);
}

} // namespace

} // namespace sp

sp_status sp_gpu_factors_create(sp_gpu *gpu, const sp_system *system, sp_gpu_factors **out, sp_error *error)
{
    auto factors = sp::make_owned<sp_gpu_factors>();
    if (!factors)
        return SP_NOMEM;
    factors->gpu = gpu;
    factors->tree = system->tree;
    factors->host_a = system->a;
    factors->conjugate = system->conjugate;
    factors->field = system->field;
    factors->single = system->single;
    factors->nlines = system->entries->nlines;
    /* For real values the two symmetries are one, and only the Hermitian form has signs. */
    factors->kind =
        system->kind == SP_LDL_SYMMETRIC && system->field == SP_REAL ? SP_LDL_HERMITIAN : system->kind;
    sp_status status = sp::plan_storage(*factors, *system, error);
    if (status == SP_OK)
        status = sp::upload_relay(*factors, error);
    if (status == SP_OK)
        status = sp::explain(sp::upload_all(*factors, *system), "receiving the matrix", error);
    if (status == SP_OK)
        *out = factors.release();
    return status;
}

int64_t sp_gpu_factors_bytes(const sp_gpu_factors *factors)
{
    return factors->memory.bytes();
}

int64_t sp_gpu_factors_streamed_bytes(const sp_gpu_factors *factors)
{
    return factors->host_memory.bytes();
}

sp_status sp_gpu_factor(sp_gpu_factors *factors, sp_gpu_pivots *pivots, sp_error *error)
{
    sp::Tally tally = {sp::NO_FAILURE, 0, 0};
    sp_status status = sp::explain(sp::factor(*factors, tally), "factoring", error);
    *pivots = {static_cast<sp_idx>(tally.failed), tally.negative, tally.perturbed};
    return status == SP_OK && tally.failed != sp::NO_FAILURE ? SP_NOT_DEFINITE : status;
}

void sp_gpu_factors_free(sp_gpu_factors *factors)
{
    sp::Owned<sp_gpu_factors> owned(factors);
}
