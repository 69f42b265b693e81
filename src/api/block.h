/* A caller's dense block: its checks, and its way to and from the packed form in which the solvers take it.
 */
#pragma once
#include "api/call.h"
#include "sparse/view.h"

typedef struct {
    sp_view view;
    bool on_device;
    const char *name; /* for messages, such as "B" */
} api_block;

/* A size of -1 allows any. A block on the device makes the call use that. */
sp_status api_input(api_call *call, const spsolve_input *given, const char *name, int64_t rows, int64_t cols,
                    api_block *out);
sp_status api_output(api_call *call, const spsolve_output *given, const char *name, int64_t rows,
                     int64_t cols, api_block *out);

static inline api_block api_block_columns(api_block block, int64_t first, sp_idx count)
{
    block.view = sp_view_columns(block.view, first, count);
    return block;
}

bool api_blocks_overlap(api_block one, api_block other);

/* Room for one packed block, kept from call to call. Starts zeroed. */
typedef struct {
    sp_scratch host;
    sp_gpu_scratch device;
} api_room;

void api_room_free(api_room *room, sp_gpu *gpu);

/* A block and its packed form, which is on the host unless both are on the device. That is the block's own
 * memory where it can be. */
typedef struct {
    api_block block;
    sp_packing packing;
    bool on_device;
    api_room *room;
} api_staging;

/* The shape that a block has in `field` for a result that is in `result`: real solvers split complex columns.
 */
sp_status api_packed_shape(api_call *call, api_block block, sp_field field, sp_field result, sp_dense *shape);

/* Finds the memory for the packed form, whose shape is set. Under `apart` it is never the block's own. */
sp_status api_stage(api_call *call, api_staging *staging, bool apart);

/* Copies the block to its packed form, or back. `weights` may be NULL. Work on the device is only queued. */
sp_status api_fetch(api_call *call, const api_staging *staging);
sp_status api_deliver(api_call *call, const api_staging *staging, const sp_weights *weights);

/* A packed copy on the host, which must be finite. The caller frees it whatever the result. */
sp_status api_copy_block(api_call *call, api_block block, sp_dense *out);

/* Refuses a fetched block on the host that is not finite, and names the place. */
sp_status api_require_finite(api_call *call, const api_staging *staging);
