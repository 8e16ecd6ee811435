/*
 * Every number and limit of the wire protocol; docs/protocol.md explains them. Never reuse one. A
 * producer is the library in a profiled job; a client is pcsampctl or the exporter.
 */
#ifndef PCSAMP_PROTOCOL_PROTOCOL_H
#define PCSAMP_PROTOCOL_PROTOCOL_H

#include <stdbool.h>
#include <stdint.h>

#define PROTOCOL_DEFAULT_SOCKET "/run/pcsamp/pcsampd.sock"

#define ENV_SOCKET "PCSAMP_SOCKET"
#define ENV_TIER "PERFAGENT_GPU_PC_SAMPLING"
#define ENV_TAGS "PCSAMP_TAGS"
#define ENV_CAPTURE "PCSAMP_CAPTURE"
#define ENV_ATTACH "PCSAMP_ATTACH"
#define ENV_MAX_ATTACHES "PCSAMP_MAX_ATTACHES"
#define ENV_STACKS "PCSAMP_STACKS"
#define ENV_SOURCE "PCSAMP_SOURCE"
#define ENV_CUPTI "PCSAMP_CUPTI"
#define ENV_INJECTION "CUDA_INJECTION64_PATH"
#define ENV_NVTX_INJECTION "NVTX_INJECTION64_PATH"

enum {
    PROTOCOL_VERSION = 1,
    PROTOCOL_MINOR = 11,    /* rises with each addition, which an older peer skips */
    PROTOCOL_MINOR_MIN = 4, /* an older library or daemon is refused; its recordings still replay */

    LIMIT_FRAME = 2 << 20,
    LIMIT_CHUNK = 256 << 10,
    LIMIT_NAME = 1 << 20,
    LIMIT_NAME_BYTES = 64 << 20, /* all the names of one producer */
    LIMIT_IDS = 1 << 20,         /* of names, of functions, and of frames */
    LIMIT_STACK_DEPTH = 512,     /* of each part */
    LIMIT_SAMPLERS = 8192,       /* half as many before PROTOCOL_MINOR_ALTERNATE */
    LIMIT_DEVICES = 4096,
    LIMIT_LEASES = 256, /* GPUs that one producer, or one user, asks for */
    LIMIT_METRICS = 256,
    LIMIT_OFFERS = 1 << 16,
    LIMIT_CUBIN = 256 << 20,
    LIMIT_TEXT = 16 << 10, /* any string that is not a name */

    PROTOCOL_MINOR_SOURCE = 7, /* the first that knows MESSAGE_SOURCE */
    PROTOCOL_MINOR_TIMELINE = 7,
    PROTOCOL_MINOR_OVERHEAD = 9,
    PROTOCOL_MINOR_ALTERNATE = 10,
    PROTOCOL_MINOR_PROVENANCE = 11,
    LIMIT_SOURCE = 1 << 20,
    LIMIT_SOURCES = 4096, /* of one producer */

    LIMIT_SHAPES = 8192,      /* the ids of one producer's shapes of launch are below this */
    LIMIT_KERNEL_SHAPES = 80, /* of one kernel */
    LIMIT_KERNEL_GRIDS = 64,  /* its shapes after this many have no grid, and so stand for many */

    CAPTURE_NAME_SIZE = 128,
    STEP_RANGE_SIZE = 160,
    CUBIN_DIGEST_SIZE = 16,
    GPU_UUID_SIZE = 16,
};

enum role {
    ROLE_PRODUCER = 1,
    ROLE_CLIENT = 2,
};

enum message_kind {
    MESSAGE_HELLO = 1,
    MESSAGE_WELCOME = 2,
    MESSAGE_REFUSAL = 3,

    /* daemon to producer */
    MESSAGE_COLLECT = 10,
    MESSAGE_FLUSH = 11,
    MESSAGE_CUBIN_ANSWER = 12,
    MESSAGE_LEASE_ANSWER = 13,

    /* producer to daemon; the first field of each is its sequence number */
    MESSAGE_NAME = 20,
    MESSAGE_SAMPLER = 21,
    MESSAGE_FUNCTION = 22,
    MESSAGE_CUBIN_OFFER = 23,
    MESSAGE_CUBIN_CHUNK = 24,
    MESSAGE_EXECUTIONS = 25,
    MESSAGE_SAMPLES = 26,
    MESSAGE_WINDOW = 27,
    MESSAGE_COUNTER = 28,
    MESSAGE_TROUBLE = 29,
    MESSAGE_FLUSHED = 30,
    MESSAGE_GOODBYE = 31,
    MESSAGE_LEASE_WANTED = 32,
    MESSAGE_LEASES_RETURNED = 33, /* ignored: a MESSAGE_LEASE_RETURNED for each comes first */
    MESSAGE_LEASE_RETURNED = 34,
    MESSAGE_STATE = 35,
    MESSAGE_TIMES = 36,
    MESSAGE_FRAME = 37,
    MESSAGE_TRANSFERS = 38,
    MESSAGE_KERNEL_NOTE = 39,
    MESSAGE_SPANS = 40,
    MESSAGE_TRACED = 41,
    MESSAGE_DEVICE = 42,

    MESSAGE_SOURCE = 45,
    MESSAGE_OMITTED = 46, /* ignored: in a recording, it keeps the place of a MESSAGE_SOURCE */
    MESSAGE_SHAPE = 47,
    MESSAGE_GPU_LIMITS = 48,

    /* client to daemon */
    MESSAGE_START = 50,
    MESSAGE_STOP = 51,
    MESSAGE_DUMP = 52,
    MESSAGE_HEALTH = 53,
    MESSAGE_STATUS = 54,
    MESSAGE_SYNC = 55,
    MESSAGE_UPLOAD = 56,
    MESSAGE_CUBIN_ADD = 57,
    MESSAGE_TIMELINE = 58,

    /* daemon to client */
    MESSAGE_DATA = 70,
    MESSAGE_DONE = 71,
    MESSAGE_RECORDED = 72,
};

/* A launch's host stack has these parts, from the root on. Each is a chain of frames. */
enum stack_part {
    STACK_RANGES,
    STACK_PYTHON,
    STACK_NATIVE,
    STACK_PARTS
};

/* The id of the innermost frame of each part, or 0. */
struct host_stack {
    uint32_t leaves[STACK_PARTS];
};

/* In MESSAGE_FRAME. */
enum host_kind {
    HOST_RANGE = 1,
    HOST_PYTHON = 2,
    HOST_NATIVE = 3,
    HOST_TRUNCATED = 4, /* stands for outer frames that are missing */
    HOST_BACKWARD = 5,  /* an autograd node; the frames outside it made the node */
    HOST_MODULE = 6,    /* the class of a torch.nn.Module that is being called */
    HOST_OPTIMIZER = 7,
    HOST_GRAPH = 8,      /* outside it is a graph's launch, and inside what added the node */
    HOST_INFERRED = 9,   /* the frames outside it were joined by inference */
    HOST_OPERATION = 10, /* what a compiler made a kernel from */
    HOST_KINDS
};

/* In MESSAGE_TRANSFERS. The copies have CUPTI's numbers. */
enum transfer {
    TRANSFER_UNKNOWN = 0,
    TRANSFER_HOST_TO_DEVICE = 1,
    TRANSFER_DEVICE_TO_HOST = 2,
    TRANSFER_HOST_TO_ARRAY = 3,
    TRANSFER_ARRAY_TO_HOST = 4,
    TRANSFER_ARRAY_TO_ARRAY = 5,
    TRANSFER_ARRAY_TO_DEVICE = 6,
    TRANSFER_DEVICE_TO_ARRAY = 7,
    TRANSFER_DEVICE_TO_DEVICE = 8,
    TRANSFER_HOST_TO_HOST = 9,
    TRANSFER_PEER_TO_PEER = 10,
    TRANSFER_MEMSET = 11,
    TRANSFER_KINDS
};

enum execution_column {
    EXECUTION_NAME, /* in MESSAGE_TRANSFERS, the kind */
    EXECUTION_DEVICE,
    EXECUTION_STREAM,
    EXECUTION_CORRELATION,
    EXECUTION_START,    /* relative to the row before; the first row's is absolute */
    EXECUTION_DURATION, /* negative where the driver's timestamps were unusable */
    EXECUTION_STACK,    /* the innermost frame of each part, or 0; these columns may be left out */
    EXECUTION_COLUMNS = EXECUTION_STACK + STACK_PARTS
};

/* MESSAGE_TRANSFERS has these after all of an execution's, unless the library is older. */
enum transfer_column {
    TRANSFER_BYTES = EXECUTION_COLUMNS,
    TRANSFER_MEMORY, /* an enum memory_kind */
    TRANSFER_COLUMNS
};

/* Both kinds of row go on with these, unless the library is older. */
enum launch_column {
    LAUNCH_THREAD, /* 0 if the launch is unknown */
    LAUNCH_LEAD,   /* the execution's start, less the call's */
    LAUNCH_DURATION,
    LAUNCH_COLUMNS
};

/* MESSAGE_EXECUTIONS has this after the launch, unless the library is older. */
enum kernel_column {
    KERNEL_SHAPE = EXECUTION_COLUMNS + LAUNCH_COLUMNS, /* its id, or 0 beyond the limits */
    KERNEL_COLUMNS
};

_Static_assert(KERNEL_COLUMNS <= TRANSFER_COLUMNS + LAUNCH_COLUMNS,
               "the encoder's and the decoder's cells have room for a transfer's row");

/*
 * In MESSAGE_SHAPE: how a kernel was launched. Messages and state files are read as having all of
 * these, so their readers must treat a new one as optional.
 */
enum shape_field {
    SHAPE_GRID_X, /* all three are 0 in a shape that stands for any grid */
    SHAPE_GRID_Y,
    SHAPE_GRID_Z,
    SHAPE_BLOCK_X,
    SHAPE_BLOCK_Y,
    SHAPE_BLOCK_Z,
    SHAPE_CLUSTER_X, /* all three are 0 without clusters */
    SHAPE_CLUSTER_Y,
    SHAPE_CLUSTER_Z,
    SHAPE_MAX_CLUSTERS,   /* that the GPU holds at once; 0 if unknown */
    SHAPE_REGISTERS,      /* of a thread */
    SHAPE_STATIC_SHARED,  /* bytes of a block */
    SHAPE_DYNAMIC_SHARED, /* likewise */
    SHAPE_LOCAL,          /* bytes of a thread, or 0: CUPTI 13.0 gives that even with spills */
    SHAPE_CARVEOUT,       /* the percentage of an SM's shared memory that it asks for, or 100 */
    SHAPE_FIELDS
};

/* In MESSAGE_GPU_LIMITS. */
enum gpu_field {
    GPU_MAJOR, /* the compute capability */
    GPU_MINOR,
    GPU_SMS,
    GPU_SM_THREADS,
    GPU_SM_BLOCKS,
    GPU_SM_REGISTERS,
    GPU_SM_SHARED,       /* bytes */
    GPU_RESERVED_SHARED, /* bytes that the driver adds to each block's */
    GPU_L2_BYTES,        /* from here on, 0 if unknown */
    GPU_MEMORY_KHZ,
    GPU_MEMORY_BUS_BITS,
    GPU_FIELDS
};

/* In MESSAGE_SPANS: what one of the job's threads did for a while. */
enum activity {
    ACTIVITY_NONE,
    /* These come from samples of its stack. */
    ACTIVITY_RUNNING = 1,
    ACTIVITY_BLOCKED = 2,
    ACTIVITY_INPUT = 3, /* it was in a data loader */
    ACTIVITY_GARBAGE = 4,
    ACTIVITY_AWAITING_GPU = 5, /* a part of a long synchronization */
    ACTIVITY_LAUNCHING = 6,
    /* These two may also be whole calls of the driver, and the rest always are measured. */
    ACTIVITY_COMPILING = 7,
    ACTIVITY_ALLOCATING = 8,
    ACTIVITY_SYNC_DEVICE = 9,
    ACTIVITY_SYNC_STREAM = 10,
    ACTIVITY_SYNC_EVENT = 11,
    ACTIVITY_SYNC_COPY = 12,
    ACTIVITY_PAUSED = 13, /* by the library; of any thread, so it names none */
    ACTIVITY_RANGE = 14,  /* the innermost of its stack's NVTX ranges */
    ACTIVITY_KINDS
};

static inline bool activity_is_sync(enum activity activity)
{
    return activity >= ACTIVITY_SYNC_DEVICE && activity <= ACTIVITY_SYNC_COPY;
}

enum span_column {
    SPAN_ACTIVITY,
    SPAN_THREAD,
    SPAN_START, /* as in an execution */
    SPAN_DURATION,
    SPAN_STACK,
    SPAN_COLUMNS = SPAN_STACK + STACK_PARTS
};

/* In MESSAGE_TRACED: where its stretch of time lies in the trace. These are bits. */
enum traced_flag {
    TRACED_FROM_START = 1, /* the trace began in the job's cuInit */
    TRACED_LAST = 2,
    TRACED_TO_EXIT = 4, /* the last, as the job exits */
};

enum sample_column {
    SAMPLE_FUNCTION,
    SAMPLE_PC,
    SAMPLE_CORRELATION,
    SAMPLE_METRIC,
    SAMPLE_COUNT,
    SAMPLE_COLUMNS
};

/* In MESSAGE_KERNEL_NOTE: what a kernel's executions, as they were sent, do not tell. */
enum kernel_note {
    KERNEL_NOTE_UNTIMED = 0,     /* launches that left no record, or none with times */
    KERNEL_NOTE_RUNNING = 1,     /* runs that outlasted the trace, and for how long they were due */
    KERNEL_NOTE_LOOPED = 2,      /* it is in a graph's loop, of which only one pass is recorded */
    KERNEL_NOTE_EARLY_START = 3, /* runs that waited for the kernel before, and the time left out */
    KERNEL_NOTE_UNATTACHED = 4,  /* launches that the gate saw while an attach was put off */
    KERNEL_NOTE_KINDS
};

enum window_kind {
    WINDOW_QUIET = 1,
    WINDOW_BURST = 2,
    WINDOW_BURST_OPEN = 3, /* a burst has begun; its end follows in a WINDOW_BURST */
};

/* In MESSAGE_SOURCE: whether it holds the file, or why not. */
enum source_fate {
    FATE_KEPT = 0,
    FATE_ABSENT = 1,
    FATE_UNREADABLE = 2,
    FATE_CHANGED = 3,   /* its size or time is not the compiled one */
    FATE_NO_SOURCE = 4, /* by its type, its suffix or its bytes */
    FATE_TOO_LARGE = 5,
    FATE_NO_ROOM = 6,  /* the job has sent all that it may */
    FATE_WITHHELD = 7, /* by ENV_SOURCE */
    FATE_SHORTAGE = 8, /* of memory or threads */
};

/* In MESSAGE_STATE. */
enum phase {
    PHASE_DORMANT = 0,
    PHASE_ATTACHING = 1,
    PHASE_COLLECTING = 2,
    PHASE_DETACHING = 3,
    PHASE_STANDBY = 4, /* subscribed to CUPTI but idle; only libraries of minor 4 */
    PHASE_COUNT
};

/* The fields of MESSAGE_TIMES. All are increases, but for the longest pause. */
enum time_field {
    TIME_SELECTED_NS,
    TIME_ATTACHED_NS,
    TIME_SAMPLED_NS,
    TIME_PAUSES,
    TIME_PAUSE_NS,
    TIME_LONGEST_PAUSE_NS,
    TIME_SLOWDOWN_NS, /* estimated, and only under --max-overhead */
    TIME_UNTRACED_NS, /* of the attached time, that in pauses of the trace */
    TIME_FIELDS
};

/* A timeline is frames of this kind, in CHANNEL_PROFILE: a process's number, and rows of events. */
enum {
    TIMELINE_EVENTS = 110
};

enum event_kind {
    EVENT_KERNEL,
    EVENT_TRANSFER,
    EVENT_GAP, /* a stretch of idle time with one cause */
    EVENT_SYNC,
    EVENT_RANGE,
    EVENT_STEP,
    EVENT_KINDS
};

/* Names and places are numbers in the list of texts, in which 0 is empty. */
enum event_column {
    EVENT_KIND,
    EVENT_NAME,
    EVENT_PLACE,
    EVENT_START, /* on the wall clock; relative to the row before, as in an execution */
    EVENT_DURATION,
    EVENT_DEVICE, /* -1 if unknown */
    EVENT_STREAM,
    EVENT_NUMBER, /* a correlation id, or a step's */
    EVENT_BYTES,
    EVENT_LAUNCH, /* the launch's columns; a synchronization or range has only its thread */
    EVENT_COLUMNS = EVENT_LAUNCH + LAUNCH_COLUMNS
};

/* The channels of MESSAGE_DATA. */
enum channel {
    CHANNEL_PROFILE,
    CHANNEL_JSON,
    CHANNEL_COUNT
};

/* In MESSAGE_DONE, and the exit status of every program. */
enum status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_REFUSED = 2,
    STATUS_ANOMALIES = 3,
};

#endif
