#include "onnx/probes.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { STEP_LIMIT = 1000000, DIP_PROBES = 60 };

/* The grid is fine where activations bend. */
static double next_size(double size) {
    if (size == 0)
        return DBL_MIN;
    if (size >= 1e-7 && size < 1e3)
        return size * 1.1;
    return size * (size > 1e-12 && size < 1e30 ? 10 : 1e5);
}

/* An evaluation, and the argument that it was asked for. */
typedef struct {
    double place;
    evaluation e;
} point;

static bool probe(probing *p, point *to, double place) {
    to->place = place;
    evaluate(&to->e, p->formula, place);
    p->steps += to->e.steps;
    if (p->steps <= STEP_LIMIT && p->passes(p->context, &to->e))
        return true;
    p->failed_at = place;
    return false;
}

static int sign_of(double number) {
    return (number > 0) - (number < 0);
}

static bool decide_alike(const evaluation *a, const evaluation *b) {
    for (size_t k = 0; k < a->margin_count; k++)
        if (sign_of(a->margins[k]) != sign_of(b->margins[k]))
            return false;
    return true;
}

/* With as many numbers on either side. The two do not have opposite signs. */
static double halfway(double a, double b) {
    double sizes[2] = {fabs(a), fabs(b)}, size;
    uint64_t bits[2];
    memcpy(bits, sizes, sizeof bits);
    uint64_t middle = (bits[0] + bits[1]) / 2;
    memcpy(&size, &middle, sizeof size);
    return copysign(size, a + b);
}

// NOLINTNEXTLINE(misc-no-recursion): once for each bit of a double
static bool passes_between(probing *p, const point *a, const point *b) {
    double place = halfway(a->place, b->place);
    /* The library takes a denormal number for 0. */
    bool neighbours = place == a->place || place == b->place || !isnormal(place);
    if (neighbours || decide_alike(&a->e, &b->e))
        return true;
    point middle;
    return probe(p, &middle, place) && passes_between(p, a, &middle) &&
           passes_between(p, &middle, b);
}

/* Where margin k is nearer to 0 at the middle point than at the others, it may cross 0 and return,
 * as under a clamp that only cuts the top off a sine. */
static bool passes_in_dip(probing *p, const point *three[3], size_t k) {
    double sign = sign_of(three[1]->e.margins[k]), least = fabs(three[1]->e.margins[k]);
    if (!(least < sign * three[0]->e.margins[k] && least < sign * three[2]->e.margins[k]))
        return true;
    double ends[2] = {three[0]->place, three[2]->place}, best = three[1]->place;
    for (int i = 0; i < DIP_PROBES; i++) {
        bool wider = fabs(ends[1] - best) > fabs(ends[0] - best);
        point trial;
        if (!probe(p, &trial, halfway(best, ends[wider])))
            return false;
        if (sign * trial.e.margins[k] < least) {
            least = sign * trial.e.margins[k];
            ends[!wider] = best;
            best = trial.place;
        } else {
            ends[wider] = trial.place;
        }
    }
    return true;
}

/* From 0 outwards. */
static bool passes_up_to(probing *p, double end) {
    point recent[3];
    if (!probe(p, &recent[0], 0))
        return false;
    for (size_t i = 1; recent[(i - 1) % 3].place != end; i++) {
        point *now = &recent[i % 3];
        const point *three[3] = {&recent[(i + 1) % 3], &recent[(i - 1) % 3], now};
        double size = fmin(next_size(fabs(three[1]->place)), fabs(end));
        if (!probe(p, now, copysign(size, end)) || !passes_between(p, three[1], now))
            return false;
        for (size_t k = 0; i > 1 && k < now->e.margin_count; k++)
            if (!passes_in_dip(p, three, k))
                return false;
    }
    return true;
}

bool passes_everywhere(probing *p) {
    double largest = p->formula.result->in_double ? DBL_MAX : FLT_MAX;
    return passes_up_to(p, -largest) && passes_up_to(p, largest);
}
