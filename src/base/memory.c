#include "base/memory.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/cgroup.h"
#include "base/procfs.h"
#include "base/types.h"

enum { KIB = 1024 };

/* What one limit leaves, with the words that follow that figure in a message. */
typedef struct {
    int64_t bytes;
    const char *source;
} room;

/* The two versions of cgroups hold the same figures under different names. */
typedef struct {
    const char *limit, *usage, *active_cache, *inactive_cache;
} cgroup_names;

static const cgroup_names CGROUPS[] = {
    [SP_CGROUP_V1] = {"memory.limit_in_bytes", "memory.usage_in_bytes", "\ntotal_active_file ",
                      "\ntotal_inactive_file "},
    [SP_CGROUP_V2] = {"memory.max", "memory.current", "\nactive_file ", "\ninactive_file "},
};

static int64_t process_bytes(const char *key)
{
    return KIB * sp_procfs_number("/proc/self", "status", key, 0);
}

int64_t sp_memory_resident(void)
{
    return process_bytes("VmRSS:");
}

/* Not getrusage, whose figure survives exec and so may be the parent's. */
int64_t sp_memory_peak(void)
{
    return process_bytes("VmHWM:");
}

void sp_memory_trim(void)
{
    malloc_trim(0);
}

void sp_memory_restart_peak(void)
{
    sp_memory_trim();
    FILE *control = fopen("/proc/self/clear_refs", "we");
    if (!control)
        return;
    fputs("5", control); /* see proc_pid_clear_refs(5) */
    fclose(control);
}

static int64_t machine_room(void)
{
    return KIB * sp_procfs_number("/proc", "meminfo", "MemAvailable:", INT64_MAX / KIB);
}

/* A group's usage includes cached files, which the kernel drops before it kills. */
static int64_t group_room(const char *folder, sp_cgroup_version version)
{
    const cgroup_names *names = &CGROUPS[version];
    int64_t limit = sp_procfs_number(folder, names->limit, "", INT64_MAX);
    if (limit > INT64_MAX / 2)
        return INT64_MAX;
    return limit - sp_procfs_number(folder, names->usage, "", 0) +
           sp_procfs_number(folder, "memory.stat", names->active_cache, 0) +
           sp_procfs_number(folder, "memory.stat", names->inactive_cache, 0);
}

static int64_t ulimit_room(int resource, const char *usage_key)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX)
        return INT64_MAX;
    return (int64_t)limit.rlim_cur - process_bytes(usage_key);
}

static room tighter(room so_far, int64_t bytes, const char *source)
{
    return bytes < so_far.bytes ? (room){SP_MAX(bytes, 0), source} : so_far;
}

static room physical_room(int64_t limit)
{
    room least = {machine_room(), "available on this machine"};
    least = tighter(least, sp_cgroup_least("memory", group_room), "left under the cgroup's limit");
    if (limit > 0)
        least = tighter(least, limit - sp_memory_resident(), "left under the `memory` limit");
    return least;
}

static room address_room(void)
{
    room least = {INT64_MAX, "addressable"};
    least = tighter(least, ulimit_room(RLIMIT_AS, "VmSize:"), "left under ulimit -v");
    return tighter(least, ulimit_room(RLIMIT_DATA, "VmData:"), "left under ulimit -d");
}

int64_t sp_memory_available(int64_t limit)
{
    room physical = physical_room(limit), address = address_room();
    return SP_MIN(physical.bytes, address.bytes);
}

sp_size_text sp_format_size(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    size_t unit = 0;
    for (; bytes >= KIB && unit + 1 < SP_COUNT(units); unit++)
        bytes /= KIB;
    sp_size_text size;
    snprintf(size.text, sizeof size.text, "%.4g %s", bytes, units[unit]);
    return size;
}

sp_status sp_memory_require(double needed, double reserved, int64_t limit, const char *what, sp_error *error)
{
    room binding = physical_room(limit), address = address_room();
    if ((double)address.bytes - reserved < (double)binding.bytes) {
        binding = address;
        needed += reserved;
    }
    if (needed <= (double)binding.bytes)
        return SP_OK;
    return sp_fail(error, SP_NOMEM, "%s needs %s of memory, but only %s is %s", what,
                   sp_format_size(needed).text, sp_format_size((double)binding.bytes).text, binding.source);
}

sp_status sp_memory_admit(int64_t peak, int64_t limit, const char *what, sp_error *error)
{
    if (limit == 0 || peak <= limit)
        return SP_OK;
    return sp_fail(error, SP_NOMEM, "%s needs %s of memory, but the `memory` limit is %s", what,
                   sp_format_size((double)peak).text, sp_format_size((double)limit).text);
}
