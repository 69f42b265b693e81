#include "io/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/types.h"

enum { PRIVATE_MODE = 0600 };

struct sp_spool {
    int fd;
    const char *label; /* the output's */
    bool is_beside;    /* in the output's folder */
};

static sp_status refuse(const sp_spool *spool, int code, sp_error *error)
{
    return sp_fail(error, SP_WRITE_ERROR, "cannot write %s: %s%s", spool->label, strerror(code),
                   spool->is_beside ? "" : ", for its temporary file; set TMPDIR to a folder with room");
}

/* A descriptor, or -1. File systems without O_TMPFILE, such as NFS, need a name for a moment. */
static int open_unnamed(int folder)
{
    int fd = openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, PRIVATE_MODE);
    if (fd >= 0)
        return fd;
    char name[32];
    snprintf(name, sizeof name, ".spsolve-%016" PRIx64,
             sp_hash(sp_hash((uint64_t)(1e9 * sp_now())) ^ (uint64_t)getpid()));
    fd = openat(folder, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE_MODE);
    if (fd >= 0)
        unlinkat(folder, name, 0);
    return fd;
}

static int open_in_tmpdir(void)
{
    const char *path = getenv("TMPDIR");
    int folder = open(path && *path ? path : "/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return -1;
    int fd = open_unnamed(folder);
    close(folder);
    return fd;
}

sp_status sp_spool_open(const sp_output *output, sp_spool **out, sp_error *error)
{
    int folder = sp_output_folder(output);
    sp_spool *spool = sp_alloc(1, sizeof *spool);
    if (!spool)
        return SP_NOMEM;
    *spool = (sp_spool){folder >= 0 ? open_unnamed(folder) : open_in_tmpdir(), sp_output_label(output),
                        .is_beside = folder >= 0};
    if (spool->fd < 0 && (spool->fd = memfd_create("spsolve", MFD_CLOEXEC)) < 0) {
        sp_status status = refuse(spool, errno, error);
        sp_free(spool);
        return status;
    }
    *out = spool;
    return SP_OK;
}

void sp_spool_free(sp_spool *spool)
{
    if (spool)
        close(spool->fd);
    sp_free(spool);
}

/* Writes from `from`, or if that is NULL reads into `to`. */
static sp_status transfer(const sp_spool *spool, int64_t offset, const char *from, char *to, size_t count,
                          sp_error *error)
{
    for (size_t done = 0; done < count;) {
        off_t at = offset + (off_t)done;
        ssize_t moved = from ? pwrite(spool->fd, from + done, count - done, at)
                             : pread(spool->fd, to + done, count - done, at);
        if (moved > 0)
            done += (size_t)moved;
        else if (moved == 0 || errno != EINTR)
            return refuse(spool, moved ? errno : EIO, error);
    }
    return SP_OK;
}

sp_status sp_spool_write(sp_spool *spool, int64_t offset, const void *bytes, size_t count, sp_error *error)
{
    return transfer(spool, offset, bytes, NULL, count, error);
}

sp_status sp_spool_read(sp_spool *spool, int64_t offset, void *bytes, size_t count, sp_error *error)
{
    return transfer(spool, offset, NULL, bytes, count, error);
}
