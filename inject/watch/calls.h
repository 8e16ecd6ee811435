/* What a call of the driver's API means to the library. */
#ifndef PCSAMP_INJECT_CALLS_H
#define PCSAMP_INJECT_CALLS_H

#include "inject/watch/gate.h"

#include <cupti.h>

enum call_kind {
    CALL_OTHER,
    CALL_LAUNCH,
    CALL_GRAPH_LAUNCH,
    CALL_BEGIN_CAPTURE,
    CALL_END_CAPTURE,
    CALL_MODULE,
    CALL_SYNCHRONIZE,
    CALL_EVENT,
    CALL_GRAPH,    /* anything with a graph but its launch */
    CALL_TRANSFER, /* copies or sets memory */
};

enum call_kind call_kind(CUpti_CallbackId id, const char *name);
enum gate_reach call_reach(enum call_kind kind);
/* The stream of a launch, in a form that the calling thread can ask the driver about. */
CUstream call_stream(CUpti_CallbackId id, const CUpti_CallbackData *call);
/* A number, never 0, that tells it from the default streams of other threads and contexts too. */
uintptr_t call_stream_identity(CUpti_CallbackId id, const CUpti_CallbackData *call);
/* The context that a CALL_SYNCHRONIZE has waited for. */
CUcontext call_synchronized(CUpti_CallbackId id, const CUpti_CallbackData *call);

#endif
