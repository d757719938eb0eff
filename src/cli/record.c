#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/record/settings.h"

static const char description[] =
	"Samples a command with its threads and children, running processes, or whole\n"
	"CPUs, into a perf.data file that holds the names of what was sampled. Beside\n"
	"-p, -t, -u, -C, -G or -a, a command only sets how long the run lasts. Without\n"
	"a command or a target, all CPUs are sampled until Ctrl-C.\n"
	"\n"
	"Exits with the command's status, 125 if recording failed, or 126 or 127 if the\n"
	"command cannot run or is not found.\n";

static const char examples[] =
	"  cleanperf record -g -- ./app                whole stacks of a command\n"
	"  cleanperf record -F 99 -g -p 1234 sleep 30  a running process, for 30 s\n"
	"  cleanperf record -ag --exclude-idle sleep 5 the whole machine at work\n"
	"  cleanperf record -e page-faults -c 1 ./app  every page fault\n"
	"  cleanperf record -a --read memory-bandwidth ./app\n"
	"  cleanperf record -ag --keep-last 30         the last 30 s, on each SIGUSR2\n"
	"  cleanperf record --explain -e cycles:pp -b  what would be opened, and why\n";

int command_record(struct host *host, int argc, char **argv)
{
	AUTO(record_settings_clear) struct record_settings settings = record_settings_default();
	const struct flag_group groups[] = { RECORD_SAMPLING_GROUPS(&settings),
					     RECORD_RULE_GROUP(&settings),
					     RECORD_FILE_GROUP(&settings),
					     { "Flight recorder", record_flight_flags, &settings },
					     { 0 } };
	const struct command_line line = { .name = "record",
					   .usage = "[FLAGS] [--] [COMMAND [ARG...]]",
					   .description = description,
					   .examples = examples,
					   .groups = groups,
					   .absent = record_absent_flags,
					   .operands = OPERANDS_END_FLAGS };
	char **command = NULL;
	struct error *err = flags_parse(&line, argc, argv, &command) ?:
				    record_settings_complete(&settings, argv, command);

	return err ? cli_fail(err, EXIT_OWN_FAILURE) : record_run(host, &settings, NULL);
}
