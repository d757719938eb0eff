#include <errno.h>

#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/flags.h"
#include "present/plan/machine_report.h"

static const struct flag doctor_flags[] = {
	{ "json", .help = "Print JSON" },
	{ 0 },
};

int command_doctor(struct host *host, int argc, char **argv)
{
	bool json = false;
	const struct command_line line = {
		.name = "doctor",
		.usage = "[--json]",
		.description =
			"Shows what this machine and user can measure, and how to unlock the rest. It\n"
			"opens each kind of event and closes it again, and changes nothing.\n",
		.examples = "  cleanperf doctor\n"
			    "  sudo cleanperf doctor\n",
		.groups = (const struct flag_group[]){ { "Flags", doctor_flags, &json }, { 0 } },
	};
	AUTO(machine_destroyp) struct machine *machine = NULL;
	struct error *error = flags_parse(&line, argc, argv, NULL);
	if (error || (error = machine_describe(&machine)))
		return cli_exit(error);
	AUTO(diagnoses_clear)
	diagnosis_list findings = diagnose(machine, machine->is_foreign ? NULL : host);
	(json ? findings_print_json : findings_print_text)(machine, &findings, stdout);
	return cli_exit(fflush(stdout) != 0 ? error_os(errno, "write the findings") : NULL);
}
