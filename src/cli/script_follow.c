#include "cli/script_follow.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "base/io.h"
#include "binary/binary.h"
#include "binary/code.h"
#include "cli/exit.h"
#include "perfdata/input.h"

#define SHORTEST_PAUSE (500 * NSEC_PER_MSEC)
// Each turn reads all that has arrived, so the pauses grow with the turns.
#define PAUSE_PER_TURN 8

struct follower {
	struct script_options *options;
	struct reader_flags *flags;
	struct follow_progress *progress;
	pid_t child;
	uint64_t turn_began, next_turn;
};

// No record after the end of a round is older than one before the end of the round before.
static struct stream_mark find_settled(const struct recording *recording)
{
	struct stream_mark mark = { 0 };
	uint64_t latest = 0, latest_of_round = 0;

	FOR_EACH_RECORD(record, recording->data, recording->size) {
		uint64_t time = recording_time_of(recording, record);

		if (record->type == RECORD_FINISHED_ROUND) {
			mark.offset = (size_t)((const uint8_t *)record - recording->data);
			mark.time = latest_of_round;
			latest_of_round = latest;
		} else if (time != UINT64_MAX) {
			latest = MAX(latest, time);
		}
	}
	return mark;
}

// Our recorder sends its names last, and a JIT may write its map when it exits. Finds code that
// cannot be named rightly before then, or NULL.
static const struct profile_dso *find_awaited_names(const struct profile *profile)
{
	const struct recording *recording = profile->recording;
	bool foreign = g_strcmp0(features_string(&recording->features, FEATURE_HOSTNAME),
				 g_get_host_name());

	for (size_t i = 0; i < profile->functions.count; i++) {
		const struct profile_function *function = &profile->functions.items[i];
		const struct profile_dso *dso = &profile->dsos.items[function->dso];

		if (!dso->binary || binary_kind(dso->binary) == BINARY_OTHER)
			continue;
		bool missing = function->naming == NAMED_BY_ADDRESS && !binary_machine(dso->binary);

		if (binary_kind(dso->binary) == BINARY_JIT ||
		    (recording->notes.present && (foreign || missing)))
			return dso;
	}
	return NULL;
}

static struct error *print_settled(struct follower *follower, struct reader *reader)
{
	struct follow_progress *progress = follower->progress;
	struct script_options *options = follower->options;
	struct stream_mark settled = find_settled(reader->recording);
	uint64_t unformatted = 0;

	// A file's description comes last, and joining callchains moves the records.
	progress->holding = !reader->recording->storage.pipe || reader->recording->chains_joined;
	if (progress->holding || settled.offset == progress->printed.offset)
		return NULL;
	script_prepare(options, reader->recording, &follower->flags->profile);
	struct error *err = field_choice_check(&options->fields, reader->recording);

	if (err || (err = reader_load(reader, follower->flags)))
		return err;
	const struct profile_dso *awaited = find_awaited_names(reader->profile);

	if (awaited) {
		cli_notice("the rest is printed when the pipe ends, to wait for the names of %s",
			   awaited->name);
		progress->holding = true;
		return NULL;
	}
	options->printed = progress->printed;
	options->settled = &settled;
	script_narrow(options, reader->profile);
	err = script_print(STDOUT_FILENO, reader->view, reader->binaries, options, &unformatted);
	progress->printed = settled;
	progress->unformatted += unformatted;
	return err;
}

static _Noreturn void take_turn(struct follower *follower, int spool)
{
	struct reader reader = { 0 };

	(void)signal(SIGINT, SIG_IGN); // Stopping halfway would leave lines to be printed twice.
	follower->flags->without_progress = true;
	// What is wrong with the recording is for the parent to say, once all of it is there.
	if (recording_open_fd(spool, "-", &reader.recording))
		_exit(0);
	struct error *err = print_settled(follower, &reader);

	follower->progress->stopped = err;
	follower->progress->status = cli_exit(err);
	_exit(0);
}

static struct error *end_turn(struct follower *follower, int wait_flags)
{
	int status = 0;

	if (follower->child <= 0 ||
	    !TEMP_FAILURE_RETRY(waitpid(follower->child, &status, wait_flags)))
		return NULL;
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	follower->child = 0;
	follower->next_turn =
		now + MAX(SHORTEST_PAUSE, (now - follower->turn_began) * PAUSE_PER_TURN);
	if (status)
		return error_advise(error_new("the process that printed it has died"),
				    "record to a file, and print that");
	return follower->progress->stopped ? error_os(EPIPE, "printing has stopped") : NULL;
}

static struct error *watch_spool(void *context, FILE *spool)
{
	struct follower *follower = context;
	struct error *err = end_turn(follower, WNOHANG);
	uint64_t now = clock_ns(CLOCK_MONOTONIC);

	if (err || follower->child || follower->progress->holding || now < follower->next_turn ||
	    fflush(spool))
		return err;
	follower->turn_began = now;
	follower->child = fork(); // After a failure, all is left for the end.
	if (!follower->child)
		take_turn(follower, fileno(spool));
	return NULL;
}

struct error *script_follow(struct reader *reader, struct reader_flags *flags,
			    struct script_options *options, struct follow_progress *ret)
{
	struct follower follower = { options, flags,
				     mmap(NULL, sizeof(*ret), PROT_READ | PROT_WRITE,
					  MAP_SHARED | MAP_ANONYMOUS, -1, 0),
				     .next_turn = clock_ns(CLOCK_MONOTONIC) + SHORTEST_PAUSE };
	g_autoptr(GBytes) input = NULL;

	*ret = (struct follow_progress){ 0 };
	if (follower.progress == MAP_FAILED)
		return error_os(errno, "cannot read standard input");
	struct error *err = input_load_stream(STDIN_FILENO, watch_spool, &follower, &input);
	struct error *last = end_turn(&follower, 0);

	if (err)
		error_free(TAKE(last));
	*ret = *follower.progress;
	munmap(follower.progress, sizeof(*ret));
	options->printed = ret->printed;
	if (err || last)
		return error_wrap(err ?: last, "cannot read standard input");
	err = recording_open_bytes(input, "-", &reader->recording);
	if (!err)
		reader_warn_of_damage(reader);
	return err;
}
