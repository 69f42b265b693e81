/* MAT-files of versions 5 to 7.3. matio and HDF5 can crash or loop on a damaged file, so a child process
 * calls them, and sends back the arrays. */
#define ZLIB_CONST
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

#include "base/alloc.h"
#include "io/formats/formats.h"
#include "io/formats/mat_variables.h"

enum { BYTE_ORDER_AT = 126, HEADER_BYTES = 128, TAG_BYTES = 8, ARRAYS = 4 };

/* The child's allowance of processor time: hundreds of times what a sound file takes. */
enum { LEAST_SECONDS = 5, BYTES_PER_SECOND = 100000 };

typedef struct {
    sp_reader *in;
    double content; /* the most bytes that the file can hold when unpacked */
    char path[PATH_MAX];
    int copy; /* the descriptor of a temporary file at that path, or -1 */
    sp_mat_findings found;
    void *block[ARRAYS];
} mat_file;

static sp_status refuse_damaged(const mat_file *file, const char *detail)
{
    return sp_fail(file->in->size_line.error, SP_UNREADABLE,
                   "cannot read %.700s: the MAT-file is damaged or cut short%s%s", file->in->text->name,
                   detail && *detail ? ": " : "", detail ? detail : "");
}

static sp_status inflate_to_end(mat_file *file, const char *bytes, uInt size)
{
    Bytef discarded[1 << 16];
    z_stream stream = {.next_in = (const Bytef *)bytes, .avail_in = size};
    int result = inflateInit(&stream);
    while (result == Z_OK) {
        stream.next_out = discarded;
        stream.avail_out = sizeof discarded;
        result = inflate(&stream, Z_NO_FLUSH);
    }
    file->content += (double)stream.total_out;
    sp_status status = result == Z_STREAM_END  ? SP_OK
                       : result == Z_MEM_ERROR ? SP_NOMEM
                                               : refuse_damaged(file, stream.msg);
    inflateEnd(&stream);
    return status;
}

/* matio stops short of a compressed variable's checksum, and may take a file that is cut for a whole one.
 * Version 7.3 is HDF5, which notices both itself. */
static sp_status check_elements(mat_file *file)
{
    const sp_text *text = file->in->text;
    bool is_big_endian = text->bytes[BYTE_ORDER_AT] == 'M';
    bool is_hdf5 = text->bytes[BYTE_ORDER_AT - (is_big_endian ? 2 : 1)] == 2;
    file->content = (double)text->size * (is_hdf5 ? SP_DEFLATE_MOST_RATIO : 1);
    sp_status status = SP_OK;
    for (size_t at = HEADER_BYTES; !is_hdf5 && !status && at < text->size;) {
        sp_array tag = {text->bytes + at, 2, 'u', sizeof(uint32_t), 1, is_big_endian};
        size_t size = text->size - at < TAG_BYTES ? 0 : (size_t)sp_array_at(&tag, 1);
        if (text->size - at < TAG_BYTES + size)
            return refuse_damaged(file, NULL);
        if (sp_array_at(&tag, 0) == MAT_T_COMPRESSED && !file->in->only_looks)
            status = inflate_to_end(file, tag.bytes + TAG_BYTES, (uInt)size);
        at += TAG_BYTES + size;
    }
    return status;
}

static sp_status refuse_for_system(const mat_file *file, const char *remedy)
{
    return sp_fail(file->in->size_line.error, errno == ENOMEM || errno == EAGAIN ? SP_NOMEM : SP_SYSTEM_ERROR,
                   "cannot pass %.700s to matio: %s%s", file->in->text->name, strerror(errno), remedy);
}

/* matio reads only from a path, and HDF5 only from one that resolves. So bytes that came from a pipe or an
 * archive need a temporary file. */
static sp_status find_path(mat_file *file)
{
    const sp_text *text = file->in->text;
    char resolved[PATH_MAX];
    snprintf(file->path, sizeof file->path, "/proc/self/fd/%d", text->mapping ? text->mapping->fd : -1);
    if (realpath(file->path, resolved))
        return SP_OK;
    const char *folder = getenv("TMPDIR");
    snprintf(file->path, sizeof file->path, "%s/spsolve-XXXXXX", folder && *folder ? folder : "/tmp");
    file->copy = mkstemp(file->path);
    size_t written = 0;
    for (ssize_t count = 1; file->copy >= 0 && count > 0 && written < text->size;
         written += (size_t)SP_MAX(count, 0))
        count = write(file->copy, text->bytes + written, text->size - written);
    return written == text->size ? SP_OK : refuse_for_system(file, "; set TMPDIR to a folder with room");
}

static sp_array *array_of(sp_stored *stored, int k)
{
    return k < 2 ? &stored->part[k] : &stored->index[k - 2];
}

static _Noreturn void work_as_child(const mat_file *file, sp_matio *matio, int pipe_end)
{
    rlim_t seconds = LEAST_SECONDS + file->in->text->size / BYTES_PER_SECOND;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setrlimit(RLIMIT_CPU, &(struct rlimit){seconds, seconds});
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    sp_mat_findings found = sp_mat_find(file->in, matio, file->path, file->content);
    FILE *to = fdopen(pipe_end, "w");
    bool is_sent = to && fwrite(&found, sizeof found, 1, to) == 1;
    for (int k = 0; is_sent && !found.is_damaged && k < ARRAYS; k++) {
        const sp_array *array = array_of(&found.stored, k);
        is_sent = array->count == 0 || fwrite(array->bytes, (size_t)(array->count * array->size), 1, to) == 1;
    }
    _exit(!is_sent || fflush(to) != 0);
}

static sp_status receive(mat_file *file, FILE *from)
{
    sp_mat_findings *found = &file->found;
    sp_error *error = file->in->size_line.error;
    if (fread(found, sizeof *found, 1, from) != 1)
        return refuse_damaged(file, "matio failed on it");
    if (found->is_damaged)
        return refuse_damaged(file, found->complaint);
    if (found->status)
        *error = found->error;
    sp_status status = found->status ? found->status : sp_choice_settle(&found->choice);
    for (int k = 0; !status && k < ARRAYS; k++) {
        sp_array *array = array_of(&found->stored, k);
        int64_t bytes = array->count * array->size;
        if (bytes == 0 || (status = sp_text_require(file->in->text, (double)bytes, error)))
            continue;
        if (!(array->bytes = file->block[k] = sp_alloc(bytes, 1)))
            return SP_NOMEM;
        if (fread(file->block[k], (size_t)bytes, 1, from) != 1)
            return refuse_damaged(file, "matio failed on it");
    }
    return status;
}

static sp_status ask_child(mat_file *file, sp_matio *matio)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return refuse_for_system(file, "");
    FILE *from = fdopen(ends[0], "r");
    pid_t child = from ? fork() : -1;
    if (child == 0) {
        close(ends[0]); /* or it would wait for ever to send what is not wanted */
        work_as_child(file, matio, ends[1]);
    }
    sp_status status = child < 0 ? refuse_for_system(file, "") : SP_OK;
    close(ends[1]);
    if (!status)
        status = receive(file, from);
    from ? fclose(from) : close(ends[0]);
    if (child > 0)
        waitpid(child, NULL, 0);
    return status;
}

sp_status sp_mat_read(sp_reader *in, sp_rhs *out)
{
    mat_file file = {.in = in, .copy = -1};
    sp_matio *matio = sp_matio_load(in->size_line.error);
    sp_status status = matio ? check_elements(&file) : SP_SYSTEM_ERROR;
    if (!status && !(status = find_path(&file)))
        status = ask_child(&file, matio);
    if (file.copy >= 0) {
        unlink(file.path);
        close(file.copy);
    }
    if (!status)
        status = sp_read_stored(in, file.found.stored, out);
    for (int k = 0; k < ARRAYS; k++)
        sp_free(file.block[k]);
    return status;
}
