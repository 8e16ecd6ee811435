pcsamp-exporter(8)

# NAME

pcsamp-exporter - serve GPU profiles and metrics over HTTP

# SYNOPSIS

*pcsamp-exporter* [*--socket* _PATH_] [*--listen* _ADDRESS_:_PORT_] [*--token-file* _FILE_]

# DESCRIPTION

*pcsamp-exporter* reads what the standing captures of *pcsampd*(8) collect, and serves it to
profile servers, pprof and Prometheus. It never starts a capture or changes one. It sees the
processes that its user may see: all of them in the daemon's admin group. It stays in the
foreground, and waits for a daemon that is away.

By default it listens on loopback, and gives profiles and metrics only to root and to its own
user. The kernel tells who owns a connection; any other user gets status 403.

# OPTIONS

*--socket* _PATH_
	The daemon's socket. The default is *PCSAMP_SOCKET*, or else _/run/pcsamp/pcsampd.sock_.

*--listen* _ADDRESS_:_PORT_
	Where to serve; the default is 127.0.0.1:9847. A port alone means loopback, :_PORT_ every IPv4
	address, and port 0 a free one. The address in use is printed to standard error. An address
	beyond loopback needs *--token-file*.

*--token-file* _FILE_
	Serve whoever sends the word in _FILE_ as a bearer token, and give others 401. A file that every
	user may read is refused. There is no TLS.

*-h*, *--help*
	Print the options.

*-V*, *--version*
	Print the version.

# ROUTES

*GET /debug/pprof/gpu*
	Waits, and returns the profile of that interval. A scraper that asks again within 2 seconds
	gets an interval that begins where its last one ended. Parameters:

	*seconds*: how long to wait, up to 3600; 30 by default.

	*layout*: stacks (the default), source or fleet. Profile servers need fleet.

	*capture*: the standing capture, if there are several.

	*scraper*: any name for the scraper, whose place is then kept for 5 minutes. Without it, a
	scraper is known by its address, user agent and *seconds*.

	A kernel counts whole in the interval in which its record arrived. An interval that was not
	delivered is part of the next, for up to two hours. A restart of the daemon loses nothing that
	it has saved, but an interval that would then repeat time gets status 503. A restart of the
	exporter loses the time until each scraper's next request. 32 scrapers can wait at once; a
	further one gets 429, and a second request under one name 409.

*GET /metrics*
	GPU time, stall reasons and health counters since the exporter started, for Prometheus.

*GET /healthz*
	200 if the daemon answers, otherwise 503. It is open to all.

An error is a line of text with the cause and the cure.

# EXIT STATUS

0 after SIGTERM or SIGINT, 1 if it cannot listen, 2 for wrong usage.

# EXAMPLES

The unit is installed but not enabled. To serve the network, with a token:

```
openssl rand -hex 32 | install -m 640 -g pcsamp /dev/stdin /etc/pcsamp/token
systemctl edit pcsamp-exporter
    [Service]
    Environment="PCSAMP_EXPORTER_OPTIONS=--listen :9847 --token-file /etc/pcsamp/token"
systemctl enable --now pcsamp-exporter
```

# SEE ALSO

*pcsampd*(8), *pcsampd.conf*(5), *pcsampctl*(1), and _docs/exporter.md_ for the metrics.
