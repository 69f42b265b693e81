/* A greatest matching by push-relabel, with global relabelling (Goldberg and Tarjan; Kaya, Langguth, Manne
 * and Ucar). Threads push without locks. A race can only spoil a distance, which guides the pushes, and the
 * search ends only when exact distances leave nothing to push. */
#include <omp.h>
#include <string.h>

#include "analysis/dissect/band.h"
#include "base/parallel.h"

enum { PUSH_JOBS = 32, JOB_ENTRANCES = 256, BUFFER = 1024 };

typedef struct {
    const sp_band *band;
    bool is_shared;
    sp_idx head, end, tail; /* of the queue, whose present layer ends at `end` */
    sp_idx nactive, job_exits;
    bool has_pushed;
} search;

static inline sp_idx distance_of(const sp_band *band, sp_idx entrance)
{
    return __atomic_load_n(&band->distance[entrance], __ATOMIC_RELAXED);
}

static void enqueue(search *work, const sp_idx *found, sp_idx count)
{
    sp_idx at = __atomic_fetch_add(&work->tail, count, __ATOMIC_RELAXED);
    memcpy(work->band->queue + at, found, (size_t)count * sizeof *found);
}

static inline void reach_back(search *work, sp_idx begin, sp_idx end, const bool is_shared)
{
    const sp_band band = *work->band;
    sp_idx found[BUFFER], count = 0;
    sp_idx next = distance_of(&band, band.queue[begin]) + 1;
    for (sp_idx i = begin; i < end; i++)
        for (int64_t k = band.start[band.queue[i]], last = band.start[band.queue[i] + 1]; k < last; k++) {
            sp_idx held = band.taken[band.adjacent[k]];
            if (held == SP_NOBODY || distance_of(&band, held) != SP_UNREACHABLE)
                continue;
            if (!is_shared)
                band.distance[held] = next;
            else if (__atomic_exchange_n(&band.distance[held], next, __ATOMIC_RELAXED) == next)
                continue;
            found[count++] = held;
            if (count == BUFFER) {
                enqueue(work, found, count);
                count = 0;
            }
        }
    enqueue(work, found, count);
}

static void relabel_job(void *context, int64_t number)
{
    search *work = context;
    sp_idx begin = work->head + (sp_idx)number * JOB_ENTRANCES;
    reach_back(work, begin, SP_MIN(begin + JOB_ENTRANCES, work->end), true);
}

/* Makes the distances exact, by a search back from the free sinks. */
static void relabel(search *work)
{
    const sp_band *band = work->band;
    sp_idx sinks = 0;
    for (sp_idx i = 0; i < band->n; i++) {
        bool is_free_sink = band->role[i] == SP_SINK && band->taker[i] == SP_NOBODY;
        band->distance[i] = is_free_sink ? 0 : SP_UNREACHABLE;
        band->queue[sinks] = i;
        sinks += is_free_sink;
    }
    for (work->head = 0, work->tail = sinks; work->head < work->tail; work->head = work->end) {
        work->end = work->tail;
        if (work->is_shared && work->end - work->head > 3 * JOB_ENTRANCES)
            sp_spawn_jobs(sp_ceil_div(work->end - work->head, JOB_ENTRANCES), relabel_job, work);
        else
            reach_back(work, work->head, work->end, false);
    }
}

/* A free exit takes the entrance nearest to a sink. Returns the exit that is free now: itself if it is stuck,
 * another that it has evicted, or SP_NOBODY. */
static inline sp_idx push(const sp_band *band, sp_idx exit, bool is_shared)
{
    sp_idx nearest = SP_NOBODY, least = SP_UNREACHABLE, second = SP_UNREACHABLE;
    for (int64_t k = band->start[exit], last = band->start[exit + 1]; k < last; k++) {
        sp_idx distance = distance_of(band, band->adjacent[k]);
        second = SP_MIN(second, SP_MAX(least, distance));
        nearest = distance < least ? band->adjacent[k] : nearest;
        least = SP_MIN(least, distance);
    }
    band->taken[exit] = nearest; /* before another thread can evict it */
    if (nearest == SP_NOBODY)
        return exit;
    __atomic_store_n(&band->distance[nearest], second >= band->n ? SP_UNREACHABLE : second + 1,
                     __ATOMIC_RELAXED);
    if (is_shared)
        return __atomic_exchange_n(&band->taker[nearest], exit, __ATOMIC_ACQ_REL);
    sp_idx evicted = band->taker[nearest];
    band->taker[nearest] = exit;
    return evicted;
}

/* Pushes some of the free exits in turn, for their share of one push a vertex. Those that are stuck, and the
 * places of those that are matched, collect at the end. */
static void push_job(void *context, int64_t number)
{
    search *work = context;
    const sp_band band = *work->band;
    sp_idx *active = band.active + number * work->job_exits;
    sp_idx count = SP_MIN(work->job_exits, work->nactive - (sp_idx)number * work->job_exits);
    bool has_pushed = false;
    for (int64_t budget = (int64_t)band.n * count / work->nactive; count > 0 && budget >= 0; budget -= count)
        for (sp_idx i = 0; i < count;) {
            sp_idx exit = active[i], evicted = active[i] = push(&band, exit, work->is_shared);
            has_pushed |= evicted != exit;
            if (evicted != exit && evicted != SP_NOBODY) {
                i++;
                continue;
            }
            active[i] = active[--count];
            active[count] = evicted;
        }
    if (has_pushed)
        __atomic_store_n(&work->has_pushed, true, __ATOMIC_RELAXED);
}

static void list_free_exits(search *work)
{
    const sp_band *band = work->band;
    sp_idx count = 0;
    for (sp_idx i = 0; i < work->nactive; i++)
        if (band->active[i] != SP_NOBODY)
            band->taken[band->active[count++] = band->active[i]] = SP_NOBODY;
    work->nactive = count;
}

void sp_band_saturate(const sp_band *band)
{
    search work = {band, .is_shared = band->n > SP_SHARED_BAND && omp_get_num_threads() > 1};
    for (sp_idx i = 0; i < band->n; i++)
        if (band->role[i] == SP_SOURCE)
            band->active[work.nactive++] = i;
    do {
        list_free_exits(&work);
        relabel(&work);
        work.has_pushed = false;
        work.job_exits = work.nactive / (work.is_shared ? PUSH_JOBS : 1) + 1;
        sp_spawn_jobs(sp_ceil_div(work.nactive, work.job_exits), push_job, &work);
    } while (work.has_pushed);
}
