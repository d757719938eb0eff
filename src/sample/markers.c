#include "sample/markers.h"

static const struct context_marker markers[] = {
	// Hard interrupts on any architecture, threaded ones too.
	{ "__handle_irq_event_percpu", CONTEXT_HARDIRQ, MARKER_DISPATCHER },
	{ "handle_percpu_devid_irq", CONTEXT_HARDIRQ, MARKER_DISPATCHER },
	{ "handle_IRQ_event", CONTEXT_HARDIRQ, MARKER_DISPATCHER },
	{ "irq_thread_fn", CONTEXT_HARDIRQ, MARKER_DISPATCHER },
	{ "irq_forced_thread_fn", CONTEXT_HARDIRQ, MARKER_DISPATCHER },
	// Before 4.8 this called the handlers itself.
	{ "handle_irq_event_percpu", CONTEXT_HARDIRQ, MARKER_DISPATCHER },
	{ "handle_irq_event", CONTEXT_HARDIRQ },
	{ "irq_thread", CONTEXT_HARDIRQ, MARKER_ENTRY },
	// x86 since 5.8.
	{ "asm_common_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "asm_spurious_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "asm_sysvec_*", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "common_interrupt", CONTEXT_HARDIRQ },
	{ "__common_interrupt", CONTEXT_HARDIRQ },
	{ "irq_entries_start", CONTEXT_HARDIRQ },
	{ "sysvec_*", CONTEXT_HARDIRQ },
	{ "__sysvec_*", CONTEXT_HARDIRQ },
	{ "fred_sysvec_*", CONTEXT_HARDIRQ },
	{ "fred_extint", CONTEXT_HARDIRQ },
	// x86 before that.
	{ "ret_from_intr", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "do_IRQ", CONTEXT_HARDIRQ },
	{ "apic_timer_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "local_timer" },
	{ "smp_apic_timer_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "local_timer" },
	{ "reschedule_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "reschedule" },
	{ "smp_reschedule_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "reschedule" },
	{ "call_function_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "call_function" },
	{ "smp_call_function_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "call_function" },
	{ "call_function_single_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "call_function_single" },
	{ "smp_call_function_single_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE,
	  "call_function_single" },
	{ "irq_work_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "irq_work" },
	{ "smp_irq_work_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "irq_work" },
	{ "thermal_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "thermal_apic" },
	{ "smp_thermal_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "thermal_apic" },
	{ "threshold_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "threshold_apic" },
	{ "smp_threshold_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "threshold_apic" },
	{ "error_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "error_apic" },
	{ "smp_error_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "error_apic" },
	{ "x86_platform_ipi", CONTEXT_HARDIRQ, MARKER_ENTRY, "x86_platform_ipi" },
	{ "smp_x86_platform_ipi", CONTEXT_HARDIRQ, MARKER_INSIDE, "x86_platform_ipi" },
	{ "irq_move_cleanup_interrupt", CONTEXT_HARDIRQ, MARKER_ENTRY, "irq_move_cleanup" },
	{ "smp_irq_move_cleanup_interrupt", CONTEXT_HARDIRQ, MARKER_INSIDE, "irq_move_cleanup" },
	// arm64 since 5.14.
	{ "el1h_64_irq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el1h_64_fiq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el0t_64_irq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el0t_64_fiq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el0t_32_irq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el0t_32_fiq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el1h_64_irq_handler", CONTEXT_HARDIRQ },
	{ "el1h_64_fiq_handler", CONTEXT_HARDIRQ },
	{ "el0t_64_irq_handler", CONTEXT_HARDIRQ },
	{ "el0t_64_fiq_handler", CONTEXT_HARDIRQ },
	{ "el0t_32_irq_handler", CONTEXT_HARDIRQ },
	{ "el0t_32_fiq_handler", CONTEXT_HARDIRQ },
	{ "el1_interrupt", CONTEXT_HARDIRQ },
	{ "el0_interrupt", CONTEXT_HARDIRQ },
	{ "do_interrupt_handler", CONTEXT_HARDIRQ },
	{ "gic_handle_irq", CONTEXT_HARDIRQ },
	// arm64 before that.
	{ "el1_irq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el0_irq", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "el0_irq_naked", CONTEXT_HARDIRQ, MARKER_ENTRY },
	{ "__handle_domain_irq", CONTEXT_HARDIRQ },
	{ "handle_IPI", CONTEXT_HARDIRQ, MARKER_INSIDE, "ipi_handler" },
	// Softirqs, at interrupt exit, on enabling bottom halves or in their threads.
	{ "handle_softirqs", CONTEXT_SOFTIRQ },
	{ "__do_softirq", CONTEXT_SOFTIRQ },
	{ "call_softirq", CONTEXT_SOFTIRQ, MARKER_ENTRY },
	{ "do_softirq_own_stack", CONTEXT_SOFTIRQ, MARKER_ENTRY },
	{ "run_ksoftirqd", CONTEXT_SOFTIRQ, MARKER_ENTRY },
	{ "run_ktimerd", CONTEXT_SOFTIRQ, MARKER_ENTRY },
	{ "run_timer_softirq", CONTEXT_SOFTIRQ, MARKER_INSIDE, "TIMER" },
	{ "net_tx_action", CONTEXT_SOFTIRQ, MARKER_INSIDE, "NET_TX" },
	{ "net_rx_action", CONTEXT_SOFTIRQ, MARKER_INSIDE, "NET_RX" },
	{ "blk_done_softirq", CONTEXT_SOFTIRQ, MARKER_INSIDE, "BLOCK" },
	{ "irq_poll_softirq", CONTEXT_SOFTIRQ, MARKER_INSIDE, "IRQ_POLL" },
	{ "blk_iopoll_softirq", CONTEXT_SOFTIRQ, MARKER_INSIDE, "IRQ_POLL" },
	{ "sched_balance_softirq", CONTEXT_SOFTIRQ, MARKER_INSIDE, "SCHED" },
	{ "run_rebalance_domains", CONTEXT_SOFTIRQ, MARKER_INSIDE, "SCHED" },
	{ "hrtimer_run_softirq", CONTEXT_SOFTIRQ, MARKER_INSIDE, "HRTIMER" },
	{ "rcu_core_si", CONTEXT_SOFTIRQ, MARKER_INSIDE, "RCU" },
	{ "rcu_process_callbacks", CONTEXT_SOFTIRQ, MARKER_INSIDE, "RCU" },
	// These vectors' functions are often gone from the stack, after a tail call.
	{ "rcu_core", CONTEXT_SOFTIRQ, MARKER_HINT, "RCU" },
	{ "blk_complete_reqs", CONTEXT_SOFTIRQ, MARKER_HINT, "BLOCK" },
	{ "sched_balance_domains", CONTEXT_SOFTIRQ, MARKER_HINT, "SCHED" },
	{ "rebalance_domains", CONTEXT_SOFTIRQ, MARKER_HINT, "SCHED" },
	{ "__run_timers", CONTEXT_SOFTIRQ, MARKER_HINT, "TIMER" },
	// Tasklets, and the work items that replace them.
	{ "tasklet_action_common", CONTEXT_TASKLET, MARKER_DISPATCHER },
	{ "tasklet_action", CONTEXT_TASKLET, MARKER_DISPATCHER },
	{ "tasklet_hi_action", CONTEXT_TASKLET, MARKER_DISPATCHER },
	{ "workqueue_softirq_action", CONTEXT_TASKLET, MARKER_INSIDE, "bh_work" },
	{ "bh_worker", CONTEXT_TASKLET, MARKER_INSIDE, "bh_work" },
	// NMIs. On arm64 they share the interrupts' entry.
	{ "nmi_handle", CONTEXT_NMI, MARKER_DISPATCHER },
	{ "handle_percpu_devid_fasteoi_nmi", CONTEXT_NMI, MARKER_DISPATCHER },
	{ "handle_fasteoi_nmi", CONTEXT_NMI, MARKER_DISPATCHER },
	{ "default_do_nmi", CONTEXT_NMI },
	{ "exc_nmi", CONTEXT_NMI },
	{ "do_nmi", CONTEXT_NMI },
	{ "fred_exc_nmi", CONTEXT_NMI },
	{ "generic_handle_domain_nmi", CONTEXT_NMI },
	{ "handle_domain_nmi", CONTEXT_NMI },
	{ "__gic_handle_nmi", CONTEXT_NMI },
	{ "gic_handle_nmi", CONTEXT_NMI },
	{ "asm_exc_nmi", CONTEXT_NMI, MARKER_ENTRY },
	{ "end_repeat_nmi", CONTEXT_NMI, MARKER_ENTRY },
	{ "nmi", CONTEXT_NMI, MARKER_ENTRY },
	// The task's own work on the way out of an interrupt, with the entry's frames still below.
	{ "schedule", CONTEXT_KERNEL },
	{ "__schedule", CONTEXT_KERNEL },
	{ "preempt_schedule_irq", CONTEXT_KERNEL },
	{ "arch_do_signal_or_restart", CONTEXT_KERNEL },
	{ "do_notify_resume", CONTEXT_KERNEL },
	{ "do_signal", CONTEXT_KERNEL },
	{ "get_signal", CONTEXT_KERNEL },
	{ "task_work_run", CONTEXT_KERNEL },
	{ "do_idle", CONTEXT_IDLE },
	{ "cpu_startup_entry", CONTEXT_IDLE },
	{ "cpu_idle_loop", CONTEXT_IDLE },
	{ "cpu_idle", CONTEXT_IDLE },
	// What dispatchers call besides handlers.
	{ "add_interrupt_randomness", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "note_interrupt", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "__irq_wake_thread", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "irq_finalize_oneshot", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "__local_bh_enable_ip", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "__raise_softirq_irqoff", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "tasklet_clear_sched", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "tasklet_unlock", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "wake_up_var", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "wake_up_bit", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "sched_clock", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "native_sched_clock", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "_raw_spin_*", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "__x86_*", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "srso_*", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "its_*", CONTEXT_UNKNOWN, MARKER_HELPER },
	{ "__traceiter_*", CONTEXT_UNKNOWN, MARKER_TRACER },
	{ "perf_trace_*", CONTEXT_UNKNOWN, MARKER_TRACER },
	{ "trace_event_*", CONTEXT_UNKNOWN, MARKER_TRACER },
	{ "__bpf_trace_*", CONTEXT_UNKNOWN, MARKER_TRACER },
	{ "bpf_trace_run*", CONTEXT_UNKNOWN, MARKER_TRACER },
};

// The x86 system vectors whose tracepoints, and so stat, call them something else.
static const struct {
	const char *function, *irq;
} vector_names[] = {
	{ "apic_timer_interrupt", "local_timer" },
	{ "reschedule_ipi", "reschedule" },
	{ "error_interrupt", "error_apic" },
	{ "spurious_apic_interrupt", "spurious_apic" },
	{ "thermal", "thermal_apic" },
	{ "threshold", "threshold_apic" },
	{ "deferred_error", "deferred_error_apic" },
};

static bool matches(const char *pattern, const char *function)
{
	for (; *pattern && *pattern == *function; pattern++)
		function++;
	return *pattern == '*' || (!*pattern && (!*function || *function == '.'));
}

const struct context_marker *context_marker_of(const char *function)
{
	for (size_t i = 0; function && i < ARRAY_LEN(markers); i++) {
		if (matches(markers[i].function, function))
			return &markers[i];
	}
	return NULL;
}

bool is_softirq_dispatcher(const struct context_marker *marker)
{
	return g_str_equal(marker->function, "handle_softirqs") ||
	       g_str_equal(marker->function, "__do_softirq");
}

const char *marker_irq(const struct context_marker *marker, const char *function)
{
	const char *star = strchr(marker->function, '*');

	if (!star || !context_is_irq(marker->context))
		return marker->irq;
	const char *vector = function + (star - marker->function);

	for (size_t i = 0; i < ARRAY_LEN(vector_names); i++) {
		if (matches(vector_names[i].function, vector))
			return vector_names[i].irq;
	}
	return vector;
}
