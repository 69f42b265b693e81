/* A lockstep batch's memory, its values, and their factorization. */
#include "cuda/lockstep/lockstep.cuh"

#include "cuda/runtime/host.cuh"
#include "cuda/runtime/maps.cuh"
#include "cuda/sparse/origins.cuh"

namespace sp
{
namespace
{

/* Compares each row with its column. If the pattern is symmetric, their terms come in the same order. The
 * tolerance is relative to the entry, or to the mean of its two diagonal ones, and a member that fails gets
 * the host's test. The whole block calls. */
template <class T>
__device__ bool is_symmetric(const Lockstep &all, Interleaved<T> a, bool conjugates)
{
    const sp_dots &rows = all.program.product[0], &cols = all.program.product[1];
    Interleaved<double> root(all.vectors, all.program.n); /* of the diagonal */
    for (int i = worker(); i < all.program.n; i += WORKERS) {
        root[i] = 0;
        for (int k = rows.dot[i].first; k < rows.dot[i + 1].first; k++)
            if (rows.term[k].operand == i)
                root[i] = sqrt(magnitude(a[rows.term[k].value]));
    }
    __syncthreads();
    bool holds = true;
    for (int i = worker(); i < all.program.n; i += WORKERS)
        for (int k = rows.dot[i].first; k < rows.dot[i + 1].first; k++) {
            sp_dot_term own = rows.term[k], mirror = cols.term[k];
            double size = fmax(magnitude(a[own.value]), root[i] * root[own.operand]);
            holds &= own.operand == mirror.operand &&
                     magnitude(a[own.value] - conjugate_if(conjugates, a[mirror.value])) <=
                         SP_SYMMETRY_TOLERANCE * size;
        }
    return holds;
}

template <class T>
__global__ void __launch_bounds__(GROUP_THREADS, 1)
    factor_group(Lockstep all, sp_origins origins, sp_dense given, unsigned symmetry)
{
    const sp_dot_program &program = all.program;
    Interleaved<T> a(all.entries, program.entries), factors(all.factors, program.size);
    const T *own =
        static_cast<const T *>(given.value) + int64_t{min(member_number(), all.members - 1)} * given.rows;
    bool serves = true;
#pragma unroll 4
    for (int e = worker(); e < program.entries; e += WORKERS)
        a[e] = take_value(origins, own, e, serves);
    __syncthreads();
    if (symmetry)
        serves &= is_symmetric(all, a, symmetry == SP_HERMITIAN);

    run_levels<T>(
        program.elimination, [&](sp_dot dot) { return dot.from < 0 ? T{} : a[dot.from]; },
        [&](sp_dot_term term) { return factors[term.value] * factors[term.operand]; },
        [&](sp_dot dot, T value) {
            if (dot.scale == SP_DOT_RECIPROCAL) {
                value = reciprocal(value);
                serves &= program.is_definite ? real_part(value) > 0 : magnitude(value) > 0;
            } else if (dot.scale != SP_DOT_NONE) {
                value = value * factors[dot.scale];
            }
            factors[dot.to] = value;
            serves &= magnitude(value) <= __ldg(program.limit + dot.to);
        });
    double fails[] = {serves ? 0.0 : 1.0};
    max_over_workers(fails);
    if (worker() == 0 && member_number() < all.members)
        all.verdicts[member_number()] = {NAN, NAN, 0, fails[0] == 0};
}

template <class T>
struct CopyMember {
    char *entries;
    int count, member;
    T *to;

    __device__ void operator()(int64_t e) const { to[e] = Interleaved<T>(entries, count, member)[e]; }
};

/* It borrows the room of the solves. */
template <class T>
Result download_member(const sp_gpu_lockstep &lockstep, int member, void *values)
{
    int count = lockstep.program.entries;
    T *room = reinterpret_cast<T *>(lockstep.vectors);
    GPU_TRY(queue_each(*lockstep.gpu, count, CopyMember<T>{lockstep.entries, count, member, room}));
    return download(*lockstep.gpu, static_cast<T *>(values), room, count);
}

/* Calls visit(the device's array, the host's, its length) for each of a program's. */
template <class Visit>
void for_each_array(sp_dot_program &device, const sp_dot_program &host, Visit visit)
{
    auto visit_list = [&](sp_dots &to, const sp_dots &from) {
        visit(to.level_start, from.level_start, from.nlevels + 1);
        visit(to.dot, from.dot, from.count + 1);
        visit(to.term, from.term, from.nterms);
    };
    visit_list(device.elimination, host.elimination);
    visit(device.limit, host.limit, host.size);
    for (int k = 0; k < 2; k++) {
        visit_list(device.substitution[k], host.substitution[k]);
        visit_list(device.product[k], host.product[k]);
        visit(device.scale[k], host.scale[k], host.n);
    }
}

void carve_memory(sp_gpu_lockstep &lockstep, const sp_dot_program &program)
{
    DeviceBlock &memory = lockstep.memory;
    auto scalar = static_cast<int64_t>(sp_field_size(lockstep.field));
    int64_t lanes = lockstep.grid().blocks * GROUP_MEMBERS;
    int64_t vectors = lanes * SOLVE_BLOCKS * SOLVE_WIDTH * program.n;
    for_each_array(lockstep.program, program,
                   [&](auto *&array, auto, int count) { memory.place(array, count); });
    memory.place(lockstep.entries, lanes * program.entries * scalar);
    memory.place(lockstep.factors, lanes * program.size * scalar);
    memory.place(lockstep.vectors, SP_MAX(vectors, program.entries) * scalar);
    memory.place(lockstep.verdicts, lockstep.members);
}

} // namespace
} // namespace sp

sp_status sp_gpu_lockstep_create(sp_gpu *gpu, const sp_dot_program *program, sp_field field, sp_idx members,
                                 sp_gpu_lockstep **out, sp_error *error)
{
    auto lockstep = sp::make_owned<sp_gpu_lockstep>();
    if (!lockstep)
        return SP_NOMEM;
    lockstep->program = *program;
    lockstep->members = members;
    lockstep->gpu = gpu;
    lockstep->field = field;
    sp_status status =
        lockstep->memory.allocate(*gpu, "the batch", error, [&] { sp::carve_memory(*lockstep, *program); });
    sp::for_each_array(lockstep->program, *program, [&](auto *to, auto *from, int count) {
        if (status == SP_OK)
            status = sp::explain(sp::upload(*gpu, to, from, count), "receiving the batch", error);
    });
    if (status == SP_OK)
        *out = lockstep.release();
    return status;
}

void sp_gpu_lockstep_free(sp_gpu_lockstep *lockstep)
{
    sp::Owned<sp_gpu_lockstep> owned(lockstep);
}

int64_t sp_gpu_lockstep_bytes(const sp_gpu_lockstep *lockstep)
{
    return lockstep->memory.bytes();
}

sp_status sp_gpu_lockstep_factor(sp_gpu_lockstep *lockstep, const sp_origins *origins, const sp_dense *given,
                                 unsigned symmetry, sp_lockstep_verdict *verdicts, sp_error *error)
{
    auto kernel = lockstep->field == SP_COMPLEX ? sp::factor_group<sp::Complex> : sp::factor_group<double>;
    sp::Result launched = sp::launch(*lockstep->gpu, kernel, lockstep->grid(), sp::Lockstep{*lockstep},
                                     *origins, *given, symmetry);
    return sp::collect_verdicts(*lockstep, launched, "factoring", verdicts, error);
}

sp_status sp_gpu_lockstep_values(sp_gpu_lockstep *lockstep, sp_idx member, void *values, sp_error *error)
{
    auto run = lockstep->field == SP_COMPLEX ? sp::download_member<sp::Complex> : sp::download_member<double>;
    return sp::explain(run(*lockstep, member, values), "sending the values", error);
}
