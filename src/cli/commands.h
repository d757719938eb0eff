// Each command takes its own name as argv[0] and returns the exit status.
#pragma once

#include "host/host.h"

// Runs a whole command line on this host. Tests pass a fake one.
int cleanperf_main(struct host *host, int argc, char **argv);

int command_profile(struct host *host, int argc, char **argv);
int command_record(struct host *host, int argc, char **argv);
int command_report(struct host *host, int argc, char **argv);
int command_script(struct host *host, int argc, char **argv);
int command_stat(struct host *host, int argc, char **argv);
int command_top(struct host *host, int argc, char **argv);
int command_agent(struct host *host, int argc, char **argv);
int command_annotate(struct host *host, int argc, char **argv);
int command_compare(struct host *host, int argc, char **argv);
int command_diff(struct host *host, int argc, char **argv);
int command_export(struct host *host, int argc, char **argv);
int command_scrub(struct host *host, int argc, char **argv);
int command_list(struct host *host, int argc, char **argv);
int command_doctor(struct host *host, int argc, char **argv);
int command_evlist(struct host *host, int argc, char **argv);
int command_buildid_list(struct host *host, int argc, char **argv);
