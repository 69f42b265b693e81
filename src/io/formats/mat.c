/* MAT-files of versions 5 to 7.3, through matio. The variables are those at the top, and the fields of a
 * single struct there, such as the SuiteSparse Matrix Collection's Problem. */
#define ZLIB_CONST
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "io/formats/formats.h"
#include "io/formats/libmatio.h"
#include "io/stored.h"
#include "io/variables.h"

enum { BYTE_ORDER_AT = 126, HEADER_BYTES = 128, TAG_BYTES = 8, DEFLATE_MOST_RATIO = 1032 };

typedef struct {
    sp_reader *in;
    sp_matio *matio;
    mat_t *handle;
    double content; /* the most bytes that the file can hold when unpacked */
    sp_choice choice;
    matvar_t *best, *owner; /* the variable at the top that is or holds the best */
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
 * Version 7.3 is HDF5, which looks after both. */
static sp_status check_elements(mat_file *file)
{
    const sp_text *text = file->in->text;
    bool is_big_endian = text->bytes[BYTE_ORDER_AT] == 'M';
    bool is_hdf5 = text->bytes[BYTE_ORDER_AT - (is_big_endian ? 2 : 1)] == 2;
    file->content = (double)text->size * (is_hdf5 ? DEFLATE_MOST_RATIO : 1);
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

static sp_status open_path(mat_file *file, const char *path)
{
    file->handle = file->matio->Open(path, MAT_ACC_RDONLY);
    return file->handle ? SP_OK : refuse_damaged(file, file->matio->complaint);
}

/* matio reads only from a path, and HDF5 only from one that resolves. So bytes that came from a pipe or an
 * archive have a name until they are opened. */
static sp_status open_file(mat_file *file)
{
    const sp_text *text = file->in->text;
    char path[PATH_MAX], resolved[PATH_MAX];
    snprintf(path, sizeof path, "/proc/self/fd/%d", text->mapping ? text->mapping->fd : -1);
    if (realpath(path, resolved))
        return open_path(file, path);
    const char *folder = getenv("TMPDIR");
    snprintf(path, sizeof path, "%s/spsolve-XXXXXX", folder && *folder ? folder : "/tmp");
    int fd = mkstemp(path);
    size_t written = 0;
    for (ssize_t count = 1; fd >= 0 && count > 0 && written < text->size; written += (size_t)SP_MAX(count, 0))
        count = write(fd, text->bytes + written, text->size - written);
    sp_status status = written == text->size
                           ? open_path(file, path)
                           : sp_fail(file->in->size_line.error, SP_SYSTEM_ERROR,
                                     "cannot copy %.700s for matio: %s; set TMPDIR to a folder with room",
                                     text->name, strerror(errno));
    if (fd >= 0) {
        unlink(path);
        close(fd);
    }
    return status;
}

static bool offer(mat_file *file, matvar_t *v, const char *outer, const char *name)
{
    if (!v || !name || v->rank != 2 || !v->dims || v->class_type < MAT_C_SPARSE ||
        v->class_type > MAT_C_UINT64)
        return false;
    sp_variable variable = {"", (int64_t)v->dims[0], (int64_t)v->dims[1], v->class_type == MAT_C_SPARSE};
    snprintf(variable.name, sizeof variable.name, "%s%s%s", outer, *outer ? "." : "", name);
    bool is_best = *name && sp_choice_offer(&file->choice, variable); /* MATLAB's own data has no name */
    file->best = is_best ? v : file->best;
    return is_best;
}

static void list_variables(mat_file *file)
{
    const sp_matio *matio = file->matio;
    for (matvar_t *v; (v = matio->VarReadNextInfo(file->handle));) {
        bool holds_best = offer(file, v, "", v->name);
        bool is_struct = v->class_type == MAT_C_STRUCT && v->name && v->data && v->rank == 2 && v->dims &&
                         v->dims[0] == 1 && v->dims[1] == 1;
        char *const *names = is_struct ? matio->VarGetStructFieldnames(v) : NULL;
        for (unsigned k = 0; names && k < matio->VarGetNumberOfFields(v); k++)
            holds_best |= offer(file, matio->VarGetStructFieldByIndex(v, k, 0), v->name, names[k]);
        matio->VarFree(holds_best ? file->owner : v);
        file->owner = holds_best ? v : file->owner;
    }
}

/* False if the values are not there, or are no numbers. */
static bool describe_values(const matvar_t *v, const void *data, int64_t count, sp_array part[2])
{
    static const struct {
        char kind;
        int size;
    } types[] = {[MAT_T_INT8] = {'i', 1},   [MAT_T_UINT8] = {'u', 1},  [MAT_T_INT16] = {'i', 2},
                 [MAT_T_UINT16] = {'u', 2}, [MAT_T_INT32] = {'i', 4},  [MAT_T_UINT32] = {'u', 4},
                 [MAT_T_INT64] = {'i', 8},  [MAT_T_UINT64] = {'u', 8}, [MAT_T_SINGLE] = {'f', 4},
                 [MAT_T_DOUBLE] = {'f', 8}};
    if (count == 0 || !data || (size_t)v->data_type >= SP_COUNT(types) || !types[v->data_type].kind)
        return count == 0;
    const mat_complex_split_t *split = data;
    for (int p = 0; p < (v->isComplex ? 2 : 1); p++) {
        const void *bytes = !v->isComplex ? data : p ? split->Im : split->Re;
        part[p] = sp_array_of(bytes, count, types[v->data_type].kind, types[v->data_type].size);
        if (!bytes)
            return false;
    }
    return true;
}

static bool describe(const matvar_t *v, sp_stored *stored)
{
    *stored = (sp_stored){SP_FULL, {(int64_t)v->dims[0], (int64_t)v->dims[1]}, .major = SP_COLS};
    if (v->class_type != MAT_C_SPARSE)
        return describe_values(v, v->data, (int64_t)(v->dims[0] * v->dims[1]), stored->part);
    const mat_sparse_t *sparse = v->data;
    if (!sparse || !sparse->jc)
        return false;
    stored->layout = SP_COMPRESSED;
    stored->index[SP_COLS] = sp_array_of(sparse->jc, sparse->njc, 'u', sizeof *sparse->jc);
    stored->index[SP_ROWS] = sp_array_of(sparse->ir, sparse->ir ? sparse->nir : 0, 'u', sizeof *sparse->ir);
    return describe_values(v, sparse->data, sparse->ndata, stored->part);
}

static sp_status read_best(mat_file *file, sp_rhs *out)
{
    matvar_t *v = file->best;
    double numbers = v->class_type == MAT_C_SPARSE ? 0 : (double)v->dims[0] * (double)v->dims[1];
    if (numbers > file->content)
        return refuse_damaged(file, NULL);
    double bytes = v->class_type == MAT_C_SPARSE ? (double)file->in->text->size
                                                 : numbers * (double)sp_field_size(v->isComplex != 0);
    sp_status status = sp_text_require(file->in->text, bytes, file->in->size_line.error);
    if (status)
        return status;
    sp_stored stored;
    file->matio->complaint[0] = '\0';
    if (file->matio->VarReadDataAll(file->handle, v) != 0 || file->matio->complaint[0] ||
        !describe(v, &stored))
        return refuse_damaged(file, file->matio->complaint);
    return sp_read_stored(file->in, stored, out);
}

sp_status sp_mat_read(sp_reader *in, sp_rhs *out)
{
    mat_file file = {.in = in, .matio = sp_matio_load(in->size_line.error), .choice = {.in = in}};
    sp_status status = file.matio ? check_elements(&file) : SP_SYSTEM_ERROR;
    if (status || (status = open_file(&file)))
        return status;
    list_variables(&file);
    status = !file.best && file.matio->complaint[0] ? refuse_damaged(&file, file.matio->complaint)
                                                    : sp_choice_settle(&file.choice);
    if (!status && file.best)
        status = read_best(&file, out);
    file.matio->VarFree(file.owner);
    file.matio->Close(file.handle);
    return status;
}
