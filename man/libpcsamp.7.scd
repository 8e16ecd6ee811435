libpcsamp(7)

# NAME

libpcsamp - the library that streams a CUDA job's kernels and PC samples

# SYNOPSIS

*CUDA_INJECTION64_PATH=*_PREFIX_*/lib/pcsamp/libpcsamp.so* _COMMAND_

# DESCRIPTION

The CUDA driver loads the library when a job initializes CUDA; *pcsampctl run*
sets the variable for that. The library waits up to 2 s for *pcsampd*(8) to say
what to collect. With no daemon or no capture it does not load CUPTI, and with no
usable CUPTI the job runs unchanged.

It prints nothing and installs no signal handler. If the daemon lags, it holds
some tens of megabytes, and then drops data and counts it. It delays *exit*(3) by
at most 3 s to deliver the rest.

When its capture ends or the daemon goes, it stops tracing and sampling. The
sampler can only be switched off on an idle GPU, outside a stream capture, so new
launches are held until the queued kernels have ended. After 0.6 s it lets them
go, and tries again with holds of up to 3 s, at intervals that double from 1 s.
It stays CUPTI's subscriber, and does not collect again.

# ENVIRONMENT

*PCSAMP_SOCKET*
	The daemon's socket; by default _/run/pcsamp/pcsampd.sock_.

*PERFAGENT_GPU_PC_SAMPLING*
	This process's tier: *off*, *continuous* or *serialized*. If the capture names
	another, or the value is refused, the process runs with *off*.

*PCSAMP_TAGS*
	Labels for this process, as _key_=_value_,...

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
