/* A second stream, whose copies run beside the work on the GPU's own. Either marks how far it has been
 * queued, and the other can then be made to wait for that point. Each has two marks; one that was never set
 * is no wait. */
#pragma once
#include "cuda/runtime/device.cuh"

namespace sp
{

class SideStream
{
  public:
    SideStream() = default;
    SideStream(const SideStream &) = delete;
    SideStream &operator=(const SideStream &) = delete;

    /* After a failure, copies may be under way to memory that is about to be freed. */
    ~SideStream()
    {
        if (copies) {
            static_cast<void>(cudaStreamSynchronize(copies));
            static_cast<void>(cudaStreamDestroy(copies));
        }
        for (cudaEvent_t event : {worked[0], worked[1], copied[0], copied[1]})
            if (event)
                static_cast<void>(cudaEventDestroy(event));
    }

    Result open(const sp_gpu &gpu)
    {
        work = gpu.stream;
        for (cudaEvent_t *event : {&worked[0], &worked[1], &copied[0], &copied[1]})
            GPU_TRY(cudaEventCreateWithFlags(event, cudaEventDisableTiming));
        return cudaStreamCreateWithFlags(&copies, cudaStreamNonBlocking);
    }

    Result queue_copy(void *to, const void *from, size_t bytes) const
    {
        return cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, copies);
    }

    Result mark_work(int mark) const { return cudaEventRecord(worked[mark], work); }
    Result mark_copies(int mark) const { return cudaEventRecord(copied[mark], copies); }
    Result let_copies_wait(int mark) const { return cudaStreamWaitEvent(copies, worked[mark]); }
    Result let_work_wait(int mark) const { return cudaStreamWaitEvent(work, copied[mark]); }

  private:
    cudaStream_t work = nullptr, copies = nullptr;
    cudaEvent_t worked[2] = {}, copied[2] = {};
};

} // namespace sp
