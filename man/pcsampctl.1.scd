pcsampctl(1)

# NAME

pcsampctl - profile CUDA jobs by kernel, source line and stall reason

# SYNOPSIS

*pcsampctl* [*--socket* _PATH_] [*--host* [_USER_@]_HOST_]... _COMMAND_ [_OPTION_]...

# DESCRIPTION

*pcsampctl* asks *pcsampd*(8) to collect from jobs that have loaded
*libpcsamp*(7), and writes what it collected as a pprof profile. Such a request
is a _capture_. Where _NAME_ is left out, it is your latest capture, or else the
daemon's standing one.

You reach only your own processes and captures. Root and the daemon's admin group
reach all, and can write another user's capture as _UID_/_NAME_.

# COMMANDS

*run* [*--*] _COMMAND_ [_ARGUMENT_]...
	Profile a command and its children until the command ends. Write the profile, and
	print the hottest kernels, the first findings and the health report to standard error.

	It uses the daemon at the socket. If no socket was named and none answers,
	it starts a private one. Jobs that share a GPU should share a daemon.

	If the daemon is restarted, the capture goes on under the new one, and health
	tells how much of the run is held. A command that ends meanwhile waits until the
	daemon has been away for 5 s.

	Under a launcher with several ranks, the default file is _gpu-%r.pb.gz_. If
	another program writes the file meanwhile, the profile gets a name of its own. An
	empty profile never replaces one with data: that stays if the command has failed,
	and else becomes _gpu-previous.pb.gz_.

	Signals are passed on, unless the job got them too, as from a terminal or a
	scheduler; an idle process, _pcsamp-witness_, tells which. SIGTERM, SIGHUP and
	SIGINT are held for up to 0.5 s, so that the job's last data can leave. If the
	job then runs on for 2 s, the profile so far is written.

*start*
	Capture injected processes, both running and yet to start, and print the
	capture's name. It returns once the running ones have attached, or after 1.5 s.
	It fails for a *--pid* that does not exist, or was started without the library.

*stop* [_NAME_]
	End a capture, by default the latest that runs. Its data stays in the daemon.
	For one that has ended already, it only prints the health report.

*dump* [_NAME_]
	Write the profile of what a capture has collected. It may still run. As with *run*,
	an empty profile does not replace one with data.

*timeline* [_NAME_]
	Write a capture's recent past and slowest steps in Chrome's trace format, by
	default to _timeline.json.gz_; a name that ends in .gz is compressed. With *%r* in
	the name, each rank gets a file. It takes one host, and *--since* and *--until*.

	The categories are Kineto's: _kernel_, _gpu_memcpy_, _gpu_memset_, _cuda_driver_ for
	launches, which are linked to their work, and _user_annotation_ for NVTX ranges.
	_gpu_idle_, _gpu_step_ and _cuda_wait_ are added. Each device's utilization is a set
	of counters, which are 0 where the counter _measured_ is.

	Events are in the daemon's memory only, within *max-timeline* of *pcsampd.conf*(5).
	What it has let go is said on standard error, and under the file's key _pcsamp_.

*health* [_NAME_ | _FILE_]
	Report what a capture received, and what it lost. A _FILE_ is a profile, or *-*.
	If a capture has the same name, write ./_FILE_. The first line begins with what
	needs action, such as a process that was sampled far less than another. *--json*
	has every counter, and the coverage of each process.

*status*
	List the daemon's captures, its connected processes with their states and
	pauses and releases, who holds each GPU's sampler, and the daemon's problems.

*report* [_FILE_]
	Tell what to do first: the findings, each with its place, evidence and cure. See
	*FINDINGS*.

*top* [_FILE_]
	Print the wall time and how much of it each GPU was busy. Then rank kernels by
	time, with their runs, mean, not-issued share and leading stall reasons.

	It also prints each used GPU's SM activity, occupancy, tensor and DRAM use, from
	NVML's GPM. They are the whole device's, other processes included, averaged over
	the time shown; no filter changes them. Devices are numbered as by *nvidia-smi*,
	which may differ from the job's numbers. Where merged profiles hold one device at
	the same time, the one that measured it longest counts. *--by idle* says why a
	device has no figures, as before Hopper or under MIG. A replay has none.

*annotate* [_FILE_]
	Print kernels' source, with time and stall reasons by line: the five hottest
	kernels, and their lines with at least 1%. With *--kernel* it shows every match,
	variant and sampled line. For a kernel with under 1000 samples it names the
	*--period-log2* that would give that many. *--sass* adds instructions.

	Each kernel has its shapes of launch, with waves and theoretical occupancy, which
	is the driver's but for limits from named barriers and tensor memory. No filter
	applies to those. CUPTI may give no size for local memory; *--sass* has it.
	Achieved occupancy is inferred: from NVML if the kernel has nine
	tenths of the time, and else from its samples, which may give only a range.

*html* [_FILE_]
	Write one page that works offline: findings, flame graph, kernels, source, idle
	time, steps and health.

*folded* [_FILE_]
	Print a line for each stack, for flame graph tools. How the data was collected
	goes to standard error. A flame graph adds up all that it is given, so a profile with
	both kinds of time is refused until *--label gpu_time=* chooses one, and the root
	frames [tier _NAME_], [sm-estimate], [perturbed] and [perhaps perturbed] keep the
	rest apart. A ; in a name is written \\x3b.

*diff* _OLD_ _NEW_
	Print what grew and shrank: kernels, and their lines and stall reasons. Each
	row leads with the change for each run, beside the run counts and totals.
	Changes within sampling noise are not listed, and a change in a total that pauses of the
	trace could explain is shown as _?_. It warns if the two were taken
	with different settings or on different GPUs.

	Rows rank by what the change for each run saves or costs over the new runs. A figure
	from _n_ samples is taken to vary by the square root of _n_ + 1, and noise is three
	such errors. A kernel without PC samples in either profile has no rows by line. Files
	of one name are matched by path, or else by size and time, or by size.

*merge* _FILE_...
	Add profiles up into one, with one health report. A file that cannot be read is
	named and left out, and the exit status is then 1. A file given twice counts once,
	and so does a process that several files hold for different times.
	Files that hold the same time of one capture or process are refused, with status 2.
	So is a file that does not tell its processes, beside another of the same host and time.
	A process is known by its host, pid, pid namespace and start time, or by its command
	where a file lacks the start time.

*env*
	Print the variables that inject the library, for a shell's *eval*. They put
	its gate first in *LD_PRELOAD*, and keep what is there; see *libpcsamp*(7).

*doctor* [*--*] [_COMMAND_ [_ARGUMENT_]...]
	Check the driver, permissions, CUPTI, the library and its gate, the socket
	and the variables. It creates no CUDA context, so it is safe beside running jobs. The
	exit status is 1 if a check fails.

	With a _COMMAND_, check what that job will have: its CUPTI, Python, preloads,
	permissions, variables and view of the socket. *The command does run*, with the
	variables of *run* and no input, until one of its processes initializes CUDA. That
	one is held inside cuInit, before it has a context, and checked; then all are killed,
	with no time to remove their temporary files.
	Its library talks to a private daemon, and the socket that it names is only looked at.

	Until then the command can add files, append to them and use the network. It is
	killed sooner, with the exit status 1, after *--timeout*, if it loads the driver
	without the library, and before it

	- overwrites, moves or removes a file that is not empty and that it has not made,
	  except for devices and the caches of Python and CUDA;
	- signals a process that it has not started, or asks a daemon with *pcsampctl*;
	- starts a program whose work cannot be followed or ended, such as docker, podman,
	  ssh, srun, sbatch or tmux. Put *doctor* inside those instead.

	This guards against accidents, and is no sandbox. It needs *ptrace*(2) as in Linux 5.3,
	under which set-user-ID programs such as sudo have no privileges.

*replay* _FILE_
	Play a recording into the daemon, and go on as *run* does. It needs no GPU,
	and starts a private daemon where *run* would.

*cubin add* _FILE_
	Supply a cubin for held samples that read _no-module_. It must match their
	checksum, and the index and name of each sampled function. If another cubin
	matches too, it is refused. *cuobjdump -xelf all* extracts a program's cubins.

# CAPTURE OPTIONS

For *run* and *start*.

*-t*, *--gpu-pc-sampling* _TIER_
	*off* (the default) traces kernels. *continuous* also samples their PCs.
	*serialized* ties samples to launches, by running kernels one at a time in
	bursts. *0*, *1* and *2* mean the same. Case, blanks, quotes and repeats of one
	tier do not matter.

*--gpu-pc-sampling-acknowledge-perturbation*
	Needed for *serialized*, which inflates durations, can hang kernels that wait
	for each other, distorts CPU profiles, and ends at the first CUDA graph.

*--no-trace*
	With *continuous*: only sample. Tracing then does not skew short kernels' shares
	by line, but time is an estimate of occupied SM time.

*--full-trace*
	With *continuous*: never pause the trace. Every run is then counted, and the lines of
	kernels under 1 ms can be skewed. See *PAUSES OF THE TRACE*.

*--period-log2* _N_
	Sample every 2^_N_ cycles, from 5 to 31. The default is 18, and 14 in
	*serialized*.

*--burst-ms* _N_, *--burst-percent* _N_
	A burst's length, up to 10000 (default 50), and the most time spent in bursts
	(default 5).

*--duty* _ON_/_CYCLE_
	Collect for _ON_ (at least 100ms) in every _CYCLE_ (at most 24h) of the wall
	clock, and detach in between. Values are not scaled up.

*--max-overhead* _PERCENT_
	Limit what collecting costs the job to this share of each cycle, from 0.01 up, or
	*none*. A cycle is five minutes of the wall clock, or that of *--duty*. A period
	begins when the process is first selected, and then with each cycle, and ends at a
	round time before the share is spent. A capture that shares the process with an
	older one shares its periods. A cheap job stays attached. Where pauses are long, a
	period takes the share of several cycles, which are then left out. So the cost comes
	first, and the limit holds once those cycles have passed: a job that ends sooner
	has paid more. Values are not scaled up; health gives the time attached and what
	collecting cost. A job that cannot be attached late has only its first period.

	Pauses are measured. The slowdown is an estimate that is meant to be too high: twice
	the time in the driver's calls, as far as the GPU was idle; 2 us for each traced
	kernel; 0.7% of the time in *continuous*; and all the time that bursts may take.

	A job also loses time between periods: to the gate, 1 to 2% if it is bound by the
	host; 4 to 7% if it also forks several times a second; and otherwise under 1%.
	A process cannot measure that, as it has no plain run to compare with, so health
	does not count it. The limit leaves room for an estimate, a hundredth of the
	slowdown on the host, up to half of _PERCENT_. To pay for that, up to two periods
	in four are left out, as in a job that is bound by launching. A loss of more than
	half exceeds the limit.

*--duration* _TIME_
	End the capture after this long. *run* then writes the profile and lets the
	command run on. A _TIME_ is written as 500ms, 1.5s, 2min or 1h30m; a bare number
	is seconds.

*--delay* _TIME_
	With *run*: begin this long after the command starts, to skip a warm-up.

*--step-range* _GLOB_
	Each step begins with an NVTX push and pop range of this name; see *STEPS*.

*--tag* _KEY_=_VALUE_
	Add a label to every sample, up to 32 times. The profiler's own labels' names are
	refused.

*--name* _NAME_
	Name the capture, with up to 64 letters, digits, dots, dashes and underscores, the
	first a letter or digit. *replay* takes it too. A stopped capture of yours that
	has the name is renamed to _NAME_.1, or to the next free number.

# PAUSES OF THE TRACE

Tracing skews the lines of short kernels, so the *continuous* tier pauses the trace
while the sampler goes on. Runs, copies and idle time in a pause are not counted; the
views and health give the pauses' length.

A pause is for a kernel that has line information, takes under 1 ms and has 1% of the
samples, where the non-user samples exceed 2% of its own. It begins once the job has
launched nothing new for 0.15 s. It ends when each such kernel has 300,000 untraced
samples, after 0.5 s (later ones after up to 2 s), or before the job launches, loads
or builds anything new. Pauses begin at multiples of a gap on the wall clock, so that
ranks pause together. The gap starts at 0.25 s and at least doubles with each pause.
All of this starts again within 17 minutes, and then at intervals that double.

A pause begins and ends with the job at rest, and each time holds it for about
0.12 s. A step that does something new as a pause begins bears both. A pause counts as
an attach.
The trace does not pause in a job that cannot be attached late, has a loop
in a graph or cubins that CUPTI cannot tell apart, has under 288 MiB of GPU memory
free, or is past half of its attaches.

Each kernel keeps one kind of samples, and health counts the other as superseded. So
kernels' counts of samples cannot be compared or added up; their times can. A short
kernel with lines keeps the untraced ones if it has 1000, and they differ from its traced
ones by no more than tracing explains, apart from warps that wait for their turn
(_not_selected_). With under 1000 traced ones, any kernel keeps the more numerous.

In a span without a pause, such as most scrapes, a short kernel's samples are spread
as in the capture's last pauses, under the same conditions. The views mark it
_[lines from earlier]_. Where a skew above 5% may remain, they mark it
_[lines may be skewed]_. A kernel has at most one mark.

# SELECTORS

For *start*. A process must fit all that are given.

*--pid* _N_[,_N_]...
	Up to 256 process ids, as the daemon's host numbers them.

*--comm* _GLOB_
	The command's name when it connected, as *status* shows it.

*--uid* _USER_
	A user's name or number.

*--cgroup* _GLOB_
	The process's cgroup or one above it, such as _/system.slice/slurm\*_.

# HOST OPTIONS

For every command that asks a daemon. *run* and *replay* take one host, and stream
to it from this machine.

*--host* [_USER_@]_HOST_[:_PORT_][:_/SOCKET_]
	Ask the daemon there, through *ssh*(1) with your configuration. Without
	_/SOCKET_, its socket has the path that would be used here. A path alone is a
	daemon on this machine. A name holds letters, digits and .\_-; give any other a
	*Host* entry in ssh's configuration. An open *ControlMaster* connection is used, and
	none is started. *doctor* checks only the way there.

	If it is repeated, or has a list with commas, all hosts are asked in parallel,
	and ssh may not prompt. Profiles and health reports are merged. A host that
	fails is named, the others' data is kept, and the exit status is 1, or 2 if all
	refused. *stop* and *health* fetch no profiles, so each host applies the cap on
	_gpu_pc_ by itself. Where several machines call themselves by one name, the _host_
	label is the name that you gave. A daemon that is listed twice counts once.

*--hosts* _FILE_
	Up to 10000 hosts from a file, or from standard input with *-*. # begins a
	comment. Ranges such as node[01-04] are expanded, as in *--host*, and slot counts
	(n1 8, n1 slots=8) are skipped. n1:8 may be a port or MPICH's count, so a number
	below 1024 other than 22 is refused; write ssh://n1:8 for a port, and cut the
	counts off MPICH's file.

*--parallel* _N_
	The most hosts asked at once, up to 1000 (default 64). A login that sshd drops is
	tried up to eight times.

*--timeout* _TIME_
	With many hosts, how long each has in all (default 1m). With one daemon, how
	long it or ssh may stay silent (default 2m). For *doctor*, how long its _COMMAND_
	may run (default 2m).

# VIEW OPTIONS

For *report*, *top*, *annotate*, *html*, *folded* and *diff*. A _FILE_ is a profile, gzipped
or not, or *-* for standard input. Without one they show the latest capture.

A file that is damaged or from another profiler is refused. So is one of over 1 GiB,
before or after expansion, one that expands more than 400-fold beyond its first 16 MiB,
and one with over 8 million samples. An uncompressed file has no checksum, so a cut
between two samples goes unnoticed. Control characters and invalid bytes are shown
as \\x and two hexadecimal digits.

*--capture* _NAME_
	Show this capture. Not for *diff*.

*--kernel* _PATTERN_
	Only kernels, copies and memsets with _PATTERN_ in their name or mangled name;
	\* and ? are wildcards. A name as *top* shortens it matches too. If it is
	repeated, one must match.

*--label* _KEY_=_VALUE_
	Only samples with this label, or without it if _VALUE_ is empty. If it is
	repeated, one value must match for each key.

*-o*, *--output* _FILE_
	Write there, whole or not at all, and not to standard output.

*--by* _WHAT_
	With *top*: rank by *kernel* (the default), *line*, *stall*, *module* (the tree of
	_nn.Module_ classes), *op* (operations such as linear) or *host*, the code
	that launched it. *rank* and *node* compare ranks or machines, with collectives
	apart; *host* does so too if there are several machines. *idle* and *step* are under
	*IDLE TIME* and *STEPS*. With
	*diff*: print only one of the first five, or *idle*; *module*, *op* and *idle* only
	on request.

*--all-frames*
	With *top --by host*: list libraries' frames too, and do not charge their time
	to the code that called them. Library Python is what lies in _site-packages_,
	_dist-packages_ or the standard library, or what *torch.compile* generated; but
	not a package with a module's _forward_ in it, other than PyTorch. Native
	libraries are those there, in _/lib_ and _/usr/lib_, and NVIDIA's and PyTorch's.

*--limit* _N_
	With *report*, *top* and *diff*: the most rows in a table (default 20), or 0 for all. A
	row with over 5% of the samples and no time is always printed.

*--full-names*
	With *top* and *diff*: shorten no name and no path. Otherwise a name of over 80
	bytes is shortened to the function, what it does and its data type, as in
	elementwise_kernel<MulFunctor, BFloat16>, plus whatever tells it from the other
	kernels. Those that still look alike get a tag, such as #3fa2c1. *--kernel* takes
	either.

*--value* _TYPE_
	With *folded*: *time* in nanoseconds (the default), *samples*, *not-issued*,
	*executions*, the *bytes* or number of *copies*, *idle* time, the number of *syncs*,
	or *idle-after-sync*.

*--sass*
	With *annotate* and *html*: also show machine instructions beside their lines, and
	which of them cause the stalls; see *INSTRUCTIONS*.

*--source-path* _DIR_
	With *annotate* and *html*: look below _DIR_ for the sources that neither the
	profile nor the daemon holds; see *SOURCE*. May be repeated. A
	file may be given instead, and wins over others of its name. Compiled files that
	share a name are shown apart, as _NAME_#_ID_, each with the text that fits it. If a
	file fits two, pick one with *--label gpu_src_file_id=*_ID_.

	The search covers 200000 entries under each _DIR_, follows no links to directories,
	skips _.git_, _.hg_ and _.svn_, and reads files of up to 16 MiB. Among different
	files of one name, the one with the compiled size and time wins. A file counts as
	changed if it has another size, or ends before a sampled line; another time gives
	only a note.

# OTHER OPTIONS

*-o*, *--output* _FILE_
	Where *run*, *dump*, *merge* and *replay* write the profile: by default _gpu.pb.gz_, or
	*-* for standard output. A file appears whole or not at all, with the permissions
	of the one that it replaces. *%h* stands for
	the host (with *dump*, a single *--host*), *%p* for the pid of *pcsampctl*, *%r* for the rank, and *%%* for %.

*--layout* _LAYOUT_
	With *run*, *dump*, *merge* and *replay*: *stacks* (the default); *source*, which
	adds device code's lines as frames, for *pprof -list*, and which *merge* only
	keeps; or *fleet*, which fits the limits of profile servers.

*--with-source*
	With *run*, *dump*, *merge* and *replay*: put the text of each sampled source file,
	and the machine code of each sampled kernel that has lines,
	into the profile; see *SOURCE* and *INSTRUCTIONS*. Not with *--layout fleet*.

*--since* _WHEN_, *--until* _WHEN_
	With *dump*, *health*, and the views of a capture: only this span of time. With no
	name, the standing capture answers if your latest has under half as much of it. _WHEN_
	is how long ago (9h), a time of the last 24 hours (14:30), a date, _today_ or
	_yesterday_, with or without a time and a zone (2026-03-01T14:30Z),
	or @_SECONDS_ since 1970. Times are local
	unless they name a zone. Slices are taken whole, and the health line tells how
	much of the span is held.

*--record* _FILE_
	With *run*: also save what the job sent, for *replay*. The file takes *%h*, *%p* and
	*%r*, and is kept from other writers and from empty runs as the profile is.
	A restart of the daemon ends the recording. It holds source and machine code only under
	*--with-source*, and then all that the job sent. Without that option the job sends no
	machine code, so its capture has none either.

*--timeline* _FILE_
	With *run* and *replay*: also write what *timeline* would.

*--max-pc-labels* _N_
	With *run*, *dump*, *health*, *merge* and *replay*: the most distinct values of
	the label _gpu_pc_ (default 20000).

*--json*
	Print *annotate*, *report*, *health* or *status* as JSON. The first has _version_, _remarks_,
	_sources_, _advice_ and _kernels_, each with _launches_. Their _variants_ have the lines and, under *--sass*, the
	instructions. Status has _version_, _release_, _pid_,
	_serialized_forbidden_, _history_bytes_, _cubin_bytes_, _captures_ (each with
	_name_, _state_, _tier_, _start_ns_, _duration_ns_, _processes_, _refusals_,
	_attaching_, _uid_, _standing_), _processes_ (each with _pid_, _uid_, _comm_, _host_, _release_,
	_state_, _tier_, _note_, _pauses_, _pause_ns_, _longest_pause_ns_,
	_lost_executions_, _lost_samples_), _leases_ (each with _gpu_, _holder_,
	_held_ns_, _yielding_, _waiting_), _reaches_all_, _state_ (with _durable_,
	_bytes_, _saved_ns_) and _problems_ (each with _cause_, _text_). With many hosts
	it has _version_ and _hosts_, each with _host_, _error_ (or empty) and _status_ (or
	null).

*--check*
	With *health*: exit with status 3 if there are anomalies, or if no process has
	joined the capture.

*--socket* _PATH_
	The daemon's socket, or one that is forwarded to it. If it is repeated, the last
	counts; name several daemons with *--host*.

*-h*, *--help*, *-V*, *--version*
	Print a summary or the version, and exit.

# OPERATIONS

*--by op* names each launch by the first of these that answers:

. Its [op:] frame.
. A collective's kernel name (inferred).
. Its autograd node's forward operation: MmBackward0 under Linear is linear (inferred,
  unless the node has that name).
. Its outermost at::\_ops frame.
. Launches with the same Python stack and kernel, if they agree (inferred).
. Its torch.nn class, kernel name or custom node (inferred).

# IDLE TIME

A GPU is idle for a process while it runs no kernel, copy or memset of that process.
Idle time needs the trace. It is never added to GPU time, and is not counted where
records are missing. Each moment has one cause, which its frame names:

*input*
	The thread was in a data loader: PyTorch's, torchdata, datasets, webdataset,
	grain, Ray Data, tf.data or DALI.

*host-code*, *blocked*
	It ran on a CPU; or it slept, or waited for a lock, I/O or a free CPU.

*launch-bound*
	It was on its way to the next launch, or in it.

*after-sync*
	It was in a synchronization, or had left one less than 2 ms before.

*compiling*, *allocating*, *garbage-collection*
	It was in the compiler of PyTorch, Triton, JAX, Numba or CuPy, or loaded a module;
	in a call that allocates, pins or frees memory; or in Python's collector.

*queued*
	The next work had been launched over 25 us before it began.

*start-up*, *shut-down*, *profiler-pause*
	Before the job's first work; after its last; and while the library held it.

*unknown*
	No sample covers it.

Calls of the driver are timed, and the rest comes from samples; see *libpcsamp*(7).
A gap of over 100 us with no sample is marked [inferred]. It takes its cause and place
from an earlier gap before the same launch, or else the place of that launch.

The _working time_ is busy time and idle time, without start-up, shut-down, our
pauses and serialized bursts. If under 2% of it is the job's to avoid, no place is
ranked, unless *--limit 0* or a filter is given. A GPU with under 1% of the work of
its process's busiest is left out, unless a filter is given.

# STEPS

A step runs on the GPU, from the end of the work before its first launch to the same
point of the next step. Without *--step-range*, it begins at a line of the outermost
Python loop that launches about as much in each pass, unless each pass has 16 backward
passes or more; failing that, with the rarest kernel that recurs so. Only the stream
with the most launches counts. An inner loop is taken unless four steps fit into
262144 events, and into 4000 for each 1M of the process's part of *max-timeline*.

A process has one kind of steps at a time. Where captures overlap, the latest that
names a range decides. Time that lies in no step is told, as when a step hangs.

A step is slow if it takes a fifth longer than the median. Slow ones at the job's start
are warm-up. The five slowest are shown, and the daemon keeps the causes and events of
16 for each process, old ones giving way sooner. Steps outlast a clean restart of the
daemon. The fleet layout has none.

# STALL REASONS

A sample records what one warp was doing. Those whose reason has no name count as
_unnamed_.

*barrier*
	Warps wait at a barrier for the rest of their block. Even out the work before it,
	synchronize less often, or use smaller blocks.

*branch_resolving*
	Warps wait to learn where a branch leads. Unroll short loops, and turn small
	branches into selects.

*dispatch_stall*
	An instruction is ready but the dispatcher holds it back, often over register
	ports. It comes with dense arithmetic; only fewer instructions help.

*drain*
	Finished warps wait for their last stores to land. Coalesce the final stores, or
	give each thread more work.

*gmma*
	Warps wait for a warpgroup matrix multiply to finish, as is normal in a good GEMM.
	Keep several in flight, and overlap other work with them.

*imc_miss*
	A constant or a kernel argument was not in the constant cache, as at the start of
	every launch. Use fewer, longer launches and less constant data.

*lg_throttle*
	The queue for global and local memory instructions is full. Use fewer, wider
	accesses such as float4, and check for register spills.

*long_scoreboard*
	Warps wait for data from global or local memory; the load is on this line or an
	earlier one. Let neighbouring threads read neighbouring addresses, reuse data from
	shared memory, or load further ahead.

*math_pipe_throttle*
	The arithmetic unit that the instruction needs is saturated. Do less of that kind
	of arithmetic, lower its precision, or move it to the tensor cores.

*membar*
	Warps wait at a memory fence for their earlier writes. Fence less often, or in a
	narrower scope.

*mio_throttle*
	The queue for shared memory, shuffles and special functions such as sin and exp is
	full. Use fewer of them, and wider shared memory accesses.

*misc*
	The hardware gives no reason. It is rarely large; go by the other reasons on the
	same lines.

*no_instructions*
	Warps wait for their next instruction to be fetched. Unroll and inline less so that
	the hot loop fits the cache; in a tiny kernel, give each launch more work.

*not_selected*
	Warps are ready, but the scheduler issued another. There are warps enough, so only
	fewer instructions make it faster.

*selected*
	No stall: the warp issued an instruction. Only fewer instructions make this part
	faster.

*short_scoreboard*
	Warps wait for a result from shared memory, a shuffle or a special function. Remove
	bank conflicts, keep reused values in registers, or put independent work before the
	use.

*sleeping*
	Warps sleep or yield, as in \_\_nanosleep or a wait on an asynchronous barrier.
	Speed up what they wait for, or shorten the sleep.

*tex_throttle*
	The queue for texture and surface instructions is full. Fetch fewer, wider texels,
	or use plain loads where no filtering is needed.

*wait*
	Warps sit out the fixed latency of the instruction before. Interleave independent
	calculations, or run more warps.

*warpgroup_arrive*
	Warps wait for the rest of their warpgroup around a matrix multiply. Give its four
	warps equal work, and issue more multiplies per wait.

# SOURCE

A job sends the daemon the source files of its sampled cubins, as *libpcsamp*(7)
tells, and the daemon keeps them with the job's data. So *annotate* and *html* show
a capture's lines after the files were edited or have gone. Such a file is headed
"(as compiled)", and comes before any that *--source-path* gives.

A profile holds source only under *--with-source*, and can then be read on any
machine. It holds the whole of each file with a sampled line, up to 16 MiB in all,
so mind whom you pass it to. The code on the CPU is not among them, unless it
shares a file with a kernel. *merge* leaves source out unless it has the option too.

Each sampled file that is left out counts in the anomaly _source_missing_, with the
reason, and the views look for it on the disk. Two different texts with one name,
size and time are both left out. In a capture of several users, so is a file that one
of them sampled and did not send.

For programs, the list _texts_ of the profile's facts has each file's _name_, its _id_
if it has one, and either its _text_ or why that is _missing_. In a text, invalid
bytes and control characters other than tabs and line ends are written as \\x and two
hexadecimal digits.

# FINDINGS

Findings are ranked by the _time at stake_, an estimate of the most that the cure could
save. Shares are of the time from the first work to the last, less a set-up that has most
of the waiting. They may overlap, and a cause with under 2% is left out. A finding is a
_cause_ with its cure, a _limit_ of the hardware, or _unknown_, with what would settle it.

The GPU waits
	_idle-_ and a cause from *IDLE TIME*; _slow-steps_, over twice the median; _queued_;
	_collectives_; _set-up_, beside which causes come from one usual step, or else are the unknown
	_idle-steps_. A filter leaves these out, and so does a kernel whose time is missing.

Groups of kernels, mostly by their names in PyTorch, cuBLAS and cuDNN
	_fp32-products_, _layout_, _optimizer_, _unfused_, _short-kernels_ and _pageable_ copies;
	and for the rest, _in-doubt_, _not-sampled_ and _no-lines_.

A kernel's launches, if they take 10 us or more
	_small-grid_, _partial-warps_, _tail-wave_, _occupancy-shared_ and _occupancy-registers_.

A kernel's instructions
	_spills_, _local-array_, _atomics_, _bank-conflicts_, _double_, _constants_, _divergence_,
	_barriers_, _uncoalesced_, _load-latency_, _special-functions_ and _instruction-cache_;
	the limits _dram_, _shared-bandwidth_, _tensor_, _fp64_ and _issue_; or _branches_, _unexplained_,
	_no-code_ and _few-samples_.

Each of the eight hottest kernels with 2% of the time gets one finding, so cure it and
look again. Those on instructions need lines, 1000 samples and what *INSTRUCTIONS* names.
Bandwidths are inferred from how often each instruction is issued, as if all threads of a
warp were active. Divergence shows only between the arms of an if and else; in a lone if
or a loop's count, it reads as the unknown _branches_. A limit needs a grid that is known to cover the
SMs. The thresholds come from Hopper.

In JSON, the document has _version_ (1), the whole time _ns_, its _idle_ share, _remarks_ and
_findings_. Each has _rule_, _kind_, _title_, the _ns_ and _share_ at stake, _evidence_, _cure_,
the view to _see_, and a _place_: _caller_, _module_, _kernel_, its short _name_, _variant_, _line_,
_site_, _pc_ and _instruction_. What is not known is null.

# INSTRUCTIONS

*--sass* needs a kernel's machine code and NVIDIA's *nvdisasm*. Where either is missing,
the view says so and shows the lines alone.

Machine code is kept only for kernels that have lines, so NVIDIA's libraries are never
disassembled. It travels as source does: a capture has it, and a profile only under
*--with-source*, up to 8 MiB in all and the hottest kernels first. A page holds
those that its findings name, and under *--sass* all of each kernel's. Where processes
differ in the code that they sent under one checksum, none is shown.

*nvdisasm* is in the CUDA toolkit, in Triton's wheel, in conda-forge's _cuda-nvdisasm_
and in pip's _nvidia-cuda-nvdisasm_. It is looked for as *PCSAMP_NVDISASM*, on the
*PATH*, below *CUDA_HOME*, *CUDA_PATH*, *CONDA_PREFIX* and *VIRTUAL_ENV*, in
_/usr/local/cuda_\* and _/opt/cuda_, and among the packages of the user and of the Pythons
on the *PATH*. It runs once for each kernel, for at most 20 s or *--timeout*, and 4 s
at the end of a *run*.

Without *--kernel*, *annotate* disassembles the five hottest kernels and lists the
instructions with at least 1%; *html* takes twenty; and both take two variants of each.
With it, every instruction of each listed line is shown.

An instruction's own samples are measured. What is marked *[inferred]* is not: a warp
is sampled where it waits, and the cause is found by going back along every branch
and loop. Several causes share the samples, and the nearer get more.

_long_scoreboard_, _short_scoreboard_
	The instructions whose results it awaits, by its registers, predicates and
	scoreboards, if their opcode can cause that stall. Failing that, one that has yet
	to read a register.

_wait_
	A close writer of what it reads, or else the instruction before.

_barrier_, _membar_, _branch_resolving_, _gmma_, _drain_
	The last barrier, fence, branch, matrix multiply or store.

Other reasons stay with the instruction that has them. Samples past *--max-pc-labels*,
and those in a function that was linked apart under *-rdc*, are on no instruction.

In JSON, a variant's _sass_ has _missing_, _instructions_, the indices of the leading
_causes_, the leading _classes_, the shares _untraced_ and _unplaced_, and a thread's _stack_ in bytes. An instruction has
_pc_, _text_, _class_, _width_ in bytes, _place_, _site_, its own _sums_, the _inferred_ sums that it
causes, and the index that it _waitsFor_.

The list _code_ of a profile's facts has each kernel's _module_ and _symbol_, and either
why it is _missing_, or its _architecture_, its _bytes_ in base64, and two texts. _files_ has
a row for each file: id, size, time and name. _lines_ has a row wherever the line changes:
offset, file and line, and the outermost call's file and line. Files count from 1, and 0 is none.

# ENVIRONMENT

*PCSAMP_NVDISASM*
	The path of *nvdisasm*; no other is then tried.

*PCSAMP_SOCKET*
	The socket; by default _/run/pcsamp/pcsampd.sock_.

*PERFAGENT_GPU_PC_SAMPLING*
	The tier. If *-t* is given too, they must agree.

*RANK*, *OMPI_COMM_WORLD_RANK*, *PMIX_RANK*, *PMI_RANK*, *SLURM_PROCID*
	The first that is set gives *%r*, which is otherwise 0.

# EXIT STATUS

0 done, 1 failed, 2 wrong usage or a refused request, 3 anomalies under *--check*.
A connection that the daemon turns away is a failure.

Once its command has started, *run* exits with that command's status, or with
128 plus the signal that ended it. It gives 127 if the command is not found, and
126 if it cannot run.

# EXAMPLES

Profile one job:

```
pcsampctl run -t continuous -o gpu.pb.gz -- python train.py
pcsampctl top gpu.pb.gz --by host
```

Look at a job while it runs:

```
export PCSAMP_SOCKET=$XDG_RUNTIME_DIR/pcsampd.sock
pcsampd & sleep 1
eval "$(pcsampctl env)"
python train.py &
pcsampctl start -t continuous --pid $!
sleep 60
pcsampctl dump -o so-far.pb.gz
pcsampctl stop
```

Look at last night, on a host with a standing capture named _always_:

```
pcsampctl dump always --since 9h --until 7h -o night.pb.gz
```

# SEE ALSO

*pcsampd*(8), *pcsampd.conf*(5), *libpcsamp*(7), *pcsamp-cubin*(1), *pcsamp-exporter*(8)
