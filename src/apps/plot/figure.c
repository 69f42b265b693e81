#include "apps/plot/figure.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "apps/plot/axes.h"

/* Pixels. A panel's frame is at most SIDE square, with its margins around it. */
enum { SIDE = SP_SKETCH_CELLS, LEFT = SP_LEFT_MARGIN, RIGHT = 30, TOP = 104, BOTTOM = 96 };
enum { LEGEND_WIDTH = 240, LEGEND_HEIGHT = 12 };
enum { CURVE = 0x1F4E9C };

/* From the sparsest cell, which must still stand out on white, to a full one. */
static sp_colour shade(double depth)
{
    static const double stops[][3] = {{0x7F, 0xC8, 0xA9}, {0x2A, 0x7F, 0xB8}, {0x10, 0x1C, 0x54}};
    double place = 2 * fmin(fmax(depth, 0), 1);
    int from = place >= 1;
    sp_colour colour = 0;
    for (int c = 0; c < 3; c++)
        colour = colour << 8 |
                 (sp_colour)lround(stops[from][c] + (place - from) * (stops[from + 1][c] - stops[from][c]));
    return colour;
}

/* 1, 2 or 5 times a power of ten, and at least 1, that cuts the span into at most so many steps. */
static double round_step(double span, double most_steps)
{
    double least = fmax(span / most_steps, 1), power = pow(10, floor(log10(least)));
    return power * (least <= power ? 1 : least <= 2 * power ? 2 : least <= 5 * power ? 5 : 10);
}

/* Labels round numbers from `first` to `last`, of which each takes up `thickness` of the axis. */
static void draw_axis(sp_canvas *canvas, sp_box box, int side, int64_t first, int64_t last, int thickness)
{
    double span = fmax((double)(last - first + thickness), 1);
    int64_t step = (int64_t)round_step(span, fmax((side ? box.width : box.height) / 80, 2));
    for (int64_t number = first; number <= last; number = (number / step + 1) * step) {
        char label[24];
        snprintf(label, sizeof label, "%lld", (long long)number);
        sp_draw_tick(canvas, box, side, ((double)(number - first) + thickness / 2.0) / span, label);
    }
}

/* The powers of ten that lie between a full cell and the sparsest one in any panel. */
static int decades_of_density(const sp_figure *figure)
{
    double least = 1;
    for (const sp_panel *panel = figure->panel; panel < figure->panel + figure->count; panel++)
        for (int down = 0; down < panel->sketch.cells[0]; down++)
            for (int across = 0; across < panel->sketch.cells[1]; across++)
                if (*sp_sketch_at(&panel->sketch, down, across) > 0)
                    least = fmin(least, sp_sketch_density(&panel->sketch, down, across));
    return (int)ceil(-log10(least));
}

static void draw_sketch(sp_canvas *canvas, sp_box box, const sp_sketch *sketch, int base, int decades)
{
    double longer = SP_MAX(sketch->cells[0], sketch->cells[1]);
    box.height = fmax(round(SIDE * sketch->cells[0] / longer), SIDE / 4.0);
    box.width = fmax(round(SIDE * sketch->cells[1] / longer), SIDE / 4.0);
    box.x += floor((SIDE - box.width) / 2);
    sp_draw_frame(canvas, box);
    double height = box.height / sketch->cells[0], width = box.width / sketch->cells[1];
    for (int down = 0; down < sketch->cells[0]; down++)
        for (int across = 0; across < sketch->cells[1]; across++) {
            if (*sp_sketch_at(sketch, down, across) == 0)
                continue;
            /* Whole pixels leave no seams. */
            double x = round(across * width), y = round(down * height);
            sp_box cell = {box.x + x, box.y + y, round((across + 1) * width) - x,
                           round((down + 1) * height) - y};
            sp_canvas_fill(canvas, cell,
                           shade(1 + log10(sp_sketch_density(sketch, down, across)) / SP_MAX(decades, 1)));
        }
    for (int side = 0; side < 2; side++)
        draw_axis(canvas, box, side, base, (int64_t)sketch->size[side] - 1 + base, 1);
}

static void draw_legend(sp_canvas *canvas, int decades)
{
    sp_box bar = {LEFT + SIDE - LEGEND_WIDTH, TOP + SIDE + 50, LEGEND_WIDTH, LEGEND_HEIGHT};
    for (int x = 0; x < LEGEND_WIDTH; x++)
        sp_canvas_fill(canvas, (sp_box){bar.x + x, bar.y, 1, bar.height}, shade((x + 0.5) / LEGEND_WIDTH));
    sp_canvas_text(canvas, (sp_point){bar.x - 12, bar.y + 11}, (sp_font){13, SP_FAINT_INK, 1, 0},
                   "share of positions filled");
    for (int decade = 0; decade <= decades; decade += (int)round_step(decades, 4)) {
        char label[16];
        snprintf(label, sizeof label, decade ? "1e-%d" : "1", decade);
        sp_draw_tick(canvas, bar, 1, 1 - (double)decade / decades, label);
    }
}

/* An exact solution has a residual of 0, which no logarithmic axis shows. */
static double exponent_of(double residual)
{
    return log10(fmin(fmax(residual, DBL_EPSILON / 100), DBL_MAX));
}

static void draw_history(sp_canvas *canvas, sp_box box, const sp_history *history)
{
    double top = 0, bottom = -1;
    for (int k = 0; k < history->count; k++) {
        top = fmax(top, ceil(exponent_of(history->point[k].residual)));
        bottom = fmin(bottom, floor(exponent_of(history->point[k].residual)));
    }
    sp_draw_frame(canvas, box);
    int step = (int)round_step(top - bottom, 12);
    for (int exponent = (int)top / step * step; exponent >= bottom; exponent -= step) {
        char label[16];
        double along = (top - exponent) / (top - bottom);
        snprintf(label, sizeof label, exponent ? "1e%d" : "1", exponent);
        sp_draw_grid_line(canvas, box, 0, along, label);
    }
    int last = SP_MAX(history->count ? history->point[history->count - 1].iteration : 0, 1);
    draw_axis(canvas, box, 1, 0, last, 0);
    sp_draw_axis_title(canvas, box, "iteration");
    sp_point curve[SP_HISTORY_POINTS];
    for (int k = 0; k < history->count; k++)
        curve[k] =
            (sp_point){box.x + box.width * history->point[k].iteration / last,
                       box.y + box.height * (top - exponent_of(history->point[k].residual)) / (top - bottom)};
    sp_canvas_line(canvas, curve, history->count, (sp_pen){2, CURVE, 0});
}

sp_status sp_figure_write(const sp_figure *figure, sp_output *output, sp_error *error)
{
    int pitch = LEFT + SIDE + RIGHT, width = figure->count * pitch, decades = decades_of_density(figure);
    sp_canvas *canvas = sp_canvas_create(width, TOP + SIDE + BOTTOM);
    if (!canvas)
        return SP_NOMEM;
    sp_canvas_text(canvas, (sp_point){LEFT, 34}, (sp_font){22, SP_INK, 0, width - LEFT - RIGHT},
                   figure->title);
    for (int k = 0; k < figure->count; k++) {
        const sp_panel *panel = &figure->panel[k];
        sp_box box = {k * pitch + LEFT, TOP, SIDE, SIDE};
        double middle = box.x + box.width / 2;
        sp_canvas_text(canvas, (sp_point){middle, TOP - 34}, (sp_font){17, SP_INK, 0.5, SIDE}, panel->title);
        sp_canvas_text(canvas, (sp_point){middle, TOP - 14}, (sp_font){13, SP_FAINT_INK, 0.5, SIDE},
                       panel->caption);
        if (panel->history)
            draw_history(canvas, box, panel->history);
        else
            draw_sketch(canvas, box, &panel->sketch, figure->base, decades);
    }
    if (decades > 0)
        draw_legend(canvas, decades);
    sp_status status = sp_canvas_write(canvas, output, error);
    sp_canvas_free(canvas);
    return status;
}
