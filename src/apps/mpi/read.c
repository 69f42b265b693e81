#include "apps/mpi/read.h"

#include <string.h>

#include "apps/cli/sigbus.h"
#include "apps/mpi/parts.h"
#include "apps/mpi/ranks.h"
#include "base/clock.h"
#include "io/formats/mmio.h"

/* What every rank must find in the file. */
typedef struct {
    int64_t is_shared, bytes, rows, cols, entries, values, mirror;
} synopsis;

/* Leaves the reader on the size line. */
static synopsis open_shared(const char *path, const cli_options *options, sp_text *text, sp_reader *in,
                            sp_mm_header *header, sp_error *error)
{
    if (!path || sp_text_map(path, options->memory, cli_mappings(), text, error))
        return (synopsis){0};
    *in = sp_reader_open(text, cli_read_options(options), SP_SEEK_MATRIX, SP_ANY_ROWS, error);
    if (sp_text_confirm(text, sp_mm_parse_header(&in->size_line, header), error) || header->is_array ||
        sp_mm_has_trailer(header))
        return (synopsis){0};
    return (synopsis){true,           (int64_t)text->size, header->rows, header->cols, header->entries,
                      header->values, header->mirror};
}

static sp_status read_share(sp_reader *in, const sp_mm_header *header, sp_matrix *part, sp_error *error)
{
    sp_status status = sp_mm_read_share(in, header, cluster_rank(), cluster_size());
    status = sp_text_confirm(in->text, status, error);
    if (!status)
        status = cluster_deal(&in->triplets, part, error);
    if (!status && sp_ranks_sum(part, (double)in->triplets.count) != (double)header->entries)
        status = SP_INVALID_INPUT;
    return cluster_agree(status, error);
}

/* No rank knows the numbers of its lines, or which fault comes first. So the root finds it, as spsolve would.
 */
static sp_status find_fault(const cli_input *input, const cli_options *options, sp_error *error)
{
    cli_system again = {0};
    sp_status status = cli_system_read(input, options, &again, error);
    bool is_valid = again.a.start;
    cli_system_free(&again);
    if (is_valid)
        return sp_fail(error, SP_INVALID_INPUT, "%s: another rank finds a fault in it that rank 0 does not",
                       input->path);
    return status == SP_NOMEM
               ? sp_fail(error, SP_INVALID_INPUT,
                         "%s: is invalid, and too large for one rank to find the line", input->path)
               : status;
}

static sp_status read_by_all(const cli_input *input, const cli_options *options, cli_system *system,
                             bool *is_shared, sp_error *error)
{
    sp_text text = {0};
    sp_reader in = {0};
    sp_mm_header header = {0};
    sp_error cause = {"it holds other content"};
    synopsis mine = open_shared(input->path, options, &text, &in, &header, &cause), roots = mine;
    sp_status status = cluster_broadcast(&roots, sizeof roots, error);
    *is_shared = roots.is_shared;
    if (!status && *is_shared && memcmp(&mine, &roots, sizeof mine) != 0)
        status = sp_fail(error, SP_UNREADABLE, "rank %d does not see the matrix that rank 0 does: %s",
                         cluster_rank(), cause.message);
    status = cluster_agree(status, error);
    in.size_line.error = error;
    if (!status && *is_shared)
        status = read_share(&in, &header, &system->a, error);
    sp_reader_close(&in);
    sp_text_free(&text);
    if (status)
        sp_matrix_free(&system->a);
    return status == SP_INVALID_INPUT && cluster_is_root() ? find_fault(input, options, error) : status;
}

sp_status cluster_read(const cli_options *options, cli_system *system, sp_error *error)
{
    double started = sp_now();
    cli_input input = {.path = options->files.count ? options->files.path[0] : NULL};
    bool is_shared = false;
    sp_status status = read_by_all(&input, options, system, &is_shared, error);
    if (!status)
        status =
            cluster_agree(cluster_is_root() ? cli_system_read(&input, options, system, error) : SP_OK, error);
    if (!status && !is_shared) {
        sp_matrix whole = system->a;
        system->a = (sp_matrix){0};
        status = cluster_agree(cluster_deal_from_root(&whole, &system->a, error), error);
        sp_matrix_free(&whole);
    }
    system->source = NULL;
    system->seconds = sp_now() - started;
    return status;
}
