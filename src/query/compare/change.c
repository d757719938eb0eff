// Three things move an amount although the program is the same: which instants were sampled, what
// varies from run to run, and what drifts from one set of runs to the next. The first follows from
// the counts and the second from repeats. No recording shows the third, so it is assumed, and the
// assumption fades as the sides take turns. For ambient samples it is all of their amount.
#include "query/compare/change.h"

#include <math.h>

// Student's factor for two repeats allows for a scatter of any size, and would make them far less
// telling than a single recording. This many degrees of freedom stand for knowing that it has
// bounds.
#define LENT_FREEDOM 2

void tally_add(struct sample_tally tallies[SIDES], enum side side, struct amount part,
	       struct sampled whole)
{
	struct sample_tally *tally = &tallies[side];
	double period = (double)part.period * whole.scale;

	tally->latest = period;
	if (!part.samples || !whole.all.period)
		return;
	tally->products += period * tallies[BEFORE].latest;
	tally->samples += part.samples;
	tally->period += period;
	tally->squares += period * period;
	// Binomial: the periods add up to the whole exactly, and only their split is by chance.
	tally->sampling += period * period / (double)part.samples *
			   fmax(1 - (double)part.period / (double)whole.all.period, 0);
}

// The variance of one side's mean.
struct variance {
	double given;	 // Needs no repeats.
	double measured; // What the repeats show beyond that.
};

// A machine that slows down slows all code, so the rest of the program shows how much it can have.
static double speed_drift_of(const struct sample_tally tallies[SIDES], const struct noise *noise)
{
	double means[SIDES], chance = 0;

	for (int side = 0; side < SIDES; side++) {
		double samples =
			(double)noise->wholes[side].samples - (double)tallies[side].samples;

		means[side] = (noise->wholes[side].period - tallies[side].period) /
			      (double)noise->recordings[side];
		if (samples <= 0 || means[side] <= 0)
			return noise->speed_drift;
		chance += 1 / samples;
	}
	return fmin(noise->speed_drift,
		    (fabs(log(means[AFTER] / means[BEFORE])) + sqrt(chance)) / 2);
}

static struct variance variance_of(const struct sample_tally *tally, const struct noise *noise,
				   double count, double speed_drift)
{
	double mean = tally->period / count, blocks = (double)MAX(noise->turns.blocks, 1);
	double sampling = tally->sampling / count + noise->resolution * noise->resolution;
	double drift = hypot(hypot(noise->drift, speed_drift) * mean, tally->ambient / count);
	double scatter = count > 1 ? (tally->squares - count * mean * mean) / (count - 1) : 0;

	return (struct variance){
		.given = sampling / count + pow(drift / blocks, 2),
		.measured = fmax(scatter - sampling, 0) / count,
	};
}

// What the two runs of a pair have in common is no doubt about their difference.
static double paired_margin(const struct sample_tally tallies[SIDES], double count,
			    const struct variance variances[SIDES], double risk)
{
	double covariance =
		(tallies[AFTER].products - tallies[BEFORE].period * tallies[AFTER].period / count) /
		(count - 1);
	double measured =
		variances[BEFORE].measured + variances[AFTER].measured - 2 * covariance / count;

	return hypot(student_factor_at(count - 1, risk) * sqrt(fmax(measured, 0)),
		     student_factor_at(INFINITY, risk) *
			     sqrt(variances[BEFORE].given + variances[AFTER].given));
}

struct change change_between(const struct sample_tally tallies[SIDES], const struct noise *noise,
			     double share)
{
	struct change change = { 0 };
	struct variance variances[SIDES];
	double sum = 0, doubt = 0, freedom, speed_drift = speed_drift_of(tallies, noise);

	for (int side = 0; side < SIDES; side++) {
		double count = (double)noise->recordings[side];

		variances[side] = variance_of(&tallies[side], noise, count, speed_drift);
		change.means[side] = tallies[side].period / count;
		sum += variances[side].given + variances[side].measured;
		doubt += pow(variances[side].measured, 2) / (count - 1 + LENT_FREEDOM);
	}
	// Welch and Satterthwaite: only the measured parts are themselves uncertain.
	freedom = doubt > 0 ? sum * sum / doubt : INFINITY;
	double risk = FALSE_ALARM_RISK * share,
	       margin = student_factor_at(freedom, risk) * sqrt(sum);

	// Pairing costs half of the freedom, and is a second chance to err.
	if (noise->turns.paired)
		margin = fmin(margin, paired_margin(tallies, (double)noise->recordings[BEFORE],
						    variances, risk / 10));
	change.difference = difference_of(change.means[AFTER] - change.means[BEFORE], margin);
	return change;
}
