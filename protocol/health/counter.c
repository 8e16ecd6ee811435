#include "protocol/health/counter.h"

#include "protocol/protocol.h"

#define GATE_CURE \
    "Start the job again with libpcsamp-gate.so in LD_PRELOAD, as pcsampctl env prints it"

const struct counter_info counter_info[COUNTER_COUNT] = {
    [COUNTER_PROCESSES] = {.name = "processes"},
    [COUNTER_TRACED_NS] = {.name = "traced_ns"},
    [COUNTER_ESTIMATED_NS] = {.name = "estimated_ns"},
    [COUNTER_EXECUTIONS_RECEIVED] = {.name = "executions_received"},
    [COUNTER_EXECUTIONS_ATTRIBUTED] = {.name = "executions_attributed"},
    [COUNTER_EXECUTIONS_PENDING] = {.name = "executions_pending"},
    [COUNTER_EXECUTIONS_DROPPED] = {.name = "executions_dropped"},
    [COUNTER_EXECUTIONS_SERIALIZED] = {.name = "executions_serialized"},
    [COUNTER_SAMPLES_TAKEN] = {.name = "samples_taken"},
    [COUNTER_SAMPLES_NON_USER] = {.name = "samples_non_user"},
    [COUNTER_SAMPLES_RECEIVED] = {.name = "samples_received"},
    [COUNTER_SAMPLES_ATTRIBUTED] = {.name = "samples_attributed"},
    [COUNTER_SAMPLES_PENDING] = {.name = "samples_pending"},
    [COUNTER_SAMPLES_DROPPED] = {.name = "samples_dropped"},
    [COUNTER_SAMPLES_SUPERSEDED] = {.name = "samples_superseded"},
    [COUNTER_SAMPLES_EXACT] = {.name = "samples_exact"},
    [COUNTER_SAMPLES_KERNEL] = {.name = "samples_kernel"},
    [COUNTER_SAMPLES_KERNEL_AMBIGUOUS] = {.name = "samples_kernel_ambiguous"},
    [COUNTER_SAMPLES_KERNEL_MULTIDEVICE] = {.name = "samples_kernel_multidevice"},
    [COUNTER_SAMPLES_RESOLVED] = {.name = "samples_resolved"},
    [COUNTER_SAMPLES_NO_LINEINFO] = {.name = "samples_no_lineinfo"},
    [COUNTER_SAMPLES_UNMAPPED] = {.name = "samples_unmapped"},
    [COUNTER_WINDOWS] = {.name = "windows"},
    [COUNTER_BURSTS] = {.name = "bursts"},
    [COUNTER_BURST_NS] = {.name = "burst_ns"},
    [COUNTER_PC_LABELS] = {.name = "pc_labels"},
    [COUNTER_SELECTED_NS] = {.name = "selected_ns"},
    [COUNTER_ATTACHED_NS] = {.name = "attached_ns"},
    [COUNTER_UNTRACED_NS] = {.name = "untraced_ns"},
    [COUNTER_SAMPLED_NS] = {.name = "sampled_ns"},
    [COUNTER_PAUSES] = {.name = "pauses"},
    [COUNTER_PAUSE_NS] = {.name = "pause_ns"},
    [COUNTER_LONGEST_PAUSE_NS] = {.name = "longest_pause_ns"},
    [COUNTER_LIMITED_NS] = {.name = "limited_ns"},
    [COUNTER_OVERHEAD_NS] = {.name = "overhead_ns"},
    [COUNTER_LEASE_WAITS] = {.name = "lease_waits"},
    [COUNTER_LEASE_TURNS] = {.name = "lease_turns"},
    [COUNTER_TRANSFERS] = {.name = "transfers"},
    [COUNTER_TRANSFER_NS] = {.name = "transfer_ns"},
    [COUNTER_STACK_NS] = {.name = "stack_ns"},
    [COUNTER_RANGES_FOLDED] = {.name = "ranges_folded", .source = SOURCE_COUNTER},
    [COUNTER_PYTHON_UNKNOWN] = {.name = "python_unknown", .source = SOURCE_PROBLEM},
    [COUNTER_PYTORCH_UNKNOWN] = {.name = "pytorch_unknown", .source = SOURCE_PROBLEM},
    [COUNTER_PROVENANCE_MISSING] = {.name = "provenance_missing", .source = SOURCE_PROBLEM},
    [COUNTER_GRAPH_STACKS_MISSING] = {.name = "graph_stacks_missing", .source = SOURCE_COUNTER},
    [COUNTER_KERNELS_EXPOSED] = {.name = "kernels_exposed", .source = SOURCE_PROBLEM},
    [COUNTER_GAVE_WAY_NS] = {.name = "gave_way_ns"},
    [COUNTER_ENTRIES_FOLDED] = {.name = "entries_folded"},
    [COUNTER_EARLY_START_NS] = {.name = "early_start_ns"},
    [COUNTER_SHAPES_FOLDED] = {.name = "shapes_folded"},
    [COUNTER_IDLE_NS] = {.name = "idle_ns"},
    [COUNTER_IDLE_STACKS_CUT] = {.name = "idle_stacks_cut", .source = SOURCE_COUNTER},
    [COUNTER_IDLE_UNSAMPLED] = {.name = "idle_unsampled", .source = SOURCE_PROBLEM},

    [COUNTER_DEVICE_FAULT] =
        {"device_fault", SOURCE_PROBLEM, "processes in which a kernel failed",
         "The fault is the job's own, and CUPTI loses the times of the last kernels with it: find "
         "it with compute-sanitizer, or with CUDA_LAUNCH_BLOCKING=1"},
    [COUNTER_HOSTS_MISSING] = {"hosts_missing", SOURCE_DAEMON,
                               "hosts or files whose data is missing here",
                               "The others are whole; put that right, and dump or merge again"},
    [COUNTER_HEALTH_UNREAD] = {"health_unread", SOURCE_DAEMON,
                               "merged profiles whose health is not wholly counted here",
                               "Their samples are kept; read their own reports, or dump them again "
                               "with pcsampd and pcsampctl of one release"},
    [COUNTER_MERGED_TWICE] =
        {"merged_twice", SOURCE_DAEMON,
         "merged profiles that repeat time from another dump of the same capture",
         "Merge only the last dump of each capture, or dumps of spans that do not overlap"},
    [COUNTER_CAPTURES_DIFFER] =
        {"captures_differ", SOURCE_DAEMON,
         "hosts whose latest capture has another name, and may be of other work",
         "Name the capture that you mean"},
    [COUNTER_UNKNOWN_NO_WINDOW] =
        {"unknown_no_window", SOURCE_DAEMON,
         "executions marked gpu_serialized=\"unknown\" because no window arrived at all",
         "Treat their durations as inflated, and check that the job loads this release's "
         "libpcsamp.so"},
    [COUNTER_UNKNOWN_LOST_MESSAGES] =
        {"unknown_lost_messages", SOURCE_DAEMON,
         "executions marked gpu_serialized=\"unknown\" because messages were lost",
         "Treat their durations as inflated; let the job exit normally, and keep its connection to "
         "the daemon up"},
    [COUNTER_UNKNOWN_OPEN_BURST] =
        {"unknown_open_burst", SOURCE_DAEMON,
         "executions marked gpu_serialized=\"unknown\" because a burst was left open",
         "Treat their durations as inflated; stop the capture before the job is killed"},
    [COUNTER_TIER_REFUSED] =
        {"tier_refused", SOURCE_PROBLEM,
         "processes that run with the tier off because it was refused",
         "Correct the setting and start the job again; its executions are still traced"},
    [COUNTER_LEFT_OUT] = {"left_out", SOURCE_DAEMON, "processes left out of this capture",
                          "Stop the capture that holds them, or ask for the same settings"},
    [COUNTER_ALREADY_RUNNING] = {"already_running", SOURCE_DAEMON,
                                 "processes not collected because they were already running, and "
                                 "cannot be attached safely without the gate",
                                 GATE_CURE},
    [COUNTER_ATTACH_DECLINED] = {"attach_declined", SOURCE_PROBLEM,
                                 "processes whose library declined to attach",
                                 "Change that, and start the capture again"},
    [COUNTER_ATTACH_PENDING] = {"attach_pending", SOURCE_DAEMON,
                                "processes that were still waiting to attach",
                                "pcsampctl status says what each waits for: capture for longer, "
                                "or start the capture before the job"},
    [COUNTER_PERIODS_SKIPPED] =
        {"periods_skipped", SOURCE_COUNTER,
         "collection periods that were skipped, because CUPTI keeps 0.6 MiB of GPU memory for each",
         "Give --duty a longer cycle, or start the job with a " ENV_MAX_ATTACHES
         " above 512 if it has "
         "memory to spare"},
    [COUNTER_OVERHEAD_UNMET] =
        {"overhead_unmet", SOURCE_PROBLEM,
         "processes that cannot be profiled within --max-overhead",
         "Leave them out of the capture, or set its max-overhead to none and "
         "start it before the job"},

    [COUNTER_GRAPH_REFUSED] =
        {"graph_refused", SOURCE_PROBLEM,
         "processes whose bursts ended for good at their first CUDA graph launch",
         "Use -t continuous, which samples graphs fully"},
    [COUNTER_DEVICE_GRAPHS] =
        {"device_graphs", SOURCE_PROBLEM,
         "processes with CUDA graphs for launching from the device, which CUPTI neither traces nor "
         "samples when a kernel launches them",
         "To profile them, instantiate them without that flag and launch them from the host"},
    [COUNTER_GRAPHS_HIDDEN] =
        {"graphs_hidden", SOURCE_PROBLEM,
         "processes whose CUDA graphs first ran while CUPTI was attached without the sampler, so "
         "that it counts their kernels' samples as non-user",
         "Their time is still traced. " GATE_CURE},
    [COUNTER_KERNELS_HIDDEN] =
        {"kernels_hidden", SOURCE_DAEMON,
         "processes with kernels that give only non-user samples, probably because they ran "
         "unsampled while CUPTI was initialized",
         "Tracing still times them. " GATE_CURE},
    [COUNTER_LEASE_DENIED] =
        {"lease_denied", SOURCE_PROBLEM,
         "processes that are traced but not sampled, because they were never granted their GPU's "
         "sampler",
         "A GPU has one sampler, which its processes take in turns: capture for longer, lower "
         "pcsampd's --lease-time, or select one process with --pid"},

    [COUNTER_CUPTI_MISSING] =
        {"cupti_missing", SOURCE_PROBLEM, "processes that found no usable CUPTI",
         "Install CUPTI 12.8 or later, or set PCSAMP_CUPTI to the path of a libcupti from 12.4 on"},
    [COUNTER_CUPTI_HELD] = {"cupti_held", SOURCE_PROBLEM,
                            "processes in which another tool holds CUPTI",
                            "CUPTI serves one tool, and most keep it until the process ends: run "
                            "the job without that profiler"},
    [COUNTER_CUPTI_FAILED] = {"cupti_failed", SOURCE_PROBLEM, "processes in which CUPTI failed",
                              "Check that CUPTI suits the driver and the GPU; PCSAMP_LOG=stderr in "
                              "the job shows each step"},
    [COUNTER_SAMPLER_DENIED] =
        {"sampler_denied", SOURCE_PROBLEM,
         "processes denied access to the GPU's performance counters",
         "Run the job with CAP_SYS_ADMIN, or load the nvidia module with "
         "NVreg_RestrictProfilingToAdminUsers=0; MIG and vGPU may forbid sampling outright"},
    [COUNTER_SAMPLER_BUSY] = {"sampler_busy", SOURCE_PROBLEM,
                              "processes that found their GPU's sampler in use outside this "
                              "daemon",
                              "Pause DCGM's profiling and other profilers, and let all jobs on one "
                              "GPU share one pcsampd"},
    [COUNTER_SAMPLER_FAILED] =
        {"sampler_failed", SOURCE_PROBLEM, "processes in which PC sampling could not run",
         "Use a CUPTI that suits the driver and the GPU, with its own libnvperf_host.so beside it"},
    [COUNTER_CONTEXT_UNSAMPLED] =
        {"context_unsampled", SOURCE_PROBLEM,
         "processes with a further context on one GPU, which is traced but not sampled",
         "The hardware samples one context per GPU: run the kernels of interest in the first"},
    [COUNTER_OTHER_TROUBLE] = {"other_trouble", SOURCE_DAEMON,
                               "processes that reported a trouble that this daemon does not know",
                               "Upgrade pcsampd to the release of the job's library"},
    [COUNTER_NO_SAMPLES] =
        {"no_samples", SOURCE_DAEMON, "processes that were asked for PC samples and delivered none",
         "See the other anomalies; if there are none, no kernel ran, or only very short ones: "
         "use --no-trace, or lower --period-log2"},
    [COUNTER_TIME_MISSING] =
        {"time_missing", SOURCE_DAEMON, "kernels whose traced time and runs are too low",
         "CUPTI does not time what a kernel launches or what still runs, so go by their samples; "
         "for a graph's loop from before the capture, use -t continuous --no-trace"},
    [COUNTER_SAMPLES_MISSING] = {"samples_missing", SOURCE_DAEMON,
                                 "kernels that ran under the sampler and have no samples",
                                 "CUPTI does not sample a graph's conditional nodes that are built "
                                 "while it traces: use --no-trace"},
    [COUNTER_HARDWARE_DROPPED] = {"hardware_dropped", SOURCE_DAEMON,
                                  "samples dropped by the hardware", "Raise --period-log2"},
    [COUNTER_HARDWARE_BUFFER_FULL] = {"hardware_buffer_full", SOURCE_COUNTER,
                                      "reads that found the hardware buffer full, so that samples "
                                      "are missing until the sampler had restarted",
                                      "Raise --period-log2"},
    [COUNTER_SAMPLES_UNREAD] = {"samples_unread", SOURCE_DAEMON,
                                "samples that CUPTI counted but gave no record for",
                                "Raise --period-log2"},
    [COUNTER_ACTIVITY_DROPPED] = {"activity_dropped", SOURCE_COUNTER,
                                  "activity records dropped by CUPTI",
                                  "Give the job more memory, or use -t continuous --no-trace"},
    [COUNTER_QUEUE_EXECUTIONS] = {"queue_executions", SOURCE_COUNTER,
                                  "executions dropped because the library's queue was full",
                                  "Give the daemon more CPU time, or use -t continuous --no-trace"},
    [COUNTER_QUEUE_SAMPLES] = {"queue_samples", SOURCE_COUNTER,
                               "samples dropped because the library's queue was full",
                               "Give the daemon more CPU time, or raise --period-log2"},
    [COUNTER_RECONNECTS] =
        {"reconnects", SOURCE_COUNTER,
         "times that a process lost its connection while it collected, and connected again",
         "What it had sent to an earlier daemon is here only if that kept it in its --state-dir; "
         "keep pcsampd running, and have the job leave descriptors open that it does not own"},
    [COUNTER_DISCONNECTED_EXECUTIONS] = {"disconnected_executions", SOURCE_COUNTER,
                                         "executions dropped while their process had no connection",
                                         "Keep pcsampd running"},
    [COUNTER_DISCONNECTED_SAMPLES] = {"disconnected_samples", SOURCE_COUNTER,
                                      "samples dropped while their process had no connection",
                                      "Keep pcsampd running"},
    [COUNTER_TRANSFERS_DROPPED] =
        {"transfers_dropped", SOURCE_COUNTER,
         "copies and memsets dropped for a full queue, a lost connection or bad timestamps",
         "Keep pcsampd running, give it more CPU time, and avoid stepping the system clock"},
    [COUNTER_STACKS_DROPPED] = {"stacks_dropped", SOURCE_COUNTER,
                                "launches that lack a part of their host stack because the "
                                "library's table of frames was full",
                                "Their time is kept. Start the job again, with a PCSAMP_STACKS "
                                "that leaves out the kind of frame that it has so many of"},
    [COUNTER_STACKS_OFF] = {"stacks_off", SOURCE_PROBLEM, "processes that record no host stacks",
                            "Change that, and start the job again"},
    [COUNTER_SPANS_DROPPED] =
        {"spans_dropped", SOURCE_COUNTER,
         "synchronizations, NVTX ranges and samples of the CPU's stacks that were lost",
         "Idle time may lack its cause. Give pcsampd more CPU time, or raise its max-timeline"},
    [COUNTER_IDLE_OVERSTATED_NS] =
        {"idle_overstated_ns", SOURCE_DAEMON,
         "nanoseconds of work whose records came too late to be taken out of the idle time",
         "Idle time is up to that much too high. Raise pcsampd's max-timeline"},
    [COUNTER_UNFINISHED] = {"unfinished", SOURCE_COUNTER,
                            "executions that had not finished when their process exited",
                            "Synchronize the device before the job exits"},
    [COUNTER_MESSAGES_LOST] = {"messages_lost", SOURCE_DAEMON,
                               "messages missing from a producer's sequence",
                               "Check whatever carries the connection to the daemon"},
    [COUNTER_UNDEFINED] =
        {"undefined", SOURCE_DAEMON,
         "records that refer to a name, function, sampler or frame that never arrived",
         "Check whatever carries the connection to the daemon"},
    [COUNTER_CONNECTION_BROKEN] = {"connection_broken", SOURCE_DAEMON,
                                   "processes whose connection broke",
                                   "What arrived before is kept; check the producer against "
                                   "docs/protocol.md, and the limits in pcsampd.conf(5)"},
    [COUNTER_NOT_FLUSHED] = {"not_flushed", SOURCE_DAEMON,
                             "processes that did not flush, so that their last moments are missing",
                             "Let the job end through exit(), or stop the capture before the job "
                             "is killed or suspended"},
    [COUNTER_OUTLIVED_RUN] =
        {"outlived_run", SOURCE_DAEMON,
         "processes that were still running when the capture of pcsampctl run ended",
         "Have the command wait for its children, or capture with pcsampctl start"},
    [COUNTER_RUN_CUT_SHORT] =
        {"run_cut_short", SOURCE_DAEMON,
         "runs that lost their daemon, so that a part of their work is missing",
         "The first line tells how much is held; run the command again for all of it"},
    [COUNTER_SLICES_EVICTED] = {"slices_evicted", SOURCE_DAEMON, "slices of old data evicted",
                                "Raise pcsampd's --max-history, or the retention in "
                                "pcsampd.conf(5), or take shorter captures"},
    [COUNTER_CONNECTIONS_REFUSED] =
        {"connections_refused", SOURCE_DAEMON,
         "connections that the daemon turned away, whose processes may be missing",
         "pcsampctl status gives the last reason; pcsampd.conf(5) has the limits"},
    [COUNTER_DAEMON_KILLED] =
        {"daemon_killed", SOURCE_DAEMON,
         "times that the daemon ended without sealing, and lost its open slices",
         "Stop pcsampd with SIGTERM, and look for a crash or a lack of memory in the system's log"},
    [COUNTER_STATE_DAMAGED] =
        {"state_damaged", SOURCE_DAEMON,
         "files in the state directory that were damaged or missing, and whose data is left out",
         "Check the disk, and let nothing else change that directory"},
    [COUNTER_STATE_UNWRITABLE] =
        {"state_unwritable", SOURCE_DAEMON,
         "slices that are only in memory because the state directory cannot be written",
         "Make room there, or lower max-disk in pcsampd.conf(5); the daemon keeps trying"},
    [COUNTER_BAD_TIMESTAMPS] = {"bad_timestamps", SOURCE_DAEMON,
                                "executions dropped for bad timestamps",
                                "Avoid stepping the system clock during a capture"},
    [COUNTER_SAMPLES_NO_MODULE] = {"samples_no_module", SOURCE_DAEMON,
                                   "samples marked gpu_src_status=\"no-module\"",
                                   "Supply the cubin with pcsampctl cubin add FILE and dump again"},
    [COUNTER_SOURCE_MISSING] = {"source_missing", SOURCE_DAEMON,
                                "source files that --with-source could not put into the profile",
                                "Give annotate and html their directory as --source-path"},
    [COUNTER_PC_LABELS_SUPPRESSED] =
        {"pc_labels_suppressed", SOURCE_DAEMON, "gpu_pc labels suppressed by the cap",
         "Raise --max-pc-labels; weights and all other labels are kept"},
    [COUNTER_TAGS_REJECTED] = {"tags_rejected", SOURCE_DAEMON, "tags rejected",
                               "Correct PCSAMP_TAGS or --tag"},
    [COUNTER_LABELS_UNDECIDED] =
        {"labels_undecided", SOURCE_DAEMON, "labels left undecided",
         "This is a fault in pcsampd: report it with a recording from pcsampctl run --record"},
    [COUNTER_UNBALANCED] =
        {"unbalanced", SOURCE_DAEMON,
         "records by which received differs from attributed + pending + dropped",
         "This is a fault in pcsampd: report it with a recording from pcsampctl run --record"},
};

enum counter counter_find(struct span name)
{
    enum counter counter = 0;

    while (counter < COUNTER_COUNT && !span_equals(name, counter_info[counter].name))
        counter++;
    return counter;
}

enum counter counter_named(struct span name, enum counter_source source)
{
    enum counter counter = counter_find(name);

    return counter < COUNTER_COUNT && counter_info[counter].source == source ? counter
                                                                             : COUNTER_COUNT;
}

uint64_t counter_combine(enum counter counter, uint64_t a, uint64_t b)
{
    if (counter == COUNTER_LONGEST_PAUSE_NS)
        return a > b ? a : b;
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

void counters_combine(uint64_t sum[static COUNTER_COUNT], const uint64_t part[static COUNTER_COUNT])
{
    for (enum counter counter = 0; counter < COUNTER_COUNT; counter++)
        sum[counter] = counter_combine(counter, sum[counter], part[counter]);
}
