/* A device, behind plain C, as is each folder of cuda/ through its one .h file. A build without nvcc links
 * absent.c instead, where no device is ever usable.
 *
 * Calls return when their results are there. SP_NOMEM means that host or device memory ran out (the message
 * has the device's figures) and leaves the handle usable; any other CUDA failure is SP_DEVICE_ERROR. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

#include "base/status.h"
#include "base/types.h"

typedef struct sp_gpu sp_gpu;

typedef struct {
    char name[256];
    double fp64_rate, fp32_rate; /* flop/s that a large factorization can be expected to reach */
} sp_gpu_info;

/* Does not touch the device, which starts at the first wait. NULL when out of memory. */
sp_gpu *sp_gpu_create(int device);

/* As that, but begins the start on a background thread. The driver reads the environment there, so no thread
 * may change it from now on. */
sp_gpu *sp_gpu_start(int device);

/* Neither waits, and any thread may ask the second. */
bool sp_gpu_is_starting(sp_gpu *gpu);
bool sp_gpu_is_running(const sp_gpu *gpu);

/* Threads that share a handle take turns between these two, which may be nested. The second gives the thread
 * back the device that it had before. */
void sp_gpu_acquire(sp_gpu *gpu);
void sp_gpu_release(sp_gpu *gpu);

/* Waits for the start. SP_DEVICE_ERROR names the cause: built without CUDA, no driver, no such device.
 * May be called again, with the same answer. The functions below need it to have returned SP_OK. */
sp_status sp_gpu_wait(sp_gpu *gpu, sp_gpu_info *info, sp_error *error);

/* After the wait: whether the machine has a GPU, or at least its driver, even if it could not be started. */
bool sp_gpu_is_present(const sp_gpu *gpu);

/* After a failure: whether it was a display's watchdog that ended a launch. */
bool sp_gpu_timed_out(const sp_gpu *gpu);

void sp_gpu_free(sp_gpu *gpu); /* waits for the start; accepts NULL */

/* Neither needs the wait, and 0 is no limit. The first caps all that is allocated on the device through this
 * handle. The second, which is as sp_memory_require takes it, binds what then has to stay on the host. */
void sp_gpu_limit_memory(sp_gpu *gpu, int64_t bytes);
void sp_gpu_limit_host_memory(sp_gpu *gpu, int64_t limit);

/* The bytes that can be allocated now: those that are free, or that the limit leaves. */
int64_t sp_gpu_room(sp_gpu *gpu);

/* The most device memory that has been allocated through this handle at one time. */
int64_t sp_gpu_peak_bytes(const sp_gpu *gpu);
void sp_gpu_restart_peak(sp_gpu *gpu); /* needs no wait */

/* Later work comes after what a program has queued so far on its own cudaStream_t, which may be NULL. */
sp_status sp_gpu_follow(sp_gpu *gpu, void *stream, sp_error *error);

/* For the calls that only queue their work. */
sp_status sp_gpu_finish(sp_gpu *gpu, sp_error *error);

/* SP_INVALID_INPUT, without a message, unless the device's kernels can reach this address. */
sp_status sp_gpu_check_address(sp_gpu *gpu, const void *address);

sp_status sp_gpu_upload(sp_gpu *gpu, void *to, const void *from, size_t bytes, sp_error *error);
sp_status sp_gpu_download(sp_gpu *gpu, void *to, const void *from, size_t bytes, sp_error *error);

/* As sp_scratch, for kernels. It lies on the host if the device has no room. Starts zeroed. */
typedef struct {
    struct sp_gpu_block *memory;
    void *block;
    int64_t bytes;
} sp_gpu_scratch;

sp_status sp_gpu_scratch_take(sp_gpu *gpu, sp_gpu_scratch *scratch, int64_t bytes, sp_error *error);
void sp_gpu_scratch_free(sp_gpu_scratch *scratch);

#ifdef __cplusplus
}
#endif
