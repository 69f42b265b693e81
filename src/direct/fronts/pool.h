/* The memory of one factorization. Touching fresh memory costs more than computing with it, so factors
 * grow from the low end of one region while update matrices come and go at the high end, and the last
 * factors land on memory that updates have left. Blocks are aligned to 64 bytes. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef struct sp_pool sp_pool;

/* For the threads of one team. The first region holds `expected` bytes, and more are added while the
 * total stays within `limit`. NULL when out of memory. */
sp_pool *sp_pool_create(int nthreads, int64_t expected, int64_t limit);
void sp_pool_free(sp_pool *pool); /* with every block; accepts NULL */

/* Takes every block back. A pool that has given pages back to the system becomes one region again, with some
 * to spare. False when out of memory, which leaves it empty but usable. */
bool sp_pool_empty(sp_pool *pool);

/* Maps the low end of a new pool on all threads, if it is large. Otherwise the first touch of each page would
 * come while the pool is locked, and the threads would queue for it. */
void sp_pool_touch(sp_pool *pool, int64_t bytes);

/* Both return NULL when out of memory. A kept block lasts as long as the pool. */
void *sp_pool_keep(sp_pool *pool, int64_t bytes);
void *sp_pool_borrow(sp_pool *pool, int64_t bytes);

/* Takes the size that was borrowed, from any thread; accepts NULL. */
void sp_pool_return(sp_pool *pool, void *block, int64_t bytes);

/* As the last two, for any threads at once, in no team. */
void *sp_pool_lend(sp_pool *pool, int64_t bytes);
void sp_pool_take_back(sp_pool *pool, void *block, int64_t bytes);
