#include "cuda/runtime/device.cuh"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

#include "cuda/runtime/host.cuh"

namespace sp
{
namespace
{

constexpr size_t STAGING_BYTES = 4 << 20; /* of each buffer; pinning is slow, so they are small */

int turn_after(int turn, int steps = 1)
{
    return (turn + steps) % STAGING_BUFFERS;
}

/* One thread copies at a fraction of the bus's speed. */
void copy_on_all_threads(char *to, const char *from, size_t bytes)
{
    constexpr size_t SHARE = 64 << 10;
#pragma omp parallel for if (bytes > 8 * SHARE)
    for (size_t at = 0; at < bytes; at += SHARE)
        std::memcpy(to + at, from + at, std::min(SHARE, bytes - at));
}

template <class To, class From>
void convert_on_all_threads(void *to, const void *from, size_t count)
{
#pragma omp parallel for if (count > 64 << 10)
    for (size_t i = 0; i < count; i++)
        static_cast<To *>(to)[i] = static_cast<To>(static_cast<const From *>(from)[i]);
}

/* A share of the peak rate that large factorizations reach. The cards built for double precision have half
 * their single-precision rate in it, and twice that on the tensor cores. */
cudaError_t estimate_rates(int device, const cudaDeviceProp &properties, sp_gpu_info &info)
{
    constexpr double SHARE_OF_PEAK = 0.5;
    int kilohertz = 0, slowdown = 0;
    GPU_TRY(cudaDeviceGetAttribute(&kilohertz, cudaDevAttrClockRate, device));
    GPU_TRY(cudaDeviceGetAttribute(&slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, device));
    int generation = 10 * properties.major + properties.minor;
    int lanes = generation <= 80 ? 64 : 128;
    info.fp32_rate = SHARE_OF_PEAK * 2 * lanes * properties.multiProcessorCount * kilohertz * 1e3;
    info.fp64_rate = info.fp32_rate / std::max(slowdown, 1) * (generation == 80 || generation == 90 ? 2 : 1);
    return cudaSuccess;
}

cudaError_t open_device(sp_gpu &gpu)
{
    cudaDeviceProp properties;
    GPU_TRY(cudaGetDeviceProperties(&properties, gpu.device));
    std::snprintf(gpu.info.name, sizeof gpu.info.name, "%s", properties.name);
    gpu.shared_bytes = properties.sharedMemPerBlockOptin;
    GPU_TRY(estimate_rates(gpu.device, properties, gpu.info));

    GPU_TRY(make_current(gpu));
    GPU_TRY(cudaStreamCreateWithFlags(&gpu.stream, cudaStreamNonBlocking));
    GPU_TRY(cudaMallocHost(&gpu.staging, STAGING_BUFFERS * STAGING_BYTES + MAILBOX_BYTES));
    GPU_TRY(cudaMalloc(&gpu.figures, FIGURES * sizeof *gpu.figures + sizeof *gpu.tally));
    gpu.tally = reinterpret_cast<MaximaTally *>(gpu.figures + FIGURES);
    GPU_TRY(queue_fill(gpu, gpu.tally, 0, sizeof *gpu.tally));
    gpu.mailbox = gpu.staging + STAGING_BUFFERS * STAGING_BYTES;
    for (cudaEvent_t &event : gpu.crossed)
        GPU_TRY(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    GPU_TRY(cudaEventCreateWithFlags(&gpu.followed, cudaEventDisableTiming));
    GPU_TRY(load_elimination(gpu));
    for (auto load : {load_values, load_substitution, load_system, load_measure, load_residual, load_space})
        GPU_TRY(load());
    return cudaSuccess;
}

sp_status start_device(sp_gpu &gpu, sp_error *error)
{
    int driver = 0, count = 0;
    if (cudaDriverGetVersion(&driver) != cudaSuccess || driver == 0)
        return sp_fail(error, SP_DEVICE_ERROR, "no NVIDIA driver was found");
    cudaError_t result = cudaGetDeviceCount(&count);
    gpu.is_present = result != cudaErrorNoDevice && result != cudaErrorStubLibrary;
    if (result == cudaErrorInsufficientDriver)
        return sp_fail(error, SP_DEVICE_ERROR, "the NVIDIA driver supports CUDA %d.%d, but %d.0 is needed",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    if (result != cudaSuccess)
        return sp_fail(error, SP_DEVICE_ERROR, "no GPU is usable: %s", cudaGetErrorString(result));
    if (gpu.device < 0 || gpu.device >= count)
        return sp_fail(error, SP_DEVICE_ERROR,
                       "there is no device %d: this machine has %d GPU%s, numbered from 0", gpu.device, count,
                       count == 1 ? "" : "s");
    result = open_device(gpu);
    if (result != cudaSuccess)
        return sp_fail(error, SP_DEVICE_ERROR, "device %d (%s) cannot be started: %s", gpu.device,
                       gpu.info.name, cudaGetErrorString(result));
    return SP_OK;
}

void *run_start(void *handle)
{
    auto *gpu = static_cast<sp_gpu *>(handle);
    gpu->status = start_device(*gpu, &gpu->error);
    __atomic_store_n(&gpu->is_running, gpu->status == SP_OK, __ATOMIC_RELEASE);
    return nullptr;
}

void finish_start(sp_gpu &gpu)
{
    if (gpu.starting)
        pthread_join(gpu.starter, nullptr);
    gpu.starting = false;
}

} // namespace

cudaError_t make_current(sp_gpu &gpu)
{
    int present = 0;
    GPU_TRY(cudaGetDevice(&present));
    if (present != gpu.device && gpu.holds > 0 && gpu.callers_device < 0)
        gpu.callers_device = present;
    return cudaSetDevice(gpu.device);
}

sp_status explain(cudaError_t result, const char *doing, sp_error *error)
{
    if (result == cudaSuccess)
        return SP_OK;
    return sp_fail(error, result == cudaErrorMemoryAllocation ? SP_NOMEM : SP_DEVICE_ERROR,
                   "the GPU failed while %s: %s", doing, cudaGetErrorString(result));
}

cudaError_t upload_bytes(sp_gpu &gpu, void *to, const void *from, size_t bytes, bool single)
{
    for (size_t at = 0; at < bytes; at += STAGING_BYTES, gpu.turn = turn_after(gpu.turn)) {
        size_t part = std::min(STAGING_BYTES, bytes - at);
        char *buffer = gpu.staging + gpu.turn * STAGING_BYTES;
        GPU_TRY(cudaEventSynchronize(gpu.crossed[gpu.turn]));
        if (single)
            convert_on_all_threads<float, double>(buffer, static_cast<const char *>(from) + 2 * at,
                                                  part / sizeof(float));
        else
            copy_on_all_threads(buffer, static_cast<const char *>(from) + at, part);
        GPU_TRY(cudaMemcpyAsync(static_cast<char *>(to) + at, buffer, part, cudaMemcpyDefault, gpu.stream));
        GPU_TRY(cudaEventRecord(gpu.crossed[gpu.turn], gpu.stream));
    }
    return cudaSuccess;
}

cudaError_t download_bytes(sp_gpu &gpu, void *to, const void *from, size_t bytes, bool single)
{
    /* Each round requests one part and, while that crosses the bus, delivers the one before. */
    for (size_t at = 0; at < bytes + STAGING_BYTES; at += STAGING_BYTES, gpu.turn = turn_after(gpu.turn)) {
        if (at < bytes) {
            GPU_TRY(cudaMemcpyAsync(gpu.staging + gpu.turn * STAGING_BYTES,
                                    static_cast<const char *>(from) + at, std::min(STAGING_BYTES, bytes - at),
                                    cudaMemcpyDefault, gpu.stream));
            GPU_TRY(cudaEventRecord(gpu.crossed[gpu.turn], gpu.stream));
        }
        if (at > 0) {
            size_t before = at - STAGING_BYTES, part = std::min(STAGING_BYTES, bytes - before);
            int last = turn_after(gpu.turn, STAGING_BUFFERS - 1);
            const char *buffer = gpu.staging + last * STAGING_BYTES;
            GPU_TRY(cudaEventSynchronize(gpu.crossed[last]));
            if (single)
                convert_on_all_threads<double, float>(static_cast<char *>(to) + 2 * before, buffer,
                                                      part / sizeof(float));
            else
                copy_on_all_threads(static_cast<char *>(to) + before, buffer, part);
        }
    }
    return cudaStreamSynchronize(gpu.stream);
}

} // namespace sp

sp_gpu *sp_gpu_create(int device)
{
    sp_gpu *gpu = sp::make_owned<sp_gpu>().release();
    if (!gpu)
        return nullptr;
    gpu->device = device;
    gpu->turn_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    gpu->callers_device = -1;
    return gpu;
}

sp_gpu *sp_gpu_start(int device)
{
    sp_gpu *gpu = sp_gpu_create(device);
    if (gpu)
        gpu->has_begun = gpu->starting = pthread_create(&gpu->starter, nullptr, sp::run_start, gpu) == 0;
    return gpu;
}

bool sp_gpu_is_running(const sp_gpu *gpu)
{
    return __atomic_load_n(&gpu->is_running, __ATOMIC_ACQUIRE);
}

/* A failure to change the device shows in the next call. */
void sp_gpu_acquire(sp_gpu *gpu)
{
    pthread_mutex_lock(&gpu->turn_lock);
    if (gpu->holds++ == 0 && sp_gpu_is_running(gpu))
        static_cast<void>(sp::make_current(*gpu));
}

void sp_gpu_release(sp_gpu *gpu)
{
    if (--gpu->holds == 0 && gpu->callers_device >= 0)
        static_cast<void>(cudaSetDevice(std::exchange(gpu->callers_device, -1)));
    pthread_mutex_unlock(&gpu->turn_lock);
}

bool sp_gpu_is_starting(sp_gpu *gpu)
{
    return gpu->starting = gpu->starting && pthread_tryjoin_np(gpu->starter, nullptr) != 0;
}

sp_status sp_gpu_wait(sp_gpu *gpu, sp_gpu_info *info, sp_error *error)
{
    if (!std::exchange(gpu->has_begun, true))
        sp::run_start(gpu);
    sp::finish_start(*gpu);
    if (gpu->status == SP_OK)
        *info = gpu->info;
    else
        *error = gpu->error;
    return gpu->status;
}

bool sp_gpu_is_present(const sp_gpu *gpu)
{
    return gpu->is_present;
}

/* That error is sticky: every later call on the context returns it. */
bool sp_gpu_timed_out(const sp_gpu *gpu)
{
    return cudaStreamQuery(gpu->stream) == cudaErrorLaunchTimeout;
}

/* A release can fail only on a broken device, which an earlier call has reported. */
void sp_gpu_free(sp_gpu *gpu)
{
    sp::Owned<sp_gpu> owned(gpu);
    if (!gpu)
        return;
    sp::finish_start(*gpu);
    for (cudaEvent_t event : gpu->crossed)
        if (event)
            static_cast<void>(cudaEventDestroy(event));
    if (gpu->followed)
        static_cast<void>(cudaEventDestroy(gpu->followed));
    if (gpu->figures)
        static_cast<void>(cudaFree(gpu->figures));
    if (gpu->staging)
        static_cast<void>(cudaFreeHost(gpu->staging));
    if (gpu->stream)
        static_cast<void>(cudaStreamDestroy(gpu->stream));
    pthread_mutex_destroy(&gpu->turn_lock);
}
