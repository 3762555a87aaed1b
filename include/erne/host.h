/* The C interface of liberne.so, by which another engine runs Erne's jobs. docs/embedding.md describes the protocol.
 *
 * A call that can fail takes an erne_reply as its last argument, and leaves its status there, with either its result or
 * the message. A "list" is bytes in which each item has four bytes of length before it, the highest first. Only one
 * thread at a time may use a handle, unless it says otherwise. A handle keeps its job alive. */
#ifndef ERNE_HOST_H
#define ERNE_HOST_H

/* NOLINTBEGIN: this is C */
#include <stddef.h>
#include <stdint.h>

#define ERNE_HOST_ABI 1

#ifdef __cplusplus
extern "C" {
#endif

/* Those of Arrow's C data interface. */
struct ArrowArray;
struct ArrowSchema;

typedef struct erne_reply erne_reply;
typedef struct erne_job erne_job;
typedef struct erne_step erne_step;
typedef struct erne_parcel erne_parcel;
typedef struct erne_conductor erne_conductor;
typedef struct erne_driver erne_driver;
typedef struct erne_shift erne_shift;

/* The first three are also the exit status of `erne run`. */
enum erne_status { ERNE_DONE = 0, ERNE_FAILED = 1, ERNE_INVALID = 2, ERNE_MAY_PASS = 3 };

uint32_t erne_host_abi(void);

erne_reply* erne_reply_new(void);
void erne_reply_free(erne_reply* reply);
int erne_reply_status(const erne_reply* reply);
/* Good until the next call with this reply. */
const char* erne_reply_bytes(const erne_reply* reply);
size_t erne_reply_size(const erne_reply* reply);
/* For an erne_exchange. */
void erne_reply_set(erne_reply* reply, int status, const char* bytes, size_t size);

/* ---- Jobs. Any thread may use one. */

/* Plans a job for "flink" or "spark", from a list of the flags that `erne run` takes. Gives a list of the packed job,
 * which holds its secrets, and of warnings for the user. */
void erne_pack(const char* engine, const char* arguments, size_t size, erne_reply* reply);
/* `parallelism` is for a job that names none. All processes must give the same numbers. */
erne_job* erne_job_open(const char* pack, size_t size, size_t parallelism, size_t key_groups, erne_reply* reply);
void erne_job_close(erne_job* job);
/* Gives a list of: the name; the number of key groups; the nodes; the links; the engine's properties that must be set;
 * and those to set where it has none. A node is a list of role, id, name, parallelism and the milliseconds between
 * searches for splits, or 0. A link is a list of the two nodes and its kind, and a property one of name and value. */
void erne_job_graph(const erne_job* job, erne_reply* reply);
/* Gives a list of the source's splits that are not in the list `known`, and of warnings. */
void erne_job_splits(const erne_job* job, size_t node, const char* known, size_t size, erne_reply* reply);

/* ---- Steps: the subtasks of nodes. */

/* Takes a message to erne_conductor_hear, and sets what that gave. It is called only from within calls of the step. */
typedef void (*erne_exchange)(void* context, const char* message, size_t size, erne_reply* reply);

/* `state` is empty, or a list of two lists: what all subtasks saved first, and this one's share of what they saved
 * second. That is splits for a source, and for an operator a part for each of its key groups. */
erne_step* erne_step_open(const erne_job* job, size_t node, size_t subtask, uint64_t attempt, const char* state,
                          size_t size, erne_exchange exchange, void* context, erne_reply* reply);
void erne_step_close(erne_step* step);
void erne_step_add_splits(erne_step* step, const char* splits, size_t size, erne_reply* reply);
void erne_step_take(erne_step* step, const erne_parcel* parcel, erne_reply* reply);

/* What erne_step_poll returns in place of a pause. */
#define ERNE_STEP_FINISHED (-1) /* The job is committed, so this source may end. */
#define ERNE_STEP_OVERFULL (-2) /* This writer would rather hear of a checkpoint than take more rows. */
/* Does some of the step's own work, and returns the microseconds until there is more. */
int64_t erne_step_poll(erne_step* step, erne_reply* reply);
/* Another thread may call these. The first returns after that pause, or when a source has rows. The second makes calls
 * fail that wait for another system. */
void erne_step_wait(erne_step* step);
void erne_step_abandon(erne_step* step);

/* At a barrier: prepare, send the parcels on, and save. Once the checkpoint is complete, confirm. */
void erne_step_prepare(erne_step* step, uint64_t checkpoint, int is_final, erne_reply* reply);
void erne_step_save(erne_step* step, int is_savepoint, erne_reply* reply);
void erne_step_confirm(erne_step* step, uint64_t checkpoint, erne_reply* reply);
/* Gives a list of lists, each of a block, a name and a number. */
void erne_step_figures(const erne_step* step, erne_reply* reply);
/* What any call may have left, or NULL. `facts` gets its link, the subtask that it is for, and its rows. */
erne_parcel* erne_step_next(erne_step* step, int64_t facts[3]);

/* ---- Parcels: what crosses a link. */

void erne_parcel_free(erne_parcel* parcel);
/* Its columns are an Arrow IPC message in there. */
void erne_parcel_encode(const erne_parcel* parcel, erne_reply* reply);
erne_parcel* erne_parcel_decode(const erne_job* job, const char* bytes, size_t size, erne_reply* reply);
/* Its rows as a struct array, without a copy. It fails for a parcel that is no batch. */
void erne_parcel_export(const erne_parcel* parcel, struct ArrowArray* array, struct ArrowSchema* schema,
                        erne_reply* reply);
/* Rows of the host's own, as the one split of a link into a node with one subtask. It releases both structs. */
erne_parcel* erne_parcel_import(const erne_job* job, size_t link, struct ArrowArray* array, struct ArrowSchema* schema,
                                erne_reply* reply);

/* ---- The conductor: one for a job whose host takes the checkpoints. Any thread may use it. */

/* `state` is empty, or what erne_conductor_begin gave. */
erne_conductor* erne_conductor_open(const erne_job* job, const char* state, size_t size, erne_reply* reply);
void erne_conductor_close(erne_conductor* conductor);
void erne_conductor_hear(erne_conductor* conductor, const char* message, size_t size, erne_reply* reply);
int erne_conductor_wants_checkpoint(const erne_conductor* conductor);
void erne_conductor_begin(erne_conductor* conductor, uint64_t checkpoint, erne_reply* reply);
void erne_conductor_complete(erne_conductor* conductor, uint64_t checkpoint, erne_reply* reply);
/* All steps start again from the last complete checkpoint. `cause` may be empty. */
void erne_conductor_restart(erne_conductor* conductor, const char* cause, erne_reply* reply);
enum erne_end { ERNE_END_FINISHED = 0, ERNE_END_CANCELED = 1, ERNE_END_FAILED = 2 };
void erne_conductor_end(erne_conductor* conductor, int end, const char* cause, int keeps_checkpoints,
                        erne_reply* reply);
/* Passes on a warning, such as one of erne_job_splits. */
void erne_conductor_say(erne_conductor* conductor, const char* text);
/* Gives the warnings since the last call, and after the end the summary. */
void erne_conductor_log(erne_conductor* conductor, erne_reply* reply);

/* ---- Rounds: for a host that runs graphs of tasks and takes no checkpoints. The driver prints as `erne run` does. */

/* With `heeds_signals`, SIGINT and SIGTERM stop the job at a last checkpoint. */
erne_driver* erne_driver_open(const erne_job* job, int heeds_signals, erne_reply* reply);
/* Prints the summary, and returns the exit status. */
int erne_driver_close(erne_driver* driver);
/* Gives a list of gangs, which is empty once the job has ended. A gang is a list of its node, a list of the earlier
 * gangs that it reads, and a list with the assignment of each task. */
void erne_driver_next_round(erne_driver* driver, erne_reply* reply);
void erne_driver_take(erne_driver* driver, const char* shipment, size_t size, erne_reply* reply);
void erne_driver_fail(erne_driver* driver, int status, const char* cause);

erne_shift* erne_shift_open(const erne_job* job, const char* assignment, size_t size, erne_reply* reply);
void erne_shift_close(erne_shift* shift);
void erne_shift_take(erne_shift* shift, const char* shipment, size_t size, erne_reply* reply);
/* After the last erne_shift_take, until it returns 0. */
int erne_shift_work(erne_shift* shift, erne_reply* reply);
/* Gives a shipment and returns 1, if there is one. `key` gets its node or -1 for the driver, its subtask, and four
 * numbers that the shipments for one subtask must be sorted by. */
int erne_shift_next(erne_shift* shift, int64_t key[6], erne_reply* reply);
/* Another thread may call it. */
void erne_shift_abandon(erne_shift* shift);

#ifdef __cplusplus
}
#endif
/* NOLINTEND */

#endif
