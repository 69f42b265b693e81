/* The handle behind gpu.h, and the checked CUDA calls that the other files build on. */
#pragma once
#include <cuda_runtime.h>
#include <pthread.h>

#include "gpu.h"

/* Internal functions pass a cudaError_t up; those of gpu.h turn it into a status with sp::explain. */
#define CUDA_TRY(call)                                                                                       \
    do {                                                                                                     \
        if (cudaError_t failure = (call); failure != cudaSuccess)                                            \
            return failure;                                                                                  \
    } while (false)

struct sp_gpu {
    int device;
    pthread_t starter;
    bool starting;
    bool is_present;
    sp_status status; /* of the start */
    sp_error error;
    sp_gpu_info info;
    size_t shared_bytes; /* the most that a block may have */

    cudaStream_t stream;    /* carries all the work */
    char *staging;          /* two pinned buffers that transfers take turns on */
    cudaEvent_t crossed[2]; /* each buffer's latest transfer */
    int turn;
    void *mailbox; /* MAILBOX_BYTES of pinned memory that kernels write small results to */
    int64_t bytes, peak_bytes;
};

namespace sp
{

constexpr size_t MAILBOX_BYTES = 1024;

/* SP_OK for cudaSuccess. `doing` completes "the GPU failed while ...". */
sp_status explain(cudaError_t result, const char *doing, sp_error *error);

/* Queues a copy on the stream. The host's array may be released on return. If `single`, the host's
 * doubles are the device's floats, and `bytes` counts the latter. */
cudaError_t upload_bytes(sp_gpu &gpu, void *to, const void *from, size_t bytes, bool single = false);

/* Returns when the copy, and so all earlier work, is done. */
cudaError_t download_bytes(sp_gpu &gpu, void *to, const void *from, size_t bytes, bool single = false);

template <class T>
cudaError_t upload(sp_gpu &gpu, T *to, const T *from, int64_t count)
{
    return upload_bytes(gpu, to, from, count * sizeof(T));
}

template <class T>
cudaError_t download(sp_gpu &gpu, T *to, const T *from, int64_t count)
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
cudaError_t launch(sp_gpu &gpu, void (*kernel)(Parameters...), Grid grid, Arguments... arguments)
{
    if (grid.blocks == 0)
        return cudaSuccess;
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
cudaError_t load_kernels(Kernels... kernels)
{
    cudaFuncAttributes attributes;
    for (const void *kernel : {reinterpret_cast<const void *>(kernels)...})
        CUDA_TRY(cudaFuncGetAttributes(&attributes, kernel));
    return cudaSuccess;
}
cudaError_t load_elimination(const sp_gpu &gpu);
cudaError_t load_substitution();
cudaError_t load_system();
cudaError_t load_measure();
cudaError_t load_residual();
cudaError_t load_space();

/* Loads a kernel, and lets it have more dynamic shared memory than the default. */
template <class... Parameters>
cudaError_t allow_shared_bytes(void (*kernel)(Parameters...), size_t bytes)
{
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, static_cast<int>(bytes));
}

/* One allocation that holds several arrays. */
class DeviceBlock
{
  public:
    DeviceBlock() = default;
    DeviceBlock(const DeviceBlock &) = delete;
    DeviceBlock &operator=(const DeviceBlock &) = delete;
    ~DeviceBlock();

    /* Calls carve(), which names the arrays through place, twice: to measure, then to set the pointers.
     * `what` begins the message of SP_NOMEM. */
    template <class Carve>
    sp_status allocate(sp_gpu &gpu, const char *what, sp_error *error, Carve carve)
    {
        carve();
        sp_status status = reserve(gpu, what, error);
        if (status == SP_OK) {
            size = 0;
            carve();
        }
        return status;
    }

    template <class T>
    void place(T *&array, int64_t count)
    {
        array = base ? reinterpret_cast<T *>(base + size) : nullptr;
        size += sp_ceil_div(count * static_cast<int64_t>(sizeof(T)), ALIGNMENT) * ALIGNMENT;
    }

    int64_t bytes() const { return size; }

  private:
    static constexpr int ALIGNMENT = 256;
    sp_status reserve(sp_gpu &gpu, const char *what, sp_error *error);

    sp_gpu *owner = nullptr;
    char *base = nullptr;
    int64_t size = 0;
};

} // namespace sp
