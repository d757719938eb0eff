#include "sample/wait.h"

#include "sample/markers.h"

// A function matches if its name holds the text. The first row counts.
static const struct {
	const char *text;
	enum wait_reason reason;
} signs[] = {
	{ "handle_mm_fault", WAIT_FAULT },
	{ "page_fault", WAIT_FAULT },
	{ "do_user_addr_fault", WAIT_FAULT },
	{ "nanosleep", WAIT_SLEEP },
	{ "sys_pause", WAIT_SLEEP },
	{ "sigsuspend", WAIT_SLEEP },
	{ "sigtimedwait", WAIT_SLEEP },
	{ "msleep", WAIT_SLEEP },
	{ "futex", WAIT_LOCK },
	{ "mutex_lock", WAIT_LOCK },
	{ "rwsem", WAIT_LOCK },
	{ "semtimedop", WAIT_LOCK },
	{ "locks_lock", WAIT_LOCK },
	{ "fcntl_setlk", WAIT_LOCK },
	{ "flock", WAIT_LOCK },
	{ "rtlock", WAIT_LOCK },
	{ "__down", WAIT_LOCK },
	{ "io_schedule", WAIT_DISK },
	{ "folio_wait", WAIT_DISK },
	{ "wait_on_page", WAIT_DISK },
	{ "wait_on_buffer", WAIT_DISK },
	{ "jbd2", WAIT_DISK },
	{ "fsync", WAIT_DISK },
	{ "fdatasync", WAIT_DISK },
	{ "sync_file", WAIT_DISK },
	{ "balance_dirty_pages", WAIT_DISK },
	{ "submit_bio", WAIT_DISK },
	{ "blk_", WAIT_DISK },
	{ "blkdev", WAIT_DISK },
	{ "iomap_dio", WAIT_DISK },
	{ "rq_qos", WAIT_DISK },
	{ "xlog_", WAIT_DISK },
	{ "io_getevents", WAIT_DISK },
	{ "pipe_", WAIT_PIPE },
	{ "fifo_open", WAIT_PIPE },
	{ "wait_for_partner", WAIT_PIPE },
	{ "ep_poll", WAIT_POLL },
	{ "epoll", WAIT_POLL },
	{ "do_select", WAIT_POLL },
	{ "sys_poll", WAIT_POLL },
	{ "poll_schedule", WAIT_POLL },
	{ "io_cqring_wait", WAIT_POLL },
	{ "sock_", WAIT_SOCKET },
	{ "inet_", WAIT_SOCKET },
	{ "unix_", WAIT_SOCKET },
	{ "tcp_", WAIT_SOCKET },
	{ "sk_wait", WAIT_SOCKET },
	{ "sk_stream", WAIT_SOCKET },
	{ "skb_wait", WAIT_SOCKET },
	{ "do_wait_intr", WAIT_OTHER },
	{ "do_wait_for_common", WAIT_OTHER },
	{ "do_wait", WAIT_CHILD },
	{ "kernel_wait", WAIT_CHILD },
	{ "vfork", WAIT_CHILD },
	{ "kernel_clone", WAIT_CHILD },
};

const char *wait_reason_name(unsigned int reason)
{
	static const char *const names[WAIT_REASON_COUNT] = { "other", "sleep",	 "lock", "disk",
							      "pipe",  "socket", "poll", "child",
							      "fault", "cpu" };

	return names[reason < WAIT_REASON_COUNT ? reason : WAIT_OTHER];
}

enum wait_reason wait_reason_in(const char *function)
{
	for (size_t i = 0; function && i < ARRAY_LEN(signs); i++) {
		if (strstr(function, signs[i].text))
			return signs[i].reason;
	}
	return WAIT_OTHER;
}

// The innermost frame that tells counts, but a fault is one whatever it waits for.
enum wait_reason wait_reason_of(const struct kernel_frame *frames, size_t count)
{
	enum wait_reason reason = WAIT_OTHER;

	for (size_t i = 0; i < count; i++) {
		enum wait_reason told = frames[i].wait_reason;

		reason = !reason || told == WAIT_FAULT ? told : reason;
	}
	return reason;
}

size_t wait_frames_of_scheduler(const struct kernel_frame *frames, size_t count)
{
	size_t end = 0;

	for (size_t i = 0; i < count; i++) {
		const char *function = frames[i].function ?: "";

		if (g_str_has_prefix(function, "__schedule") || g_str_equal(function, "schedule") ||
		    g_str_has_prefix(function, "preempt_schedule") ||
		    g_str_has_prefix(function, "schedule_tail") ||
		    (frames[i].marker && frames[i].marker->context == CONTEXT_HARDIRQ))
			end = i + 1;
	}
	return end;
}

bool is_c_library(const char *name)
{
	static const char *const starts[] = { "libc.so", "libc-", "libpthread", "ld-", "[vdso]" };

	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		if (g_str_has_prefix(name, starts[i]))
			return true;
	}
	return false;
}
