/* The C headers of cuda/, for a build without it. No device ever starts, so callers stop at sp_gpu_wait. */
#include "base/alloc.h"
#include "cuda/accuracy/system.h"
#include "cuda/iterative/space.h"
#include "cuda/lockstep/lockstep.h"
#include "cuda/sparse/sparse.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters, readability-non-const-parameter) */

sp_gpu *sp_gpu_create(int device)
{
    return sp_alloc(1, 1);
}

sp_gpu *sp_gpu_start(int device)
{
    return sp_gpu_create(device);
}

void sp_gpu_free(sp_gpu *gpu)
{
    sp_free(gpu);
}

sp_status sp_gpu_wait(sp_gpu *gpu, sp_gpu_info *info, sp_error *error)
{
    return sp_fail(error, SP_DEVICE_ERROR, "this program was built without CUDA");
}

/* clang-format off */
#define FAILS { return SP_DEVICE_ERROR; }
#define IS_ZERO { return 0; }

bool sp_gpu_is_starting(sp_gpu *gpu) IS_ZERO
bool sp_gpu_is_running(const sp_gpu *gpu) IS_ZERO
void sp_gpu_acquire(sp_gpu *gpu) {}
void sp_gpu_release(sp_gpu *gpu) {}
bool sp_gpu_is_present(const sp_gpu *gpu) IS_ZERO
bool sp_gpu_timed_out(const sp_gpu *gpu) IS_ZERO
void sp_gpu_limit_memory(sp_gpu *gpu, int64_t bytes) {}
void sp_gpu_limit_host_memory(sp_gpu *gpu, int64_t limit) {}
int64_t sp_gpu_room(sp_gpu *gpu) IS_ZERO
int64_t sp_gpu_peak_bytes(const sp_gpu *gpu) IS_ZERO
void sp_gpu_restart_peak(sp_gpu *gpu) {}
sp_status sp_gpu_follow(sp_gpu *gpu, void *stream, sp_error *error) FAILS
sp_status sp_gpu_finish(sp_gpu *gpu, sp_error *error) FAILS
sp_status sp_gpu_check_address(sp_gpu *gpu, const void *address) FAILS
sp_status sp_gpu_upload(sp_gpu *gpu, void *to, const void *from, size_t bytes, sp_error *error) FAILS
sp_status sp_gpu_download(sp_gpu *gpu, void *to, const void *from, size_t bytes, sp_error *error) FAILS
sp_status sp_gpu_scratch_take(sp_gpu *gpu, sp_gpu_scratch *scratch, int64_t bytes, sp_error *error) FAILS
void sp_gpu_scratch_free(sp_gpu_scratch *scratch) {}
sp_status sp_gpu_residual_norms(sp_gpu *gpu, const sp_matrix *a, const sp_dense *x, const sp_dense *b,
    sp_norms *norms, sp_error *error) FAILS
sp_status sp_gpu_pack(sp_gpu *gpu, sp_packing job, sp_error *error) FAILS
sp_status sp_gpu_unpack(sp_gpu *gpu, sp_packing job, const sp_weights *weights, sp_error *error) FAILS
sp_status sp_gpu_take_values(sp_gpu *gpu, const sp_origins *origins, sp_field field, const void *given,
    void *values, bool *is_sound, sp_error *error) FAILS
sp_status sp_gpu_select(sp_gpu *gpu, sp_selection *job, int64_t *bad, sp_error *error) FAILS
sp_status sp_gpu_column_range(sp_gpu *gpu, const sp_dense *x, double *least, double *most,
    sp_error *error) FAILS
sp_status sp_gpu_matrix_create(sp_gpu *gpu, const sp_matrix *a, sp_format format, sp_gpu_matrix **out,
    sp_error *error) FAILS
void sp_gpu_matrix_free(sp_gpu_matrix *matrix) {}
sp_format sp_gpu_matrix_format(const sp_gpu_matrix *matrix) IS_ZERO
sp_status sp_gpu_multiply(const sp_gpu_matrix *matrix, const sp_dense *x, const sp_dense *y,
    sp_error *error) FAILS
sp_status sp_gpu_triangle_create(sp_gpu *gpu, const sp_matrix *a, bool lower, sp_gpu_triangle **out,
    sp_error *error) FAILS
void sp_gpu_triangle_free(sp_gpu_triangle *triangle) {}
int64_t sp_gpu_triangle_bytes(const sp_gpu_triangle *triangle) IS_ZERO
sp_status sp_gpu_triangle_solve(sp_gpu_triangle *triangle, bool adjoint, const sp_dense *b,
    const sp_dense *x, sp_error *error) FAILS
bool sp_gpu_can_factor(const sp_gpu *gpu, sp_kind kind, sp_field field, bool single) IS_ZERO
sp_status sp_gpu_factors_create(sp_gpu *gpu, const sp_system *system, sp_gpu_factors **out,
    sp_error *error) FAILS
int64_t sp_gpu_factors_streamed_bytes(const sp_gpu_factors *factors) IS_ZERO
int64_t sp_gpu_factors_bytes(const sp_gpu_factors *factors) IS_ZERO
void *sp_gpu_factors_values(const sp_gpu_factors *factors) IS_ZERO
sp_status sp_gpu_factors_review(sp_gpu_factors *factors, bool on_device, sp_gpu_review *review,
    sp_error *error) FAILS
sp_status sp_gpu_factors_fetch(sp_gpu_factors *factors, sp_error *error) FAILS
void sp_gpu_factors_prefer_host(sp_gpu_factors *factors) {}
sp_status sp_gpu_factors_rescale(sp_gpu_factors *factors, const sp_scales *scales, sp_error *error) FAILS
sp_status sp_gpu_factor(sp_gpu_factors *factors, sp_gpu_pivots *pivots, sp_error *error) FAILS
sp_status sp_gpu_solve(sp_gpu_factors *factors, sp_inverse inverse, sp_dense *x, sp_error *error) FAILS
sp_status sp_gpu_factors_pivots(sp_gpu_factors *factors, void *pivots, sp_error *error) FAILS
sp_status sp_gpu_factors_complement(sp_gpu_factors *factors, const sp_dense *s, sp_error *error) FAILS
sp_status sp_gpu_select_inverse(sp_gpu_factors *factors, const sp_wanted_entries *wanted, void *values,
    sp_error *error) FAILS
void sp_gpu_factors_free(sp_gpu_factors *factors) {}
sp_status sp_gpu_system_create(sp_gpu_factors *factors, const sp_gpu_embedding *embedding,
    sp_gpu_system **out, sp_error *error) FAILS
void sp_gpu_system_free(sp_gpu_system *system) {}
int64_t sp_gpu_system_bytes(const sp_gpu_system *system) IS_ZERO
sp_refiner *sp_gpu_system_refiner(sp_gpu_system *system) IS_ZERO
sp_status sp_gpu_system_norms(sp_gpu_system *system, const sp_dense *x, const sp_dense *b, sp_norms *norms,
    sp_error *error) FAILS
sp_status sp_gpu_lockstep_create(sp_gpu *gpu, const sp_dot_program *program, sp_field field, sp_idx members,
    sp_gpu_lockstep **out, sp_error *error) FAILS
void sp_gpu_lockstep_free(sp_gpu_lockstep *lockstep) {}
int64_t sp_gpu_lockstep_bytes(const sp_gpu_lockstep *lockstep) IS_ZERO
sp_status sp_gpu_lockstep_factor(sp_gpu_lockstep *lockstep, const sp_origins *origins, const sp_dense *given,
    unsigned symmetry, sp_lockstep_verdict *verdicts, sp_error *error) FAILS
sp_status sp_gpu_lockstep_solve(sp_gpu_lockstep *lockstep, bool adjoint, bool is_checked, const sp_dense *b,
    const sp_dense *x, sp_lockstep_verdict *verdicts, sp_error *error) FAILS
sp_status sp_gpu_lockstep_values(sp_gpu_lockstep *lockstep, sp_idx member, void *values, sp_error *error) FAILS
sp_status sp_gpu_space_create(sp_gpu *gpu, const sp_space_request *request, sp_space **out,
    sp_error *error) FAILS
    /* clang-format on */

    /* NOLINTEND(misc-unused-parameters, readability-non-const-parameter) */
