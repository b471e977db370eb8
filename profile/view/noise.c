// A change is judged by Student's t-test on the runs of the two sides. A few runs can agree closely by luck,
// so a side's variance is never taken as less than sampling alone would cause, which is that of a Poisson
// count. With one run on each side, that is all there is to go by.
#include "profile/view/noise.h"

#include "base/clock.h"
#include "profile/model/facts.h"
#include "profile/model/runs.h"

#include <stdlib.h>

// The quantiles of Student's t for two-sided intervals. A number of degrees of freedom between two rows takes
// the lower row, which errs towards more noise.
static const struct {
    size_t degrees;
    double quantile[2]; // by enum confidence
} STUDENT[] = {
    {1, {12.706, 63.657}}, {2, {4.303, 9.925}},        {3, {3.182, 5.841}},  {4, {2.776, 4.604}},
    {5, {2.571, 4.032}},   {6, {2.447, 3.707}},        {7, {2.365, 3.499}},  {8, {2.306, 3.355}},
    {10, {2.228, 3.169}},  {14, {2.145, 2.977}},       {18, {2.101, 2.878}}, {28, {2.048, 2.763}},
    {58, {2.002, 2.663}},  {SIZE_MAX, {1.960, 2.576}},
};

// The normal quantiles that leave 5% for a whole list of 1, 4, 16... lines (Bonferroni's correction).
static const double FOR_A_LIST[] = {1.960, 2.498, 2.955, 3.359, 3.725, 4.061, 4.374, 4.667, 4.945};

static double student_quantile(size_t degrees, enum confidence confidence) {
    size_t row = 0;
    while (row + 1 < COUNT_OF(STUDENT) && STUDENT[row + 1].degrees <= degrees) row++;
    return STUDENT[row].quantile[confidence];
}

static size_t runs_of(const struct view *view, unsigned side) {
    return MAX(profile_run_count(view->profile, side), 1);
}

size_t spread_size(const struct view *view) {
    return sizeof(struct spread) + (runs_of(view, 0) + runs_of(view, 1)) * sizeof(double);
}

static double value_of(const struct view *view, const struct row *row) {
    double value = (double)(view->unit == UNIT_SAMPLES ? row->count : row->weight);
    if (!view->options->per_second) return value;
    int64_t duration = profile_run(view->profile, row->key.side, row->key.run)->duration;
    return value * NS_PER_SECOND / (double)MAX(duration, 1);
}

void spread_add(struct spread *spread, const struct view *view, const struct row *row) {
    double value = value_of(view, row);
    spread->by_run[(row->key.side ? runs_of(view, 0) : 0) + row->key.run] += value;
    double factor = profile_facts_variance_factor(&view->profile->facts[row->key.side], row->key.kind);
    spread->sampling[row->key.side] += value * value / (double)MAX(row->count, 1) * factor;
}

static double variance_of(const double *values, size_t count) {
    double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++) mean += values[i] / (double)count;
    for (size_t i = 0; i < count; i++) squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? squares / (double)(count - 1) : 0;
}

static double noise_between_runs(const struct spread *spread, const struct view *view,
                                 enum confidence confidence) {
    const size_t runs[2] = {runs_of(view, 0), runs_of(view, 1)};
    const double seen[2] = {variance_of(spread->by_run, runs[0]),
                            variance_of(spread->by_run + runs[0], runs[1])};
    double variance = 0;
    for (unsigned side = 0; side < 2; side++) {
        // A single run is taken to vary as those of the other side do.
        double between = seen[runs[side] > 1 ? side : !side];
        variance += MAX(between, spread->sampling[side] / (double)runs[side]) / (double)runs[side];
    }
    size_t degrees = runs[0] + runs[1] - 2;
    return student_quantile(degrees ? degrees : SIZE_MAX, confidence) * __builtin_sqrt(variance);
}

static uint64_t rounded(double value) {
    return (uint64_t)MIN(value + 0.5, 0x1p63);
}

// Among hundreds of small lines, some would pass a test that is fit for one.
uint64_t noise_of_line(const struct spread *spread, const struct view *view, size_t lines) {
    size_t row = 0;
    while (row + 1 < COUNT_OF(FOR_A_LIST) && (size_t)1 << 2 * row < lines) row++;
    double variance = 0;
    for (unsigned side = 0; side < 2; side++)
        variance += spread->sampling[side] / (double)(runs_of(view, side) * runs_of(view, side));
    double by_sampling = FOR_A_LIST[row] * __builtin_sqrt(variance);
    double between_runs = noise_between_runs(spread, view, lines > 1 ? CONFIDENCE_99 : CONFIDENCE_95);
    return rounded(MAX(by_sampling, between_runs));
}

struct total_change total_change(struct view *view, enum confidence confidence) {
    const struct profile *profile = view->profile;
    const struct view_options *options = view->options;
    struct spread *spread = calloc(1, spread_size(view));
    struct amounts sum = {{0}, {0}};
    view->failed |= !spread;
    if (!spread) return (struct total_change){0};
    for (const struct row *row = profile->rows; row && row < profile->rows + profile->row_count; row++) {
        if (!view_shows(view, row) || view_takes_as_idle(view, row)) continue;
        struct amounts amounts = amounts_of(row);
        amounts_add(&sum, &amounts);
        spread_add(spread, view, row);
    }
    // A clock's ticks fall on a method by chance, but their total follows the clock to within a tick.
    bool is_ticks = profile_kind(profile, first_kind(options->kinds))->periodic &&
                    !options->include.matches && !options->exclude.matches;
    for (unsigned side = 0; side < 2 && is_ticks && profile_has_several_runs(profile); side++)
        spread->sampling[side] *= (double)runs_of(view, side) / (double)MAX(sum.count[side], 1);
    struct total_change change = {view_value(view, &sum, 0), view_value(view, &sum, 1),
                                  rounded(noise_between_runs(spread, view, confidence))};
    free(spread);
    return change;
}

void put_noise(struct buffer *out, const struct view *view, struct total_change change) {
    bool is_within =
        change.before != change.after && !is_beyond_noise(change.before, change.after, change.noise);
    buffer_put_text(out, is_within ? ", which is within the noise of ±" : ", with a noise of ±");
    profile_put_amount(out, view->profile, view->unit, change.noise);
}
