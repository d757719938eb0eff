#include "host/process/workload.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/io.h"

struct workload {
	char *name;
	pid_t pid;
	int pidfd;
	int channel; // Carries "ready", "go" and exec's errno; a good exec closes it.
	uint64_t start_ns;
	bool reaped;
	struct workload_result result;
};

static _Noreturn void exec_when_told(const struct workload_options *options, int channel)
{
	char go;

	if (options->output_fd) {
		dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
		dup2(options->output_fd, STDOUT_FILENO);
		dup2(options->output_fd, STDERR_FILENO);
	}
	send(channel, "", 1, MSG_NOSIGNAL);
	if (TEMP_FAILURE_RETRY(read(channel, &go, 1)) != 1)
		_exit(EXIT_CANNOT_RUN);
	if (options->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (options->signal_mask)
		sigprocmask(SIG_SETMASK, options->signal_mask, NULL);
	execvpe(options->argv[0], options->argv, options->environment ?: environ);

	int cause = errno;
	send(channel, &cause, sizeof(cause), MSG_NOSIGNAL);
	_exit(cause == ENOENT || cause == ENOTDIR ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

struct error *workload_prepare(const struct workload_options *options, struct workload **ret)
{
	int ends[2];

	// Our caller may have left SIGCHLD ignored, and the kernel would then discard the status.
	signal(SIGCHLD, SIG_DFL);
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return error_os(errno, "prepare to run %s", options->argv[0]);

	pid_t pid = fork();
	int cause = errno;
	if (pid == 0) {
		close(ends[0]);
		exec_when_told(options, ends[1]);
	}
	close(ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return error_os(cause, "start a process for %s", options->argv[0]);
	}

	struct workload *workload = g_new(struct workload, 1);
	*workload = (struct workload){ .name = g_strdup(options->argv[0]),
				       .pid = pid,
				       .channel = ends[0] };
	workload->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (workload->pidfd < 0) {
		struct error *err = error_os(errno, "watch the process for %s", workload->name);
		workload_destroy(workload);
		return err->errnum == ENOSYS ?
			       error_advise(
				       err,
				       "running a command needs Linux 5.3 or later, for pidfd_open") :
			       err;
	}
	// What it does before it waits, fork handlers included, is over before any event is opened.
	TEMP_FAILURE_RETRY(recv(workload->channel, &(char){ 0 }, 1, 0));
	*ret = workload;
	return NULL;
}

void workload_destroy(struct workload *workload)
{
	if (!workload)
		return;
	workload_signal(workload, SIGKILL);
	workload_wait(workload);
	close(workload->channel);
	if (workload->pidfd >= 0)
		close(workload->pidfd);
	g_free(workload->name);
	g_free(workload);
}

pid_t workload_pid(const struct workload *workload)
{
	return workload->pid;
}

int workload_fd(const struct workload *workload)
{
	return workload->pidfd;
}

struct error *workload_start(struct workload *workload)
{
	int cause;

	workload->start_ns = clock_ns(CLOCK_MONOTONIC);
	if (send(workload->channel, "", 1, MSG_NOSIGNAL) != 1)
		return error_os(errno, "start %s", workload->name);
	if (TEMP_FAILURE_RETRY(read(workload->channel, &cause, sizeof(cause))) != sizeof(cause))
		return NULL;

	struct error *err = error_os(cause, "run %s", workload->name);
	g_autofree char *found = g_find_program_in_path(workload->name);

	if (cause == ENOENT && found)
		return error_advise(
			err,
			"%s is there, but not the interpreter that it names; see its #! "
			"line and that line's ending, or `readelf -l` for a binary",
			found);
	if (cause == ENOENT)
		return error_advise(
			err, "check the name; a program outside PATH needs its path, as in ./app");
	return err;
}

void workload_signal(struct workload *workload, int signal)
{
	if (!workload->reaped)
		kill(workload->pid, signal);
}

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NSEC_PER_SEC + (uint64_t)time.tv_usec * NSEC_PER_USEC;
}

struct workload_result workload_wait(struct workload *workload)
{
	if (workload->reaped)
		return workload->result;

	struct rusage usage = { 0 };
	int status = EXIT_CANNOT_RUN << 8; // As wait4() gives it.
	TEMP_FAILURE_RETRY(wait4(workload->pid, &status, 0, &usage));
	workload->reaped = true;
	workload->result = (struct workload_result){
		.exit_code = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
		.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
		.wall_ns = clock_ns(CLOCK_MONOTONIC) - workload->start_ns,
		.user_ns = timeval_ns(usage.ru_utime),
		.system_ns = timeval_ns(usage.ru_stime),
	};
	return workload->result;
}
