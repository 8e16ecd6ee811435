/* The ways in which a job can find the driver's functions. */
#ifndef SIM_ROUTE_H
#define SIM_ROUTE_H

/* Takes `linked`, `dlsym`, `proc-address` or `around`. It holds for all threads. */
void route_choose(const char *name);
void *route_find(const char *name, void *linked);

#define ROUTE_NAME(function) #function
/* The function, by the way that is chosen. */
#define ROUTED(function) ((__typeof__(&(function)))route_find(ROUTE_NAME(function), function))

#endif
