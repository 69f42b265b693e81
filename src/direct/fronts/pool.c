#include "direct/fronts/pool.h"

#include <omp.h>
#include <pthread.h>
#include <string.h>

#include "base/alloc.h"
#include "base/types.h"

/* Small blocks come from a thread's own chunk and need no lock. They are borrowed in powers of two. */
enum { ALIGNMENT = 64, CLASSES = 11, SMALL = ALIGNMENT << (CLASSES - 1), CHUNK = 8 * SMALL };

/* The pool grows by at least this fraction of itself, which keeps its regions few. */
enum { GROWTH_STEPS = 64 };

/* Free memory, described in its own first bytes. */
typedef struct hole {
    struct hole *next;
    int64_t bytes;
} hole;

typedef struct {
    char *chunk;
    int64_t left;
    hole *spare[CLASSES];
    char no_false_sharing[ALIGNMENT];
} cache;

struct sp_pool {
    pthread_mutex_t lock;
    hole *holes;   /* by ascending address */
    hole *regions; /* as allocated */
    int64_t total, limit, chunk_bytes;
    bool is_reused, has_retired;
    int nthreads;
    cache caches[];
};

static int64_t aligned(int64_t bytes)
{
    return SP_MAX(sp_ceil_div(bytes, ALIGNMENT), 1) * ALIGNMENT;
}

static void join_next(hole *h)
{
    if (h && (char *)h + h->bytes == (char *)h->next) {
        h->bytes += h->next->bytes;
        h->next = h->next->next;
    }
}

static void add_hole(sp_pool *pool, void *block, int64_t bytes)
{
    hole *before = NULL;
    hole **link = &pool->holes;
    for (; *link && (uintptr_t)*link < (uintptr_t)block; link = &before->next)
        before = *link;
    *(hole *)block = (hole){.next = *link, .bytes = bytes};
    *link = block;
    join_next(block);
    join_next(before);
}

static void *inside(hole *region)
{
    return (char *)(region + 1) + -(uintptr_t)(region + 1) % ALIGNMENT;
}

static bool add_region(sp_pool *pool, int64_t bytes)
{
    hole *region = pool->total + bytes <= pool->limit ? sp_alloc(bytes + 2 * ALIGNMENT, 1) : NULL;
    if (!region)
        return false;
    *region = (hole){pool->regions, bytes};
    pool->regions = region;
    pool->total += bytes;
    add_hole(pool, inside(region), bytes);
    return true;
}

/* Cuts a block from the low end of the lowest hole that fits, or from the high end of the highest. */
static void *cut(sp_pool *pool, int64_t bytes, bool low)
{
    hole **found = NULL;
    for (hole **link = &pool->holes; *link && !(found && low); link = &(*link)->next)
        if ((*link)->bytes >= bytes)
            found = link;
    if (!found)
        return NULL;
    hole *h = *found;
    int64_t rest = h->bytes - bytes;
    if (rest == 0) {
        *found = h->next;
    } else if (low) {
        *found = (hole *)((char *)h + bytes);
        **found = (hole){.next = h->next, .bytes = rest};
    } else {
        h->bytes = rest;
    }
    return (char *)h + (low ? 0 : rest);
}

/* Gives the largest holes back to the system for good, until they come to `bytes`. */
static void retire_holes(sp_pool *pool, int64_t bytes)
{
    while (bytes > 0 && pool->holes) {
        hole **largest = &pool->holes;
        for (hole **link = &pool->holes; *link; link = &(*link)->next)
            largest = (*link)->bytes > (*largest)->bytes ? link : largest;
        hole *h = *largest;
        if (h->bytes <= SMALL)
            return;
        int64_t retired = SP_MIN(h->bytes, bytes), rest = h->bytes - retired;
        if (rest > 0)
            h->bytes = rest;
        else
            *largest = h->next;
        sp_discard((char *)h + rest, retired);
        pool->has_retired = true;
        pool->total -= retired;
        bytes -= retired;
    }
}

static void *grow(sp_pool *pool, int64_t bytes, bool low)
{
    bool has_grown =
        add_region(pool, SP_MAX(bytes, aligned(pool->total / GROWTH_STEPS))) || add_region(pool, bytes);
    return has_grown ? cut(pool, bytes, low) : NULL;
}

/* A block that fits no hole gets a region of its own in exchange for them, so fragments cost no memory. A
 * loop keeps them while it can, as it would have to fetch their pages again for every step. */
static void *take_large(sp_pool *pool, int64_t bytes, bool low)
{
    pthread_mutex_lock(&pool->lock);
    void *block = cut(pool, bytes, low);
    if (!block && pool->is_reused)
        block = grow(pool, bytes, low);
    if (!block) {
        retire_holes(pool, bytes);
        block = grow(pool, bytes, low);
    }
    pthread_mutex_unlock(&pool->lock);
    return block;
}

static void *take_small(sp_pool *pool, cache *own, int64_t bytes)
{
    if (own->left < bytes) {
        int64_t chunk_bytes = SP_MAX(bytes, pool->chunk_bytes);
        own->chunk = take_large(pool, chunk_bytes, true);
        own->left = own->chunk ? chunk_bytes : 0;
        if (!own->chunk)
            return NULL;
    }
    own->left -= bytes;
    own->chunk += bytes;
    return own->chunk - bytes;
}

static int class_of(int64_t bytes)
{
    return bytes <= ALIGNMENT ? 0 : 64 - __builtin_clzll((uint64_t)(bytes - 1) / ALIGNMENT);
}

sp_pool *sp_pool_create(int nthreads, int64_t expected, int64_t limit)
{
    sp_pool *pool = sp_calloc(1, sizeof *pool + (size_t)nthreads * sizeof(cache));
    if (!pool)
        return NULL;
    pool->lock =
        (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP; /* held for less than a sleep takes */
    pool->limit = limit;
    pool->nthreads = nthreads;
    pool->chunk_bytes = SP_MIN(CHUNK, aligned(expected / nthreads / 8));
    if (!add_region(pool, aligned(expected))) {
        sp_pool_free(pool);
        return NULL;
    }
    return pool;
}

void sp_pool_touch(sp_pool *pool, int64_t bytes)
{
    enum { PAGE = 4 << 10, WORTH_THREADS = 4 << 20 };
    char *first = (char *)pool->holes;
    int64_t end = bytes < WORTH_THREADS ? 0 : SP_MIN(bytes, pool->holes->bytes);
#pragma omp parallel for if (end > 0)
    for (int64_t at = PAGE; at < end; at += PAGE)
        first[at] = 0;
}

static void free_regions(sp_pool *pool)
{
    for (hole *region = pool->regions, *next = NULL; region; region = next) {
        next = region->next;
        sp_free(region);
    }
    pool->regions = NULL;
    pool->total = 0;
}

bool sp_pool_empty(sp_pool *pool)
{
    enum { SPARE = 16 }; /* as a fraction */
    memset(pool->caches, 0, (size_t)pool->nthreads * sizeof(cache));
    pool->holes = NULL;
    pool->is_reused = true;
    if (pool->regions && !pool->has_retired) {
        for (hole *region = pool->regions; region; region = region->next)
            add_hole(pool, inside(region), region->bytes);
        return true;
    }
    pool->has_retired = false;
    int64_t total = pool->total;
    free_regions(pool);
    if (!add_region(pool, aligned(total + total / SPARE)) && !add_region(pool, aligned(total)))
        return false;
    sp_pool_touch(pool, total);
    return true;
}

void sp_pool_free(sp_pool *pool)
{
    if (!pool)
        return;
    free_regions(pool);
    pthread_mutex_destroy(&pool->lock);
    sp_free(pool);
}

void *sp_pool_keep(sp_pool *pool, int64_t bytes)
{
    if (bytes > SMALL)
        return take_large(pool, aligned(bytes), true);
    return take_small(pool, &pool->caches[omp_get_thread_num()], aligned(bytes));
}

void *sp_pool_lend(sp_pool *pool, int64_t bytes)
{
    return take_large(pool, aligned(bytes), false);
}

void sp_pool_take_back(sp_pool *pool, void *block, int64_t bytes)
{
    pthread_mutex_lock(&pool->lock);
    add_hole(pool, block, aligned(bytes));
    pthread_mutex_unlock(&pool->lock);
}

void *sp_pool_borrow(sp_pool *pool, int64_t bytes)
{
    if (bytes > SMALL)
        return sp_pool_lend(pool, bytes);
    cache *own = &pool->caches[omp_get_thread_num()];
    int size_class = class_of(bytes);
    hole *block = own->spare[size_class];
    if (!block)
        return take_small(pool, own, (int64_t)ALIGNMENT << size_class);
    own->spare[size_class] = block->next;
    return block;
}

void sp_pool_return(sp_pool *pool, void *block, int64_t bytes)
{
    if (!block)
        return;
    if (bytes > SMALL) {
        sp_pool_take_back(pool, block, bytes);
        return;
    }
    hole **spare = &pool->caches[omp_get_thread_num()].spare[class_of(bytes)];
    ((hole *)block)->next = *spare;
    *spare = block;
}
