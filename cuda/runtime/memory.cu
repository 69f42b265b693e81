/* Device memory as C code sees it, and the order of work between a program's stream and ours. */
#include "cuda/runtime/device.cuh"
#include "cuda/runtime/host.cuh"

struct sp_gpu_block : sp::DeviceBlock {
};

sp_status sp_gpu_follow(sp_gpu *gpu, void *stream, sp_error *error)
{
    auto follow = [&] {
        GPU_TRY(cudaEventRecord(gpu->followed, static_cast<cudaStream_t>(stream)));
        return cudaStreamWaitEvent(gpu->stream, gpu->followed);
    };
    return sp::explain(follow(), "waiting for the caller's stream", error);
}

sp_status sp_gpu_finish(sp_gpu *gpu, sp_error *error)
{
    return sp::explain(sp::finish(*gpu), "working", error);
}

sp_status sp_gpu_check_address(sp_gpu *gpu, const void *address)
{
    cudaPointerAttributes attributes;
    bool is_reached = cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
                      attributes.type != cudaMemoryTypeUnregistered && attributes.devicePointer == address &&
                      (attributes.type != cudaMemoryTypeDevice || attributes.device == gpu->device);
    return is_reached ? SP_OK : SP_INVALID_INPUT;
}

sp_status sp_gpu_upload(sp_gpu *gpu, void *to, const void *from, size_t bytes, sp_error *error)
{
    sp_status status = sp::explain(sp::upload_bytes(*gpu, to, from, bytes), "receiving data", error);
    return status != SP_OK ? status : sp_gpu_finish(gpu, error);
}

sp_status sp_gpu_download(sp_gpu *gpu, void *to, const void *from, size_t bytes, sp_error *error)
{
    return sp::explain(sp::download_bytes(*gpu, to, from, bytes), "sending data", error);
}

sp_status sp_gpu_scratch_take(sp_gpu *gpu, sp_gpu_scratch *scratch, int64_t bytes, sp_error *error)
{
    if (bytes <= scratch->bytes)
        return SP_OK;
    sp_gpu_scratch_free(scratch);
    auto memory = sp::make_owned<sp_gpu_block>();
    if (!memory)
        return SP_NOMEM;
    char *block = nullptr;
    auto carve = [&] { memory->place(block, bytes); };
    sp_status status = memory->allocate(*gpu, "a copy of an array", error, carve, sp::WHERE_IT_FITS);
    if (status == SP_OK)
        *scratch = {memory.release(), block, bytes};
    return status;
}

void sp_gpu_scratch_free(sp_gpu_scratch *scratch)
{
    sp::Owned<sp_gpu_block> owned(scratch->memory);
    *scratch = {};
}
