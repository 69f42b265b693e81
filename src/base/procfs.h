/* The kernel's short text files, under /proc and /sys. */
#pragma once
#include <stdint.h>

enum { SP_PROCFS_MAX = 8192 };

/* Reads the start of folder/name into `text`, and returns what follows the first `key` in it, or NULL. */
char *sp_procfs_text(const char *folder, const char *name, const char *key, char text[SP_PROCFS_MAX]);

/* The integer that follows the first `key`; `otherwise` if the file, the key or the integer is missing. */
int64_t sp_procfs_number(const char *folder, const char *name, const char *key, int64_t otherwise);
