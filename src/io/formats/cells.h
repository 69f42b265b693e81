/* Cuts the lines of a table into cells. */
#pragma once
#include "io/scanner.h"

/* Takes the next line that holds more than separators and a comment, without those at its end. */
bool sp_next_row(sp_scanner *text, sp_scanner *row);

/* Takes the next cell of a row, without the blanks and quotes around it. A space stands for any run of
 * blanks. Nothing separates within quotes or parentheses. */
bool sp_next_cell(sp_scanner *row, char separator, sp_scanner *cell);

/* Whether the row has that character outside quotes and parentheses. */
bool sp_row_has(sp_scanner row, char wanted);
