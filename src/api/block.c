#include "api/block.h"

#include <string.h>

#include "cuda/sparse/sparse.h"

static sp_status check_size(api_call *call, const char *name, const char *axis, int64_t size, int64_t wanted)
{
    if (wanted < 0 || size == wanted)
        return SP_OK;
    return API_REFUSE(call, "%s has %lld %s, but must have %lld", name, (long long)size, axis,
                      (long long)wanted);
}

sp_status api_input(api_call *call, const spsolve_input *given, const char *name, int64_t rows, int64_t cols,
                    api_block *out)
{
    if (!given)
        return API_REFUSE(call, "%s is NULL", name);
    int64_t along = given->row_major ? given->cols : given->rows,
            lines = given->row_major ? given->rows : given->cols;
    if (check_size(call, name, "rows", given->rows, rows) ||
        check_size(call, name, "columns", given->cols, cols) ||
        api_check_range(call, name, "rows", given->rows, 0, SP_IDX_MAX) ||
        api_check_range(call, name, "cols", given->cols, 0, SP_IDX_MAX) ||
        api_check_range(call, name, "field", given->field, 0, SPSOLVE_COMPLEX) ||
        api_check_range(call, name, "location", given->location, 0, SPSOLVE_ON_DEVICE) ||
        api_check_range(call, name, "ld", given->ld ? given->ld : along, along,
                        INT64_MAX / 32 / SP_MAX(lines, 1)) ||
        api_check_reserved(call, name, given->reserved, sizeof given->reserved))
        return SP_INVALID_INPUT;
    bool is_empty = along == 0 || lines == 0;
    if (!is_empty && (!given->values || (uintptr_t)given->values % sizeof(double) != 0))
        return API_REFUSE(call, "`values` of %s is %s", name,
                          given->values ? "not aligned as doubles are" : "NULL");
    int64_t parts = given->field == SPSOLVE_COMPLEX ? 2 : 1, ld = parts * (given->ld ? given->ld : along);
    static double nothing; /* not even an empty copy may be given NULL */
    double *data = given->values ? (double *)given->values : &nothing;
    sp_view view = {data,
                    (sp_idx)given->rows,
                    (sp_idx)given->cols,
                    (sp_field)given->field,
                    given->row_major ? ld : parts,
                    given->row_major ? parts : ld};
    *out = (api_block){view, given->location == SPSOLVE_ON_DEVICE, name};
    return out->on_device ? api_use_device(call, given->values, is_empty, name) : SP_OK;
}

sp_status api_output(api_call *call, const spsolve_output *given, const char *name, int64_t rows,
                     int64_t cols, api_block *out)
{
    _Static_assert(sizeof(spsolve_input) == sizeof(spsolve_output), "their members are the same");
    spsolve_input same;
    if (given)
        memcpy(&same, given, sizeof same);
    return api_input(call, given ? &same : NULL, name, rows, cols, out);
}

bool api_blocks_overlap(api_block one, api_block other)
{
    uintptr_t a = (uintptr_t)one.view.data, b = (uintptr_t)other.view.data;
    return a < b + (uintptr_t)sp_view_bytes(other.view) && b < a + (uintptr_t)sp_view_bytes(one.view);
}

void api_room_free(api_room *room, sp_gpu *gpu)
{
    sp_scratch_free(&room->host);
    if (!room->device.block)
        return;
    sp_gpu_acquire(gpu);
    sp_gpu_scratch_free(&room->device);
    sp_gpu_release(gpu);
}

sp_status api_packed_shape(api_call *call, api_block block, sp_field field, sp_field result, sp_dense *shape)
{
    int64_t cols = (int64_t)block.view.cols * (field == result ? 1 : 2);
    if (cols > SP_IDX_MAX)
        return sp_fail(&call->error, SP_TOO_LARGE, "a real matrix takes fewer than 2^30 complex columns");
    *shape = (sp_dense){block.view.rows, (sp_idx)cols, field, NULL};
    return SP_OK;
}

/* The device's kernels load a complex value at once. */
static bool can_serve(const api_staging *staging)
{
    const sp_view *view = &staging->block.view;
    bool is_aligned = !staging->on_device || (uintptr_t)view->data % sp_field_size(view->field) == 0;
    return is_aligned && sp_needs_no_packing(staging->packing);
}

static bool is_own(const api_staging *staging)
{
    return staging->packing.packed.value == staging->block.view.data;
}

sp_status api_stage(api_call *call, api_staging *staging, bool apart)
{
    sp_dense *packed = &staging->packing.packed;
    api_room *room = staging->room;
    staging->packing.view = staging->block.view;
    bool is_beside = staging->block.on_device == staging->on_device;
    if (is_beside && !apart && can_serve(staging)) {
        packed->value = staging->block.view.data;
        return SP_OK;
    }
    int64_t bytes = (int64_t)sp_dense_bytes(packed);
    if (staging->block.on_device && (is_beside || !can_serve(staging))) {
        sp_status status = sp_gpu_scratch_take(api_gpu(call), &room->device, SP_MAX(bytes, 1), &call->error);
        if (status)
            return status;
    }
    packed->value = staging->on_device ? room->device.block : sp_scratch_take(&room->host, bytes, 1);
    return packed->value ? SP_OK : SP_NOMEM;
}

/* For a block on the device whose packed form is on the host: that form on the device. */
static sp_packing on_the_way(const api_staging *staging)
{
    sp_packing job = staging->packing;
    job.packed.value = can_serve(staging) ? job.view.data : staging->room->device.block;
    return job;
}

sp_status api_fetch(api_call *call, const api_staging *staging)
{
    if (is_own(staging))
        return SP_OK;
    if (!staging->block.on_device) {
        sp_pack(staging->packing);
        return SP_OK;
    }
    if (staging->on_device)
        return sp_gpu_pack(api_gpu(call), staging->packing, &call->error);
    sp_packing job = on_the_way(staging);
    sp_status status = can_serve(staging) ? SP_OK : sp_gpu_pack(api_gpu(call), job, &call->error);
    return status ? status
                  : sp_gpu_download(api_gpu(call), staging->packing.packed.value, job.packed.value,
                                    sp_dense_bytes(&job.packed), &call->error);
}

sp_status api_deliver(api_call *call, const api_staging *staging, const sp_weights *weights)
{
    if (is_own(staging))
        return SP_OK;
    if (!staging->block.on_device) {
        sp_unpack(staging->packing, weights);
        return SP_OK;
    }
    if (staging->on_device)
        return sp_gpu_unpack(api_gpu(call), staging->packing, weights, &call->error);
    sp_packing job = on_the_way(staging);
    sp_status status = sp_gpu_upload(api_gpu(call), job.packed.value, staging->packing.packed.value,
                                     sp_dense_bytes(&job.packed), &call->error);
    return status || can_serve(staging) ? status : sp_gpu_unpack(api_gpu(call), job, NULL, &call->error);
}

sp_status api_require_finite(api_call *call, const api_staging *staging)
{
    const sp_dense *packed = &staging->packing.packed;
    int parts = packed->field == SP_COMPLEX ? 2 : 1;
    int64_t bad = sp_first_not_finite(packed->value, (int64_t)parts * packed->rows * packed->cols);
    if (bad < 0)
        return SP_OK;
    call->blamed[SP_ROWS] = bad / parts % packed->rows + call->base;
    call->blamed[SP_COLS] =
        bad / parts / packed->rows / (packed->cols / staging->block.view.cols) + call->base;
    return API_REFUSE(call, "%s has %g in row %lld, column %lld", staging->block.name,
                      ((const double *)packed->value)[bad], (long long)call->blamed[SP_ROWS],
                      (long long)call->blamed[SP_COLS]);
}

sp_status api_copy_block(api_call *call, api_block block, sp_dense *out)
{
    api_room room = {0};
    api_staging staging = {
        block, {.packed = {block.view.rows, block.view.cols, block.view.field, NULL}}, false, &room};
    sp_status status = api_stage(call, &staging, true);
    if (!status && !(status = api_fetch(call, &staging)))
        status = api_require_finite(call, &staging);
    *out = staging.packing.packed;
    room.host = (sp_scratch){0}; /* now the caller's */
    api_room_free(&room, api_gpu(call));
    return status;
}
