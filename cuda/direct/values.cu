/* A's values on the device: their review when they change, and their way into the fronts' entries. */
#include "cuda/direct/factors.cuh"
#include "cuda/runtime/mailbox.cuh"
#include "cuda/runtime/precision.cuh"

namespace sp
{
namespace
{

template <class T>
struct Scaled {
    DeviceMatrix a;
    const double *row_scale, *col_scale;

    explicit Scaled(const sp_gpu_factors &of)
        : a(of.a), row_scale(of.scale[SP_ROWS]), col_scale(of.scale[SP_COLS])
    {
    }

    __device__ T operator()(int row, int64_t e) const
    {
        return col_scale[a.index[e]] * (row_scale[row] * a.values<T>()[e]);
    }
};

template <class T>
struct CopyEntry {
    Scaled<Wide<T>> scaled;
    const int64_t *source;
    bool conjugate;
    T *value;

    __device__ void operator()(int64_t k) const
    {
        value[k] =
            convert<T>(conjugate_if(conjugate, scaled(row_of_entry(scaled.a.rows, source[k]), source[k])));
    }
};

/* 1 if entry e differs from its mirror, both relative to itself and to the scaled matrix. */
template <class T>
struct Asymmetry {
    Scaled<T> scaled;
    bool conjugate;

    __device__ double operator()(int64_t e) const
    {
        const DeviceMatrix &a = scaled.a;
        int row = row_of_entry(a.rows, e), col = a.index[e];
        int64_t end = a.rows.start[col + 1], mirror = first_at_least(a.index, a.rows.start[col], end, row);
        T own = scaled(row, e), other = mirror < end && a.index[mirror] == row ? scaled(col, mirror) : T{};
        return !(modulus(own - conjugate_if(conjugate, other)) <=
                 SP_SYMMETRY_TOLERANCE * max(modulus(own), 1.0));
    }
};

template <class T>
struct SizeInRow {
    const T *value;
    const int *index;
    const double *col_scale;

    __device__ double operator()(int64_t e) const { return modulus(value[e]) * col_scale[index[e]]; }
};

/* 1 if a row has drifted. */
struct Drift {
    const int64_t *start;
    const double *sums, *row_scale;

    __device__ double operator()(int64_t i) const
    {
        double sum = sums[i] * row_scale[i];
        return sum > SP_MOST_DRIFT * (start[i + 1] - start[i]) || sum < 1 / SP_MOST_DRIFT;
    }
};

template <class T>
Result queue_copies(const sp_gpu_factors &factors)
{
    for (int s = 0; s < factors.sides(); s++) {
        CopyEntry<T> copy = {Scaled<Wide<T>>(factors), factors.side[s].entry_source, factors.conjugate,
                             reinterpret_cast<T *>(factors.side[s].entry_value)};
        GPU_TRY(queue_each(*factors.gpu, factors.side[s].nentries, copy));
    }
    return DONE;
}

template <class T>
Result survey(const sp_gpu_factors &factors, sp_gpu_review &review)
{
    sp_gpu &gpu = *factors.gpu;
    const DeviceMatrix &a = factors.a;
    bool is_symmetric_anyway = factors.kind == SP_LU || factors.host_a->known_symmetry &
                                                            (factors.conjugate ? SP_HERMITIAN : SP_SYMMETRIC);
    Asymmetry<T> asymmetry = {Scaled<T>(factors), factors.conjugate};
    double unsymmetric = 0, drifted = 0;
    if (!is_symmetric_anyway)
        GPU_TRY(find_maximum(gpu, a.rows.nnz, asymmetry, unsymmetric));
    GPU_TRY(queue_row_sums(gpu, a.rows, SizeInRow<T>{a.values<T>(), a.index, factors.scale[SP_COLS]},
                           factors.row_sums));
    GPU_TRY(find_maximum(gpu, a.rows.count, Drift{a.rows.start, factors.row_sums, factors.scale[SP_ROWS]},
                         drifted));
    review = {unsymmetric != 0, drifted != 0};
    return DONE;
}

Result review_values(sp_gpu_factors &factors, bool on_device, sp_gpu_review &review)
{
    factors.host_is_behind = on_device;
    GPU_TRY(make_current(*factors.gpu));
    if (!on_device)
        GPU_TRY(upload_bytes(*factors.gpu, factors.a.value, factors.host_a->value, factors.a.value_bytes()));
    review = {false, true}; /* QR is always scaled again */
    if (factors.kind == SP_QR)
        return DONE;
    return factors.field == SP_COMPLEX ? survey<Complex>(factors, review) : survey<double>(factors, review);
}

} // namespace

Result load_values()
{
    return load_kernels(act_on_each<CopyEntry<double>>, act_on_each<CopyEntry<Complex>>);
}

Result queue_entries(const sp_gpu_factors &factors)
{
    return factors.with_scalar([&](auto zero) { return queue_copies<decltype(zero)>(factors); });
}

Result upload_scales(const sp_gpu_factors &factors, const sp_scales &scales)
{
    GPU_TRY(upload(*factors.gpu, factors.scale[SP_ROWS], scales.of[SP_ROWS], factors.a.rows.count));
    if (factors.scale[SP_COLS] == factors.scale[SP_ROWS])
        return DONE;
    return upload(*factors.gpu, factors.scale[SP_COLS], scales.of[SP_COLS], factors.a.cols);
}

} // namespace sp

void *sp_gpu_factors_values(const sp_gpu_factors *factors)
{
    return factors->a.value;
}

sp_status sp_gpu_factors_review(sp_gpu_factors *factors, bool on_device, sp_gpu_review *review,
                                sp_error *error)
{
    return sp::explain(sp::review_values(*factors, on_device, *review), "receiving the values", error);
}

sp_status sp_gpu_factors_fetch(sp_gpu_factors *factors, sp_error *error)
{
    if (!factors->host_is_behind)
        return SP_OK;
    sp_status status = sp_gpu_download(factors->gpu, factors->host_a->value, factors->a.value,
                                       factors->a.value_bytes(), error);
    factors->host_is_behind = status != SP_OK;
    return status;
}

void sp_gpu_factors_prefer_host(sp_gpu_factors *factors)
{
    factors->host_is_behind = false;
}

sp_status sp_gpu_factors_rescale(sp_gpu_factors *factors, const sp_scales *scales, sp_error *error)
{
    return sp::explain(sp::upload_scales(*factors, *scales), "receiving the scales", error);
}
