/* A system's place on the device, its vectors, and its inverse. */
#include "system.cuh"

namespace sp
{
namespace
{

void carve_memory(sp_gpu_system &system, const sp_gpu_embedding &embedding, int nvectors)
{
    DeviceBlock &memory = system.memory;
    system.a.place(memory, *embedding.a);
    memory.place(system.at[0], system.count);
    memory.place(system.scale[0], system.size());
    system.at[1] = system.at[0];
    system.scale[1] = system.scale[0];
    if (embedding.at[1] != embedding.at[0])
        memory.place(system.at[1], system.count);
    if (embedding.scale[1] != embedding.scale[0])
        memory.place(system.scale[1], system.size());
    memory.place(system.singletons, system.nsingletons);
    memory.place(system.vectors, nvectors * system.vector_bytes());
    memory.place(system.product, system.size() * static_cast<int64_t>(sizeof(Complex)));
    memory.place(system.terms, system.size());
    memory.place(system.reach, system.size());
    memory.place(system.largest, 4);
}

cudaError_t upload_all(const sp_gpu_system &system, const sp_gpu_embedding &embedding)
{
    sp_gpu &gpu = *system.gpu;
    CUDA_TRY(system.a.queue_upload(gpu, *embedding.a));
    for (int side = 0; side < 2; side++) {
        if (side == 0 || embedding.at[1] != embedding.at[0])
            CUDA_TRY(upload(gpu, system.at[side], embedding.at[side], system.count));
        if (side == 0 || embedding.scale[1] != embedding.scale[0])
            CUDA_TRY(upload(gpu, system.scale[side], embedding.scale[side], system.size()));
    }
    CUDA_TRY(upload(gpu, system.singletons, embedding.singletons, system.nsingletons));
    return cudaStreamSynchronize(gpu.stream);
}

size_t bytes_of(const sp_dense &vectors)
{
    return sp_field_size(vectors.field) * vectors.rows * vectors.cols;
}

/* What is left of b once the unknowns found so far have contributed `known`, which may be null. */
template <class T>
struct Remainder {
    const T *b, *known;

    __device__ T operator()(int i) const { return known ? b[i] - known[i] : b[i]; }
};

template <class T>
struct Gather {
    Remainder<T> remainder;
    const int *at;
    const double *scale;
    T *to;

    __device__ void operator()(int64_t p) const { to[p] = scale[at[p]] * remainder(at[p]); }
};

template <class T>
struct Scatter {
    const T *from;
    const int *at;
    const double *scale;
    T *x;

    __device__ void operator()(int64_t p) const { x[at[p]] = scale[at[p]] * from[p]; }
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
template <class T>
class Inversion
{
  public:
    Inversion(const sp_gpu_system &of, const T *from, T *to, int count)
        : system(of), gpu(*of.gpu), b(from), x(to), columns(count)
    {
    }

    cudaError_t queue() const
    {
        if (system.count < system.size())
            CUDA_TRY(cudaMemsetAsync(x, 0, sizeof(T) * system.size() * columns, gpu.stream));
        for (int stage = 0; stage < system.nstages; stage++)
            CUDA_TRY(stage == system.core_stage ? queue_core() : queue_singletons(stage));
        return cudaSuccess;
    }

  private:
    cudaError_t queue_remainder(int stage, int64_t c, Remainder<T> &remainder) const
    {
        T *known = stage > 0 ? reinterpret_cast<T *>(system.product) : nullptr;
        remainder = {b + c * system.size(), known};
        return known ? queue_row_sums(gpu, system.a.rows, system.a.terms<T>(x + c * system.size()), known)
                     : cudaSuccess;
    }

    cudaError_t queue_singletons(int stage) const
    {
        for (int64_t c = 0; c < columns; c++) {
            SolveSingleton<T> solve = {
                {}, system.singletons, stage, system.a.values<T>(), x + c * system.size()};
            CUDA_TRY(queue_remainder(stage, c, solve.remainder));
            CUDA_TRY(queue_each(gpu, system.nsingletons, solve));
        }
        return cudaSuccess;
    }

    cudaError_t queue_core() const
    {
        auto block = [&](bool solutions, int64_t c) {
            Block all = solve_block(*system.factors, SP_INVERSE, solutions);
            return reinterpret_cast<T *>(all.data) + c * all.rows;
        };
        for (int64_t c = 0; c < columns; c++) {
            Gather<T> gather = {{}, system.at[0], system.scale[0], block(false, c)};
            CUDA_TRY(queue_remainder(system.core_stage, c, gather.remainder));
            CUDA_TRY(queue_each(gpu, system.count, gather));
        }
        CUDA_TRY(queue_solve(*system.factors, SP_INVERSE, columns));
        for (int64_t c = 0; c < columns; c++) {
            Scatter<T> scatter = {block(true, c), system.at[1], system.scale[1], x + c * system.size()};
            CUDA_TRY(queue_each(gpu, system.count, scatter));
        }
        return cudaSuccess;
    }

    const sp_gpu_system &system;
    sp_gpu &gpu;
    const T *b;
    T *x;
    int columns;
};

template <class T>
cudaError_t invert(const sp_gpu_system &system, const sp_dense &b, const sp_dense &x)
{
    for (int first = 0, count = 0; first < b.cols; first += count) {
        auto rest = [&](const sp_dense &of) { return static_cast<T *>(of.value) + int64_t{first} * of.rows; };
        count = pass_width(b.cols - first);
        CUDA_TRY(Inversion<T>(system, rest(b), rest(x), count).queue());
    }
    return cudaSuccess;
}

template <class T>
cudaError_t load()
{
    return load_kernels(act_on_each<Gather<T>>, act_on_each<Scatter<T>>);
}

} // namespace

cudaError_t load_system()
{
    CUDA_TRY(load<double>());
    return load<Complex>();
}

} // namespace sp

sp_status sp_gpu_system_create(const sp_gpu_factors *factors, const sp_gpu_embedding *embedding, int nvectors,
                               sp_gpu_system **out, sp_error *error)
{
    auto system = sp::make_owned<sp_gpu_system>();
    if (!system)
        return SP_NOMEM;
    system->gpu = factors->gpu;
    system->factors = factors;
    system->count = embedding->count;
    system->nsingletons = embedding->nsingletons;
    system->core_stage = embedding->core_stage;
    system->nstages = embedding->nstages;
    sp_status status = system->memory.allocate(*system->gpu, "refinement", error,
                                               [&] { sp::carve_memory(*system, *embedding, nvectors); });
    if (status == SP_OK)
        status = sp::explain(sp::upload_all(*system, *embedding), "receiving the matrix", error);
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
    return system->memory.bytes();
}

sp_dense sp_gpu_vectors(const sp_gpu_system *system, int first, int count)
{
    return {system->size(), count, system->a.field, system->vectors + first * system->vector_bytes()};
}

sp_status sp_gpu_send(sp_gpu_system *system, const sp_dense *host, const sp_dense *to, sp_error *error)
{
    cudaError_t result = cudaSetDevice(system->gpu->device);
    if (result == cudaSuccess)
        result = sp::upload_bytes(*system->gpu, to->value, host->value, sp::bytes_of(*host));
    return sp::explain(result, "receiving vectors", error);
}

sp_status sp_gpu_fetch(sp_gpu_system *system, const sp_dense *from, const sp_dense *host, sp_error *error)
{
    return sp::explain(sp::download_bytes(*system->gpu, host->value, from->value, sp::bytes_of(*from)),
                       "solving", error);
}

sp_status sp_gpu_copy(sp_gpu_system *system, const sp_dense *from, const sp_dense *to, sp_error *error)
{
    cudaStream_t stream = system->gpu->stream;
    size_t bytes = sp::bytes_of(*to);
    return sp::explain(from ? cudaMemcpyAsync(to->value, from->value, bytes, cudaMemcpyDeviceToDevice, stream)
                            : cudaMemsetAsync(to->value, 0, bytes, stream),
                       "solving", error);
}

sp_status sp_gpu_invert(sp_gpu_system *system, const sp_dense *b, const sp_dense *x, sp_error *error)
{
    auto invert = b->field == SP_COMPLEX ? sp::invert<sp::Complex> : sp::invert<double>;
    return sp::explain(invert(*system, *b, *x), "solving", error);
}

sp_status sp_gpu_system_norms(sp_gpu_system *system, const sp_dense *x, const sp_dense *b, sp_norms *norms,
                              sp_error *error)
{
    return sp::residual_norms(*system->gpu, system->a, *x, *b, *norms, error);
}
