/* gpu.h for a build without CUDA. No device ever starts, so callers stop at sp_gpu_wait. */
#include "base/alloc.h"
#include "gpu.h"

struct sp_gpu {
    int device;
};

static sp_status no_cuda(sp_error *error)
{
    return sp_fail(error, SP_DEVICE_ERROR, "this program was built without CUDA");
}

sp_gpu *sp_gpu_start(int device)
{
    sp_gpu *gpu = sp_alloc(1, sizeof *gpu);
    if (gpu)
        gpu->device = device;
    return gpu;
}

bool sp_gpu_is_present(const sp_gpu *gpu)
{
    (void)gpu;
    return false;
}

bool sp_gpu_timed_out(const sp_gpu *gpu)
{
    (void)gpu;
    return false;
}

void sp_gpu_free(sp_gpu *gpu)
{
    sp_free(gpu);
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

bool sp_gpu_is_starting(sp_gpu *gpu)
{
    return false;
}

sp_status sp_gpu_wait(sp_gpu *gpu, sp_gpu_info *info, sp_error *error)
{
    return no_cuda(error);
}

int64_t sp_gpu_peak_bytes(const sp_gpu *gpu)
{
    return 0;
}

void sp_gpu_restart_peak(sp_gpu *gpu) {}

sp_status sp_gpu_residual_norms(sp_gpu *gpu, const sp_matrix *a, const sp_dense *x, const sp_dense *b,
                                sp_norms *norms, sp_error *error)
{
    return no_cuda(error);
}

bool sp_gpu_can_factor(const sp_gpu *gpu, sp_kind kind, sp_field field)
{
    return false;
}

sp_status sp_gpu_factors_create(sp_gpu *gpu, const sp_system *system, sp_gpu_factors **out, sp_error *error)
{
    return no_cuda(error);
}

int64_t sp_gpu_factors_bytes(const sp_gpu_factors *factors)
{
    return 0;
}

sp_status sp_gpu_factor(sp_gpu_factors *factors, sp_gpu_pivots *pivots, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_solve(sp_gpu_factors *factors, sp_inverse inverse, sp_dense *x, sp_error *error)
{
    return no_cuda(error);
}

void sp_gpu_factors_free(sp_gpu_factors *factors) {}

sp_status sp_gpu_system_create(const sp_gpu_factors *factors, const sp_gpu_embedding *embedding, int nvectors,
                               sp_gpu_system **out, sp_error *error)
{
    return no_cuda(error);
}

void sp_gpu_system_free(sp_gpu_system *system) {}

int64_t sp_gpu_system_bytes(const sp_gpu_system *system)
{
    return 0;
}

sp_dense sp_gpu_vectors(const sp_gpu_system *system, int first, int count)
{
    return (sp_dense){0};
}

sp_status sp_gpu_send(sp_gpu_system *system, const sp_dense *host, const sp_dense *to, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_fetch(sp_gpu_system *system, const sp_dense *from, const sp_dense *host, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_copy(sp_gpu_system *system, const sp_dense *from, const sp_dense *to, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_update(sp_gpu_system *system, const void *correction, void *x, void *tail,
                        sp_step_norms *norms, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_invert(sp_gpu_system *system, const sp_dense *b, const sp_dense *x, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_measure(sp_gpu_system *system, const sp_residual *residual, sp_excuse excuse,
                         double *backward, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_system_norms(sp_gpu_system *system, const sp_dense *x, const sp_dense *b, sp_norms *norms,
                              sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_space_create(sp_gpu *gpu, const sp_space_request *request, sp_space **out, sp_error *error)
{
    return no_cuda(error);
}

sp_status sp_gpu_triangle_create(sp_gpu *gpu, const sp_matrix *a, bool lower, sp_gpu_triangle **out,
                                 sp_error *error)
{
    return no_cuda(error);
}

void sp_gpu_triangle_free(sp_gpu_triangle *triangle) {}

int64_t sp_gpu_triangle_bytes(const sp_gpu_triangle *triangle)
{
    return 0;
}

sp_status sp_gpu_triangle_solve(sp_gpu_triangle *triangle, bool adjoint, const sp_dense *b, const sp_dense *x,
                                sp_error *error)
{
    return no_cuda(error);
}

/* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
