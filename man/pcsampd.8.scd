pcsampd(8)

# NAME

pcsampd - collect GPU profiles from CUDA jobs

# SYNOPSIS

*pcsampd* [_OPTION_]...

# DESCRIPTION

*pcsampd* decides what each job that has loaded *libpcsamp*(7) collects, hands
out each GPU's one PC sampler, resolves source lines with *pcsamp-cubin*(1), and
serves profiles and health reports to *pcsampctl*(1). It needs no GPU itself.

It stays in the foreground, and ends on SIGTERM, SIGINT or SIGHUP. Jobs then stop
collecting, run on, and connect to the next daemon.

Its data is in memory only. It runs up to 1024 captures of up to 16384 processes
each, and keeps the last 32 that have stopped.

# OPTIONS

*--socket* _PATH_
	Where to listen: by default *$PCSAMP_SOCKET*, or _/run/pcsamp/pcsampd.sock_.
	Only the daemon's user and root can connect. A socket that nothing answers at
	is replaced.

*--forbid-serialized*
	Refuse the serialized tier, even if it is acknowledged.

*--lease-time* _TIME_
	How long a process keeps a GPU's sampler while others wait for it (default
	30s, at least 500ms).

*--max-history* _SIZE_
	Memory for collected data, as in 512M (default 1G). Past it the oldest data is
	evicted, and health says so.

*--max-cubins* _SIZE_
	Memory for line tables (default 512M). Past it those used longest ago are
	evicted, and their samples read _no-module_.

*--owner-fd* _FD_
	How *pcsampctl run* starts a private daemon. It writes one byte to the socket
	_FD_ once it listens, and ignores the signals above. When _FD_ is closed it
	ends, and removes its socket's directory if that is empty.

*-h*, *--help*, *-V*, *--version*
	Print a summary or the version, and exit.

# EXIT STATUS

0 after a signal, 1 if it cannot start, 2 for wrong usage.

# SEE ALSO

*pcsampctl*(1), *libpcsamp*(7), *pcsamp-cubin*(1)
