#include "apps/plot/profile.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "apps/plot/axes.h"
#include "base/alloc.h"
#include "base/types.h"

/* Pixels. */
enum { WIDTH = 640, HEIGHT = 440, TOP = 84, BOTTOM = 72, LEGEND_WIDTH = 330, LEGEND_PITCH = 24, SAMPLE = 44 };

/* Okabe and Ito's colours, which the colour-blind can tell apart; the yellow is darkened. Further curves are
 * dashed. */
static const sp_colour COLOURS[] = {0x0072B2, 0xD55E00, 0x009E73, 0xCC79A7,
                                    0xE69F00, 0x56B4E9, 0x000000, 0x8C8420};

static int ascending_then_nan(const void *one, const void *other)
{
    double a = *(const double *)one, b = *(const double *)other;
    return isnan(a) || isnan(b) ? (isnan(a) != 0) - (isnan(b) != 0) : (a > b) - (a < b);
}

/* The logarithm of the ratio at the right edge, a little past the last step. */
static double find_span(const sp_profile *profile)
{
    double most = 1.1;
    for (int c = 0; c < profile->count; c++)
        for (int k = 0; k < profile->problems; k++)
            most = isfinite(profile->curve[c].ratio[k]) ? fmax(most, profile->curve[c].ratio[k]) : most;
    return 1.06 * log(most);
}

static void draw_grid(sp_canvas *canvas, sp_box box, double span)
{
    char label[24];
    for (int percent = 0; percent <= 100; percent += 20) {
        snprintf(label, sizeof label, "%d%%", percent);
        sp_draw_grid_line(canvas, box, 0, 1 - percent / 100.0, label);
    }
    /* Equal steps on a short axis, and powers of 2 or 10 on a long one. */
    double most = exp(span), step = most < 1.3 ? 0.05 : most < 1.8 ? 0.1 : most < 3 ? 0.25 : 0.5;
    double base = most < 600 ? 2 : pow(10, ceil(log10(most) / 8));
    for (int k = 0;; k++) {
        double ratio = most < 5 ? 1 + k * step : pow(base, k);
        if (ratio > most)
            break;
        snprintf(label, sizeof label, "%g", ratio);
        sp_draw_grid_line(canvas, box, 1, log(ratio) / span, label);
    }
}

static void draw_stroke(sp_canvas *canvas, const sp_point *points, int count, int curve)
{
    int colours = SP_COUNT(COLOURS), round = curve / colours;
    sp_canvas_line(canvas, points, count, (sp_pen){2.2, COLOURS[curve % colours], round ? 12.0 / round : 0});
}

/* Curves lie a pixel or two apart, so that one does not hide another that has the same steps. */
static void draw_curve(sp_canvas *canvas, sp_box box, double span, const sp_profile *profile, int c,
                       sp_point *points)
{
    double *ratio = profile->curve[c].ratio,
           shift = (c - (profile->count - 1) / 2.0) * fmin(2, 8.0 / profile->count);
    qsort(ratio, (size_t)profile->problems, sizeof *ratio, ascending_then_nan);
    sp_point *last = points;
    *last = (sp_point){box.x, box.y + box.height + shift};
    for (int k = 0; k < profile->problems && isfinite(ratio[k]); k++, last += 2) {
        double x = box.x + box.width * log(ratio[k]) / span;
        last[1] = (sp_point){x, last->y};
        last[2] = (sp_point){x, box.y + box.height * (1 - (k + 1.0) / profile->problems) + shift};
    }
    last[1] = (sp_point){box.x + box.width, last->y};
    sp_point *first = points;
    while (first < last && first[1].x == box.x)
        first++;
    draw_stroke(canvas, first, (int)(last + 2 - first), c);

    sp_point key = {box.x + box.width + 24, box.y + 8 + c * LEGEND_PITCH};
    draw_stroke(canvas, (sp_point[]){key, {key.x + SAMPLE, key.y}}, 2, c);
    sp_canvas_text(canvas, (sp_point){key.x + SAMPLE + 8, key.y + 5},
                   (sp_font){13, SP_INK, 0, LEGEND_WIDTH - SAMPLE - 44}, profile->curve[c].label);
}

sp_status sp_profile_write(const sp_profile *profile, sp_output *output, sp_error *error)
{
    sp_box box = {SP_LEFT_MARGIN, TOP, WIDTH, HEIGHT};
    sp_point *points = sp_alloc(2 * (int64_t)profile->problems + 2, sizeof *points);
    sp_canvas *canvas =
        points ? sp_canvas_create(SP_LEFT_MARGIN + WIDTH + LEGEND_WIDTH,
                                  TOP + SP_MAX(HEIGHT + BOTTOM, (profile->count + 1) * LEGEND_PITCH))
               : NULL;
    sp_status status = canvas ? SP_OK : SP_NOMEM;
    if (canvas) {
        char text[128];
        snprintf(text, sizeof text, "Performance profile on %d %s", profile->problems,
                 profile->problems == 1 ? "matrix" : "matrices");
        sp_canvas_text(canvas, (sp_point){box.x, 34}, (sp_font){22, SP_INK, 0, 0}, text);
        sp_canvas_text(canvas, (sp_point){box.x, TOP - 20}, (sp_font){13, SP_FAINT_INK, 0, 0},
                       "The share on which each choice came within a factor of the best. Higher is better.");
        double span = find_span(profile);
        sp_draw_frame(canvas, box);
        draw_grid(canvas, box, span);
        snprintf(text, sizeof text, "%s, as a multiple of the best choice's", profile->measure);
        sp_draw_axis_title(canvas, box, text);
        for (int c = 0; c < profile->count; c++)
            draw_curve(canvas, box, span, profile, c, points);
        status = sp_canvas_write(canvas, output, error);
    }
    sp_canvas_free(canvas);
    sp_free(points);
    return status;
}
