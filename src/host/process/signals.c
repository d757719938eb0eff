#include "host/process/signals.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/macros.h"

#define SAYING(number) [number] = "cleanperf: ended by " #number "\n"

void signals_die(int number)
{
	// Constants, as a handler cannot format.
	static const char *const messages[NSIG] = {
		SAYING(SIGHUP),
		SAYING(SIGQUIT),
		SAYING(SIGILL),
		SAYING(SIGTRAP),
		SAYING(SIGABRT),
		SAYING(SIGFPE),
		SAYING(SIGUSR1),
		SAYING(SIGSEGV),
		SAYING(SIGUSR2),
		SAYING(SIGALRM),
		SAYING(SIGTERM),
		SAYING(SIGXCPU),
		SAYING(SIGVTALRM),
		SAYING(SIGPROF),
		SAYING(SIGIO),
		SAYING(SIGPWR),
		SAYING(SIGSYS),
		[SIGBUS] =
			"cleanperf: an input was cut short, or its disk failed, while it was being read\n"
			"  read it again once nothing writes to it\n",
	};
	const char *message = messages[number] ?: "cleanperf: ended by a signal\n";

	(void)!write(STDERR_FILENO, message, strlen(message));
	if (number == SIGBUS)
		_exit(EXIT_FAILURE);
	(void)signal(number, SIG_DFL);
	(void)raise(number);
}

static void do_nothing(int number)
{
}

static bool has_action(int number, void (*action)(int))
{
	struct sigaction now;

	return !sigaction(number, NULL, &now) && now.sa_handler == action;
}

void signals_set_handlers(void)
{
	static const int left_alone[] = { SIGINT,  SIGCHLD, SIGCONT, SIGTSTP,
					  SIGTTIN, SIGTTOU, SIGURG,  SIGWINCH };
	sigset_t fatal;

	sigfillset(&fatal);
	for (size_t i = 0; i < ARRAY_LEN(left_alone); i++)
		sigdelset(&fatal, left_alone[i]);
	for (int number = 1; number < NSIG; number++) {
		// Unlike SIG_IGN, a handler is not passed on to the workload.
		bool fails_write = number == SIGPIPE || number == SIGXFSZ;
		struct sigaction action = { .sa_handler = fails_write ? do_nothing : signals_die,
					    .sa_flags = SA_RESTART };

		if (sigismember(&fatal, number) == 1 &&
		    (number == SIGBUS || has_action(number, SIG_DFL)))
			sigaction(number, &action, NULL);
	}
}

static void add_user_signals(sigset_t *set)
{
	sigaddset(set, SIGUSR1);
	sigaddset(set, SIGUSR2);
}

struct error *signals_init(struct signals *signals, int extra)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGQUIT);
	// A blocked signal is queued even if ignored, which would defeat nohup.
	if (!has_action(SIGHUP, SIG_IGN))
		sigaddset(&set, SIGHUP);
	if (extra)
		sigaddset(&set, extra);
	signals->fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (signals->fd < 0)
		return error_os(errno, "watch for signals");
	add_user_signals(&set);
	pthread_sigmask(SIG_BLOCK, &set, &signals->previous);
	return NULL;
}

void signals_deinit(struct signals *signals)
{
	struct signal_event event;
	sigset_t set;

	while (signals_take(signals, &event))
		continue;
	sigemptyset(&set);
	add_user_signals(&set);
	while (sigtimedwait(&set, NULL, &(struct timespec){ 0 }) > 0)
		continue;
	close(signals->fd);
	pthread_sigmask(SIG_SETMASK, &signals->previous, NULL);
}

bool signals_take(struct signals *signals, struct signal_event *ret)
{
	struct signalfd_siginfo info;

	if (read(signals->fd, &info, sizeof(info)) != sizeof(info))
		return false;
	*ret = (struct signal_event){ .number = (int)info.ssi_signo,
				      .from_terminal = info.ssi_code == SI_KERNEL };
	return true;
}
