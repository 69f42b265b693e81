#include "io/formats/cells.h"

/* Where the first of the wanted characters is that is not enclosed, or the end. A quote opens only at the
 * start of a cell, since it may also mean inches. Blanks do not end a parenthesis, so one in a title may stay
 * open. */
static const char *find_bare(sp_scanner row, char wanted, char also)
{
    char closing = '\0';
    const char *at = row.at;
    for (; at < row.end; at++) {
        char c = *at;
        if (c > '(' && c != wanted && c != also && !closing) /* as all digits are */
            continue;
        if (closing)
            closing = (char)(c == closing ? '\0' : closing);
        else if (c == wanted || c == also)
            break;
        else if (c == '(' || (c == '"' && (at == row.at || strchr(" \t,;\"", at[-1]))))
            closing = c == '(' ? ')' : '"';
    }
    return at;
}

bool sp_next_row(sp_scanner *text, sp_scanner *row)
{
    while (text->at < text->end) {
        *row = *text;
        sp_scan_past_line(text);
        row->end = text->at;
        /* 5% is a value that is not read, rather than 5 and a comment. */
        const char *comment = find_bare(*row, '#', '%');
        if (comment == row->at || sp_is_blank(comment[-1]))
            row->end = comment;
        while (row->end > row->at && row->end[-1] && strchr(" \t\r\n,;", row->end[-1]))
            row->end--;
        if (row->end > row->at)
            return true;
    }
    return false;
}

bool sp_next_cell(sp_scanner *row, char separator, sp_scanner *cell)
{
    while (row->at < row->end && sp_is_blank(*row->at) && (*row->at != separator || separator == ' '))
        row->at++;
    if (row->at >= row->end)
        return false;
    *cell = *row;
    cell->end = find_bare(*row, separator, (char)(separator == ' ' ? '\t' : separator));
    row->at = cell->end + (cell->end < row->end);
    while (cell->end > cell->at && sp_is_blank(cell->end[-1]))
        cell->end--;
    if (cell->end - cell->at >= 2 && *cell->at == '"' && cell->end[-1] == '"') {
        cell->at++;
        cell->end--;
    }
    return true;
}

bool sp_row_has(sp_scanner row, char wanted)
{
    return find_bare(row, wanted, wanted) < row.end;
}
