/* The handle behind gpu.h, and the checked CUDA calls that the other files build on. */
#pragma once
#include <cuda_runtime.h>
#include <pthread.h>

#include "cuda/runtime/gpu.h"

/* Internal functions pass a Result up; those of the C headers turn it into a status with sp::explain. */
#define GPU_TRY(call)                                                                                        \
    do {                                                                                                     \
        if (sp::Result failure = (call); failure != sp::DONE)                                                \
            return failure;                                                                                  \
    } while (false)

namespace sp
{

constexpr int STAGING_BUFFERS = 4;

/* Where a grid gathers its maxima. Zero between launches. */
struct MaximaTally {
    static constexpr int MOST = 4;
    double maxima[MOST];
    unsigned finished; /* blocks */
};

} // namespace sp

struct sp_gpu {
    int device;
    pthread_t starter;
    bool has_begun, starting, is_running;
    pthread_mutex_t turn_lock; /* recursive; see sp_gpu_acquire */
    int holds;                 /* how deeply it is held */
    int callers_device;        /* to go back to, or -1 */
    bool is_present;
    sp_status status; /* of the start */
    sp_error error;
    sp_gpu_info info;
    size_t shared_bytes; /* the most that a block may have */

    cudaStream_t stream;                      /* carries all the work but a SideStream's */
    char *staging;                            /* the pinned buffers that transfers take turns on */
    cudaEvent_t crossed[sp::STAGING_BUFFERS]; /* each buffer's latest transfer */
    cudaEvent_t followed;                     /* the end of a caller's work */
    int turn;
    void *mailbox;          /* MAILBOX_BYTES of pinned memory that kernels write small results to */
    double *figures;        /* FIGURES on the device, where a call may collect its results */
    sp::MaximaTally *tally; /* after them */
    int64_t bytes, peak_bytes;
    int64_t limit, host_limit; /* see sp_gpu_limit_memory */
};

namespace sp
{

using Result = cudaError_t;
constexpr Result DONE = cudaSuccess;

constexpr size_t MAILBOX_BYTES = 1024;
constexpr int FIGURES = 512;

/* A thread's first call on a handle. */
Result make_current(sp_gpu &gpu);

/* Waits for all that has been queued. */
inline Result finish(const sp_gpu &gpu)
{
    return cudaStreamSynchronize(gpu.stream);
}

/* Whether some queued work has failed. Does not wait. */
inline Result check(const sp_gpu &gpu)
{
    Result state = cudaStreamQuery(gpu.stream);
    return state == cudaErrorNotReady ? DONE : state;
}

inline Result queue_fill(const sp_gpu &gpu, void *to, int byte, size_t bytes)
{
    return cudaMemsetAsync(to, byte, bytes, gpu.stream);
}

/* Between two arrays that kernels can reach. */
inline Result queue_copy(const sp_gpu &gpu, void *to, const void *from, size_t bytes)
{
    return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu.stream);
}

/* SP_OK for DONE. `doing` completes "the GPU failed while ...". */
sp_status explain(Result result, const char *doing, sp_error *error);

/* Queues a copy on the stream. The host's array may be released on return. If `single`, the host's
 * doubles are the device's floats, and `bytes` counts the latter. */
Result upload_bytes(sp_gpu &gpu, void *to, const void *from, size_t bytes, bool single = false);

/* Returns when the copy, and so all earlier work, is done. */
Result download_bytes(sp_gpu &gpu, void *to, const void *from, size_t bytes, bool single = false);

template <class T>
Result upload(sp_gpu &gpu, T *to, const T *from, int64_t count)
{
    return upload_bytes(gpu, to, from, count * sizeof(T));
}

template <class T>
Result download(sp_gpu &gpu, T *to, const T *from, int64_t count)
{
    return download_bytes(gpu, to, from, count * sizeof(T));
}

struct Grid {
    int64_t blocks;
    int threads;
    size_t shared_bytes = 0;
};

/* Queues a kernel on the stream, unless the grid is empty. */
template <class... Parameters, class... Arguments>
Result launch(sp_gpu &gpu, void (*kernel)(Parameters...), Grid grid, Arguments... arguments)
{
    if (grid.blocks == 0)
        return DONE;
    if (grid.blocks > INT32_MAX)
        return cudaErrorInvalidConfiguration;
    cudaLaunchConfig_t config = {};
    config.gridDim.x = static_cast<unsigned>(grid.blocks);
    config.blockDim.x = grid.threads;
    config.gridDim.y = config.gridDim.z = config.blockDim.y = config.blockDim.z = 1;
    config.dynamicSmemBytes = grid.shared_bytes;
    config.stream = gpu.stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

/* CUDA loads a kernel when it is first used. Each file's load function uses this to get that done during
 * the start, in the background. */
template <class... Kernels>
Result load_kernels(Kernels... kernels)
{
    cudaFuncAttributes attributes;
    for (const void *kernel : {reinterpret_cast<const void *>(kernels)...})
        GPU_TRY(cudaFuncGetAttributes(&attributes, kernel));
    return DONE;
}
Result load_elimination(const sp_gpu &gpu);
Result load_values();
Result load_substitution();
Result load_system();
Result load_measure();
Result load_residual();
Result load_space();

/* Loads a kernel, and lets it have more dynamic shared memory than the default. */
template <class... Parameters>
Result allow_shared_bytes(void (*kernel)(Parameters...), size_t bytes)
{
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes));
}

/* The generation, as in SP_ARCH, of the version of a kernel that the driver chose for this device. */
template <class... Parameters>
Result find_generation(void (*kernel)(Parameters...), int &generation)
{
    cudaFuncAttributes attributes;
    GPU_TRY(cudaFuncGetAttributes(&attributes, kernel));
    generation = 10 * attributes.ptxVersion;
    return DONE;
}

/* Kernels reach the host's memory too, once it is pinned, but at the speed of the bus. */
enum Site { ON_DEVICE, ON_HOST, WHERE_IT_FITS };

/* One allocation that holds several arrays. */
class DeviceBlock
{
  public:
    static constexpr int ALIGNMENT = 256;

    DeviceBlock() = default;
    DeviceBlock(const DeviceBlock &) = delete;
    DeviceBlock &operator=(const DeviceBlock &) = delete;
    ~DeviceBlock() { release(); }

    /* Calls carve(), which names the arrays through place, twice: to measure, then to set the pointers.
     * `what` begins the message of SP_NOMEM. */
    template <class Carve>
    sp_status allocate(sp_gpu &gpu, const char *what, sp_error *error, Carve carve, Site site = ON_DEVICE)
    {
        release();
        carve();
        sp_status status = reserve(gpu, site, what, error);
        if (status == SP_OK)
            carve();
        return status;
    }

    /* The step between those two calls, for arrays that are shared out among several blocks. */
    sp_status reserve(sp_gpu &gpu, Site site, const char *what, sp_error *error);

    /* Leaves the block as new. */
    void release();

    template <class T>
    void place(T *&array, int64_t count)
    {
        array = base ? reinterpret_cast<T *>(base + size) : nullptr;
        size += sp_ceil_div(count * static_cast<int64_t>(sizeof(T)), ALIGNMENT) * ALIGNMENT;
    }

    int64_t bytes() const { return size; }
    bool is_on_host() const { return host_block; }

  private:
    sp_status reserve_on_device(sp_gpu &gpu, const char *what, sp_error *error);
    sp_status reserve_on_host(sp_gpu &gpu, const char *what, sp_error *error);

    sp_gpu *owner = nullptr;
    char *base = nullptr;
    void *host_block = nullptr; /* whose whole pages are pinned */
    int64_t size = 0, reserved = 0;
};

/* SP_NOMEM, with a message that `what` needs so many bytes of device memory, and how many there are. */
sp_status report_shortage(sp_gpu &gpu, const char *what, int64_t bytes, sp_error *error);

} // namespace sp
