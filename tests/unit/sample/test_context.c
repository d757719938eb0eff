#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "sample/context.h"

// A chain is leaf first; '|' stands after the last frame that is the interrupt's own, and '?' is
// a frame without a name.
struct example {
	const char *verdict, *chain;
};

static void check(struct context_facts facts, const struct example *example)
{
	g_auto(GStrv) words = g_strsplit(example->chain, " ", -1);
	struct kernel_frame frames[32];
	size_t count = 0, own = 0;

	for (char **word = words; *word; word++) {
		const char *function = **word == '?' ? NULL : *word;

		if (**word == '|')
			own = count;
		else
			frames[count++] =
				(struct kernel_frame){ function, context_marker_of(function) };
	}
	struct execution found = context_classify(facts, frames, count);
	g_autofree char *verdict =
		g_strdup_printf("%s%s%.*s", context_name(found.context), found.irq ? ":" : "",
				(int)found.irq_size, found.irq ? found.irq : "");

	assert_string_equal(verdict, example->verdict);
	assert_int_equal(found.own_frames, own);
}

static const struct context_facts sampled = { CONTEXT_UNKNOWN, .has_kernel_chain = true,
					      .in_kernel = true };

static void test_x86_chains(void **state)
{
	static const struct example examples[] = {
		{ "kernel", "copy_page do_fault asm_exc_page_fault" },
		{ "hardirq:nvme_irq",
		  "nvme_poll_cq nvme_irq __handle_irq_event_percpu handle_irq_event handle_edge_irq "
		  "__common_interrupt common_interrupt asm_common_interrupt | vfs_read do_syscall_64" },
		{ "hardirq:unknown",
		  "note_interrupt handle_irq_event_percpu common_interrupt asm_common_interrupt |" },
		{ "hardirq:local_timer",
		  "hrtimer_interrupt __sysvec_apic_timer_interrupt "
		  "sysvec_apic_timer_interrupt asm_sysvec_apic_timer_interrupt |" },
		{ "hardirq:local_timer",
		  "hrtimer_interrupt smp_apic_timer_interrupt apic_timer_interrupt | memcpy" },
		{ "hardirq:e1000_intr", "e1000_intr handle_irq_event_percpu handle_irq_event "
					"handle_irq do_IRQ ret_from_intr | cpu_idle" },
		{ "hardirq:reschedule", "sysvec_reschedule_ipi asm_sysvec_reschedule_ipi |" },
		{ "hardirq:i2c_work", "i2c_work irq_thread_fn irq_thread | kthread ret_from_fork" },
		{ "softirq:NET_RX", "udp_rcv net_rx_action handle_softirqs | __irq_exit_rcu "
				    "sysvec_call_function_single asm_sysvec_call_function_single" },
		// A sample that falls due in a hard interrupt is taken where they are turned on
		// again.
		{ "hardirq:unknown", "handle_softirqs __irq_exit_rcu common_interrupt |" },
		{ "softirq:unknown", "handle_softirqs | __local_bh_enable_ip sendto" },
		{ "softirq:NET_RX",
		  "net_rx_action __do_softirq run_ksoftirqd | smpboot_thread_fn" },
		{ "softirq:RCU", "kfree rcu_core handle_softirqs | __local_bh_enable_ip sendto" },
		{ "hardirq:local_timer",
		  "sysvec_apic_timer_interrupt asm_sysvec_apic_timer_interrupt | "
		  "net_rx_action handle_softirqs" },
		{ "tasklet:mlx_poll", "memcpy mlx_poll.isra.0 tasklet_action_common.constprop.0 "
				      "handle_softirqs | irq_exit_rcu asm_common_interrupt" },
		{ "tasklet:kbd_bh",
		  "kbd_bh tasklet_action __do_softirq call_softirq | do_softirq" },
		{ "tasklet:unknown", "tasklet_action_common __do_softirq |" },
		{ "softirq:tracing", "ktime_get_mono_fast_ns ? bpf_trace_run1 handle_softirqs | "
				     "__irq_exit_rcu asm_sysvec_call_function_single" },
		{ "hardirq:tracing",
		  "bpf_trace_run2 __handle_irq_event_percpu common_interrupt |" },
		{ "tasklet:tracing", "perf_trace_tasklet __traceiter_tasklet_entry "
				     "tasklet_action_common handle_softirqs |" },
		{ "softirq:NET_RX", "bpf_trace_run3 net_rx_action handle_softirqs |" },
		{ "softirq:unknown", "bpf_trace_run1 try_to_wake_up handle_softirqs |" },
		{ "nmi:ghes_notify_nmi", "ghes_notify_nmi nmi_handle default_do_nmi exc_nmi "
					 "end_repeat_nmi | net_rx_action handle_softirqs" },
		{ "nmi:unknown", "do_nmi nmi | schedule" },
		{ "kernel", "finish_task_switch __schedule schedule irqentry_exit_to_user_mode "
			    "asm_sysvec_reschedule_ipi" },
		{ "idle", "intel_idle cpuidle_enter do_idle cpu_startup_entry" },
		{ "unknown", "? ? ?" },
	};

	for (size_t i = 0; i < ARRAY_LEN(examples); i++)
		check(sampled, &examples[i]);
}

static void test_arm64_chains(void **state)
{
	static const struct example examples[] = {
		{ "kernel", "ksys_read el0_svc el0t_64_sync_handler el0t_64_sync" },
		{ "hardirq:arch_timer_handler_virt",
		  "hrtimer_interrupt arch_timer_handler_virt handle_percpu_devid_irq "
		  "generic_handle_domain_irq gic_handle_irq call_on_irq_stack do_interrupt_handler "
		  "el1_interrupt el1h_64_irq_handler el1h_64_irq | default_idle_call do_idle" },
		{ "hardirq:vring_interrupt",
		  "vring_interrupt __handle_irq_event_percpu handle_irq_event __handle_domain_irq "
		  "gic_handle_irq el0_irq_naked |" },
		{ "kernel", "do_notify_resume el0_interrupt el0t_64_irq_handler el0t_64_irq" },
		{ "hardirq:unknown", "el0_interrupt el0t_64_irq_handler el0t_64_irq |" },
		{ "softirq:TIMER",
		  "run_timer_softirq handle_softirqs __do_softirq ____do_softirq "
		  "call_on_irq_stack do_softirq_own_stack | irq_exit_rcu el1h_64_irq" },
		{ "tasklet:dma_done",
		  "dma_done tasklet_action_common tasklet_hi_action __do_softirq | "
		  "irq_exit __handle_domain_irq el1_irq" },
		{ "nmi:armpmu_dispatch_irq",
		  "armpmu_dispatch_irq handle_percpu_devid_fasteoi_nmi generic_handle_domain_nmi "
		  "gic_handle_irq el1_interrupt el1h_64_irq_handler el1h_64_irq | _raw_spin_lock" },
		{ "nmi:unknown", "gic_handle_nmi gic_handle_irq el1_irq | memset" },
	};

	for (size_t i = 0; i < ARRAY_LEN(examples); i++)
		check(sampled, &examples[i]);
}

static void test_nothing_is_guessed_without_a_chain(void **state)
{
	struct context_facts facts = { CONTEXT_UNKNOWN, .in_kernel = true };

	check(facts, &(struct example){ "unknown", "memcpy" });
	facts.idle_task = true;
	check(facts, &(struct example){ "unknown", "memcpy" });
}

static void test_tracepoint_flags_decide(void **state)
{
	static const struct {
		uint8_t flags;
		struct example example;
	} cases[] = {
		{ 0x81, { "kernel", "try_to_wake_up" } },
		{ 0x10, { "softirq:unknown", "kfree_skb |" } },
		{ 0x10, { "softirq:NET_RX", "kfree_skb net_rx_action handle_softirqs | sendto" } },
		{ 0x10, { "tasklet:work", "work tasklet_action handle_softirqs |" } },
		{ 0x10, { "tasklet:unknown", "perf_trace_tasklet tasklet_action __do_softirq |" } },
		{ 0x18, { "hardirq:unknown", "try_to_wake_up |" } },
		{ 0x48, { "nmi:unknown", "memcpy |" } },
	};
	const struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		uint8_t raw[8] = { 0, 0, cases[i].flags };
		struct perf_sample sample = { PERF_RECORD_MISC_KERNEL, .pid = 1, .tid = 1,
					      .raw = raw, .raw_size = sizeof(raw) };

		check(context_facts_of(&attr, &sample, true), &cases[i].example);
	}
}

static void test_context_lists(void **state)
{
	unsigned int mask = 0;

	assert_null(contexts_parse("Task, idle", &mask));
	assert_int_equal(mask, CONTEXTS_TASK | CONTEXT_BIT(CONTEXT_IDLE));
	AUTO(error_freep) struct error *err = contexts_parse("irqs", &mask);

	assert_non_null(strstr(err->remedy, "softirq"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_x86_chains),
		cmocka_unit_test(test_arm64_chains),
		cmocka_unit_test(test_nothing_is_guessed_without_a_chain),
		cmocka_unit_test(test_tracepoint_flags_decide),
		cmocka_unit_test(test_context_lists),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
