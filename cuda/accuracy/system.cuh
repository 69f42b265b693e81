/* A square matrix A on the device, with the way from it to its factors, and vectors to refine. */
#pragma once
#include "cuda/accuracy/system.h"
#include "cuda/direct/factors.cuh"

struct sp_gpu_system : sp_refiner {
    sp_gpu *gpu;
    sp_gpu_factors *factors;
    int count, nsingletons, core_stage, nstages;
    sp::DeviceBlock memory;

    /* The factors' own. */
    sp::DeviceMatrix a;
    const double *scale[2];

    /* All in `memory`, and as in sp_gpu_embedding. Arrays of scalars are untyped. */
    int *position[2]; /* in E, of each line of A; or -1 */
    sp_gpu_singleton *singletons;
    char *room;    /* for the refiner's vectors, and then the spare ones */
    char *product; /* A times a vector: room for one scalar, or for one real in double-double, a row */
    double *terms, *reach; /* see measure.cu */
    double *largest;       /* one for each column of a pass, and a few to spare */

    int size() const { return a.cols; }
    int64_t vector_bytes() const { return size() * static_cast<int64_t>(sp_field_size(a.field)); }

    template <class T>
    T *spare(int k) const
    {
        return reinterpret_cast<T *>(room + (SP_DEVICE_VECTORS + k) * vector_bytes());
    }
};

namespace sp
{

constexpr int SPARE_VECTORS = 4;

inline sp_gpu_system &system_of(sp_refiner *refiner)
{
    return *static_cast<sp_gpu_system *>(refiner);
}

/* X = A^-1 B; or A^-H B, if all of A lies in E. */
Result queue_inverse(const sp_gpu_system &system, sp_inverse inverse, const void *b, void *x, int columns);

/* r = b - A x from sums in double-double, where b may be null; and the system's terms = |A| |x|. */
Result queue_residual(const sp_gpu_system &system, const void *b, const void *x, void *r);
Result queue_terms(const sp_gpu_system &system, const void *x);

/* Some of the refiner's calls. */
sp_status screen_singularity(sp_refiner *self, const void *suspect, double *distance, sp_error *error);
sp_status screen_noise(sp_refiner *self, const void *c, const void *z, double *effect, sp_error *error);
sp_status randomise_vector(sp_refiner *self, void *x, sp_error *error);
sp_status update_vector(sp_refiner *self, const void *correction, void *x, void *tail, sp_step_norms *norms,
                        sp_error *error);
sp_status measure_vector(sp_refiner *self, const sp_residual *residual, sp_excuse excuse, double *backward,
                         sp_error *error);

} // namespace sp
