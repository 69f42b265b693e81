/* The passes of a solve over the factors, and the way of the host's vectors to them and back. */
#include <algorithm>
#include <cmath>

#include "cuda/direct/factors.cuh"

extern "C" {
#include "base/parallel.h"
}

namespace sp
{
namespace
{

/* The real and imaginary parts of a column on the host. */
struct HostColumn {
    double *part;
    int64_t count;

    double largest() const
    {
        double most = 0;
#pragma omp parallel for reduction(max : most) if (count > SP_PARALLEL_MIN)
        for (int64_t k = 0; k < count; k++)
            most = std::max(most, std::fabs(part[k]));
        return most;
    }

    void multiply(double factor) const
    {
#pragma omp parallel for if (count > SP_PARALLEL_MIN)
        for (int64_t k = 0; k < count; k++)
            part[k] *= factor;
    }
};

/* For the columns of x from `first` on. */
Result solve_pass(const sp_gpu_factors &factors, sp_inverse inverse, Pass pass, sp_dense &x, int first)
{
    int64_t scalar = factors.scalar_size(), parts = factors.field == SP_COMPLEX ? 2 : 1;
    Block in = solve_block(factors, pass, inverse, false), out = solve_block(factors, pass, inverse, true);
    int given = in.rows - factors.tree->kept, found = out.rows - factors.tree->kept;
    auto host = [&](int c) { return static_cast<double *>(x.value) + parts * x.rows * (first + c); };
    double unit[SOLVE_COLUMNS] = {};
    for (int c = 0; c < pass.columns; c++) {
        if (HostColumn b = {host(c), parts * given}; factors.single) {
            unit[c] = unit_for(b.largest());
            b.multiply(1 / unit[c]);
        }
        GPU_TRY(upload_bytes(*factors.gpu, in.data + scalar * in.rows * c, host(c), scalar * given,
                             factors.single));
    }
    GPU_TRY(queue_solve(factors, inverse, pass));
    for (int c = 0; c < pass.columns; c++) {
        GPU_TRY(download_bytes(*factors.gpu, host(c), out.data + scalar * out.rows * c, scalar * found,
                               factors.single));
        if (factors.single)
            HostColumn{host(c), parts * std::max(given, found)}.multiply(unit[c]);
    }
    return DONE;
}

Result solve(sp_gpu_factors &factors, sp_inverse inverse, sp_dense &x)
{
    GPU_TRY(make_current(*factors.gpu));
    for (int first = 0; first < x.cols;) {
        Pass pass = plan_narrow_pass(factors, x.cols - first);
        GPU_TRY(solve_pass(factors, inverse, pass, x, first));
        first += pass.columns;
    }
    return DONE;
}

} // namespace

Pass plan_narrow_pass(const sp_gpu_factors &factors, int columns)
{
    return {factors.narrow_room, columns < SOLVE_COLUMNS ? std::min(columns, 2) : SOLVE_COLUMNS, false};
}

Pass plan_pass(sp_gpu_factors &factors, int columns)
{
    constexpr int MOST_PANELS = WIDEST_PASS / RHS_PANEL;
    if (columns <= SOLVE_COLUMNS || factors.kind == SP_QR)
        return plan_narrow_pass(factors, columns);
    /* The room may be as large as the factors and a few copies of B, or what no card would miss.
     * The width of a pass decides the bits, so it does not depend on what is free. */
    constexpr int64_t COPIES = 4, ALWAYS_SPARE = 256 << 20;
    int64_t scalar = factors.scalar_size();
    int64_t allowed = std::max({factors.resident_bytes + COPIES * scalar * factors.tree->n * columns,
                                ALWAYS_SPARE, factors.wide_memory.bytes()});
    int64_t each = RHS_PANEL * std::max<int64_t>(solve_workspace(factors), 1) * scalar;
    auto panels =
        static_cast<int>(std::min<int64_t>({allowed / each, MOST_PANELS, pieces(columns, RHS_PANEL)}));
    DeviceBlock &memory = factors.wide_memory;
    auto carve = [&] { memory.place(factors.wide_room, panels * each); };
    sp_error unheeded = {};
    if (panels == 0 || (panels * each > memory.bytes() &&
                        memory.allocate(*factors.gpu, "a solve", &unheeded, carve, WHERE_IT_FITS) != SP_OK))
        return plan_narrow_pass(factors, columns);
    return {factors.wide_room, std::min(columns, panels * RHS_PANEL), memory.is_on_host()};
}

Result queue_solve(const sp_gpu_factors &factors, sp_inverse inverse, Pass pass)
{
    if (inverse == SP_LOWER_INVERSE || inverse == SP_UPPER_INVERSE)
        return queue_substitution(factors, inverse == SP_LOWER_INVERSE ? FORWARD : BACKWARD, false, pass);
    bool reflects = factors.kind == SP_QR, adjoint = inverse == SP_ADJOINT_INVERSE;
    GPU_TRY(reflects && inverse == SP_INVERSE ? queue_q(factors, true, pass)
                                              : queue_substitution(factors, FORWARD, adjoint, pass));
    return reflects && adjoint ? queue_q(factors, false, pass)
                               : queue_substitution(factors, BACKWARD, adjoint, pass);
}

} // namespace sp

sp_status sp_gpu_solve(sp_gpu_factors *factors, sp_inverse inverse, sp_dense *x, sp_error *error)
{
    return sp::explain(sp::solve(*factors, inverse, *x), "solving", error);
}
