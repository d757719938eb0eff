#include <unistd.h>

#include "binary/running_kernel.h"
#include "cli/commands.h"
#include "cli/exit.h"
#include "cli/reader.h"
#include "present/records/build_ids.h"

struct buildid_flags {
	bool with_hits, kernel;
};

static const struct flag own_flags[] = {
	{ "with-hits", 'H', FLAG_BOOL, offsetof(struct buildid_flags, with_hits), NULL,
	  "Only the binaries that have samples" },
	{ "kernel", 'k', FLAG_BOOL, offsetof(struct buildid_flags, kernel), NULL,
	  "The running kernel's build id instead" },
	{ 0 },
};

static struct error *print_kernel(struct out *out)
{
	struct binary_id id = running_kernel_build_id();
	struct binary_id_text text = binary_id_format(&id);

	if (!id.size)
		return error_new(
			"the running kernel does not show its build id in /sys/kernel/notes");
	out_printf(out, "%s\n", text.hex);
	return NULL;
}

static struct error *print_recording(struct out *out, struct reader_flags *common, bool with_hits)
{
	AUTO(reader_close) struct reader reader = { 0 };
	common->keeps_records = true;
	struct error *err = reader_open(&reader, common, common->input);

	if (err || (with_hits && (err = reader_load(&reader, common))))
		return err;
	if (!build_ids_print(out, reader.stream, reader.view))
		cli_notice("the recording holds no build ids%s",
			   with_hits ? " of binaries with samples" : "");
	return NULL;
}

int command_buildid_list(struct host *host, int argc, char **argv)
{
	AUTO(reader_flags_clear) struct reader_flags common = READER_FLAGS;
	AUTO(out_discard) struct out out = OUT_DESCRIPTOR(STDOUT_FILENO);
	struct buildid_flags flags = { 0 };
	const struct flag_group groups[] = {
		{ "Input", reader_input_flags, &common },
		{ "Selection", own_flags, &flags },
		{ 0 },
	};
	const struct command_line line = {
		.name = "buildid-list",
		.usage = "[FLAGS]",
		.description =
			"Lists the build ids of the binaries in a recording, to find their debug files.\n",
		.examples =
			"  cleanperf buildid-list --with-hits\n  cleanperf buildid-list --kernel\n",
		.groups = groups,
		.absent = "-m --kernel-maps -v --verbose",
	};
	struct error *err = flags_parse(&line, argc, argv, NULL);

	if (!err)
		err = flags.kernel ? print_kernel(&out) :
				     print_recording(&out, &common, flags.with_hits);
	return cli_exit(err ? err : out_flush(&out));
}
