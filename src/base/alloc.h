/* Checked allocation. All of the product's host memory comes from here. */
#pragma once
#include <stddef.h>
#include <stdint.h>

/* Each returns NULL only on failure, even for a count of 0; a negative or overflowing count fails.
 * Large blocks ask for huge pages and are not touched, so the threads that fill them share that cost. */
void *sp_alloc(int64_t count, size_t size);
void *sp_calloc(int64_t count, size_t size);
void *sp_realloc(void *block, int64_t count, size_t size); /* on failure, block stays valid */
void sp_free(void *block);

/* Gives the pages within part of a block back to the system. Their contents are lost. */
void sp_discard(void *part, int64_t bytes);
