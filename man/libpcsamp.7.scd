libpcsamp(7)

# NAME

libpcsamp - the library that streams a CUDA job's kernels and PC samples

# SYNOPSIS

*CUDA_INJECTION64_PATH=*_PREFIX_*/lib/pcsamp/libpcsamp.so* _COMMAND_

# DESCRIPTION

The CUDA driver loads the library when a job initializes CUDA; *pcsampctl run*
sets the variable for that, and *pcsampctl env* prints it. The library waits up
to 2 s for *pcsampd*(8) to say what to collect. With no daemon or no capture it
stays dormant: it does not load CUPTI, and keeps looking for a daemon.

It attaches when a capture selects the process, and detaches when the last has
ended, any number of times. Both hold the job's CUDA calls until its queued
kernels have ended, and every such pause is reported. It declines if the job's
cgroup has too little memory left.

It prints nothing and installs no signal handler. If the daemon lags, it holds
some tens of megabytes, and then drops data and counts it. It delays *exit*(3) by
at most 3 s to deliver the rest, and by up to 30 s more if CUPTI is initializing.

# ENVIRONMENT

*PCSAMP_SOCKET*
	The daemon's socket; by default _/run/pcsamp/pcsampd.sock_.

*PERFAGENT_GPU_PC_SAMPLING*
	This process's tier: *off*, *continuous* or *serialized*. If the capture names
	another, or the value is refused, the process runs with *off*.

*PCSAMP_ATTACH*
	*on-demand* (the default), *startup* or *never*.

	*startup* subscribes to CUPTI at once and stays. Use it for source lines in
	CUDA graphs that are built early. Also use it if a kernel may wait for one that
	the same process has yet to launch: the first late attach can hang such a job.

	With *never* the library does nothing, and the daemon does not see the job.

*PCSAMP_TAGS*
	Labels for this process, as _key_=_value_,...

*RANK*, *SLURM_JOB_ID* and their like
	What torchrun, Slurm and MPI set gives the labels _rank_ and _job_id_, unless a
	tag does. _docs/labels.md_ lists the variables.

*PCSAMP_STACKS*
	Which parts of each launch's host stack are recorded: *all* (the default),
	*none*, or a list of *nvtx*, *python* and *native*. Python frames need CPython
	3.10 to 3.14. Native frames are sampled, within 1% of each thread's time.

*NVTX_INJECTION64_PATH*
	The library's own path, which NVTX needs to pass it the job's ranges.
	*pcsampctl run* sets it unless it names another tool, and *env* prints it.

*PCSAMP_CUPTI*
	The libcupti to use, from CUDA 12.8 to 13.x. Otherwise it is the first of: one
	that the job has mapped; the one beside the job's CUDA runtime; the loader's;
	one under *$CUDA_HOME*, *$CUDA_PATH*, *$CONDA_PREFIX*, _/usr/local/cuda_ or
	_/opt/cuda_.

*PCSAMP_LOG*
	*stderr*, or a file to append to. Troubles reach the health report either way.

*PCSAMP_CAPTURE*
	Set by *pcsampctl run*, so that its capture finds its own processes.

# SEE ALSO

*pcsampctl*(1), *pcsampd*(8)
