#include <omp.h>

#include "api/call.h"
#include "base/threads.h"

enum { MOST_THREADS = 1024 };

/* OpenMP ends the process if it cannot start a thread, so no more are taken than the system will give. */
static sp_status create(spsolve_resources resources, spsolve_context **out)
{
    spsolve_context *context = sp_alloc(1, sizeof *context);
    sp_gpu *gpu = sp_gpu_create(resources.device);
    if (!context || !gpu) {
        sp_free(context);
        sp_gpu_free(gpu);
        return SP_NOMEM;
    }
    sp_gpu_limit_memory(gpu, resources.gpu_memory);
    int threads = resources.threads ? resources.threads : omp_get_max_threads();
    if (!resources.threads && threads > 1)
        threads = SP_MIN(threads, sp_cpu_quota());
    *context = (spsolve_context){1, sp_threads_to_take(threads), {gpu, resources.memory, .is_guest = true}};
    *out = context;
    return SP_OK;
}

sp_status api_context_take(spsolve_context *given, spsolve_context **out)
{
    if (!given)
        return create((spsolve_resources){0}, out);
    sp_retain(&given->references);
    *out = given;
    return SP_OK;
}

spsolve_status spsolve_context_create(const spsolve_resources *resources, spsolve_context **out,
                                      spsolve_report *report)
{
    api_call call;
    api_begin(&call, NULL);
    if (!out)
        return api_end(&call, API_REFUSE(&call, "`out` is NULL"), report);
    *out = NULL;
    spsolve_resources wanted = resources ? *resources : (spsolve_resources){0};
    bool is_bad =
        api_check_range(&call, "the resources", "threads", wanted.threads, 0, MOST_THREADS) ||
        api_check_range(&call, "the resources", "device", wanted.device, 0, INT32_MAX) ||
        api_check_range(&call, "the resources", "memory", wanted.memory, 0, INT64_MAX / 2) ||
        api_check_range(&call, "the resources", "gpu_memory", wanted.gpu_memory, 0, INT64_MAX / 2) ||
        api_check_reserved(&call, "the resources", wanted.reserved, sizeof wanted.reserved);
    return api_end(&call, is_bad ? SP_INVALID_INPUT : create(wanted, out), report);
}

void spsolve_context_free(spsolve_context *context)
{
    if (!context || !sp_release(&context->references))
        return;
    sp_gpu_free(context->core.gpu);
    sp_free(context);
}

void spsolve_prepare_fork(void)
{
    omp_pause_resource_all(omp_pause_soft);
}
