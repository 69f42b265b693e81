/* Refinement's residuals and updates: the device's counterpart of src/accuracy/residual.c and workspace.c. */
#include <cmath>

#include "system.cuh"
#include "twofold.cuh"

namespace sp
{
namespace
{

template <class T>
constexpr int PARTS = sizeof(T) / sizeof(double);

template <class T>
struct TermSize {
    Term<T, T> term;

    __device__ double operator()(int64_t e) const { return modulus(term(e)); }
};

/* Complex sums in double-double would not fit a block's shared memory, so each part takes its own pass. */
template <class T>
struct TermPart {
    Term<T, T> term;
    int part;

    __device__ Twofold operator()(int64_t e) const
    {
        return product_part(term.value[e], term.x[term.index[e]], part);
    }
};

/* Stores one part of r = b - A x. b may be null. */
struct Subtract {
    const double *b;
    const Twofold *product;
    double *r;
    int stride;

    __device__ void operator()(int64_t i) const
    {
        Twofold left = two_sum(b ? b[i * stride] : 0, -product[i].high);
        r[i * stride] = left.high + (left.low - product[i].low);
    }
};

template <class T>
struct SubtractTail {
    const T *product;
    T *r;

    __device__ void operator()(int64_t i) const { r[i] -= product[i]; }
};

template <class T>
struct UnknownSize {
    const T *x;
    const double *scale; /* may be null */

    __device__ double operator()(int64_t j) const { return modulus(x[j]) / (scale ? scale[j] : 1); }
};

/* What a term would be if its unknown were the largest. */
template <class T>
struct TermReach {
    const T *value;
    const int *index;
    const double *scale, *largest;

    __device__ double operator()(int64_t e) const { return modulus(value[e]) * scale[index[e]] * *largest; }
};

/* `terms` is |A| |x|. */
template <class T>
struct BackwardError {
    const T *b, *r;
    const double *terms, *reach; /* no row is excused if reach is null */
    sp_excuse excuse;

    __device__ double operator()(int64_t i) const
    {
        double residual = modulus(r[i]), bound = terms[i] + modulus(b[i]);
        if (reach && modulus(b[i]) <= excuse.faint)
            bound += bound <= excuse.negligible * reach[i] && reach[i] < INFINITY ? reach[i] : 0;
        return residual == 0 ? 0 : residual / bound;
    }
};

/* On each part of each unknown. The tail may be null. */
struct Update {
    const double *correction;
    double *x, *tail;

    __device__ void operator()(int64_t i) const
    {
        Twofold sum = two_sum(x[i], correction[i]);
        if (tail) {
            sum = two_sum(sum.high, sum.low + tail[i]);
            tail[i] = sum.low;
        }
        x[i] = sum.high;
    }
};

template <class T>
cudaError_t queue_residual(const sp_gpu_system &system, const T *b, const T *x, T *r)
{
    auto *product = reinterpret_cast<Twofold *>(system.product);
    for (int part = 0; part < PARTS<T>; part++) {
        Subtract subtract = {b ? reinterpret_cast<const double *>(b) + part : nullptr, product,
                             reinterpret_cast<double *>(r) + part, PARTS<T>};
        CUDA_TRY(
            queue_row_sums(*system.gpu, system.a.rows, TermPart<T>{system.a.terms<T>(x), part}, product));
        CUDA_TRY(queue_each(*system.gpu, system.size(), subtract));
    }
    return cudaSuccess;
}

template <class T>
cudaError_t measure_backward(const sp_gpu_system &system, const T *b, const T *x, const T *r,
                             sp_excuse excuse, double &backward)
{
    sp_gpu &gpu = *system.gpu;
    const DeviceMatrix &a = system.a;
    BackwardError<T> of_row = {b, r, system.terms, nullptr, excuse};
    CUDA_TRY(queue_row_sums(gpu, a.rows, TermSize<T>{a.terms<T>(x)}, system.terms));
    CUDA_TRY(queue_maximum(gpu, system.size(), of_row, system.largest));
    CUDA_TRY(download(gpu, &backward, system.largest, 1));
    if (backward <= excuse.above || !std::isfinite(backward))
        return cudaSuccess;

    TermReach<T> reach = {a.values<T>(), a.index, system.scale[1], system.largest + 1};
    CUDA_TRY(queue_maximum(gpu, system.size(), UnknownSize<T>{x, system.scale[1]}, system.largest + 1));
    CUDA_TRY(queue_row_sums(gpu, a.rows, reach, system.reach));
    of_row.reach = system.reach;
    CUDA_TRY(queue_maximum(gpu, system.size(), of_row, system.largest));
    return download(gpu, &backward, system.largest, 1);
}

template <class T>
cudaError_t measure(const sp_gpu_system &system, const sp_residual &of, sp_excuse excuse, double &backward)
{
    const T *b = static_cast<const T *>(of.b), *x = static_cast<const T *>(of.x);
    T *r = static_cast<T *>(of.r), *product = reinterpret_cast<T *>(system.product);
    CUDA_TRY(queue_residual(system, b, x, r));
    if (b)
        CUDA_TRY(measure_backward(system, b, x, r, excuse, backward));
    if (!of.tail)
        return cudaSuccess;
    Term<T, T> of_tail = system.a.terms<T>(static_cast<const T *>(of.tail));
    CUDA_TRY(queue_row_sums(*system.gpu, system.a.rows, of_tail, product));
    return queue_each(*system.gpu, system.size(), SubtractTail<T>{product, r});
}

template <class T>
cudaError_t update(const sp_gpu_system &system, Update add, double (&most)[4])
{
    sp_gpu &gpu = *system.gpu;
    CUDA_TRY(queue_each(gpu, int64_t{system.size()} * PARTS<T>, add));
    for (int k = 0; k < 4; k++) {
        UnknownSize<T> size = {reinterpret_cast<const T *>(k % 2 ? add.x : add.correction),
                               k / 2 ? system.scale[1] : nullptr};
        CUDA_TRY(queue_maximum(gpu, system.size(), size, system.largest + k));
    }
    return download(gpu, most, system.largest, 4);
}

template <class T>
cudaError_t load()
{
    return load_kernels(sum_within_blocks<double, TermSize<T>>, sum_within_blocks<Twofold, TermPart<T>>,
                        raise_maximum<UnknownSize<T>>, raise_maximum<BackwardError<T>>);
}

double or_infinite(sp_status status, double figure)
{
    return status != SP_OK || std::isnan(figure) ? INFINITY : figure;
}

} // namespace

cudaError_t load_measure()
{
    CUDA_TRY(load_kernels(add_carries<Twofold>, act_on_each<Subtract>, act_on_each<Update>));
    CUDA_TRY(load<double>());
    return load<Complex>();
}

} // namespace sp

sp_status sp_gpu_measure(sp_gpu_system *system, const sp_residual *residual, sp_excuse excuse,
                         double *backward, sp_error *error)
{
    auto measure = system->a.field == SP_COMPLEX ? sp::measure<sp::Complex> : sp::measure<double>;
    sp_status status = sp::explain(measure(*system, *residual, excuse, *backward), "solving", error);
    *backward = sp::or_infinite(status, *backward);
    return status;
}

sp_status sp_gpu_update(sp_gpu_system *system, const void *correction, void *x, void *tail,
                        sp_step_norms *norms, sp_error *error)
{
    auto update = system->a.field == SP_COMPLEX ? sp::update<sp::Complex> : sp::update<double>;
    sp::Update add = {static_cast<const double *>(correction), static_cast<double *>(x),
                      static_cast<double *>(tail)};
    double most[4] = {};
    sp_status status = sp::explain(update(*system, add, most), "solving", error);
    for (double &figure : most)
        figure = sp::or_infinite(status, figure);
    *norms = {{most[0], most[1]}, {most[2], most[3]}};
    return status;
}
