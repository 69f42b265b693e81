/* Allocation under the limits, on the device or pinned on the host. */
#include <unistd.h>

#include <algorithm>

#include "cuda/runtime/device.cuh"
#include "cuda/runtime/host.cuh"

extern "C" {
#include "base/memory.h"
}

namespace sp
{
namespace
{

/* The driver takes device memory of its own later on, for the kernels that it loads and for their stacks. */
constexpr int64_t DRIVERS_SHARE = 128 << 20;

int64_t allowance(const sp_gpu &gpu)
{
    return gpu.limit > 0 ? std::max<int64_t>(gpu.limit - gpu.bytes, 0) : INT64_MAX;
}

int64_t page_bytes()
{
    return sysconf(_SC_PAGESIZE);
}

char *first_page(void *block)
{
    return static_cast<char *>(block) + -reinterpret_cast<uintptr_t>(block) % page_bytes();
}

/* The driver would clear the pages on one thread. */
void touch_on_all_threads(char *pages, int64_t bytes)
{
    int64_t page = page_bytes();
#pragma omp parallel for if (bytes > 4 << 20)
    for (int64_t at = 0; at < bytes; at += page)
        pages[at] = 0;
}

} // namespace

sp_status report_shortage(sp_gpu &gpu, const char *what, int64_t bytes, sp_error *error)
{
    size_t free_bytes = 0, total_bytes = 0;
    if (Result result = cudaMemGetInfo(&free_bytes, &total_bytes); result != DONE)
        return explain(result, "allocating memory", error);
    if (allowance(gpu) < std::min(bytes, static_cast<int64_t>(free_bytes)))
        return sp_fail(error, SP_NOMEM, "%s needs %s of device memory, but the limit on that leaves %s", what,
                       sp_format_size(bytes).text, sp_format_size(allowance(gpu)).text);
    if (bytes <= static_cast<int64_t>(free_bytes))
        return sp_fail(error, SP_NOMEM,
                       "%s needs %s of device memory, and the driver %s, but the %s has %s free", what,
                       sp_format_size(bytes).text, sp_format_size(DRIVERS_SHARE).text, gpu.info.name,
                       sp_format_size(free_bytes).text);
    return sp_fail(error, SP_NOMEM, "%s needs %s of device memory, but the %s has %s free, of %s", what,
                   sp_format_size(bytes).text, gpu.info.name, sp_format_size(free_bytes).text,
                   sp_format_size(total_bytes).text);
}

sp_status DeviceBlock::reserve_on_device(sp_gpu &gpu, const char *what, sp_error *error)
{
    Result result = size <= allowance(gpu) ? cudaMalloc(&base, size) : cudaErrorMemoryAllocation;
    if (result != DONE)
        return result == cudaErrorMemoryAllocation ? report_shortage(gpu, what, size, error)
                                                   : explain(result, "allocating memory", error);
    gpu.bytes += size;
    gpu.peak_bytes = std::max(gpu.peak_bytes, gpu.bytes);
    return SP_OK;
}

/* A page can be pinned only once, so the block shares none of those with a neighbour. */
sp_status DeviceBlock::reserve_on_host(sp_gpu &gpu, const char *what, sp_error *error)
{
    int64_t bytes = (size / page_bytes() + 1) * page_bytes();
    sp_status status = sp_memory_require(static_cast<double>(bytes), 0, gpu.host_limit, what, error);
    if (status != SP_OK)
        return status;
    HostArray<char> block = make_array<char>(bytes + page_bytes());
    if (!block)
        return SP_NOMEM;
    char *pages = first_page(block.get());
    touch_on_all_threads(pages, bytes);
    if (Result result = cudaHostRegister(pages, bytes, cudaHostRegisterMapped); result != DONE)
        return sp_fail(error, SP_NOMEM, "%s needs %s of pinned host memory, which the driver refuses: %s",
                       what, sp_format_size(bytes).text, cudaGetErrorString(result));
    host_block = block.release();
    return explain(cudaHostGetDevicePointer(&base, pages, 0), "mapping host memory", error);
}

sp_status DeviceBlock::reserve(sp_gpu &gpu, Site site, const char *what, sp_error *error)
{
    sp_error cause = {};
    sp_status status = explain(make_current(gpu), "allocating memory", &cause);
    if (status == SP_OK)
        status = site == ON_HOST ? SP_NOMEM : reserve_on_device(gpu, what, &cause);
    if (status == SP_NOMEM && site != ON_DEVICE)
        status = reserve_on_host(gpu, what, error);
    else if (status != SP_OK)
        *error = cause;
    if (status == SP_OK) {
        owner = &gpu;
        reserved = size;
    }
    size = 0;
    return status;
}

/* That can fail only on a broken device, which an earlier call has reported. */
void DeviceBlock::release()
{
    if (host_block) {
        if (owner)
            static_cast<void>(finish(*owner));
        static_cast<void>(cudaHostUnregister(first_page(host_block)));
        sp_free(host_block);
    } else if (owner) {
        static_cast<void>(cudaFree(base));
        owner->bytes -= reserved;
    }
    owner = nullptr;
    host_block = base = nullptr;
    size = reserved = 0;
}

} // namespace sp

void sp_gpu_limit_memory(sp_gpu *gpu, int64_t bytes)
{
    gpu->limit = bytes;
}

void sp_gpu_limit_host_memory(sp_gpu *gpu, int64_t limit)
{
    gpu->host_limit = limit;
}

int64_t sp_gpu_room(sp_gpu *gpu)
{
    size_t free_bytes = 0, total_bytes = 0;
    if (sp::make_current(*gpu) != sp::DONE || cudaMemGetInfo(&free_bytes, &total_bytes) != sp::DONE)
        return 0;
    return std::clamp<int64_t>(static_cast<int64_t>(free_bytes) - sp::DRIVERS_SHARE, 0, sp::allowance(*gpu));
}

int64_t sp_gpu_peak_bytes(const sp_gpu *gpu)
{
    return gpu->peak_bytes;
}

void sp_gpu_restart_peak(sp_gpu *gpu)
{
    gpu->peak_bytes = gpu->bytes;
}
