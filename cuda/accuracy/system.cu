/* A system's place on the device, its vectors, and its inverse. */
#include "cuda/accuracy/system.cuh"
#include "cuda/runtime/precision.cuh"

namespace sp
{
namespace
{

void carve_memory(sp_gpu_system &system, const sp_gpu_embedding &embedding)
{
    DeviceBlock &memory = system.memory;
    memory.place(system.position[0], system.size());
    system.position[1] = system.position[0];
    if (embedding.at[1] != embedding.at[0])
        memory.place(system.position[1], system.size());
    memory.place(system.singletons, system.nsingletons);
    memory.place(system.room, (SP_DEVICE_VECTORS + SPARE_VECTORS) * system.vector_bytes());
    memory.place(system.product, system.size() * static_cast<int64_t>(sizeof(Complex)));
    memory.place(system.terms, system.size());
    memory.place(system.reach, system.size());
    memory.place(system.largest, WIDEST_PASS + SOLVE_COLUMNS);
}

struct Locate {
    const int *at;
    int *position;

    __device__ void operator()(int64_t p) const { position[at[p]] = static_cast<int>(p); }
};

Result upload_positions(const sp_gpu_system &system, const sp_idx *at, int *position)
{
    int *spare = system.spare<int>(0);
    GPU_TRY(upload(*system.gpu, spare, at, system.count));
    GPU_TRY(queue_fill(*system.gpu, position, 0xff, system.size() * sizeof *position));
    return queue_each(*system.gpu, system.count, Locate{spare, position});
}

Result upload_all(const sp_gpu_system &system, const sp_gpu_embedding &embedding)
{
    sp_gpu &gpu = *system.gpu;
    GPU_TRY(upload_positions(system, embedding.at[0], system.position[0]));
    if (embedding.at[1] != embedding.at[0])
        GPU_TRY(upload_positions(system, embedding.at[1], system.position[1]));
    GPU_TRY(upload(gpu, system.singletons, embedding.singletons, system.nsingletons));
    return finish(gpu);
}

size_t bytes_of(const sp_dense &vectors)
{
    return sp_field_size(vectors.field) * vectors.rows * vectors.cols;
}

/* What is left of b once the unknowns found so far have contributed `known`, which may be null. */
template <class T>
struct Remainder {
    const T *b, *known;

    __device__ T operator()(int64_t i) const { return known ? b[i] - known[i] : b[i]; }
};

/* How threads share out some columns of vectors by A's numbering, and where each entry lies in a solve's
 * block. Neighbours have `abreast` columns of one row, so that both layouts are used in whole sectors. */
struct Crossing {
    Block block;
    const int *position;
    const double *scale;
    const double *largest; /* in single precision, of each right-hand side in the block */
    int size, abreast;
    Span columns; /* of the block */

    int64_t threads() const { return int64_t{size} * pieces(columns.size(), abreast) * abreast; }

    /* Calls move(the entry's offset in the vectors, its scale, its column's unit, its place in the block). */
    template <class Stored, class Move>
    __device__ void visit(int64_t k, Move move) const
    {
        int64_t i = k / abreast % size, c = k / abreast / size * abreast + k % abreast;
        if (int col = columns.begin + static_cast<int>(c); c < columns.size() && position[i] >= 0)
            move(c * size + i, scale[i], IS_SINGLE<Stored> ? unit_for(largest[col]) : 1,
                 block.at<Stored>(position[i], col));
    }
};

/* The sizes of a row of up to SOLVE_COLUMNS right-hand sides, as Gather will scale them. */
template <class T>
struct SizeUp {
    Crossing crossing;
    Remainder<T> remainder;

    __device__ void operator()(int64_t i, double (&size)[SOLVE_COLUMNS]) const
    {
        for (int64_t c = 0; c < SOLVE_COLUMNS; c++)
            size[c] = c < crossing.columns.size() && crossing.position[i] >= 0
                          ? magnitude(crossing.scale[i] * remainder(c * crossing.size + i))
                          : 0;
    }
};

template <class Stored>
struct Gather {
    Crossing crossing; /* of one column if something is known */
    Remainder<Wide<Stored>> remainder;

    __device__ void operator()(int64_t k) const
    {
        crossing.visit<Stored>(k, [&](int64_t at, double scale, double unit, Stored &to) {
            to = convert<Stored>(1 / unit * (scale * remainder(at)));
        });
    }
};

template <class Stored>
struct Scatter {
    Crossing crossing;
    Wide<Stored> *x;

    __device__ void operator()(int64_t k) const
    {
        crossing.visit<Stored>(k, [&](int64_t at, double scale, double unit, Stored &from) {
            x[at] = scale * (unit * widen(from));
        });
    }
};

template <class T>
struct SolveSingleton {
    Remainder<T> remainder;
    const sp_gpu_singleton *singletons;
    int stage;
    const T *value;
    T *x;

    __device__ void operator()(int64_t k) const
    {
        if (sp_gpu_singleton pivot = singletons[k]; pivot.stage == stage)
            x[pivot.col] = quotient(remainder(pivot.row), value[pivot.entry]);
    }
};

/* X = A^-1 B for the columns of one pass. Unknowns that are not yet found are zero, so each stage may take
 * what is known from the product with all of A. */
template <class Stored>
class Inversion
{
    using T = Wide<Stored>;

  public:
    Inversion(const sp_gpu_system &of, sp_inverse which, const T *from, T *to, Pass in)
        : system(of), gpu(*of.gpu), inverse(which), b(from), x(to), pass(in), columns(in.columns)
    {
    }

    Result queue() const
    {
        if (system.count < system.size())
            GPU_TRY(queue_fill(gpu, x, 0, sizeof(T) * system.size() * columns));
        for (int stage = 0; stage < system.nstages; stage++)
            GPU_TRY(stage == system.core_stage ? queue_core() : queue_singletons(stage));
        return DONE;
    }

  private:
    Result queue_remainder(int stage, int64_t c, Remainder<T> &remainder) const
    {
        T *known = stage > 0 ? reinterpret_cast<T *>(system.product) : nullptr;
        remainder = {b + c * system.size(), known};
        return known ? queue_row_sums(gpu, system.a.rows, system.a.terms<T>(x + c * system.size()), known)
                     : DONE;
    }

    Result queue_singletons(int stage) const
    {
        for (int64_t c = 0; c < columns; c++) {
            SolveSingleton<T> solve = {
                {}, system.singletons, stage, system.a.values<T>(), x + c * system.size()};
            GPU_TRY(queue_remainder(stage, c, solve.remainder));
            GPU_TRY(queue_each(gpu, system.nsingletons, solve));
        }
        return DONE;
    }

    Crossing crossing_of(bool solutions, Span some) const
    {
        int side = (inverse == SP_INVERSE) == solutions ? SP_COLS : SP_ROWS;
        return {solve_block(*system.factors, pass, inverse, solutions),
                system.position[side],
                system.scale[side],
                system.largest,
                system.size(),
                some.size() > SOLVE_COLUMNS ? 8 : 1,
                some};
    }

    Result queue_largest(Span some, const T *known) const
    {
        for (int c = some.begin; c < some.end; c += SOLVE_COLUMNS) {
            SizeUp<T> sizes = {crossing_of(false, {c, some.end}), {b + int64_t{c} * system.size(), known}};
            GPU_TRY(queue_maxima<SOLVE_COLUMNS>(gpu, system.size(), sizes, system.largest + c));
        }
        return DONE;
    }

    Result queue_core() const
    {
        if (pass.padded() > columns)
            GPU_TRY(queue_fill(gpu, pass.room, 0, sizeof(Stored) * system.count * pass.padded()));
        int together = system.core_stage == 0 ? columns : 1;
        for (int c = 0; c < columns; c += together) {
            Gather<Stored> gather = {crossing_of(false, {c, c + together}), {}};
            GPU_TRY(queue_remainder(system.core_stage, c, gather.remainder));
            if constexpr (IS_SINGLE<Stored>)
                GPU_TRY(queue_largest(gather.crossing.columns, gather.remainder.known));
            GPU_TRY(queue_each(gpu, gather.crossing.threads(), gather));
        }
        GPU_TRY(queue_solve(*system.factors, inverse, pass));
        Scatter<Stored> scatter = {crossing_of(true, {0, columns}), x};
        return queue_each(gpu, scatter.crossing.threads(), scatter);
    }

    const sp_gpu_system &system;
    sp_gpu &gpu;
    sp_inverse inverse;
    const T *b;
    T *x;
    Pass pass;
    int columns;
};

template <class Stored>
Result invert(const sp_gpu_system &system, sp_inverse inverse, const void *b, void *x, int columns)
{
    using T = Wide<Stored>;
    for (int first = 0, count = 0; first < columns; first += count) {
        int64_t skipped = int64_t{first} * system.size();
        Pass pass = plan_pass(*system.factors, columns - first);
        count = pass.columns;
        GPU_TRY(Inversion<Stored>(system, inverse, static_cast<const T *>(b) + skipped,
                                  static_cast<T *>(x) + skipped, pass)
                    .queue());
    }
    return DONE;
}

template <class T>
Result load()
{
    return load_kernels(act_on_each<Gather<T>>, act_on_each<Scatter<T>>);
}

sp_status send_vectors(sp_refiner *self, const sp_dense *host, const sp_dense *to, sp_error *error)
{
    return explain(upload_bytes(*system_of(self).gpu, to->value, host->value, bytes_of(*host)),
                   "receiving vectors", error);
}

sp_status fetch_vectors(sp_refiner *self, const sp_dense *from, const sp_dense *host, sp_error *error)
{
    return explain(download_bytes(*system_of(self).gpu, host->value, from->value, bytes_of(*from)), "solving",
                   error);
}

sp_status copy_vectors(sp_refiner *self, const sp_dense *from, const sp_dense *to, sp_error *error)
{
    const sp_gpu &gpu = *system_of(self).gpu;
    size_t bytes = bytes_of(*to);
    return explain(from ? queue_copy(gpu, to->value, from->value, bytes)
                        : queue_fill(gpu, to->value, 0, bytes),
                   "solving", error);
}

sp_status invert_vectors(sp_refiner *self, const sp_dense *b, const sp_dense *x, sp_error *error)
{
    return explain(queue_inverse(system_of(self), SP_INVERSE, b->value, x->value, b->cols), "solving", error);
}

sp_status fetch_values(sp_refiner *self, sp_error *error)
{
    return sp_gpu_factors_fetch(system_of(self).factors, error);
}

} // namespace

Result queue_inverse(const sp_gpu_system &system, sp_inverse inverse, const void *b, void *x, int columns)
{
    return system.factors->with_scalar(
        [&](auto zero) { return invert<decltype(zero)>(system, inverse, b, x, columns); });
}

Result load_system()
{
    GPU_TRY(load_kernels(act_on_each<Locate>));
    GPU_TRY(load<double>());
    return load<Complex>();
}

} // namespace sp

sp_status sp_gpu_system_create(sp_gpu_factors *factors, const sp_gpu_embedding *embedding,
                               sp_gpu_system **out, sp_error *error)
{
    auto system = sp::make_owned<sp_gpu_system>();
    if (!system)
        return SP_NOMEM;
    system->gpu = factors->gpu;
    system->factors = factors;
    system->a = factors->a;
    system->scale[SP_ROWS] = factors->scale[SP_ROWS];
    system->scale[SP_COLS] = factors->scale[SP_COLS];
    system->count = embedding->count;
    system->nsingletons = embedding->nsingletons;
    system->core_stage = embedding->core_stage;
    system->nstages = embedding->nstages;
    sp_status status = system->memory.allocate(
        *system->gpu, "refinement", error, [&] { sp::carve_memory(*system, *embedding); }, sp::WHERE_IT_FITS);
    if (status == SP_OK)
        status = sp::explain(sp::upload_all(*system, *embedding), "receiving the matrix", error);
    static_cast<sp_refiner &>(*system) = {{system->size(), SP_DEVICE_VECTORS, system->a.field, system->room},
                                          sp::send_vectors,
                                          sp::fetch_vectors,
                                          sp::copy_vectors,
                                          sp::randomise_vector,
                                          sp::update_vector,
                                          sp::invert_vectors,
                                          sp::measure_vector,
                                          sp::screen_singularity,
                                          sp::screen_noise,
                                          sp::fetch_values};
    if (status == SP_OK)
        *out = system.release();
    return status;
}

void sp_gpu_system_free(sp_gpu_system *system)
{
    sp::Owned<sp_gpu_system> owned(system);
}

int64_t sp_gpu_system_bytes(const sp_gpu_system *system)
{
    return system->memory.is_on_host() ? 0 : system->memory.bytes();
}

sp_refiner *sp_gpu_system_refiner(sp_gpu_system *system)
{
    return system;
}

sp_status sp_gpu_system_norms(sp_gpu_system *system, const sp_dense *x, const sp_dense *b, sp_norms *norms,
                              sp_error *error)
{
    return sp::residual_norms(*system->gpu, system->a, *x, *b, *norms, error);
}
