// cleanperf with a simulated PMU in the kernel's place. SYSFS_PATH names the machine.
#include "cli/commands.h"
#include "cli/exit.h"
#include "fake.h"

int main(int argc, char **argv)
{
	AUTO(machine_destroyp) struct machine *machine = NULL;
	struct error *error = machine_describe(&machine);

	if (error)
		return cli_exit(error);
	AUTO(host_destroyp) struct host *host = fake_host_create(machine);

	return cleanperf_main(host, argc, argv);
}
