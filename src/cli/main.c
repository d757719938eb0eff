#include "cli/commands.h"

int main(int argc, char **argv)
{
	AUTO(host_destroyp) struct host *host = host_create();

	return cleanperf_main(host, argc, argv);
}
