#include "io/lines.h"

#include "base/alloc.h"
#include "base/parallel.h"

enum { CHUNK_BYTES = 256 << 10, NO_LINE = -1 };

/* The start of the first line that begins at offset `from` or later, if that is before `limit`; else limit.
 */
static int64_t next_line_start(const sp_scanner *whole, int64_t from, int64_t limit)
{
    if (from == 0)
        return 0;
    const char *newline = memchr(whole->at + from - 1, '\n', (size_t)(limit - from));
    return newline ? newline + 1 - whole->at : limit;
}

/* Counts the newlines, and returns whether a word follows each one at once, as it does in most chunks.
 * Counters of one byte let the compiler fill its vectors. */
static bool count_newlines(const char *at, const char *end, int64_t *count)
{
    enum { RUN = 240 };
    unsigned char irregular = 0;
    int64_t total = end[-1] == '\n';
    for (end--; at < end; at += SP_MIN(end - at, RUN)) {
        unsigned char newlines = 0;
        for (ptrdiff_t i = 0, size = SP_MIN(end - at, RUN); i < size; i++) {
            newlines += at[i] == '\n';
            irregular |= (at[i] == '\n') & (at[i + 1] <= '%');
        }
        total += newlines;
    }
    *count = total;
    return !irregular;
}

static void count_chunk(sp_scanner chunk, int64_t *newlines, int64_t *records)
{
    if (count_newlines(chunk.at, chunk.end, newlines)) {
        int64_t later_lines = *newlines - (*newlines > 0 && chunk.end[-1] == '\n');
        *records = sp_scan_to_word(&chunk) + later_lines;
        return;
    }
    int64_t count = 0;
    for (; sp_scan_to_data(&chunk); sp_scan_past_line(&chunk))
        count++;
    *records = count;
}

sp_status sp_lines_index(const sp_scanner *scanner, sp_lines *out)
{
    int64_t size = scanner->end - scanner->at, nchunks = sp_ceil_div(size, CHUNK_BYTES);
    int64_t *block = sp_calloc(3 * (nchunks + 1), sizeof *block);
    if (!block)
        return SP_NOMEM;
    sp_lines lines = {*scanner, nchunks, block, block + nchunks + 1, block + 2 * (nchunks + 1)};
#pragma omp parallel for schedule(guided) if (nchunks > 2)
    for (int64_t c = 0; c < nchunks; c++) {
        /* A chunk has the lines that begin within its share of the bytes: none, inside a long line. */
        int64_t share_end = SP_MIN((c + 1) * CHUNK_BYTES, size);
        int64_t begin = next_line_start(scanner, c * CHUNK_BYTES, share_end);
        lines.first_byte[c] = begin < share_end ? begin : NO_LINE;
        if (begin == share_end)
            continue;
        int64_t end = next_line_start(scanner, share_end, size);
        count_chunk((sp_scanner){.at = scanner->at + begin, .end = scanner->at + end},
                    &lines.first_line[c + 1], &lines.first_record[c + 1]);
    }
    /* Not a sum of the chunks' lengths, which could overlap if a mapped file changes meanwhile. */
    lines.first_byte[nchunks] = size;
    for (int64_t c = nchunks - 1; c >= 0; c--)
        if (lines.first_byte[c] == NO_LINE)
            lines.first_byte[c] = lines.first_byte[c + 1];
    sp_counts_to_offsets(nchunks, lines.first_line);
    sp_counts_to_offsets(nchunks, lines.first_record);
    *out = lines;
    return SP_OK;
}

void sp_lines_free(sp_lines *lines)
{
    sp_free(lines->first_byte);
    *lines = (sp_lines){0};
}

sp_scanner sp_lines_chunk(const sp_lines *lines, int64_t chunk)
{
    sp_scanner scanner = lines->whole;
    scanner.end = scanner.at + lines->first_byte[chunk + 1];
    scanner.at += lines->first_byte[chunk];
    scanner.line += lines->first_line[chunk];
    return scanner;
}

sp_scanner sp_lines_find(const sp_lines *lines, int64_t record)
{
    int64_t chunk = 0;
    while (lines->first_record[chunk + 1] <= record)
        chunk++;
    sp_scanner scanner = sp_lines_chunk(lines, chunk);
    for (int64_t r = lines->first_record[chunk]; sp_scan_to_data(&scanner) && r < record; r++)
        sp_scan_past_line(&scanner);
    return scanner;
}
